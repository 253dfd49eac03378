"""Reads whole transcripts once, for the blockages that ended before handoff was watching."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, NamedTuple

from handoff.agents.facts import Failure, Timeline
from handoff.agents.scan import File, Reader, Scan, Stop
from handoff.agents.shared.wording import users_rows
from handoff.base.text import scrub
from handoff.home import records, state_db
from handoff.home.config import Config
from handoff.index.contents import IndexState
from handoff.index.layout import LOCAL, Change, read_ref
from handoff.index.store import Store
from handoff.operations.history.additions import additions, new_blockages
from handoff.operations.history.log import Logged, by_session, logged
from handoff.operations.scan.events import DETAILS, log_files, timeline_events
from handoff.operations.scan.observation import Observation, look
from handoff.operations.scan.refresh import record
from handoff.rules.markdown import count

if TYPE_CHECKING:
    from handoff.formats.model import Event
    from handoff.formats.results import Problem

# Wraps the list of transcripts, to show how far the reading has come.
Progress = Callable[[Sequence[Any]], AbstractContextManager[Iterable[Any]]]


class Backfilled(NamedTuple):
    added: int  # blockages that were new
    filled_in: int  # known stops that gained an account, a window or a model
    problems: list[Problem]  # the files that could not be read whole


def is_due(seen: Observation, events: Iterable[Logged]) -> bool:
    """Whether a folder, never backfilled, has a transcript from before the index, or of a stop with no account."""
    config = seen.config
    done, made = state_db.read(config, records.BACKFILLED), _made(config)
    stops = ((agent, event) for agent, host, event in events if host == config.host and event["type"] == "stopped")
    bare = {(agent, stop["session_id"]) for agent, stop in stops if not stop.get("account")}
    return any(
        file.modified < made or (agent, id) in bare
        for agent, scan in _scans(seen)
        if scan.root not in done
        for id, file in scan.files.items()
    )


def _made(config: Config) -> float:
    """When this machine's index was made: its HEAD is written only then."""
    head = os.path.join(config.store, "HEAD")
    return os.path.getmtime(head) if os.path.exists(head) else math.inf


def backfill(config: Config, progress: Progress) -> Backfilled:
    seen = record(look(config)).seen
    new, added = _unlogged(seen, progress)
    problems = [p for _, scan in _scans(seen) for p in scan.problems if p not in seen.local.problems]
    filled_in = sum(event["type"] == DETAILS for events in new.values() for event in events)
    subject = f"Backfill on {config.host}: {count(added, 'earlier stop')}"

    def edit(store: Store, index: IndexState) -> Change | None:
        # On a machine that joined without its history, the past stays local.
        commit = (kept := read_ref(config.store, LOCAL)) or index.head
        files = {path: data for a in new for path, data in log_files(store, commit, a, config.host, new[a]).items()}
        change = Change(subject + (f", {filled_in} filled in" if filled_in else ""), files)
        if files and kept:
            store.point(LOCAL, store.write([kept], change))
        return change if files and not kept else None

    record(seen, edit)
    state_db.replace(config, records.BACKFILLED, {scan.root: agent for agent, scan in _scans(seen)})
    return Backfilled(added, filled_in, scrub(problems))


def _scans(seen: Observation) -> Iterator[tuple[str, Scan]]:
    """The folders that can be backfilled, each with its agent."""
    for agent, scans in seen.local.scans.items():
        yield from ((agent, scan) for scan in scans if scan.reader.timeline or scan.reader.timelines)


def _unlogged(seen: Observation, progress: Progress) -> tuple[dict[str, list[Event]], int]:
    """By agent, the lines that the transcripts add to this host's logs; and how many more blockages those then hold."""
    # Oldest first, so that a stop which an old version's fork has copied is counted once.
    work = sorted(
        ((a, s, id, file) for a, s in _scans(seen) for id, file in s.files.items()), key=lambda item: item[3].modified
    )
    config, transcripts = seen.config, _Transcripts(seen)
    sessions = by_session(logged(config)[0])
    new: dict[str, list[Event]] = {}
    added = 0
    with progress(work) as steps, users_rows(config.settings):
        for agent, scan, id, file in steps:
            if seen.local.forgotten and seen.local.forgotten.has_session(agent, config.host, id):
                continue
            found, account = transcripts.events(scan, id, file), seen.local.account_of(scan)
            known = sessions.get((agent, config.host, found[0]["session_id"] if found else id), [])
            if not any(config.excludes(event["cwd"]) for event in known if "cwd" in event):
                lines = list(additions(found, known, account))
                new.setdefault(agent, []).extend(lines)
                added += new_blockages(known, lines)
    return new, added


class _Transcripts:
    """Reads sessions one after another, and leaves out the stops that one has copied from an earlier one."""

    def __init__(self, seen: Observation) -> None:
        self._seen = seen
        self._counted: set[tuple[str, float]] = set()
        self._folders: dict[Scan, dict[str, Timeline]] = {}

    def events(self, scan: Scan, id: str, file: File) -> list[Event]:
        reader, local = scan.reader, self._seen.local
        timeline = self._timeline(reader, scan, id, file)
        limits = [step for step in timeline if isinstance(step, Failure)]
        if not limits or not (about := reader.about(scan, id, file)) or any(map(local.config.excludes, about.folders)):
            return []
        session, title = local.past_entry(scan, Stop(id, limits[0], about, file.path)), scan.title(id, file, about)
        copied = {limit for limit in limits if (title, limit.at) in self._counted}
        self._counted.update((title, limit.at) for limit in limits)
        return list(timeline_events(session, (step for step in timeline if step not in copied), blocked=False))

    def _timeline(self, reader: Reader, scan: Scan, id: str, file: File) -> Timeline:
        if read := reader.timeline:
            stored = scan.more(file, "timeline", lambda path: _around_limits(read(path, 0)))
            return [step if isinstance(step, float | int) else Failure(*step) for step in stored or ()]
        if reader.timelines and scan not in self._folders:
            self._folders[scan] = reader.timelines(scan)
        return self._folders[scan].get(id, [])


def _around_limits(timeline: Timeline) -> Timeline:
    """Only the limits and the reply after each, which keeps the cache small."""
    return [
        step
        for n, step in enumerate(timeline)
        if isinstance(step, Failure) or (n and isinstance(timeline[n - 1], Failure))
    ]
