"""What a Claude Code session was in the middle of."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from handoff.agents.claude_code.transcript import prompt
from handoff.agents.scan import File, Scan
from handoff.agents.shared import work
from handoff.agents.shared.jsonl import (
    Record,
    Transcript,
    blocks,
    lines_with,
    mapping,
    record,
    records_with,
    string,
    text_of,
)
from handoff.agents.shared.projects import with_tasks

if TYPE_CHECKING:
    from handoff.formats.model import Work

_EDITORS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_HARMLESS = (
    "Read",
    "Glob",
    "Grep",
    "WebFetch",
    "WebSearch",
    "ToolSearch",
    "TodoWrite",
    "AskUserQuestion",
    "ExitPlanMode",
)


def read(scan: Scan, session: str, file: File) -> Work | None:
    return with_tasks(scan, session, scan.more(file, "work", _read)) if file.path.endswith(".jsonl") else None


def _read(path: str) -> Work:
    with Transcript(path) as transcript:
        ends = transcript.ends()
    lines = io.BytesIO(ends).readlines()
    goal, latest = _first_prompt(lines), _first_prompt(reversed(lines))
    edits = (block for key in (b'Edit"', b'"Write"') for block in _uses(islice(records_with(ends, key), 30)))
    files = (_path(block) for block in edits if block.get("name") in _EDITORS)
    return work.describe(goal, latest, _todos(ends), files, list(islice(_calls(ends), work.RECORDS)))


def _first_prompt(lines: Iterable[bytes]) -> str:
    asked = (prompt(record(line)) for line in lines if b'"tool_use_id"' not in line and b'"user"' in line)
    return next(filter(None, asked), "")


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
            if (name := string(use.get("name"))) not in _HARMLESS:
                text = string(mapping(use.get("input")).get("command")) or f"{name} {_path(use)}".strip()
                yield work.Call(text, _outcome(string(use.get("id")), reversed(lines[:number])), name in _EDITORS)


def _outcome(call: str, later: Iterable[bytes]) -> str | None:
    """Results are most of a transcript, so only the one that is asked for is parsed."""
    key = call.encode(errors="replace")
    for entry in (record(line) for line in later if key in line):
        for block in _blocks(entry):
            if block.get("type") == "tool_result" and block.get("tool_use_id") == call:
                return _doubt(entry, block)
    return work.NO_RESULT


def _doubt(entry: Record, result: Record) -> str | None:
    details = mapping(entry.get("toolUseResult"))
    if details.get("timedOutAfterMs") or (
        result.get("is_error") and "timed out" in text_of(result.get("content"))[:300]
    ):
        return work.TIMED_OUT
    if details.get("interrupted") is True or entry.get("toolCallEnded") == "stopped_during_run":
        return work.CUT_SHORT
    return work.RUNNING if details.get("backgroundTaskId") else None
