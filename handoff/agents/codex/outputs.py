"""Reads how a Codex tool call ended from the header that the client puts before its output."""

import re
from typing import NamedTuple

from handoff.agents.jsonl import Record, embedded, mapping, string
from handoff.agents.shared.tool_events import outcome_of_exit
from handoff.formats.conversation import Outcome

_EXIT = re.compile(r"(?m)^(?:Process exited with code|Exit code:) (-?\d{1,10})$")
_RUNNING = re.compile(r"(?m)^(?:Process|Script) running with (session|cell) ID (\S+)$")
_REJECTED = r'(?:exec command|patch) rejected|Rejected\(|\w+ failed[^\n]*Rejected\(\\*"(?!Failed to create)'
_OPENINGS: tuple[tuple[Outcome, re.Pattern[str]], ...] = (
    ("refused", re.compile(rf"(?:Script failed\n.*\nOutput:\s+Script error:\n)?(?:{_REJECTED})")),
    ("interrupted", re.compile(r"(?:Wall time: .*\n)?aborted(?: by user|$)|Script terminated")),
    ("timed out", re.compile(r"command timed out")),
    ("failed", re.compile(r"Script failed|\w+ (?:\w+ )?failed\b|failed (?:to|in) |execution error|unsupported call")),
)


class Ending(NamedTuple):
    outcome: Outcome
    output: str
    handle: str = ""  # while it runs, what a later call polls: "session 7" or "cell 7"


def ending_of_output(text: str) -> Ending:
    wrapped = embedded(text) if '"exit_code"' in text else {}
    if isinstance(code := mapping(wrapped.get("metadata")).get("exit_code"), int):
        return Ending(outcome_of_exit(code), string(wrapped.get("output")))
    header, found, output = text.partition("\nOutput:\n")
    if found and (running := _RUNNING.search(header)):
        return Ending("still running", output, f"{running[1]} {running[2]}")
    if found and (exited := _EXIT.search(header)):
        return Ending(outcome_of_exit(int(exited[1])), output)
    outcome = next((outcome for outcome, opening in _OPENINGS if opening.match(text)), None)
    return Ending(outcome or "ok", output if found else text)


def ending_of_item(item: Record) -> Ending:
    """For the client's own record that a command or a patch has finished."""
    output = string(item.get("aggregated_output")) or string(item.get("stdout")) + string(item.get("stderr"))
    if item.get("status") == "declined":
        return Ending("refused", output)
    if isinstance(code := item.get("exit_code"), int):
        return Ending(outcome_of_exit(code), output)
    failed = item.get("status") == "failed" or item.get("success") is False
    return Ending("failed" if failed else "ok", output)
