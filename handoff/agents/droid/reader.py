"""Reads Droid's sessions. A rewind makes a new session, so all that a file holds still stands.

A failed turn ends in a message that only the person sees, and then in a record with the turn's outcome and no time.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from handoff.agents.facts import About, Failure
from handoff.agents.jsonl import Record, Transcript, blocks, mapping, record, string, text_of
from handoff.agents.scan import File, Scan
from handoff.agents.shared import turns
from handoff.agents.shared.events import picture
from handoff.agents.shared.project_folders import Format
from handoff.agents.shared.settings import read_settings
from handoff.agents.shared.tool_events import OpenCalls, ToolNames, outcome_of_exit, todos
from handoff.agents.shared.wording import Row, classify
from handoff.agents.table import Facts
from handoff.agents.whole_file import records
from handoff.base.text import headline
from handoff.base.times import moment
from handoff.formats.conversation import Event, Folder, Outcome, Plan, Reply, Request, Skill, Summary, ToolResult
from handoff.formats.vocabulary import Permission

_ROWS = (
    Row("droid/five-hours", "reached your 5-hour .{0,20}usage limit", "usage_limit", window="five_hour"),
    Row("droid/plan", "reached your .{0,30}usage limit", "usage_limit"),
)
# The HTTP status that an outcome stands for, where the message does not give one.
_STATUSES = {"model_usage_exhausted": 402, "model_rate_limited": 429, "model_authentication_failed": 401}
_NOT_FAILURES = ("completed", "spec_handoff", "prompt_rejected")
_CUT_SHORT = ("cancelled", "process_exit", "permission_rejected", "no_approver_available")
_OWN_PROVIDER = re.compile(r"[^:\n]{0,20}BYOK[^:\n]{0,20}: (\d{3}) ")  # in each of its languages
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


def _is_in_conversation(message: Record) -> bool:
    """Whether both the person and the model see it."""
    return message.get("visibility") not in ("user_only", "llm_only") and message.get("isUserVisible") is not False


def _steps(entries: Iterable[Record]) -> Iterator[turns.Step | turns.Failed]:
    outcome = ""  # of a turn that did not end well, until the walk reaches that turn's last message
    for entry in entries:
        message, at = mapping(entry.get("message")), moment(entry.get("timestamp")) or 0
        if entry.get("type") == "agent_turn_outcome":
            outcome = "" if entry.get("reason") in _NOT_FAILURES else string(entry.get("reason"))
        if not message.get("content") or message.get("visibility") == "llm_only":
            continue
        if outcome:
            text = "" if _is_in_conversation(message) else text_of(message["content"])
            yield turns.Failed(_failure(outcome, text, at), string(entry.get("id")))
            outcome = ""
        if not _is_in_conversation(message):
            continue
        if message.get("role") == "assistant":
            yield from turns.reply(
                at, goes_on=any(part.get("type") == "tool_use" for part in blocks(message["content"]))
            )
        else:
            yield turns.Step("asked", at)


def _failure(outcome: str, text: str, at: float) -> Failure:
    """After a provider's own words comes advice, which speaks of billing and of quotas whatever the cause."""
    if outcome in _CUT_SHORT:
        return Failure("interrupted", at)
    if own := _OWN_PROVIDER.match(text):
        return classify(text[own.end() :].partition("\n\n")[0], at, int(own[1]))
    return classify(text, at, _STATUSES.get(outcome), _ROWS)


def _read_header(path: str) -> Facts:
    with Transcript(path) as transcript:
        start = record(next(transcript.forward()))
    is_named = bool(start.get("isSessionTitleManuallySet"))
    return {
        "title": headline(string(start.get("title"))) if is_named else "",
        "cwd": string(start.get("lastCwd")) or string(start.get("cwd")),
        "is_subagent": bool(start.get("callingSessionId")),
    }


def permission_of(path: str) -> Permission | None:
    """`droid exec` records the level `low` also where it may only read, so that level proves nothing."""
    settings = read_settings(Path(path).with_suffix(".settings.json"))
    if settings.get("interactionMode") == "spec" or settings.get("autonomyLevel") == "off":
        return "read"
    return "edit" if settings.get("autonomyLevel") in ("medium", "high") else None


def _about(scan: Scan, session: str, file: File) -> About | None:
    if not (header := scan.more(file, "header", _read_header)):
        return About("", ())
    return None if header["is_subagent"] else About(header["title"], [header["cwd"]], named=bool(header["title"]))


def _events(path: str) -> Iterator[Event]:
    calls = OpenCalls()
    for entry in records(path):
        message, at = mapping(entry.get("message")), moment(entry.get("timestamp")) or 0
        if entry.get("type") == "session_start":
            yield Folder(string(entry.get("cwd")))
        elif entry.get("type") == "compaction_state" and entry.get("summaryKind", "llm_summary") == "llm_summary":
            yield Summary(string(entry.get("summaryText")))
        elif message.get("role") == "assistant" and _is_in_conversation(message):
            yield from _of_reply(message.get("content"), at, calls)
        elif message.get("role") == "user" and _is_in_conversation(message):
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


FORMAT = Format(
    path="sessions/{project}/{id}.jsonl",
    type_field="type",
    types=frozenset(("session_start", "message")),
    id_field="parentId",
    steps=_steps,
    events=_events,
    about=_about,
    own_words=r"^BYOK Error: \d{3} |\n\n|^(?:user|llm)_only$",
)
