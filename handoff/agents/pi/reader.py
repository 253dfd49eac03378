"""Finds pi's stopped sessions: `sessions/<project>/<time>_<id>.jsonl`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from handoff.agents import agent_named
from handoff.agents.pi.session import read_ending, read_header, read_timeline
from handoff.agents.scan import About, Facts, File, Reader, Scan
from handoff.agents.shared import turns
from handoff.agents.shared.copies import keep_latest, session_in
from handoff.agents.shared.moved import moved_folders, ran_in, setting

if TYPE_CHECKING:
    from handoff.formats.conversation import Event
    from handoff.formats.model import Work

_MADE_BY_CLIENT = r"\d{4}-\d\d-\d\dT"  # a folder that was chosen may hold other files too


def scan(scan: Scan) -> None:
    own = [entry.path for entry in scan.entries(os.path.join(scan.root, "sessions")) if entry.is_dir()]
    for folder in filter(scan.is_mine, own):
        _add_stops(scan, _transcripts(scan, folder, r"[^.]"))
    chosen = scan.places.env.get("PI_CODING_AGENT_SESSION_DIR"), setting(scan, "sessionDir")
    for folder, projects in moved_folders(scan, agent_named("pi"), chosen).items():
        if scan.is_mine(folder) and folder not in map(os.path.realpath, own):
            found = _transcripts(scan, folder, _MADE_BY_CLIENT)
            _add_stops(scan, (each for each in found if ran_in(scan, each[1], projects, read_header)))


def _transcripts(scan: Scan, folder: str, opening: str) -> Iterator[tuple[str, File]]:
    """Yields each session's id and file, of the files whose names begin with that pattern."""
    for entry in scan.entries(folder):
        session = entry.name.removesuffix(".jsonl").partition("_")[2]
        if session and entry.name.endswith(".jsonl") and re.match(opening, entry.name):
            file = scan.read(entry.path, read_ending, scan.oldest)
            if file and file.facts:
                yield session_in(session), file


def _add_stops(scan: Scan, transcripts: Iterator[tuple[str, File]]) -> None:
    sessions: dict[str, File] = {}
    for session, file in transcripts:
        keep_latest(scan, sessions, session, file)
    turns.add_stops(scan, sessions, turns.failure_of, about, "parentId")


def _glance(path: str) -> Facts:
    from handoff.agents.pi.events import events_in, standing_records
    from handoff.agents.shared.glance import glance, sample

    return {**glance(events_in(sample(path, standing_records))), "header": read_header(path)}


def about(scan: Scan, session: str, file: File) -> About:
    if not (seen := scan.more(file, "glance", _glance)):
        return About("", ())
    title = seen["header"]["title"]
    return About(title or seen["title"], [seen["header"]["cwd"]], seen["plans"], named=bool(title))


def _work(scan: Scan, session: str, file: File) -> Work | None:
    return (scan.more(file, "glance", _glance) or {}).get("work")


def _events(scan: Scan, session: str, file: File) -> Iterator[Event]:
    from handoff.agents.pi.events import events_in, standing_records

    return events_in(standing_records(file.path))


READER = Reader(scan, about, _work, read_timeline, divisible=True, events=_events)
