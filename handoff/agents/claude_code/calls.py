"""What one of Claude Code's tool calls does, and how it ended."""

import os
import re

from handoff.agents.claude_code.requests import INTERRUPTED
from handoff.agents.shared.jsonl import Record, mapping, string, text_of
from handoff.formats.conversation import Outcome, ToolCall

EDITORS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
HARMLESS = frozenset(
    ("Read", "Glob", "Grep", "LS", "LSP", "NotebookRead", "WebFetch", "WebSearch", "ToolSearch", "Skill", "TodoWrite",
     "AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet",
     "TaskOutput", "BashOutput")
)  # fmt: skip
_ARGUMENTS = ("file_path", "notebook_path", "pattern", "url", "query", "title", "subject", "description", "skill")
REFUSED = "The user doesn't want to"
_NEVER_RAN = (REFUSED, "<tool_use_error>", "Permission to use ", "Permission for this ", "PreToolUse:")


def call_of(use: Record, folder: str) -> ToolCall:
    id, name, given = string(use.get("id")), string(use.get("name")), mapping(use.get("input"))
    if name in ("Bash", "PowerShell"):
        return ToolCall(id, "shell", string(given.get("command")) or name)
    argument = next(filter(None, (string(given.get(key)) for key in (*_ARGUMENTS, "command"))), "")
    text = f"{name} {argument}".strip()
    if name not in EDITORS:
        return ToolCall(id, "harmless" if name in HARMLESS else "other", text)
    is_absolute = re.match(r"[/\\]|[A-Za-z]:|$", argument)  # also as another system writes it
    return ToolCall(id, "edit", text, (argument if is_absolute else os.path.join(folder, argument),))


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
