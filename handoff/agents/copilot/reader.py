"""Finds Copilot CLI's stopped sessions: `session-state/<id>/events.jsonl`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from handoff.agents.copilot import folder
from handoff.agents.copilot.session import read_context, read_ending, read_timeline
from handoff.agents.facts import About, Failure
from handoff.agents.scan import File, Reader, Scan
from handoff.agents.shared import turns
from handoff.rules.launching import IMPORTED

if TYPE_CHECKING:
    from handoff.formats.conversation import Event


def scan(scan: Scan) -> None:
    entries = scan.entries(os.path.join(scan.root, "session-state"))
    folders = [entry for entry in entries if entry.is_dir() and not entry.name.startswith(".")]
    named = [(folder.name, os.path.join(folder.path, "events.jsonl")) for folder in folders]
    turns.add_stops(scan, dict(scan.transcripts(named, read_ending)), _failure, "id")


def _failure(scan: Scan, file: File) -> Failure | None:
    if "stop" in file.facts:
        return turns.failure_of(scan, file, folder.is_alive(scan, file) if file.facts["open"] else None)
    failure = Failure("open_tasks", file.facts.get("replied", 0))
    todos = folder.todo_list(scan, "", file) if scan.wants(failure) else None
    if not todos or not todos[0]:
        return None
    return None if folder.is_alive(scan, file) and scan.is_working(file, None) else failure  # it may await an answer


def about(scan: Scan, session: str, file: File) -> About:
    if not (context := scan.more(file, "context", read_context)):
        return About("", ())
    name = folder.given_name(scan, file)
    return About(name, [context["cwd"]], branch=context["branch"], named=bool(name))


def _events(scan: Scan, session: str, file: File) -> Iterator[Event]:
    from handoff.agents.copilot.events import read_events

    return read_events(file.path)


READER = Reader(scan, about, _events, folder.todo_list, read_timeline, own_words=f"^{IMPORTED}")
