"""Reads a whole conversation on this host, once for its digest and for what its stop's entry says of it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from handoff.agents import agent_named, project
from handoff.agents.scan import File, Scan
from handoff.agents.table import FORMAT
from handoff.base.progress import shown
from handoff.base.text import publishable
from handoff.home import cache
from handoff.home.config import Config
from handoff.rules.launching import is_launch_prompt

if TYPE_CHECKING:
    from typing import TypedDict

    from handoff.formats.conversation import Event
    from handoff.formats.digest import Conversation, Digest
    from handoff.formats.model import Work
    from handoff.operations.scan.observation import Observation
    from handoff.rules.budget import Hide

    class Outline(TypedDict):
        """What the table keeps of a conversation."""

        work: Work | None  # None if the conversation is empty or cannot be read
        plans: list[str]  # the plan files that it read or wrote, the latest first
        sources: list[object]  # `Scan.other_sources` at the time


DIGESTS = "digests"
_OUTLINE = "outline"  # among a file's facts
_LONG = 2 << 20  # bytes of a transcript that is not worth reading twice
_FORESEEN = 3  # how many long ones a job folds before it knows which it hands over. A scan reads the newest first


class _Reading(NamedTuple):
    digest: Digest | None  # None if the transcript cannot be read
    plans: list[str]
    entries: Conversation | None = None  # if they were folded too. They are not redacted, and so never stored


def transcript_of(seen: Observation, agent: str, session: str) -> tuple[Scan, File] | None:
    """Returns a session's scan and file. Of copies in several folders of an agent, it takes the last written."""
    found = [(scan, scan.files[session]) for scan in seen.local.scans.get(agent, ()) if session in scan.files]
    return max(found, key=lambda pair: pair[1].modified, default=None)


def digest_of(seen: Observation, agent: str, session: str) -> Digest | None:
    """Returns that of any session on this host, unless it is excluded, empty or cannot be read whole."""
    if not (found := _included(seen, agent, session)):
        return None
    scan, file, folder = found
    digest = _reading(seen.config, scan, session, file).digest
    if not digest or not (digest["requests"] or digest["recent"] or digest["summary"]):
        return None
    if seen.local.forgotten:
        digest = seen.local.forgotten.value(digest)
    return seen.config.without_excluded_names(digest, folder)


def own_conversation(seen: Observation, agent: str, session: str) -> Conversation | None:
    """Returns that of any session on this host, safe to pass on, unless it is excluded, forgotten or unreadable."""
    from handoff.operations.scan import pictures
    from handoff.rules.budget import fitted

    config, forgotten = seen.config, seen.local.forgotten
    found = _included(seen, agent, session)
    if not found or (forgotten and forgotten.has_session(agent, config.host, session)):
        return None
    scan, file, folder = found
    entries = _reading(config, scan, session, file, needs_entries=True).entries
    if entries is None:
        return None
    entries = [pictures.named(config, entry) if entry["kind"] == "picture" else entry for entry in entries]
    return fitted(entries, config.conversation_room(), hiding(seen, folder))


def hiding(seen: Observation, folder: str) -> Hide:
    """Returns the function that masks forgotten texts, and the names of excluded files as seen from `folder`."""
    config, forgotten = seen.config, seen.local.forgotten

    def hide(text: str) -> str:
        if config.exclude_rules:
            text = config.excluded_names.text(text, folder)
        return forgotten.long_text(text) if forgotten else text

    return hide


def _included(seen: Observation, agent: str, session: str) -> tuple[Scan, File, str] | None:
    """Returns a session's scan, file and folder, unless it ran in a folder that is excluded."""
    if not (found := transcript_of(seen, agent, session)):
        return None
    scan, file = found
    about = scan.reader.about(scan, session, file)
    folders = about.folders if about else ()
    if any(map(seen.config.excludes, folders)):
        return None
    return scan, file, folders[0] if folders else ""


def known_outline(scan: Scan, session: str, file: File) -> Outline | None:
    outline: Outline | None = file.known.get(_OUTLINE)
    return outline if outline and outline["sources"] == scan.other_sources(session, file) else None


