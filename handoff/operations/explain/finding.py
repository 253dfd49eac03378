"""Finds the session that `explain` is asked about, listed or not."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from handoff.agents import agent_named
from handoff.agents.facts import About, Failure
from handoff.agents.scan import File, Reader, Scan
from handoff.base.text import headline
from handoff.errors import HandoffError
from handoff.operations.scan.conversation import transcript_of
from handoff.operations.scan.observation import Observation
from handoff.rules import refs
from handoff.rules.fleet import Fleet
from handoff.rules.listing import all_sessions

if TYPE_CHECKING:
    from handoff.formats.results import ListedSession


class Name(NamedTuple):
    agent: str
    host: str
    id: str


class Local(NamedTuple):
    """A session whose files are on this machine."""

    name: Name
    reader: Reader
    scan: Scan
    file: File
    about: About | None
    failure: Failure | None  # how its last turn ended, whether or not that is listed

    def other_files(self) -> list[str]:
        return self.reader.other_files(self.scan, self.name.id, self.file) if self.reader.other_files else []


def named(seen: Observation, fleet: Fleet, ref: str) -> Name:
    """An id is looked for among all of this machine's sessions too, and a title or a task only in the index."""
    here = (Name(agent, fleet.host, id) for agent in seen.local.scans for id in seen.local.files(agent))
    names = {*here, *map(_name_of, all_sessions(fleet))}
    *place, id = ref.strip().split("/")
    placed = [name for name in names if id and place in ([], [name.agent, name.host])]
    found = [name for name in placed if name.id == id] or [name for name in placed if name.id.startswith(id)]
    if len(found) > 1:
        choices = ", ".join(sorted(map("/".join, found))[:5])
        raise HandoffError("REF_AMBIGUOUS", f"{len(found)} sessions match {headline(ref)!r}.", f"Name one: {choices}")
    if found:
        return found[0]
    session, card = refs.resolve(fleet, ref)
    if session:
        return _name_of(session)
    if card and "session" in card:
        return Name(card["session"]["agent"], card["session"]["host"], card["session"]["id"])
    raise HandoffError("REF_NOT_FOUND", f"The task {headline(ref)!r} has no stopped session.", "Give a session's id.")


def entry_of(fleet: Fleet, name: Name) -> ListedSession | None:
    return next((session for session in all_sessions(fleet) if _name_of(session) == name), None)


def local_session(seen: Observation, name: Name) -> Local | None:
    if name.host != seen.config.host or not (found := transcript_of(seen, name.agent, name.id)):
        return None
    (scan, file), reader = found, agent_named(name.agent).reader()
    if stop := next((stop for stop in scan.stops if stop.id == name.id), None):
        return Local(name, reader, scan, file, stop.about, stop.failure)
    failure = Failure(*file.facts["stop"]) if "stop" in file.facts else None
    return Local(name, reader, scan, file, reader.about(scan, name.id, file), failure)


def _name_of(session: ListedSession) -> Name:
    return Name(session["agent"], session["host"], session["id"])
