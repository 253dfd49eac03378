"""Finds Kimi Code's stopped sessions: `sessions/<project>/<id>/`, with `state.json` and a transcript for each agent."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from handoff.agents.facts import About, Failure
from handoff.agents.jsonl import read_document, string
from handoff.agents.kimi.wire import TRANSCRIPT, read_ending, read_open_todos, read_timeline
from handoff.agents.scan import File, Reader, Scan
from handoff.agents.shared import turns
from handoff.agents.table import Facts
from handoff.base.text import headline

if TYPE_CHECKING:
    from handoff.formats.conversation import Event


def scan(scan: Scan) -> None:
    for project in scan.entries(os.path.join(scan.root, "sessions")):
        if project.is_dir() and not project.name.startswith("."):
            folders = [entry for entry in scan.entries(project.path) if entry.is_dir()]
            named = [(folder.name, os.path.join(folder.path, TRANSCRIPT)) for folder in folders]
            sessions = dict(scan.transcripts(named, read_ending))
            for file in (file for file in sessions.values() if "stop" in file.facts):
                scan.remember(file, "from", _state(scan, file).get("from"))
            turns.add_stops(scan, sessions, _failure, "promptId")


def _failure(scan: Scan, file: File) -> Failure | None:
    failure = turns.failure_of(scan, file) if "stop" in file.facts else scan.open_tasks(file, read_open_todos)
    return failure if failure and not _state(scan, file).get("archived") else None


def _state(scan: Scan, file: File) -> Facts:
    found = scan.read(_state_path(file), _read_state)
    return found.facts if found else {}


def _state_path(file: File) -> str:
    return file.path.removesuffix(TRANSCRIPT) + "state.json"


def _other_files(scan: Scan, session: str, file: File) -> list[str]:
    return list(filter(os.path.exists, [_state_path(file)]))


def _read_state(path: str) -> Facts:
    state = read_document(path)
    is_named = state.get("isCustomTitle") or state.get("titleKind") == "generated"
    return {
        "title": headline(string(state.get("title"))) if is_named else "",
        "cwd": string(state.get("cwd") or state.get("workDir")),  # `workDir` in protocol 1.4
        "from": string(state.get("forkedFrom")) or None,
        "archived": state.get("archived") is True,
    }


def about(scan: Scan, session: str, file: File) -> About:
    state = _state(scan, file)
    return About(state.get("title", ""), [state.get("cwd", "")], named=bool(state.get("title")))


def _events(scan: Scan, session: str, file: File) -> Iterator[Event]:
    from handoff.agents.kimi.events import read_events

    return read_events(file.path)


_OWN_WORDS = r"^todo$|^APIProvider\w+Error$"
READER = Reader(scan, about, _events, timeline=read_timeline, other_files=_other_files, own_words=_OWN_WORDS)