def read_outline(config: Config, scan: Scan, session: str, file: File) -> Outline:
    from handoff.rules.digest import published_work

    digest, plans, _ = _reading(config, scan, session, file)
    work = published_work(digest) if digest else None
    first = scan.first_request(session, file, is_exact=True) if digest else ""
    if work and is_launch_prompt(first):  # the task's goal will take its place
        work |= {"goal": first, "latest_request": work["latest_request"] or first}
    outline: Outline = {
        "work": work if work and any(work.values()) else None,
        "plans": plans,
        "sources": scan.other_sources(session, file),
    }
    scan.remember(file, _OUTLINE, outline)
    return outline


def with_work(seen: Observation, sessions: list[tuple[str, str]]) -> Observation:
    """Returns the same scan, in which these sessions, each an agent and an id, have their `work` however old."""
    is_described = seen.local.scope.since == 0
    for agent, session in sessions:
        found = transcript_of(seen, agent, session)
        if found and not known_outline(found[0], session, found[1]):
            read_outline(seen.config, found[0], session, found[1])
            is_described = False
    return seen if is_described else seen._replace(local=seen.local.with_old_work(seen.index))


def _reading(config: Config, scan: Scan, session: str, file: File, needs_entries: bool = False) -> _Reading:
    """The digest and the plan files are cached until the transcript or its to-do list changes."""
    name = cache_name(f"{scan.agent}/{session}")
    key = [FORMAT, file.path, file.size, file.modified, scan.other_sources(session, file)]
    kept: dict[str, _Reading] = {} if config.readings is None else config.readings
    reading = kept.get(repr([name, key]))
    if not reading and (cached := cache.load(config, name, key)):
        reading = _Reading(cached["digest"], cached["plans"])
    if reading and (reading.entries is not None or not needs_entries):
        return reading
    folded = sum(each.entries is not None for each in kept.values())
    is_foreseen = config.readings is not None and file.size > _LONG and folded < _FORESEEN
    reading = kept[repr([name, key])] = _read(config, scan, session, file, needs_entries or is_foreseen)
    if reading.digest:
        cache.save(config, name, {"digest": reading.digest, "plans": reading.plans}, key)
    return reading


@shown("Reading the conversation")
def _read(config: Config, scan: Scan, session: str, file: File, with_entries: bool) -> _Reading:
    """Reads a transcript once for all the folds."""
    from handoff.home import hook_log
    from handoff.rules.digest import fold
    from handoff.rules.in_force import InForceFold

    plans: list[str] = []
    agent = agent_named(scan.agent)
    in_force = InForceFold(agent.denial_pattern, agent.server_pattern)
    events = in_force.noting(_noting_plans(conversation_of(scan, session, file), plans))
    entries = None
    if with_entries:
        from handoff.rules.conversation import Fold

        entries = Fold(scan.agent, config.conversation_room())
        events = entries.passing(events)
    try:
        digest = fold(events)
        digest["in_force"] = in_force.result()
    except Exception as error:  # the brief then has what the scan found, and says so
        hook_log.log_traceback(config, scan.agent, "conversation", error)
        return _Reading(None, [])
    return _Reading(digest, list(map(publishable, plans)), entries.conversation() if entries else None)


def conversation_of(scan: Scan, session: str, file: File) -> Iterator[Event]:
    """Yields a session's events, and last the to-do list that its client keeps beside them."""
    from handoff.formats.conversation import Request, Todos
    from handoff.rules.prompts import request_in

    todos = Todos(())
    for event in scan.reader.events(scan, session, file):
        if isinstance(event, Todos):
            todos = event
        elif isinstance(event, Request):
            event = event._replace(text=request_in(event.text))
        yield event
    if kept := scan.todo_list(session, file):
        still_open, done = kept
        latest = Todos(tuple(still_open), tuple(done or (todo for todo in todos.done if todo not in still_open)))
        if latest != todos:
            yield latest


def _noting_plans(events: Iterator[Event], plans: list[str]) -> Iterator[Event]:
    """Passes the events on, and keeps in `plans` the latest plan files that were read or written."""
    from handoff.formats.conversation import Folder, ToolCall

    folder = ""
    for event in events:
        if isinstance(event, Folder):
            folder = event.path
        elif isinstance(event, ToolCall) and event.kind in ("edit", "harmless"):
            for name in filter(project.is_plan, event.paths or [event.text.partition(" ")[2]]):
                plans[:] = project.plans_among([os.path.join(folder, name), *plans])
        yield event


def cache_name(subject: str) -> str:
    """Returns the name under which the digest of a session or a capture is cached."""
    import hashlib

    return f"{DIGESTS}/{hashlib.sha256(os.fsencode(subject)).hexdigest()[:32]}"
