"""Finds Codex's stopped threads: `sessions/<year>/<month>/<day>/rollout-<time>-<id>.jsonl`."""

import os
import re
from collections.abc import Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

from handoff.agents.codex import work
from handoff.agents.codex.rollout import read_about, read_ending, read_timeline, read_windows
from handoff.agents.codex.unattended import is_loaded
from handoff.agents.scan import About, Facts, Failure, File, Reader, Scan, Stop, Window
from handoff.agents.shared.copies import session_in
from handoff.agents.shared.jsonl import Transcript, record, string
from handoff.base.text import headline

if TYPE_CHECKING:
    from handoff.formats.conversation import Event

_BEFORE_ID = len("rollout-2026-12-25T11-42-15-")
_OWN_NAME = r"[0-9a-f_-]+\.jsonl(?:\.zst)?"
_MAX_DEPTH = 4


def scan(scan: Scan) -> None:
    threads = scan.found
    archived: set[str] = set()
    for folder in "sessions", "archived_sessions":
        for thread, file in _rollouts(scan, os.path.join(scan.root, folder)):
            scan.witness(file.facts)
            # A reverted thread has several files, and the one written last holds its state.
            if (twin := threads.setdefault(thread, file)) is not file:
                threads[thread] = max(twin, file, key=_order)
                scan.involved.add(thread)
            if folder == "archived_sessions":
                archived.add(file.path)
    # The newest thread may not have had a reply yet, so the ones before it are asked too.
    newest = sorted(threads, key=lambda thread: threads[thread].facts["last"])[-3:]
    for thread in newest:
        scan.windows += (Window(*window) for window in scan.more(threads[thread], "windows", read_windows) or ())
    forks = _forks_by_parent(threads)
    scan.involved.update(newest, (fork for own in forks.values() for fork in own))
    names = cache(partial(_names, scan))
    for thread, file in threads.items():
        failure = None if file.path in archived else _failure(scan, thread, file)
        if failure and (found := _about(scan, file, names().get(thread))):
            later = [fork for fork, at in forks[thread].items() if at >= failure.at] if thread in forks else []
            scan.stops.append(Stop(thread, failure, found, file.path, later[0] if later else None))


def _forks_by_parent(threads: dict[str, File]) -> dict[str, dict[str, float]]:
    """Those that have had a reply, each with the time at which it was made."""
    forks: dict[str, dict[str, float]] = {}
    for thread, file in threads.items():
        if "fork" in file.facts and "replied" in file.facts:
            parent, at = file.facts["fork"]
            forks.setdefault(parent, {})[thread] = at
    return forks


def _failure(scan: Scan, thread: str, file: File) -> Failure | None:
    if "stop" not in file.facts:
        return scan.open_tasks(file, work.has_open_steps)
    failure = Failure(*file.facts["stop"])
    is_stopped = scan.wants(failure) and not (file.facts["open"] and scan.is_working(file, is_loaded(scan, thread)))
    return failure if is_stopped else None


def about(scan: Scan, thread: str, file: File) -> About | None:
    return _about(scan, file, _names(scan).get(thread))


def _about(scan: Scan, file: File, name: str | None) -> About | None:
    if (stored := scan.more(file, "about", read_about)) == []:
        return None
    found = About(*(stored or ("", ())))
    return found._replace(title=headline(name)) if name and name.strip() else found


def _names(scan: Scan) -> Facts:
    """By thread, the last name that it was given."""
    index = scan.read(os.path.join(scan.root, "session_index.jsonl"), _read_names)
    return index.facts if index else {}


def _rollouts(scan: Scan, top: str) -> Iterator[tuple[str, File]]:
    folders = [(top, 0)]
    for folder, depth in folders:
        mine = scan.is_mine(folder)
        for entry in scan.entries(folder):
            name = entry.name
            if name.startswith("rollout-") and name.endswith((".jsonl", ".jsonl.zst")):
                if mine and (file := scan.read(entry.path, read_ending, scan.oldest)):
                    yield session_in(name[_BEFORE_ID:].partition(".")[0].partition("_")[0]), file
            elif depth < _MAX_DEPTH and entry.is_dir():
                folders.append((entry.path, depth + 1))


def _order(file: File) -> tuple[float, bool, str]:
    """Of files that end at the same time, the client's own comes after a sync tool's copy."""
    name = os.path.basename(file.path)
    return file.facts["last"], bool(re.fullmatch(_OWN_NAME, name[_BEFORE_ID:])), name


def _read_names(path: str) -> Facts:
    names: Facts = {}
    with Transcript(path) as transcript:
        for entry in map(record, transcript.backward()):
            names.setdefault(string(entry.get("id")), string(entry.get("thread_name")))
    return names


def _events(scan: Scan, thread: str, file: File) -> "Iterator[Event]":
    from handoff.agents.codex.events import read_events

    return read_events(scan.root, file.path)


_OWN_WORDS = (
    r"^Review was interrupted\. Please re-run /review|^external-import-turn|^<EXTERNAL SESSION IMPORTED>$|^subagent$"
)
READER = Reader(scan, about, work.read, read_timeline, divisible=True, events=_events, own_words=_OWN_WORDS)
