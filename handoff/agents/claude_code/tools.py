"""Follows Claude Code's tool calls to their results, and to the plans, to-dos and answers that they bring."""

import os
import re
from collections.abc import Iterator

from handoff.agents.claude_code.calls import EDITORS, HARMLESS, REFUSED, outcome_of
from handoff.agents.claude_code.requests import typed
from handoff.agents.shared.jsonl import Record, blocks, mapping, string, text_of
from handoff.base.commands import writes_outside
from handoff.formats.conversation import Event, Plan, Request, Todos, ToolCall, ToolResult

_FEEDBACK = r"(?s)the user said:\n(?!The user wants to clarify)(.*?)(?:\n\nNote: The user's next message.*)?$"
_OUTPUT = 8000
_MAX_WAITING = 500

_ARGUMENTS = ("file_path", "notebook_path", "pattern", "url", "query", "title", "subject", "description", "skill")


class Tools:
    def __init__(self) -> None:
        self._waiting: dict[str, Record] = {}  # by id, the latest calls without a result
        self._background: dict[str, ToolCall] = {}  # by the id of their task
        self._tasks: dict[str, tuple[str, str]] = {}  # by id: subject and status

    def called(self, use: Record, folder: str) -> Iterator[Event]:
        call = _call_of(use, folder)
        given = mapping(use.get("input"))
        self._waiting[call.id] = use if call.kind != "edit" else {**use, "input": {"file_path": call.paths[0]}}
        if len(self._waiting) > _MAX_WAITING:
            del self._waiting[next(iter(self._waiting))]
        yield call
        if use.get("name") == "TodoWrite":
            yield _todos(
                [(string(todo.get("content")), string(todo.get("status"))) for todo in blocks(given.get("todos"))]
            )
        elif use.get("name") == "TaskUpdate" and (known := self._tasks.get(id := str(given.get("taskId")))):
            self._tasks[id] = string(given.get("subject")) or known[0], string(given.get("status")) or known[1]
            yield _todos(list(self._tasks.values()))

    def answered(self, result: Record, entry: Record) -> Iterator[Event]:
        id, text = string(result.get("tool_use_id")), text_of(result.get("content"))
        use, details = self._waiting.pop(id, {}), mapping(entry.get("toolUseResult"))
        outcome = outcome_of(entry, result)
        yield ToolResult(id, outcome, text[-_OUTPUT:])
        if task := string(details.get("backgroundTaskId")):
            self._background[task] = _call_of(use, "")._replace(id=id)
        if outcome == "ok":
            yield from self._effects(string(use.get("name")), mapping(use.get("input")), details)
        elif text.startswith(REFUSED) and (said := re.search(_FEEDBACK, text)):
            refused = "a plan" if use.get("name") == "ExitPlanMode" else _call_of(use, "").text
            yield Request(typed(said[1]), about=f"Refused: {refused[:2000]}")

    def notified(self, text: str) -> Iterator[Event]:
        """A notification says how a command in the background ended."""
        for task, status in re.findall(
            r"(?s)<task-id>([^<]+)</task-id>.{0,2000}?<status>(\w+)</status>", text[:20_000]
        ):
            yield from self._ended(task, status)

    def unanswered(self) -> Iterator[Event]:
        """At the end: a plan that is still waiting for approval."""
        last = next(reversed(self._waiting.values()), {})
        if last.get("name") == "ExitPlanMode" and (plan := string(mapping(last.get("input")).get("plan"))):
            yield Plan(f"(Not approved yet.)\n{plan}")

    def _effects(self, name: str, given: Record, details: Record) -> Iterator[Event]:
        task = mapping(details.get("task"))
        if name == "ExitPlanMode" and (plan := string(details.get("plan") or given.get("plan"))):
            yield Plan(plan)
        elif name == "AskUserQuestion":
            yield from (
                Request(string(answer), about=asked) for asked, answer in mapping(details.get("answers")).items()
            )
        elif name == "TaskCreate":
            subject = string(task.get("subject") or given.get("subject"))
            self._tasks[str(task.get("id", len(self._tasks) + 1))] = subject, "pending"
            yield _todos(list(self._tasks.values()))
        elif name in ("TaskOutput", "BashOutput"):
            report = task or details
            status = "failed" if report.get("exitCode") else string(report.get("status"))
            id = string(given.get("task_id") or given.get("bash_id"))
            yield from self._ended(id, status, string(report.get("output") or report.get("stdout")))
        elif name in ("TaskStop", "KillShell", "KillBash"):
            yield from self._ended(string(given.get("task_id") or given.get("shell_id")), "killed")

    def _ended(self, task: str, status: str, output: str = "") -> Iterator[Event]:
        if not (call := self._background.get(task)):
            return
        if status in ("completed", "failed"):
            yield ToolResult(call.id, "ok" if status == "completed" else "failed", output[-_OUTPUT:])
        elif status in ("killed", "stopped"):  # a server that was shut down leaves no doubt
            yield ToolResult(call.id, "interrupted" if writes_outside(call.text) else "failed")


def _todos(items: list[tuple[str, str]]) -> Todos:
    return Todos(
        tuple(subject for subject, status in items if status not in ("completed", "deleted")),
        tuple(subject for subject, status in items if status == "completed"),
    )


def _call_of(use: Record, folder: str) -> ToolCall:
    id, name, given = string(use.get("id")), string(use.get("name")), mapping(use.get("input"))
    if name in ("Bash", "PowerShell"):
        return ToolCall(id, "shell", string(given.get("command")) or name)
    argument = next(filter(None, (string(given.get(key)) for key in (*_ARGUMENTS, "command"))), "")
    text = f"{name} {argument}".strip()
    if name not in EDITORS:
        return ToolCall(id, "harmless" if name in HARMLESS else "other", text)
    is_absolute = re.match(r"[/\\]|[A-Za-z]:|$", argument)  # also as another system writes it
    return ToolCall(id, "edit", text, (argument if is_absolute else os.path.join(folder, argument),))
