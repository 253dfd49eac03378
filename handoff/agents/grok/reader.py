"""Finds Grok Build's sessions: `sessions/<folder>/<id>/updates.jsonl`, with `summary.json` beside it."""

import os
from collections.abc import Iterator

from handoff.agents.facts import About
from handoff.agents.grok.updates import read_ending, read_timeline, summary_of
from handoff.agents.jsonl import mapping, string
from handoff.agents.scan import File, Reader, Scan
from handoff.agents.shared import turns
from handoff.base.text import headline
from handoff.formats.conversation import Event


def scan(scan: Scan) -> None:
    for project in scan.entries(os.path.join(scan.root, "sessions")):
        if project.is_dir():
            folders = (entry for entry in scan.entries(project.path) if entry.is_dir())
            named = [(folder.name, os.path.join(folder.path, "updates.jsonl")) for folder in folders]
            # No field tells a session's first record from another's, so a fork is known by the error's id alone.
            turns.add_stops(scan, dict(scan.transcripts(named, read_ending)), turns.failure_of, "method")


def about(scan: Scan, session: str, file: File) -> About | None:
    summary = summary_of(file.path)
    if string(summary.get("session_kind")).startswith("subagent"):
        return None
    title, folder = headline(string(summary.get("generated_title"))), string(mapping(summary.get("info")).get("cwd"))
    branch = string(summary.get("head_branch")) or None
    return About(title, [folder], branch=branch, named=bool(summary.get("title_is_manual")))


def _events(scan: Scan, session: str, file: File) -> Iterator[Event]:
    from handoff.agents.grok.events import read_events

    return read_events(file.path)


def _other_files(scan: Scan, session: str, file: File) -> list[str]:
    return [file.path, *filter(os.path.isfile, [os.path.join(os.path.dirname(file.path), "summary.json")])]


READER = Reader(scan, about, _events, timeline=read_timeline, other_files=_other_files)
