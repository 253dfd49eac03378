"""A first, quick reading of what a Claude Code session was in the middle of, from its transcript's two ends."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from handoff.agents.claude_code.requests import command_in, request_in
from handoff.agents.claude_code.tools import EDITORS, HARMLESS, outcome_of
from handoff.agents.claude_code.transcript import first_request
from handoff.agents.scan import File, Scan
from handoff.agents.shared import work
from handoff.agents.shared.jsonl import (
    WINDOW,
    Record,
    Transcript,
    blocks,
    lines_with,
    mapping,
    record,
    records_with,
    string,
)
from handoff.agents.shared.projects import with_tasks

if TYPE_CHECKING:
    from handoff.formats.model import Work


def read(scan: Scan, session: str, file: File) -> Work | None:
    return with_tasks(scan, session, scan.more(file, "work", _read)) if file.path.endswith(".jsonl") else None


def _read(path: str) -> Work:
    with Transcript(path) as transcript:
        ends = transcript.ends()
    # A call at the start may have its result in the middle, and a later request may be there too.
    end = ends if len(ends) <= 2 * WINDOW else ends[-WINDOW:]
    goal = first_request(record(line) for line in io.BytesIO(ends) if b'"tool_use_id"' not in line)
    latest = _first_prompt(reversed(io.BytesIO(end).readlines()))
    edits = (block for key in (b'Edit"', b'"Write"') for block in _uses(islice(records_with(ends, key), 30)))
    files = (_path(block) for block in edits if block.get("name") in EDITORS)
    return work.describe(goal, latest, _todos(end), files, list(islice(_calls(end), work.RECORDS)))


def _first_prompt(lines: Iterable[bytes]) -> str:
    entries = (record(line) for line in lines if b'"tool_use_id"' not in line and b'"user"' in line)
    return next(filter(None, (request_in(entry) or command_in(entry) for entry in entries)), "")


def _blocks(entry: Record) -> list[Record]:
    return [] if entry.get("isSidechain") else blocks(mapping(entry.get("message")).get("content"))


def _uses(entries: Iterable[Record]) -> Iterator[Record]:
    return (block for entry in entries for block in _blocks(entry) if block.get("type") == "tool_use")


def _path(use: Record) -> str:
    given = mapping(use.get("input"))
    return string(given.get("file_path") or given.get("notebook_path"))


def _todos(ends: bytes) -> list[str]:
    last = next((use for use in _uses(records_with(ends, b'"TodoWrite"')) if use.get("name") == "TodoWrite"), {})
    return [
        string(t.get("content"))
        for t in blocks(mapping(last.get("input")).get("todos"))
        if t.get("status") != "completed"
    ]


def _calls(ends: bytes) -> Iterator[work.Call]:
    lines = list(islice(lines_with(ends, b'"tool_use'), work.RECORDS))
    for number, line in enumerate(lines):
        for use in reversed(list(_uses([record(line)]))) if b'"tool_use"' in line else ():
            if (name := string(use.get("name"))) not in HARMLESS:
                text = string(mapping(use.get("input")).get("command")) or f"{name} {_path(use)}".strip()
                yield work.Call(text, _outcome(string(use.get("id")), reversed(lines[:number])), name in EDITORS)


def _outcome(call: str, later: Iterable[bytes]) -> str | None:
    """Results are most of a transcript, so only the one that is asked for is parsed."""
    key = call.encode(errors="replace")
    for entry in (record(line) for line in later if key in line):
        for block in _blocks(entry):
            if block.get("type") == "tool_result" and block.get("tool_use_id") == call:
                outcome = outcome_of(entry, block)
                return None if outcome in ("ok", "failed", "refused") else outcome
    return work.NO_RESULT
