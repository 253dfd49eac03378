"""Follows Claude Code's tool calls to their results, and to the plans, to-dos and answers that they bring."""

import re
from collections.abc import Iterator

from handoff.agents.claude_code.requests import INTERRUPTED, typed
from handoff.agents.jsonl import Record, mapping, string, text_of
from handoff.agents.shared.events import answer
from handoff.agents.shared.tool_events import OpenCalls, ToolNames, notifications, todos
from handoff.formats.conversation import Event, Outcome, Plan, Request, ToolCall, ToolResult

_EDITORS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_HARMLESS = (
    *("Read", "Glob", "Grep", "LS", "LSP", "NotebookRead", "WebFetch", "WebSearch", "ToolSearch", "Skill", "TodoWrite"),
    *("AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet"),
    *("TaskOutput", "BashOutput"),
)
_MAIN_ARGUMENTS = (
    *("file_path", "notebook_path", "pattern", "url", "query"),
    *("title", "subject", "description", "skill", "command"),
)
_TOOLS = ToolNames(("Bash", "PowerShell"), _EDITORS, _HARMLESS, _MAIN_ARGUMENTS)
_REFUSED = "The user doesn't want to"
_NEVER_RAN = (_REFUSED, "<tool_use_error>", "Permission to use ", "Permission for this ", "PreToolUse:")
_FEEDBACK = r"(?s)the user said:\n(?!The user wants to clarify)(.*?)(?:\n\nNote: The user's next message.*)?$"


class Tools:
    def __init__(self) -> None:
        self._calls = OpenCalls()
        self._todos: dict[str, Record] = {}  # by id, what `TaskCreate` has made

    def called(self, use: Record) -> Iterator[Event]:
        call = _TOOLS.call(string(use.get("id")), string(use.get("name")), use.get("input"))
        yield self._calls.begin(call)
        if call.tool == "TodoWrite":
            yield todos(call.arguments.get("todos"), "content")
        elif call.tool == "TaskUpdate" and (known := self._todos.get(str(call.arguments.get("taskId")))):
            for field in "subject", "status":
                known[field] = call.arguments.get(field) or known[field]
            yield todos(list(self._todos.values()), "subject")

    def answered(self, result: Record, entry: Record, at: float) -> Iterator[Event]:
        call, text = self._calls.answered(string(result.get("tool_use_id"))), text_of(result.get("content"))
        details, outcome = mapping(entry.get("toolUseResult")), _outcome_of(entry, result)
        yield ToolResult(call.id, outcome, text)
        if task := string(details.get("backgroundTaskId")):
            self._calls.in_background(task, call)
        if outcome == "ok":
            yield from self._effects(call, details, at)
        elif text.startswith(_REFUSED) and (said := re.search(_FEEDBACK, text)):
            refused = " ".join([call.text, *filter(None, call.paths)])
            if call.tool == "ExitPlanMode":
                refused = "a plan"
            yield Request(typed(said[1]), f"Refused: {refused[:2000]}", at)

    def notified(self, text: str) -> Iterator[Event]:
        """Yields how the commands in the background ended that a notification names."""
        for task, status in notifications(text):
            yield from self._ended(task, status)

    def unanswered(self) -> Iterator[Event]:
        """Yields a plan that is still waiting for approval at the end."""
        last = next(reversed(self._calls.waiting.values()), None)
        if last and last.tool == "ExitPlanMode" and (plan := string(last.arguments.get("plan"))):
            yield Plan(f"(Not approved yet.)\n{plan}")

    def _effects(self, call: ToolCall, details: Record, at: float) -> Iterator[Event]:
        given, task = call.arguments, mapping(details.get("task"))
        if call.tool == "ExitPlanMode":
            yield Plan(string(details.get("plan") or given.get("plan")))
        elif call.tool == "AskUserQuestion":
            for question, chosen in mapping(details.get("answers")).items():
                yield answer(question, chosen, at)
        elif call.tool == "TaskCreate":
            id = str(task.get("id", len(self._todos) + 1))
            self._todos[id] = {"subject": task.get("subject") or given.get("subject"), "status": "pending"}
            yield todos(list(self._todos.values()), "subject")
        elif call.tool in ("TaskOutput", "BashOutput"):
            report = task or details
            status = "failed" if report.get("exitCode") else string(report.get("status"))
            id = string(given.get("task_id") or given.get("bash_id"))
            yield from self._ended(id, status, string(report.get("output") or report.get("stdout")))
        elif call.tool in ("TaskStop", "KillShell", "KillBash"):
            yield from self._calls.stopped(string(given.get("task_id") or given.get("shell_id")))

    def _ended(self, task: str, status: str, output: str = "") -> Iterator[Event]:
        if status in ("completed", "failed"):
            yield from self._calls.reported(task, status, output)
        elif status in ("killed", "stopped"):
            yield from self._calls.stopped(task)


def _outcome_of(entry: Record, result: Record) -> Outcome:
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
