"""Reads whole transcripts once, for the blockages that ended before handoff was watching."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from handoff.agents import agent_named
from handoff.agents.scan import Failure, File, Scan, Stop
from handoff.home.config import Config
from handoff.index.contents import IndexState
from handoff.index.layout import LOCAL, Change, read_ref
from handoff.index.store import Store
from handoff.operations.history.read import logged
from handoff.operations.scan.events import key, log_files, timeline_events
from handoff.operations.scan.observation import Observation, look
from handoff.operations.scan.refresh import record
from handoff.rules.markdown import count

if TYPE_CHECKING:
    from handoff.formats.model import Event

# Wraps the list of transcripts, to show how far the reading has come.
Progress = Callable[[Sequence[Any]], AbstractContextManager[Iterable[Any]]]


def backfill(config: Config, progress: Progress) -> int:
    """Returns how many stops were new."""
    seen = record(look(config)).seen
    scans = [(agent, scan) for agent, found in seen.local.scans.items() for scan in found]
    # Oldest first, so that a stop which an old version's fork has copied is counted once.
    work = sorted(
        ((a, s, id, file) for a, s in scans for id, file in s.files.items()), key=lambda item: item[3].modified
    )
    known = {(agent, key(event)) for agent, host, event in logged(config, 0)[0] if host == config.host}
    new: dict[str, list[Event]] = {}
    counted: set[tuple[str, float]] = set()
    with progress(work) as steps:
        for agent, scan, id, file in steps:
            for event in _events(seen, agent, scan, id, file, counted):
                if (agent, key(event)) not in known:
                    new.setdefault(agent, []).append(event)
    stops = sum(event["type"] == "stopped" for events in new.values() for event in events)

    def edit(store: Store, index: IndexState) -> Change | None:
        # On a machine that joined without its history, the past stays local.
        commit = (kept := read_ref(config.store, LOCAL)) or index.head
        files = {path: data for a in new for path, data in log_files(store, commit, a, config.host, new[a]).items()}
        change = Change(f"Backfill on {config.host}: {count(stops, 'earlier stop')}", files)
        if files and kept:
            store.point(LOCAL, store.write([kept], change))
        return change if files and not kept else None

    record(seen, edit)
    return stops


def _events(
    seen: Observation, agent: str, scan: Scan, id: str, file: File, counted: set[tuple[str, float]]
) -> Iterator[Event]:
    reader = agent_named(agent).reader()
    if not (read := reader.timeline):
        return
    stored = scan.more(file, "timeline", lambda path: _around_limits(read(path, 0)))
    timeline = [step if isinstance(step, float | int) else Failure(*step) for step in stored or ()]
    limits = [step for step in timeline if isinstance(step, Failure)]
    if not limits or not (about := reader.about(scan, id, file)) or any(map(seen.config.excludes, about.folders)):
        return
    copied = {limit for limit in limits if (about.title, limit.at) in counted}
    counted.update((about.title, limit.at) for limit in limits)
    session = seen.local.session(Stop(id, limits[0], about, file.path))
    yield from timeline_events(session, (step for step in timeline if step not in copied), blocked=False)


def _around_limits(timeline: list[Failure | float]) -> list[Failure | float]:
    """Only the limits and the reply after each, which keeps the cache small."""
    return [
        step
        for n, step in enumerate(timeline)
        if isinstance(step, Failure) or (n and isinstance(timeline[n - 1], Failure))
    ]
