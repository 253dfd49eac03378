"""Finds a stopped session's digest and conversation: read on its own host, or as that host has shared or carried it."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import TYPE_CHECKING

from handoff.base.times import DAY, epoch
from handoff.errors import HandoffError
from handoff.home import cache
from handoff.index.layout import digest_path
from handoff.index.store import Store
from handoff.operations.carry import storage
from handoff.operations.scan.conversation import cache_name, digest_of, hiding, own_conversation
from handoff.operations.scan.observation import Observation
from handoff.operations.scan.work_tree import work_tree_of
from handoff.operations.tasks import files
from handoff.rules.budget import fitted
from handoff.rules.conversation import for_another_machine
from handoff.rules.listing import captures_of, stop_name

if TYPE_CHECKING:
    from handoff.formats.digest import Conversation, Digest, Travelling
    from handoff.formats.model import Card, StoppedSession

_FETCH_WAIT = 30


def digest_for(seen: Observation, session: StoppedSession, card: Card | None) -> Digest | None:
    if own := own_digest(seen, session):
        return own
    sent = _shared(seen, session) or _carried(seen, session, card)
    return sent["digest"] if sent else None


def conversation_for(seen: Observation, session: StoppedSession, card: Card | None) -> Conversation:
    """Returns what was shared or carried of it, made as safe as one that is read here."""
    sent = _shared(seen, session) or _carried(seen, session, card)
    entries = for_another_machine(sent.get("conversation", []) if sent else [], session["agent"])
    return fitted(entries, seen.config.conversation_budget(), hiding(seen, session["cwd"]))


def own_digest(seen: Observation, session: StoppedSession) -> Digest | None:
    """Of a session on this host, with what git says of its folder now."""
    config = seen.config
    if session["host"] != config.host or not (digest := digest_of(seen, session["agent"], session["id"])):
        return None
    since = digest["began_at"] or epoch(session["stopped_at"]) - DAY
    folder = files.own_folder(config, files.project_of(session))
    tree = work_tree_of(config, folder, digest["files"], since) if folder else None
    return {**digest, "work_tree": tree} if tree else digest


def packed(seen: Observation, session: StoppedSession, card: Card | None, digest: Digest) -> str:
    """Returns the digest with the conversation. It names its stop, so that it is never taken for a later one's."""
    is_here = session["host"] == seen.config.host
    own = own_conversation(seen, session["agent"], session["id"]) if is_here else None
    conversation = for_another_machine(own or conversation_for(seen, session, card), session["agent"])
    sent: Travelling = {"stop": stop_name(session), "digest": digest, "conversation": conversation}
    return json.dumps(sent, ensure_ascii=False)


def _unpacked(text: str | bytes, session: StoppedSession) -> Travelling | None:
    """Another machine wrote it, so it may be anything."""
    from pydantic import TypeAdapter

    from handoff.formats.digest import Travelling

    with suppress(ValueError):
        if (found := TypeAdapter(Travelling).validate_json(text))["stop"] == stop_name(session):
            return found
    return None


def _shared(seen: Observation, session: StoppedSession) -> Travelling | None:
    if not seen.index.head:
        return None
    with Store(seen.config) as store:
        data = store.read(seen.index.head, digest_path(session["agent"], session["host"], session["id"]))
    return _unpacked(data, session) if data else None


def _carried(seen: Observation, session: StoppedSession, card: Card | None) -> Travelling | None:
    """From the latest capture that has it. That is fetched once."""
    config, marks = seen.config, captures_of(seen.fleet(), session, card)
    holders = [mark["mark"] for mark in marks if mark["carried"].get("conversation") == stop_name(session)]
    if not holders:
        return None
    name = cache_name(holders[-1])
    if not (text := cache.load(config, name)):
        if config.offline and holders[-1] not in storage.held(config):
            return None
        try:
            text = storage.get(config, holders[-1], timeout=_FETCH_WAIT).conversation
        except HandoffError:
            return None
        cache.save(config, name, text)
    return _unpacked(text, session)
