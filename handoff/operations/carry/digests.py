"""Finds a stopped session's digest and conversation: read on its own host, or as that host has shared or carried it."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import TYPE_CHECKING

from handoff.agents import project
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
from handoff.rules.actors import Actor
from handoff.rules.budget import fitted
from handoff.rules.chain import holders
from handoff.rules.conversation import for_another_machine, from_digest
from handoff.rules.listing import all_sessions, captures_of, party, stop_name

if TYPE_CHECKING:
    from handoff.formats.digest import Conversation, Digest, Travelling
    from handoff.formats.model import Card, Mark, StoppedSession

_FETCH_WAIT = 30
_MAX_OTHERS, _OTHERS_ROOM = 20, 10 << 20  # how many other sessions are looked at, and how many bytes are read of them


def digest_for(seen: Observation, session: StoppedSession, card: Card | None) -> Digest | None:
    if own := own_digest(seen, session):
        return own
    sent = _shared(seen, session) or _carried(seen, session, card)
    return sent["digest"] if sent else None


def conversation_for(seen: Observation, session: Actor, card: Card | None) -> Conversation | None:
    """Returns a session's conversation from its transcript, else the latest that was shared or carried of it."""
    if session.host in (None, seen.config.host):
        own = own_conversation(seen, session.agent, session.session or "")
        if own is not None:
            return own
    forgotten = seen.local.forgotten
    if forgotten and forgotten.is_named_in(str(session)):
        return None
    stops: list[StoppedSession] = [stop for stop in all_sessions(seen.fleet()) if party(stop).is_exactly(session)]
    if card and "session" in card and party(card["session"]).is_exactly(session):
        stops.append(card["session"])
    copies = [_shared(seen, stop) or _carried(seen, stop, card) for stop in stops[:1]]
    found: list[Conversation | None] = [
        copy.get("conversation") or from_digest(copy["digest"], session.agent) for copy in copies if copy
    ]
    if card and (latest := _in_capture(seen, captures_of(seen.fleet(), None, card))):
        found.append(latest.get("others", {}).get(str(session)))
    sent = max(filter(None, found), key=lambda conversation: conversation[-1]["at"], default=None)
    if not sent:
        return None
    folder = card["project"]["folder"] if card else stops[0]["cwd"]
    return fitted(for_another_machine(sent, session.agent), seen.config.conversation_room(), hiding(seen, folder))


def own_digest(seen: Observation, session: StoppedSession) -> Digest | None:
    """Of a session on this host, with what git says of its folder now."""
    config = seen.config
    if session["host"] != config.host or not (digest := digest_of(seen, session["agent"], session["id"])):
        return None
    since = digest["began_at"] or epoch(session["stopped_at"]) - DAY
    folder = files.own_folder(config, files.project_of(session))
    if not folder or not (tree := work_tree_of(config, folder, digest["files"], since)):
        return digest
    if foreign := set(tree["uncommitted"]) - set(digest["files"]):
        tree["by_others"] = sorted(foreign.intersection(_edited_by_others(seen, session, since, folder)))
    return {**digest, "work_tree": tree}


def _edited_by_others(seen: Observation, own: StoppedSession, since: float, folder: str) -> list[str]:
    """Returns the files that the latest other sessions have edited, of those that worked in that checkout since."""
    top = project.work_tree(folder)
    scans = (scan for found in seen.local.scans.values() for scan in found)
    others = [(scan, id, file) for scan in scans for id, file in scan.files.items() if file.modified >= since]
    others.sort(key=lambda other: other[2].modified, reverse=True)
    edited, room = [], _OTHERS_ROOM
    for scan, id, file in others[:_MAX_OTHERS]:
        about = scan.reader.about(scan, id, file) if id != own["id"] and file.size <= room else None
        if about and top in map(project.work_tree, about.folders) and (digest := digest_of(seen, scan.agent, id)):
            edited += digest["files"]
            room -= file.size
    return edited


def packed(seen: Observation, session: StoppedSession, card: Card | None, digest: Digest) -> str:
    """Returns the digest with the conversation, and with those of the card's other sessions.

    It names its stop, so that it is never taken for that of a later one.
    """
    conversations: dict[str, Conversation] = {}
    others = [holder for holder, _ in holders(card) if not holder.is_exactly(party(session))] if card else []
    for each in party(session), *others:
        if conversation := conversation_for(seen, each, card):
            conversations[str(each)] = for_another_machine(conversation, each.agent)
    own = conversations.pop(str(party(session)), [])
    sent: Travelling = {"stop": stop_name(session), "digest": digest, "conversation": own, "others": conversations}
    return json.dumps(sent, ensure_ascii=False)


def _unpacked(text: str | bytes) -> Travelling | None:
    """Another machine wrote it, so it may be anything."""
    from pydantic import TypeAdapter

    from handoff.formats.digest import Travelling

    with suppress(ValueError):
        return TypeAdapter(Travelling).validate_json(text)
    return None


def _if_of(session: StoppedSession, sent: Travelling | None) -> Travelling | None:
    return sent if sent and sent["stop"] == stop_name(session) else None


def _shared(seen: Observation, session: StoppedSession) -> Travelling | None:
    if not seen.index.head:
        return None
    with Store(seen.config) as store:
        data = store.read(seen.index.head, digest_path(session["agent"], session["host"], session["id"]))
    return _if_of(session, _unpacked(data)) if data else None


def _carried(seen: Observation, session: StoppedSession, card: Card | None) -> Travelling | None:
    marks = captures_of(seen.fleet(), session, card)
    of_stop = [mark for mark in marks if mark["carried"].get("conversation") == stop_name(session)]
    return _if_of(session, _in_capture(seen, of_stop))


def _in_capture(seen: Observation, marks: list[Mark]) -> Travelling | None:
    """Returns what the latest of these captures that has a conversation holds. That is fetched once."""
    config = seen.config
    ids = [mark["mark"] for mark in marks if mark["carried"].get("conversation")]
    if not ids:
        return None
    name = cache_name(ids[-1])
    if not (text := cache.load(config, name)):
        if config.offline and ids[-1] not in storage.held(config):
            return None
        try:
            text = storage.get(config, ids[-1], timeout=_FETCH_WAIT).conversation
        except HandoffError:
            return None
        cache.save(config, name, text)
    return _unpacked(text)
