"""A Droid session as events. A rewind makes a new session, so all that a file holds still stands."""

import re
from collections.abc import Iterable, Iterator

from handoff.agents.droid.transcript import is_in_conversation
from handoff.agents.jsonl import Record, blocks, mapping, string, text_of
from handoff.agents.shared.events import normalised, picture
from handoff.agents.shared.tool_events import OpenCalls, ToolNames, outcome_of_exit, todos
from handoff.agents.whole_file import records
from handoff.base.times import moment
from handoff.formats.conversation import Event, Folder, Outcome, Plan, Reply, Request, Skill, Summary, ToolResult

_HARMLESS = (
    *("Read", "LS", "Grep", "Glob", "WebSearch", "FetchUrl", "TodoWrite", "ToolSearch", "Skill", "TaskOutput"),
    *("ExitSpecMode", "AskUser"),
)
_TARGETS = ("file_path", "directory_path", "url", "pattern", "query", "skill", "description")
_TOOLS = ToolNames(("Execute",), ("Create", "Edit", "MultiEdit", "ApplyPatch"), _HARMLESS, _TARGETS)
_INJECTED = re.compile(r"(?s)<(system-reminder|system-notification)>.*?(?:</\1>|\Z)")
_NAMED_SKILL = re.compile(r'(?s)<skill filePath="([^"]*)">\n<name>([^<]*)</name>\n(.*?)</skill>')
_TODO = re.compile(r"(?m)^[^\[\n]{0,10}\[(?P<status>\w+)\] *(?P<content>.+)")
_SKILL = re.compile(r'(?s)<skill name="([^"]*)" filePath="([^"]*)">\n(.*)\n</skill>')
_EXIT = re.compile(r"\[Process exited with code (\d{1,3})\]\s*\Z")
# A result has no field for its outcome, so the client's own opening words tell it.
_OPENINGS: dict[str, Outcome] = {
    "Background process started": "still running",
    "Command timed out after": "timed out",
    "Error: Execute call rejected": "refused",
    "Error: Tool execution cancelled": "interrupted",
}


def read_events(path: str) -> Iterator[Event]:
    return normalised(_events(records(path)))


def _events(entries: Iterable[Record]) -> Iterator[Event]:
    calls = OpenCalls()
    for entry in entries:
        message, at = mapping(entry.get("message")), moment(entry.get("timestamp")) or 0
        if entry.get("type") == "session_start":
            yield Folder(string(entry.get("cwd")))
        elif entry.get("type") == "compaction_state" and entry.get("summaryKind", "llm_summary") == "llm_summary":
            yield Summary(string(entry.get("summaryText")))
        elif message.get("role") == "assistant" and is_in_conversation(message):
            yield from _of_reply(message.get("content"), at, calls)
        elif message.get("role") == "user" and is_in_conversation(message):
            yield from _of_user(message.get("content"), at, calls)


def _of_reply(content: object, at: float, calls: OpenCalls) -> Iterator[Event]:
    yield Reply(text_of(content), at)
    for part in blocks(content):
        if part.get("type") == "tool_use":
            yield calls.begin(_TOOLS.call(string(part.get("id")), string(part.get("name")), part.get("input")))
            if part.get("name") == "ExitSpecMode":
                yield Plan(string(mapping(part.get("input")).get("plan")))


def _of_user(content: object, at: float, calls: OpenCalls) -> Iterator[Event]:
    text = text_of(content)
    yield Request(_INJECTED.sub("", text), at=at)
    for path, name, body in _NAMED_SKILL.findall(text):
        yield Skill(name, path, body)
    for part in blocks(content):
        if part.get("type") == "image":
            source = mapping(part.get("source"))
            yield from picture(source.get("media_type"), source.get("data"))
        elif part.get("type") == "tool_result":
            yield from _of_result(part, calls)


def _of_result(part: Record, calls: OpenCalls) -> Iterator[Event]:
    call, output = calls.answered(string(part.get("tool_use_id"))), text_of(part.get("content"))
    outcome = _outcome(output, bool(part.get("is_error")), call.kind == "shell")
    yield ToolResult(call.id, outcome, output)
    if call.tool == "TodoWrite" and outcome == "ok":
        given = call.arguments.get("todos")
        yield todos(
            [item.groupdict() for item in _TODO.finditer(given)] if isinstance(given, str) else given, "content"
        )
    elif call.tool == "Skill" and (loaded := _SKILL.search(output)):
        yield Skill(*loaded.groups())


def _outcome(output: str, is_error: bool, is_command: bool) -> Outcome:
    if is_command and (exited := _EXIT.search(output[-100:])):
        return outcome_of_exit(int(exited[1]))
    for opening, outcome in _OPENINGS.items():
        if (is_command or is_error) and output.startswith(opening):
            return outcome
    return "failed" if is_error else "ok"
