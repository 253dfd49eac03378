"""What a Claude Code session was in the middle of."""

from __future__ import annotations

import io
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from handoff.agents import work
from handoff.agents.claude_code.transcript import prompt
from handoff.agents.jsonl import Record, Transcript, blocks, mapping, record, records_with, string, text_of
from handoff.agents.projects import with_tasks
from handoff.agents.scan import File, Scan

if TYPE_CHECKING:
    from handoff.model import Work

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
    lines = [line for line in io.BytesIO(ends) if b'"tool_use_id"' not in line and b'"user"' in line]
    goal, latest = (next(filter(None, (prompt(record(line)) for line in order)), "") for order in (lines, lines[::-1]))
    edits = (block for key in (b'Edit"', b'"Write"') for block in _uses(islice(records_with(ends, key), 30)))
    files = (_path(block) for block in edits if block.get("name") in _EDITORS)
    return work.describe(goal, latest, _todos(ends), files, list(_calls(ends)))


def _blocks(entry: Record) -> list[Record]:
    return [] if entry.get("isSidechain") else blocks(mapping(entry.get("message")).get("content"))


def _uses(entries: Iterator[Record]) -> Iterator[Record]:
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
    results: dict[str, str | None] = {}
    for entry in islice(records_with(ends, b'"tool_use'), work.RECORDS):
        for block in reversed(_blocks(entry)):
            name = string(block.get("name"))
            if block.get("type") == "tool_result":
                results[string(block.get("tool_use_id"))] = _doubt(entry, block)
            elif block.get("type") == "tool_use" and name not in _HARMLESS:
                text = string(mapping(block.get("input")).get("command")) or f"{name} {_path(block)}".strip()
                yield work.Call(text, results.get(string(block.get("id")), work.NO_RESULT), name in _EDITORS)


def _doubt(entry: Record, result: Record) -> str | None:
    details = mapping(entry.get("toolUseResult"))
    if details.get("timedOutAfterMs") or (
        result.get("is_error") and "timed out" in text_of(result.get("content"))[:300]
    ):
        return work.TIMED_OUT
    if details.get("interrupted") is True or entry.get("toolCallEnded") == "stopped_during_run":
        return work.CUT_SHORT
    return work.RUNNING if details.get("backgroundTaskId") else None
