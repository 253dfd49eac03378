"""Reads Grok Build's sessions. Its records are the updates of the Agent Client Protocol, and some of its own.

Its own are written at once and those of the conversation a little later, so an error can precede the call that came
before it. Only the end of a turn is in its place (seen in 1.0.41).
"""

import os
from collections.abc import Iterable, Iterator
from itertools import groupby

from handoff.agents.facts import About, Failure
from handoff.agents.jsonl import (
    Record,
    Transcript,
    UnknownFormat,
    blocks,
    last_first,
    mapping,
    read_document,
    string,
    text_of,
)
from handoff.agents.scan import File, Scan
from handoff.agents.shared import turns
from handoff.agents.shared.events import picture
from handoff.agents.shared.project_folders import Format
from handoff.agents.shared.tool_events import OpenCalls, ToolNames, outcome_of_exit, todos
from handoff.agents.shared.wording import Row, classify
from handoff.agents.whole_file import holds, records
from handoff.base.text import headline
from handoff.base.times import moment
from handoff.formats.conversation import Event, Folder, Outcome, Reply, Request, ToolResult
from handoff.formats.vocabulary import Permission

_ROWS = (
    Row("grok/login", r"^unauthorized \(401\)", "auth"),
    Row("grok/free", "free-usage-exhausted", "usage_limit"),
    Row("grok/plan", "usage balance exhausted", "usage_limit", window="weekly"),
    Row("grok/credits", "(?:run|ran) out of credits|spending[ -]limit", "billing"),
)
_REPLIES = ("agent_message_chunk", "agent_thought_chunk", "tool_call")
_HARMLESS = (
    *("read_file", "list_dir", "grep", "web_search", "web_fetch", "todo_write", "search_tool", "scheduler_list"),
    *("get_command_or_subagent_output", "enter_plan_mode", "exit_plan_mode", "ask_user_question"),
)
_TARGETS = ("target_file", "target_directory", "file_path", "url", "pattern", "query", "description")
_TOOLS = ToolNames(("run_terminal_command", "monitor"), ("search_replace", "write"), _HARMLESS, _TARGETS)
_SHOWN = {"user_message_chunk", "agent_message_chunk", "tool_call", "tool_call_update", "plan", "task_completed"}


def _update_of(entry: Record) -> Record:
    return mapping(mapping(entry.get("params")).get("update"))


def _time_of(entry: Record) -> float:
    return moment(_details(entry).get("agentTimestampMs")) or moment(entry.get("timestamp")) or 0


def _is_hidden(update: Record) -> bool:
    """Whether a prompt is the client's own, as when a background command has ended."""
    return bool(mapping(update.get("_meta")).get("hideFromScrollback"))


def _details(entry: Record) -> Record:
    return mapping(mapping(entry.get("params")).get("_meta"))


def _steps(entries: Iterator[Record]) -> Iterator[turns.Step | turns.Failed]:
    for entry in entries:
        update, at = _update_of(entry), _time_of(entry)
        kind = update.get("sessionUpdate")
        if kind in _REPLIES:
            yield turns.Step("replied", at)
        elif kind == "user_message_chunk":
            yield turns.Step("sent" if _is_hidden(update) else "asked", at)
        elif kind == "tool_call_update" and update.get("status") in ("completed", "failed"):
            yield turns.Step("sent", at)
        elif kind == "retry_state" and update.get("type") == "retrying":
            yield turns.Failed(classify(string(update.get("reason")), at, None, _ROWS), will_retry=True)
        elif kind == "turn_completed":
            yield _end_of_turn(entry, entries)


def _end_of_turn(entry: Record, earlier: Iterable[Record]) -> turns.Step | turns.Failed:
    update, at = _update_of(entry), _time_of(entry)
    reason, id = update.get("stop_reason"), string(_details(entry).get("eventId"))
    if reason == "cancelled":
        return turns.Failed(Failure("interrupted", at), id)
    if reason == "rate_limit":
        return turns.Failed(classify(string(update.get("agent_result")) or _last_error(earlier), at, 429, _ROWS), id)
    if reason == "error":
        return turns.Failed(classify(string(update.get("agent_result")), at, None, _ROWS), id)
    return turns.Step("ended", at)


def _last_error(earlier: Iterable[Record]) -> str:
    for update in map(_update_of, earlier):
        if update.get("sessionUpdate") in ("retry_state", "user_message_chunk"):
            return string(update.get("reason"))
    return ""


def _summary_of(path: str) -> Record:
    try:
        return read_document(os.path.join(os.path.dirname(path), "summary.json"))
    except (OSError, UnknownFormat):  # it is rewritten all the time, and the stop matters more than its title
        return {}


