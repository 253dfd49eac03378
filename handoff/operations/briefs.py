"""Briefs from whole conversations, and the publishing of what such a reading has found."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from handoff.agents import agent_named
from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.index.layout import Change, digest_path
from handoff.index.store import Store
from handoff.operations import instructions, unstopped
from handoff.operations.carry.digests import digest_for, own_digest, packed
from handoff.operations.conversations import of_task
from handoff.operations.intake import catch_up, conversations
from handoff.operations.scan.conversation import with_work
from handoff.operations.scan.findings import note_findings
from handoff.operations.scan.observation import Observation, look
from handoff.operations.scan.refresh import observe, record, record_if_due, refresh, withdrawn_digests
from handoff.operations.tasks.files import as_moved
from handoff.operations.tasks.owners import card_from
from handoff.rules.brief import brief
from handoff.rules.conversation_text import with_conversation
from handoff.rules.earlier import earlier_owners
from handoff.rules.fleet import Fleet
from handoff.rules.instructions import rules_text
from handoff.rules.listing import add_matters, all_sessions, party, stop_name
from handoff.rules.refs import resolve
from handoff.rules.snapshots import SCAN, is_recent

if TYPE_CHECKING:
    from handoff.formats.digest import Digest
    from handoff.formats.model import Card, StoppedSession
    from handoff.formats.results import ListedSession, Refreshed, Restored, Shown


def show(config: Config, ref: str, full: bool) -> Shown:
    if full:
        config = config.for_handing_over()
    seen = catch_up(observe(config, since=0, refine=lambda seen: with_ref_read(seen, ref)))
    listed, card = resolve(fleet := seen.fleet(), ref)
    add_matters(fleet, [listed] if listed else [], fleet.findings())
    session = listed or (card.get("session") if card else None)
    digest = digest_for(seen, session, card) if session else None
    shown: Shown = {"session": listed, "task": card, "brief": _brief(seen, session, card, None, digest)}
    if full:
        shown["digest"] = _for_successor(seen, fleet, listed, card)
    if listed and listed["host"] == config.host:
        with suppress(HandoffError):  # as where the index is read-only: the brief is still good
            share_digests(seen, again=listed["id"], wait=2)
    return shown


def _for_successor(seen: Observation, fleet: Fleet, listed: ListedSession | None, card: Card | None) -> str:
    """Returns the brief, the rules and the conversation. A task is handed over from its latest stop."""
    if card:
        listed = resolve(fleet, card["id"])[0]
    else:
        assert listed
        card = card_from(fleet, listed)
    on_top = brief_for(seen, listed or card.get("session"), card, None, is_prompt=True)
    rules = rules_text(instructions.lacking(seen, card, None))
    return with_conversation(on_top + rules, of_task(seen, card))


def brief_for(
    seen: Observation, session: StoppedSession | None, card: Card, restored: Restored | None, is_prompt: bool
) -> str:
    return _brief(seen, session, card, restored, digest_for(seen, session, card) if session else None, is_prompt)


def _brief(
    seen: Observation,
    session: StoppedSession | None,
    card: Card | None,
    restored: Restored | None,
    digest: Digest | None,
    is_prompt: bool = False,
) -> str:
    is_missing = bool(session and not digest and _has_conversation(session))
    earlier = earlier_owners(card, session, _digests_of_task(seen, card, session, digest), is_prompt) if card else ""
    session = session and as_moved(seen.config, session)
    return brief(session, card, seen.fleet(), restored, digest, is_missing, earlier, is_prompt)


def _digests_of_task(
    seen: Observation, card: Card, shown: StoppedSession | None, digest: Digest | None
) -> dict[str, Digest]:
    """By actor: those of its sessions that are on this host, or that were shared or carried."""
    found = conversations(seen, card) | ({str(party(shown)): digest} if shown and digest else {})
    stops: list[StoppedSession] = [stop for stop in all_sessions(seen.fleet()) if stop.get("task") == card["id"]]
    for stop in stops:
        if (actor := str(party(stop))) not in found and stop != shown and (sent := digest_for(seen, stop, card)):
            found[actor] = sent
    return found


def _has_conversation(session: StoppedSession) -> bool:
    return session.get("recorded_by") == SCAN and bool(agent_named(session["agent"]).folders)


def with_ref_read(seen: Observation, ref: str) -> Observation:
    """Returns the same scan, in which the session that REF names has its `work`, if that is on this host."""
    seen = unstopped.with_named(seen, ref)
    try:
        session, _ = resolve(seen.fleet(), ref)
    except HandoffError:  # the caller says so, unless a fetch brings it
        return seen
    is_here = session and session["host"] == seen.config.host
    return with_work(seen, [(session["agent"], session["id"])]) if session and is_here else seen


def publish_stops(config: Config) -> None:
    """For the worker, which does its own pushing. A huge transcript is read after its stop has been committed."""
    config = config.with_offline(True)
    seen = record_if_due(look(config, needs="stops"), wait=60)
    if seen.local.needs_worker:
        seen = record_if_due(look(config), wait=60)
    share_digests(catch_up(seen))


def refresh_whole(seen: Observation, dry_run: bool) -> Refreshed:
    """A refresh that also commits, or shows, the digests that are shared."""
    if not dry_run:
        note_findings(seen)
    result = refresh(seen, dry_run)
    files = _digest_changes(seen, None) if dry_run else share_digests(catch_up(seen.at_head()))
    result["files"] |= {path: data.decode() for path, data in files.items() if data}
    return result


def share_digests(seen: Observation, again: str | None = None, wait: float = 60) -> dict[str, bytes | None]:
    """Makes the index agree with `share`. A stop's digest is published once, and that of session `again` anew."""
    if files := _digest_changes(seen, again):
        record(seen, lambda *_: Change(f"Update the conversations that {seen.config.host} shares", files), wait)
    return files


def _digest_changes(seen: Observation, again: str | None) -> dict[str, bytes | None]:
    head = seen.index.head
    with Store(seen.config) as store:
        files: dict[str, bytes | None] = {**withdrawn_digests(store, seen, [])}
        for session in _to_share(seen):
            path = digest_path(session["agent"], session["host"], session["id"])
            old = store.read(head, path) if head else b""
            is_due = session["id"] == again or stop_name(session).encode() not in old
            if (
                is_due
                and (digest := own_digest(seen, session))
                and (new := packed(seen, session, None, digest).encode()) != old
            ):
                files[path] = new
    return files


def _to_share(seen: Observation) -> list[StoppedSession]:
    config = seen.config
    return [
        {**session, "agent": agent, "host": config.host}
        for agent, snapshot in (seen.local.snapshots.items() if config.shares_conversations() else ())
        for session in snapshot["sessions"]
        if session.get("recorded_by") == SCAN and is_recent(session, config.now)
    ]
