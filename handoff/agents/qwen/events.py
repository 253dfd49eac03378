"""A Qwen Code chat as events."""

import re
from collections.abc import Iterable, Iterator

from handoff.agents.jsonl import Record, blocks, mapping, string, text_of
from handoff.agents.qwen.chat import parts_of
from handoff.agents.shared.events import SKILL_FOLDER, answer, inline_pictures, normalised, skill
from handoff.agents.shared.tool_events import OpenCalls, ToolNames, notifications, outcome_of_exit, todos
from handoff.agents.whole_file import holds, records
from handoff.base.times import moment
from handoff.formats.conversation import Event, Folder, Goal, Outcome, Plan, Reply, Request, Summary, ToolResult

_HARMLESS = (
    *("read_file", "read_many_files", "glob", "grep_search", "list_directory", "web_fetch", "web_search", "skill"),
    *("todo_write", "enter_plan_mode", "exit_plan_mode", "ask_user_question", "tool_search", "list_agents", "get_goal"),
)
_TOOLS = ToolNames(("run_shell_command",), ("write_file", "edit", "notebook_edit"), _HARMLESS)
_INJECTED = ("<qwen:", "<system-reminder>")
_ATTACHED_FILES = "--- Content from referenced files ---"
_AFTER_SUMMARY = "\n\nResume the prior task using the summary above."
_IN_BACKGROUND = re.compile(r"Background shell started\.\nid: (\S+)")


def _standing_records(path: str) -> Iterator[Record]:
    """Yields what was not rewound. The record of a rewind has for its parent the last one that is kept."""
    rewound = _rewound(path) if holds(path, b'"rewind"') else set()
    return (entry for number, entry in enumerate(records(path)) if number not in rewound)


def _rewound(path: str) -> set[int]:
    positions: dict[str, int] = {"": -1}
    dropped: set[int] = set()
    for number, entry in enumerate(records(path)):
        if entry.get("subtype") == "rewind":
            dropped.update(range(positions.get(string(entry.get("parentUuid")), number) + 1, number))
        if id := string(entry.get("uuid")):
            positions[id] = number
    return dropped


def read_events(path: str) -> Iterator[Event]:
    return normalised(_events(_standing_records(path)))


def _events(entries: Iterable[Record]) -> Iterator[Event]:
    calls = OpenCalls()
    command = ""  # a slash command as it was typed, until the message that it expands to
    objective = ""
    for entry in entries:
        yield Folder(string(entry.get("cwd")))
        subtype, payload = entry.get("subtype"), mapping(entry.get("systemPayload"))
        at = moment(entry.get("timestamp")) or 0
        if entry.get("type") == "assistant":
            yield from _of_reply(entry, at, calls)
        elif entry.get("type") == "tool_result":
            yield from _of_result(entry, at, calls)
        elif subtype == "notification":
            for task, status in notifications(text_of(parts_of(entry))):
                yield from calls.reported(task, status)
        elif subtype == "chat_compression":
            history = blocks(payload.get("compressedHistory")) or [{}]
            yield Summary(text_of(history[0].get("parts")).partition(_AFTER_SUMMARY)[0])
        elif subtype == "goal_state":
            goal = mapping(mapping(payload.get("snapshot")).get("goal"))
            objective = "" if goal.get("status") == "complete" else string(goal.get("objective"))
            yield Goal(objective)
        elif subtype == "slash_command" and payload.get("phase") == "invocation":
            typed = string(payload.get("rawCommand"))
            command = typed if payload.get("sentToModel") else ""
            if objective and typed.startswith("/goal ") and objective in typed:  # it is recorded after the goal
                yield Request(typed, at=at)
        elif subtype == "rewind":
            command = ""
        elif _is_by_person(entry):
            yield from _of_prompt(entry, command, at)
            command = ""


def _is_by_person(entry: Record) -> bool:
    """Older versions give no provenance."""
    is_prompt = entry.get("type") == "user" and entry.get("subtype") in (None, "mid_turn_user_message")
    return is_prompt and entry.get("provenance", "real_user") == "real_user"


def _of_prompt(entry: Record, command: str, at: float) -> Iterator[Event]:
    """What hooks add is a part of its own, and attached files follow what was typed."""
    text = text_of([part for part in parts_of(entry) if not string(part.get("text")).startswith(_INJECTED)])
    typed = command or string(mapping(entry.get("systemPayload")).get("displayText"))
    yield Request(typed or text.partition(_ATTACHED_FILES)[0], at=at)
    yield from inline_pictures(parts_of(entry))
    if text.startswith(SKILL_FOLDER):
        yield skill(text)


def _of_reply(entry: Record, at: float, calls: OpenCalls) -> Iterator[Event]:
    yield Reply(text_of([part for part in parts_of(entry) if not part.get("thought")]), at)
    for asked in filter(None, (mapping(part.get("functionCall")) for part in parts_of(entry))):
        tool, arguments = string(asked.get("name")), mapping(asked.get("args"))
        if tool == "tool_call":  # runs a tool that was not offered up front
            tool, arguments = string(arguments.get("name")), mapping(arguments.get("arguments"))
        yield calls.begin(_TOOLS.call(string(asked.get("id")), tool, arguments))
        if tool == "todo_write":
            yield todos(arguments.get("todos"), "content")
        elif tool == "exit_plan_mode":
            yield Plan(string(arguments.get("plan")))


def _of_result(entry: Record, at: float, calls: OpenCalls) -> Iterator[Event]:
    details = mapping(entry.get("toolCallResult"))
    shown, outcome = mapping(details.get("resultDisplay")), _outcome(details)
    for result in filter(None, (mapping(part.get("functionResponse")) for part in parts_of(entry))):
        call, response = calls.answered(string(result.get("id"))), mapping(result.get("response"))
        output = string(response.get("output")) or string(response.get("error"))
        if call.kind == "shell" and (task := _IN_BACKGROUND.match(output)):
            calls.in_background(task[1], call)
            yield ToolResult(call.id, "still running", output)
        else:
            yield ToolResult(call.id, outcome, string(shown.get("output")) or output)
        if call.tool == "skill" and outcome == "ok":
            yield skill(output, string(call.arguments.get("skill")))
    for answered in blocks(shown.get("answers")):
        yield answer(answered.get("question"), answered.get("answer"), at)


def _outcome(details: Record) -> Outcome:
    """A command that was killed at its timeout has the exit code 0."""
    if details.get("executionStatus") == "not_started":
        return "refused"
    if details.get("status") == "cancelled":
        return "interrupted"
    if details.get("errorType") == "execution_timeout":
        return "timed out"
    if (code := mapping(details.get("resultDisplay")).get("exitCode")) and isinstance(code, int):
        return outcome_of_exit(code)
    return "failed" if details.get("status") == "error" else "ok"
