"""A Grok Build session as events. Its records are the updates of the Agent Client Protocol, and some of its own."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from handoff.agents.grok.updates import is_hidden, summary_of, time_of, update_of
from handoff.agents.jsonl import Record, blocks, mapping, string, text_of
from handoff.agents.shared.events import normalised, picture
from handoff.agents.shared.tool_events import OpenCalls, ToolNames, outcome_of_exit, todos
from handoff.agents.whole_file import holds, records
from handoff.formats.conversation import Event, Folder, Outcome, Reply, Request, ToolResult

_HARMLESS = (
    *("read_file", "list_dir", "grep", "web_search", "web_fetch", "todo_write", "search_tool", "scheduler_list"),
    *("get_command_or_subagent_output", "enter_plan_mode", "exit_plan_mode", "ask_user_question"),
)
_TARGETS = ("target_file", "target_directory", "file_path", "url", "pattern", "query", "description")
_TOOLS = ToolNames(("run_terminal_command", "monitor"), ("search_replace", "write"), _HARMLESS, _TARGETS)
_SHOWN = {"user_message_chunk", "agent_message_chunk", "tool_call", "tool_call_update", "plan", "task_completed"}


def read_events(path: str) -> Iterator[Event]:
    rewound = _rewound(path) if holds(path, b'"rewind_marker"') else set()
    standing = (entry for number, entry in enumerate(records(path)) if number not in rewound)
    return normalised(_events(standing, string(mapping(summary_of(path).get("info")).get("cwd"))))


def _rewound(path: str) -> set[int]:
    """Returns the positions of the records from the prompt that a marker names up to that marker."""
    prompts: dict[str, int] = {}
    dropped: set[int] = set()
    for number, update in enumerate(map(update_of, records(path))):
        if update.get("sessionUpdate") == "user_message_chunk":
            index = str(mapping(update.get("_meta")).get("promptIndex"))
            if index not in prompts or prompts[index] in dropped:
                prompts[index] = number
        elif update.get("sessionUpdate") == "rewind_marker":
            dropped.update(range(prompts.get(str(update.get("target_prompt_index")), number), number))
    return dropped


def _kind(entry: Record) -> str:
    return string(update_of(entry).get("sessionUpdate"))


def _events(entries: Iterable[Record], folder: str) -> Iterator[Event]:
    """A message comes in several records, which follow each other."""
    yield Folder(folder)
    calls = OpenCalls()
    known = (entry for entry in entries if _kind(entry) in _SHOWN or _kind(entry) == "turn_completed")
    for kind, group in groupby(known, _kind):
        if kind in ("user_message_chunk", "agent_message_chunk"):
            yield from _of_message(kind, list(group))
        else:
            for entry in group:
                yield from _of_tool(kind, update_of(entry), calls)


def _of_message(kind: str, entries: list[Record]) -> Iterator[Event]:
    parts = [mapping(update.get("content")) for update in map(update_of, entries) if not is_hidden(update)]
    texts, at = [string(part.get("text")) for part in parts], time_of(entries[0])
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
