"""A CodeBuddy or WorkBuddy session as events."""

import re
from collections.abc import Iterator

from handoff.agents.codebuddy.history import standing_records
from handoff.agents.codebuddy.transcript import request
from handoff.agents.jsonl import Record, blocks, mapping, string, text_of
from handoff.agents.shared.events import SKILL_FOLDER, answer, normalised, picture, skill
from handoff.agents.shared.tool_events import OpenCalls, ToolNames, notifications, outcome_of_exit, todos
from handoff.base.times import moment
from handoff.formats.conversation import (
    Event,
    Folder,
    Goal,
    Outcome,
    Plan,
    Reply,
    Request,
    Summary,
    ToolCall,
    ToolResult,
)

_TASK_TOOLS = ("TaskCreate", "TaskUpdate", "TaskList")
_HARMLESS = (
    *("Read", "Glob", "Grep", "LS", "WebFetch", "WebSearch", "Skill", "ToolSearch", "AskUserQuestion"),
    *("TodoWrite", "EnterPlanMode", "ExitPlanMode", "TaskGet", "TaskOutput", "BashOutput", *_TASK_TOOLS),
)
_TOOLS = ToolNames(("Bash", "PowerShell"), ("Write", "Edit", "MultiEdit", "NotebookEdit"), _HARMLESS)
_REFUSALS = ("The user doesn't want to proceed", "User rejected", "User denied")
_IN_BACKGROUND = re.compile(r"(?m)^Status: Running in background with task_id: (\S+)")
_POLLED = re.compile(r"(?s)Shell ID: (\S+)\n.*?\nStatus: (\w+)\nDuration: ")
_SUMMARY = re.compile(r"(?s)<summary>(.*)</summary>")


def read_events(root: str, path: str) -> Iterator[Event]:
    calls = OpenCalls()
    return normalised(event for entry in standing_records(root, path) for event in _of_record(entry, calls))


def _of_record(entry: Record, calls: OpenCalls) -> Iterator[Event]:
    id, at = string(entry.get("callId")), moment(entry.get("timestamp")) or 0
    match entry.get("type"):
        case "message":
            yield Folder(string(entry.get("cwd")))
            yield from _of_message(entry, at, calls)
        case "function_call":
            yield Folder(string(entry.get("cwd")))
            call = _TOOLS.call(id, string(entry.get("name")), entry.get("arguments"))
            yield calls.begin(call)
            if call.tool == "TodoWrite":
                yield todos(call.arguments.get("newTodos") or call.arguments.get("todos"), "content")
        case "function_call_result" if id in calls.waiting:  # otherwise its call was rewound
            yield Folder(string(entry.get("cwd")))
            yield from _of_result(calls.answered(id), entry, at, calls)
        case "session-meta" if "activeGoal" in mapping(entry.get("meta")):
            yield Goal(string(mapping(entry["meta"]["activeGoal"]).get("condition")))
        case "goal-result":
            yield Goal("")


def _of_message(entry: Record, at: float, calls: OpenCalls) -> Iterator[Event]:
    text, about = text_of(entry.get("content")), mapping(entry.get("providerData"))
    by_model = entry.get("role") == "assistant" and not about.get("skipRun") and not about.get("error")
    if about.get("isSummary") or about.get("isCompacted") or (by_model and about.get("agent") == "compact"):
        tagged = _SUMMARY.search(text)
        yield Summary(tagged[1] if tagged else text)
    elif by_model:
        yield Reply(text, at)
    elif entry.get("role") == "user":
        for task, status in notifications(text):
            yield from calls.reported(task, status)
        if typed := request(entry):
            yield Request(typed, at=at)
            yield from _pictures(entry)
            if typed.startswith("/") and SKILL_FOLDER in text:
                yield skill(text[text.index(SKILL_FOLDER) :])


def _pictures(entry: Record) -> Iterator[Event]:
    for part in blocks(entry.get("content")):
        if part.get("type") == "image_blob_ref":
            yield from picture(part.get("mime"), source=part.get("blob_path"))
        elif part.get("type") == "input_image":
            yield from picture("", part.get("image"))


def _of_result(call: ToolCall, entry: Record, at: float, calls: OpenCalls) -> Iterator[Event]:
    output = string(mapping(entry.get("output")).get("text")) or text_of(entry.get("output"))
    details = mapping(mapping(entry.get("providerData")).get("toolResult"))
    raw = mapping(details.get("rawResponse"))
    outcome = _outcome(call, entry, details, output)
    if call.kind == "shell" and "exitCode" not in raw and (task := _IN_BACKGROUND.search(output)):
        calls.in_background(task[1], call)
        outcome = "still running"
    yield ToolResult(call.id, outcome, output)
    if polled := _POLLED.match(output):
        yield from calls.reported(polled[1], polled[2], output)
    elif call.tool in _TASK_TOOLS and "todos" in raw:
        yield todos(raw["todos"], "content")
    elif call.tool == "ExitPlanMode":
        yield Plan(string(raw.get("plan")))
    elif call.tool == "Skill" and outcome == "ok":
        yield skill(output, string(call.arguments.get("skill")))
    elif call.tool == "AskUserQuestion":
        for asked in blocks(call.arguments.get("questions")):
            # The client keeps the answers only as lines of its output.
            rest = output.partition(f"· {string(asked.get('question'))} → ")[2]
            yield answer(asked.get("question"), rest.partition("\n · ")[0], at)


def _outcome(call: ToolCall, entry: Record, details: Record, output: str) -> Outcome:
    raw, is_shell = mapping(details.get("rawResponse")), call.kind == "shell"
    if output.startswith(_REFUSALS) or raw.get("systemToolBlocked"):
        return "refused"
    if raw.get("interrupted") or raw.get("signal"):
        return "interrupted"
    if isinstance(code := raw.get("exitCode"), int):
        return outcome_of_exit(code)
    if is_shell and (codes := re.findall(r"(?m)^Exit Code: (-?\d{1,10})$", output[-500:])):
        return outcome_of_exit(int(codes[-1]))
    if details.get("error") or raw.get("is_error"):
        return "failed"
    if entry.get("status") == "incomplete":
        return "interrupted" if is_shell or mapping(entry.get("providerData")).get("skipRun") else "failed"
    return "ok"
