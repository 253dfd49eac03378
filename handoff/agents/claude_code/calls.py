"""What one of Claude Code's tool calls does, and how it ended."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handoff.agents.claude_code.requests import INTERRUPTED
from handoff.agents.shared.jsonl import Record, mapping, text_of

if TYPE_CHECKING:
    from handoff.formats.conversation import Outcome

EDITORS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
HARMLESS = frozenset(
    ("Read", "Glob", "Grep", "LS", "LSP", "NotebookRead", "WebFetch", "WebSearch", "ToolSearch", "Skill", "TodoWrite",
     "AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet",
     "TaskOutput", "BashOutput")
)  # fmt: skip
REFUSED = "The user doesn't want to"
_NEVER_RAN = (REFUSED, "<tool_use_error>", "Permission to use ", "Permission for this ", "PreToolUse:")


def outcome_of(entry: Record, result: Record) -> Outcome:
    is_error = result.get("is_error")
    text = text_of(result.get("content")) if is_error else ""
    details = mapping(entry.get("toolUseResult"))
    if details.get("timedOutAfterMs") or (is_error and "timed out" in text[:300]):
        return "timed out"
    if details.get("interrupted") is True or entry.get("toolCallEnded") == "stopped_during_run":
        return "interrupted"
    if not is_error:
        return "still running" if details.get("backgroundTaskId") else "ok"
    if INTERRUPTED in text[:100]:
        return "interrupted"
    return "refused" if text.startswith(_NEVER_RAN) else "failed"
