"""Finds Droid's sessions: `sessions/<folder>/<id>.jsonl`, with `<id>.settings.json` beside it."""

import os
from collections.abc import Iterator
from pathlib import Path

from handoff.agents.droid.transcript import read_ending, read_header, read_timeline
from handoff.agents.facts import About
from handoff.agents.scan import File, Reader, Scan
from handoff.agents.shared import turns
from handoff.agents.shared.copies import keep_latest, session_in
from handoff.formats.conversation import Event

# The HTTP status that an outcome stands for, where the message does not give one.
_OWN_WORDS = r"^BYOK Error: \d{3} |\n\n|^(?:user|llm)_only$"


def scan(scan: Scan) -> None:
    for project in scan.entries(os.path.join(scan.root, "sessions")):
        if project.is_dir():
            paths = (entry.path for entry in scan.entries(project.path) if entry.name.endswith(".jsonl"))
            named = [(session_in(Path(path).stem), path) for path in paths]
            sessions: dict[str, File] = {}
            for session, file in scan.transcripts(named, read_ending):
                keep_latest(sessions, session, file)
            turns.add_stops(scan, sessions, turns.failure_of, "parentId")


def about(scan: Scan, session: str, file: File) -> About | None:
    if not (header := scan.more(file, "header", read_header)):
        return About("", ())
    return None if header["is_subagent"] else About(header["title"], [header["cwd"]], named=bool(header["title"]))


def _events(scan: Scan, session: str, file: File) -> Iterator[Event]:
    from handoff.agents.droid.events import read_events

    return read_events(file.path)


READER = Reader(scan, about, _events, timeline=read_timeline, own_words=_OWN_WORDS)
