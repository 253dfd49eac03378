"""A CodeBuddy or WorkBuddy session as events."""

import re
from collections.abc import Iterator

from handoff.agents.codebuddy.history import standing_records
from handoff.agents.codebuddy.transcript import EDITORS, request
from handoff.agents.shared.jsonl import Record, embedded, mapping, string, text_of
from handoff.agents.shared.tool_events import Outcome, edit, named_call, outcome_of_exit, result, todos
from handoff.formats.conversation import Event, Folder, Plan, Reply, Request, Summary, ToolCall

_SHELLS = ("Bash", "PowerShell")
_TASK_TOOLS = ("TaskCreate", "TaskUpdate", "TaskList")
_HARMLESS = (
    *("Read", "Glob", "Grep", "LS", "WebFetch", "WebSearch", "Skill", "ToolSearch", "AskUserQuestion"),
    *("TodoWrite", "EnterPlanMode", "ExitPlanMode", "TaskGet", "TaskOutput", "BashOutput", *_TASK_TOOLS),
)
_REFUSALS = ("The user doesn't want to proceed", "User rejected", "User denied")
_IN_BACKGROUND = re.compile(r"(?m)^Status: Running in background with task_id: (\S+)")
_NOTIFICATION = re.compile(r"(?s)<task-notification>\s*<task-id>([^<]+)</task-id>.{0,300}?<status>(\w+)</status>")
_POLLED = re.compile(r"(?s)Shell ID: (\S+)\n.*?\nStatus: (\w+)\nDuration: ")
_TASK_ENDINGS: dict[str, Outcome] = {"completed": "ok", "failed": "failed"}
_SUMMARY = re.compile(r"(?s)<summary>(.*)</summary>")


def read_events(root: str, path: str) -> Iterator[Event]:
    folder = ""
    tools: dict[str, str] = {}  # by call, on the living branch
    background: dict[str, str] = {}  # by task, the call that started it
    for entry in standing_records(root, path):
        kind, id = entry.get("type"), string(entry.get("callId"))
        if kind == "function_call_result" and id not in tools:
            continue
        if (moved := string(entry.get("cwd"))) and moved != folder:
            yield Folder(folder := moved)
        if kind == "function_call":
            tools[id] = string(entry.get("name"))
            yield from _of_call(id, tools[id], embedded(entry.get("arguments")), folder)
        elif kind == "function_call_result":
            yield from _of_result(id, tools[id], entry, background)
        else:
            yield from _of_message(entry, background)


def _of_message(entry: Record, background: dict[str, str]) -> Iterator[Event]:
    text, about = text_of(entry.get("content")).strip(), mapping(entry.get("providerData"))
    by_model = entry.get("role") == "assistant" and not about.get("skipRun") and not about.get("error")
    if about.get("isSummary") or about.get("isCompacted") or (by_model and about.get("agent") == "compact"):
        if text:
            tagged = _SUMMARY.search(text)
            yield Summary(tagged[1].strip() if tagged else text)
    elif by_model and text:
        yield Reply(text)
    elif entry.get("role") == "user":
        for task, status in _NOTIFICATION.findall(text):
            if task in background:
                yield result(background.pop(task), _TASK_ENDINGS.get(status, "interrupted"), "")
        if typed := request(entry):
            yield Request(typed)


def _of_call(id: str, tool: str, arguments: Record, folder: str) -> Iterator[Event]:
    if tool in _SHELLS:
        yield ToolCall(id, "shell", string(arguments.get("command")))
    elif tool in (*EDITORS, "NotebookEdit"):
        yield edit(id, tool, (string(arguments.get(name)) for name in ("file_path", "notebook_path")), folder)
    else:
        yield named_call(id, tool, arguments, tool in _HARMLESS)
    if tool == "TodoWrite":
        yield todos(arguments.get("newTodos") or arguments.get("todos"), "content")


def _of_result(id: str, tool: str, entry: Record, background: dict[str, str]) -> Iterator[Event]:
    output = string(mapping(entry.get("output")).get("text")) or text_of(entry.get("output"))
    details = mapping(mapping(entry.get("providerData")).get("toolResult"))
    raw = mapping(details.get("rawResponse"))
    if tool in _SHELLS and "exitCode" not in raw and (task := _IN_BACKGROUND.search(output)):
        background[task[1]] = id
        yield result(id, "still running", output)
    else:
        yield result(id, _outcome(tool, entry, details, output), output)
    polled = _POLLED.match(output)
    if polled and polled[1] in background and polled[2] != "running":
        yield result(background.pop(polled[1]), _TASK_ENDINGS.get(polled[2], "interrupted"), output)
    elif tool in _TASK_TOOLS and "todos" in raw:
        yield todos(raw["todos"], "content")
    elif tool == "ExitPlanMode" and (plan := string(raw.get("plan")).strip()):
        yield Plan(plan)


def _outcome(tool: str, entry: Record, details: Record, output: str) -> Outcome:
    raw = mapping(details.get("rawResponse"))
    if output.startswith(_REFUSALS) or raw.get("systemToolBlocked"):
        return "refused"
    if raw.get("interrupted") or raw.get("signal"):
        return "interrupted"
    if isinstance(code := raw.get("exitCode"), int):
        return outcome_of_exit(code)
    if tool in _SHELLS and (codes := re.findall(r"(?m)^Exit Code: (-?\d{1,10})$", output[-500:])):
        return outcome_of_exit(int(codes[-1]))
    if details.get("error") or raw.get("is_error"):
        return "failed"
    if entry.get("status") == "incomplete":
        return "interrupted" if tool in _SHELLS or mapping(entry.get("providerData")).get("skipRun") else "failed"
    return "ok"
