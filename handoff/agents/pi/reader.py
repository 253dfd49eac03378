"""Finds pi's stopped sessions: `sessions/<project>/<time>_<id>.jsonl`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from handoff.agents import agent_named
from handoff.agents.facts import About
from handoff.agents.pi.session import read_ending, read_header, read_timeline
from handoff.agents.scan import File, Reader, Scan
from handoff.agents.shared import turns
from handoff.agents.shared.copies import keep_latest, session_in
from handoff.agents.shared.moved import moved_folders, ran_in, setting

if TYPE_CHECKING:
    from handoff.formats.conversation import Event

_MADE_BY_CLIENT = r"\d{4}-\d\d-\d\dT"  # a folder that was chosen may hold other files too


def scan(scan: Scan) -> None:
    own = [entry.path for entry in scan.entries(os.path.join(scan.root, "sessions")) if entry.is_dir()]
    for folder in own:
        _add_stops(scan, _transcripts(scan, folder, r"[^.]"))
    chosen = scan.places.env.get("PI_CODING_AGENT_SESSION_DIR"), setting(scan, "sessionDir")
    for folder, projects in moved_folders(scan, agent_named("pi"), chosen).items():
        if folder not in map(os.path.realpath, own):
            found = _transcripts(scan, folder, _MADE_BY_CLIENT)
            _add_stops(scan, (each for each in found if ran_in(scan, each[1], projects, read_ending, read_header)))


def _transcripts(scan: Scan, folder: str, opening: str) -> Iterator[tuple[str, str]]:
    """Yields each session's id and path, of the files whose names begin with that pattern."""
    for entry in scan.entries(folder):
        session = entry.name.removesuffix(".jsonl").partition("_")[2]
        if session and entry.name.endswith(".jsonl") and re.match(opening, entry.name):
            yield session_in(session), entry.path


def _add_stops(scan: Scan, named: Iterator[tuple[str, str]]) -> None:
    sessions: dict[str, File] = {}
    for session, file in scan.transcripts(named, read_ending):
        keep_latest(sessions, session, file)
    turns.add_stops(scan, sessions, turns.failure_of, "parentId")


def about(scan: Scan, session: str, file: File) -> About:
    header = scan.more(file, "header", read_header)
    return About(header["title"], [header["cwd"]], named=bool(header["title"])) if header else About("", ())


def _events(scan: Scan, session: str, file: File) -> Iterator[Event]:
    from handoff.agents.pi.events import read_events

    return read_events(file.path)


READER = Reader(scan, about, _events, timeline=read_timeline)
