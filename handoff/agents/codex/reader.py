"""Finds Codex's stopped threads: `sessions/<year>/<month>/<day>/rollout-<time>-<id>.jsonl`."""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from handoff.agents.codex.providers import may_hold_limit
from handoff.agents.codex.rollout import (
    IMPORTED_CALL,
    IMPORTED_ID,
    ends_well,
    has_open_steps,
    read_about,
    read_ending,
    read_timeline,
    read_windows,
)
from handoff.agents.codex.unattended import is_loaded
from handoff.agents.facts import About, Failure, Window
from handoff.agents.jsonl import Transcript, record, string
from handoff.agents.scan import File, Reader, Scan
from handoff.agents.shared.copies import session_in
from handoff.agents.table import Facts
from handoff.base.text import headline

if TYPE_CHECKING:
    from handoff.formats.conversation import Event

_BEFORE_ID = len("rollout-2026-12-25T11-42-15-")
_OWN_NAME = r"[0-9a-f_-]+\.jsonl(?:\.zst)?"
_MAX_DEPTH = 4


def scan(scan: Scan) -> None:
    threads = scan.files
    for folder in "sessions", "archived_sessions":
        for thread, file in scan.transcripts(_rollouts(scan, os.path.join(scan.root, folder)), read_ending, ends_well):
            twin = threads.setdefault(thread, file)
            if twin is not file:  # a reverted thread has several files, and the one written last holds its state
                threads[thread] = max(twin, file, key=_order)
    # The newest thread may not have had a reply yet, so the ones before it are asked too.
    for file in sorted(threads.values(), key=lambda file: file.ended_at or file.facts["last"])[-3:]:
        scan.windows += (Window(*window) for window in scan.more(file, "windows", read_windows) or ())
    archive, find_fork = os.path.join(scan.root, "archived_sessions", ""), _fork_finder(threads)
    for thread, file in threads.items():
        failure = None if file.path.startswith(archive) else _failure(scan, thread, file)
        if failure:
            scan.add_stop(thread, file, failure, partial(find_fork, failure.at))


def _fork_finder(threads: dict[str, File]) -> Callable[[float, str], str | None]:
    """Returns a function that gives a thread's first fork which was made after a time and has had a reply."""
    forks: dict[str, dict[str, float]] = {}
    for thread, file in threads.items():
        if "fork" in file.known and "replied" in file.known:
            parent, made_at = file.known["fork"]
            forks.setdefault(parent, {})[thread] = made_at
    return lambda since, parent: next((fork for fork, at in forks.get(parent, {}).items() if at >= since), None)


def _failure(scan: Scan, thread: str, file: File) -> Failure | None:
    if "stop" not in file.known:
        return scan.open_tasks(file, has_open_steps)
    failure = Failure(*file.facts["stop"])
    is_running = file.facts["open"] and scan.wants(failure) and scan.is_working(file, is_loaded(scan, thread))
    return None if is_running else failure


def about(scan: Scan, thread: str, file: File) -> About | None:
    stored = scan.more(file, "about", read_about)
    if stored == []:
        return None
    found, name = About(*(stored or ("", ()))), _names(scan).get(thread, "").strip()
    return found._replace(title=headline(name)) if name else found


def _names(scan: Scan) -> Facts:
    """By thread, the last name that it was given."""
    index = scan.read(os.path.join(scan.root, "session_index.jsonl"), _read_names)
    return index.facts if index else {}


def _rollouts(scan: Scan, top: str) -> Iterator[tuple[str, str]]:
    """Yields the thread and the path of each."""
    folders = [(top, 0)]
    for folder, depth in folders:
        for entry in scan.entries(folder):
            name = entry.name
            if name.startswith("rollout-") and name.endswith((".jsonl", ".jsonl.zst")):
                yield session_in(name[_BEFORE_ID:].partition(".")[0].partition("_")[0]), entry.path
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
    f"|^{IMPORTED_ID}|^{IMPORTED_CALL}"
)
READER = Reader(scan, about, _events, timeline=read_timeline, own_words=_OWN_WORDS, may_hold_limit=may_hold_limit)
