"""Finds a session of this machine that has not stopped. It is described for one command, and enters no snapshot."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from handoff.agents import title_of
from handoff.agents.facts import Failure
from handoff.agents.scan import File, Stop
from handoff.base.text import headline
from handoff.errors import HandoffError
from handoff.formats.vocabulary import NOT_STOPPED
from handoff.operations.scan.conversation import known_outline, read_outline, transcript_of
from handoff.operations.scan.observation import Observation
from handoff.operations.tasks import files
from handoff.rules.actors import Actor
from handoff.rules.custody import owner_of
from handoff.rules.listing import all_sessions, is_named_unstopped, party

if TYPE_CHECKING:
    from handoff.formats.model import Card

_SHORTEST_PREFIX = 8  # so that a word, or the short REF of a stop that is over, names no other session by chance


def with_named(seen: Observation, ref: str) -> Observation:
    """Returns the same observation, in which REF finds the session with that id although it has not stopped."""
    session = _named(seen, ref)
    if not session or not session.session or not (found := transcript_of(seen, session.agent, session.session)):
        return seen
    scan, file = found
    about = scan.reader.about(scan, session.session, file)
    if not about:
        return seen
    if about.folders:
        seen.config.require_included(*about.folders)
    if not known_outline(scan, session.session, file):
        read_outline(seen.config, scan, session.session, file)
    last_step = Failure(NOT_STOPPED, min(_active_at(file) or file.modified, seen.config.now))
    return seen._replace(unstopped=seen.local.describe(scan, Stop(session.session, last_step, about, file.path)))


def short_ref(seen: Observation, session: Actor) -> str:
    """Returns a start of the session's id that no other session or task has. Codex's ids begin with the time."""
    id = session.session or ""
    others = [str(each.session) for each in (_stopped(seen) | _on_this_machine(seen)) - {session}]
    others += [card["id"] for card in seen.index.cards]
    for length in _SHORTEST_PREFIX, 13, 18:
        if not any(other.startswith(id[:length]) for other in others):
            return id[:length]
    return session.full_name


def _stopped(seen: Observation) -> set[Actor]:
    return set(map(party, all_sessions(seen.fleet())))


def _on_this_machine(seen: Observation) -> set[Actor]:
    return {Actor(agent, id, seen.config.host) for agent in seen.local.scans for id in seen.local.files(agent)}


def _named(seen: Observation, ref: str) -> Actor | None:
    """Returns None if REF fits no session, or fits a stop as well."""
    *place, id = ref.strip().split("/")
    stops = _stopped(seen)
    placed = [each for each in stops | _on_this_machine(seen) if place in ([], [each.agent, each.host])]
    found = [each for each in placed if each.session == id]
    if not found and len(id) >= _SHORTEST_PREFIX:
        found = [each for each in placed if str(each.session).startswith(id)]
    if not found or not stops.isdisjoint(found):
        return None
    if len(found) > 1:
        names = ", ".join(sorted(each.full_name for each in found)[:5])
        raise HandoffError("REF_AMBIGUOUS", f"{len(found)} sessions match {headline(ref)!r}.", f"Name one: {names}")
    return found[0]


def latest_here(seen: Observation) -> str | None:
    """Returns the REF of the session that was last active in the current checkout, stopped or not."""
    here = os.getcwd()
    seen.config.require_included(here)
    scans = [scan for own in seen.local.scans.values() for scan in own]
    sessions = [(scan, id, file) for scan in scans for id, file in scan.files.items() if _active_at(file)]
    for scan, id, file in sorted(sessions, key=lambda each: _active_at(each[2]), reverse=True):
        if file.folder and not files.is_same_checkout(file.folder, here):
            continue
        about = scan.reader.about(scan, id, file)
        if about and about.folders and files.is_same_checkout(about.folders[0], here):
            return Actor(scan.agent, id, seen.config.host).full_name
    return None


def require_between_turns(seen: Observation, card: Card, taker: Actor) -> None:
    """Refuses to take the work of a session that was named and is in mid-turn, unless that session asks itself."""
    session = owner_of(card)
    if not is_named_unstopped(seen.fleet(), session) or session.is_exactly(taker):
        return
    found = transcript_of(seen, session.agent, session.session or "")
    if found and found[1].facts.get("open"):
        command = f"handoff take {session.session} --force"
        hint = f"Let the turn end, or interrupt it. `{command}` takes the work all the same."
        raise HandoffError("TASK_OWNED", f"{title_of(session.agent)} is in the middle of a turn in that session.", hint)


def _active_at(file: File) -> float:
    """Returns the time of its last step, or 0. Clients also write to a session that is only opened or renamed."""
    stopped_at = Failure(*file.known["stop"]).at if "stop" in file.known else 0
    return max(file.last_reply, stopped_at)