def permission_of(path: str) -> Permission | None:
    """Of its modes, it records only whether a turn approved everything."""
    try:
        with Transcript(os.path.join(os.path.dirname(path), "events.jsonl")) as log:
            starts = (entry for entry in last_first(log.backward(whole=True)) if entry.get("type") == "turn_started")
            return "edit" if next(starts, {}).get("yolo_mode") else None
    except OSError:
        return None


def _about(scan: Scan, session: str, file: File) -> About | None:
    summary = _summary_of(file.path)
    if string(summary.get("session_kind")).startswith("subagent"):
        return None
    title, folder = headline(string(summary.get("generated_title"))), string(mapping(summary.get("info")).get("cwd"))
    branch = string(summary.get("head_branch")) or None
    return About(title, [folder], branch=branch, named=bool(summary.get("title_is_manual")))


def _events(path: str) -> Iterator[Event]:
    """A message comes in several records, which follow each other."""
    yield Folder(string(mapping(_summary_of(path).get("info")).get("cwd")))
    rewound = _rewound(path) if holds(path, b'"rewind_marker"') else set()
    standing = (entry for number, entry in enumerate(records(path)) if number not in rewound)
    calls = OpenCalls()
    known = (entry for entry in standing if _kind(entry) in _SHOWN or _kind(entry) == "turn_completed")
    for kind, group in groupby(known, _kind):
        if kind in ("user_message_chunk", "agent_message_chunk"):
            yield from _of_message(kind, list(group))
        else:
            for entry in group:
                yield from _of_tool(kind, _update_of(entry), calls)


def _rewound(path: str) -> set[int]:
    """Returns the positions of the records from the prompt that a marker names up to that marker."""
    prompts: dict[str, int] = {}
    dropped: set[int] = set()
    for number, update in enumerate(map(_update_of, records(path))):
        if update.get("sessionUpdate") == "user_message_chunk":
            index = str(mapping(update.get("_meta")).get("promptIndex"))
            if index not in prompts or prompts[index] in dropped:
                prompts[index] = number
        elif update.get("sessionUpdate") == "rewind_marker":
            dropped.update(range(prompts.get(str(update.get("target_prompt_index")), number), number))
    return dropped


def _kind(entry: Record) -> str:
    return string(_update_of(entry).get("sessionUpdate"))


def _of_message(kind: str, entries: list[Record]) -> Iterator[Event]:
    parts = [mapping(update.get("content")) for update in map(_update_of, entries) if not _is_hidden(update)]
    texts, at = [string(part.get("text")) for part in parts], _time_of(entries[0])
    if kind == "agent_message_chunk":
        yield Reply("".join(texts), at)
        return
    yield Request("\n".join(texts), at=at)
    for part in parts:
        if part.get("type") == "image":
            yield from picture(part.get("mimeType"), part.get("data"))


def _of_tool(kind: str, update: Record, calls: OpenCalls) -> Iterator[Event]:
    id = string(update.get("toolCallId"))
    if kind == "tool_call":
        tool, arguments = string(update.get("title")), mapping(update.get("rawInput"))
        if tool == "use_tool":  # calls a tool of an MCP server
            tool, arguments = string(arguments.get("tool_name")) or tool, mapping(arguments.get("tool_input"))
        yield calls.begin(_TOOLS.call(id, tool, arguments))
    elif kind == "tool_call_update" and update.get("status") in ("completed", "failed"):
        call, details = calls.answered(id), mapping(update.get("rawOutput"))
        output = text_of([block.get("content") for block in blocks(update.get("content"))])
        if details.get("type") == "BackgroundTaskStarted":
            calls.in_background(string(details.get("task_id")), call)
            yield ToolResult(id, "still running", output)
        else:
            yield ToolResult(id, _outcome(update, output), output)
    elif kind == "task_completed":
        task = mapping(update.get("task_snapshot"))
        yield from calls.ended(string(task.get("task_id")), _of_exit(task), string(task.get("output")))
    elif kind == "plan":
        yield todos(update.get("entries"), "content")


def _outcome(update: Record, output: str) -> Outcome:
    details = mapping(update.get("rawOutput"))
    if details.get("type") == "Bash":
        return _of_exit(details)
    if update.get("status") == "completed":
        return "ok"
    return "refused" if not details and output.startswith(("Tool `", "User rejected", "Hook denied")) else "failed"


def _of_exit(command: Record) -> Outcome:
    if command.get("timed_out"):
        return "timed out"
    code = command.get("exit_code")
    return outcome_of_exit(code) if isinstance(code, int) and not command.get("signal") else "interrupted"


FORMAT = Format(
    path="sessions/{project}/{id}/updates.jsonl",
    type_field="method",
    types=frozenset(("session/update", "_x.ai/session/update")),
    id_field="method",  # no field tells a session's first record from another's, so the error's id alone shows a fork
    steps=_steps,
    events=_events,
    about=_about,
    beside=("summary.json",),
)
