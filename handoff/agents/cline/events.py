"""A Cline session as events. A compaction leaves the messages whole, and puts its summary in a file beside them."""

import os
import re
from collections.abc import Iterator

from handoff.agents.cline.messages import is_typed, read_messages, shown_as
from handoff.agents.jsonl import Record, blocks, embedded, mapping, string, text_of
from handoff.agents.shared.events import answer, normalised, picture, skill
from handoff.agents.shared.tool_events import OpenCalls, ToolNames, outcome_of_exit
from handoff.base.times import moment
from handoff.formats.conversation import Event, Folder, Outcome, Reply, Request, Summary, ToolCall, ToolResult

_HARMLESS = ("read_files", "search_codebase", "fetch_web_content", "skills", "ask_question", "submit_and_exit")
_TOOLS = ToolNames(("run_commands",), ("editor", "apply_patch"), _HARMLESS)
_TYPED = re.compile(r"(?s)<user_input\b[^>]*>(.*)</user_input>")
_COMMAND = re.compile(r'(?s)<user_command slash="([^"]*)">(.*)</user_command>')
_NOTICE = re.compile(r"(?s)<mode_notice>.*?</mode_notice>")
_EXIT = re.compile(r"Command exited with code (-?\d{1,10})")
_REFUSED = re.compile(r'Tool "[^"]+" (?:requires approval|was denied|is disabled)|handoff: ')


def read_events(path: str, folder: str) -> Iterator[Event]:
    return normalised(_events(path, folder))


def _events(path: str, folder: str) -> Iterator[Event]:
    yield Folder(folder)
    if os.path.exists(compaction := path.removesuffix("messages.json") + "compaction.json"):
        for message in read_messages(compaction):
            yield Summary(string(mapping(message.get("metadata")).get("summary")))
    calls = OpenCalls()
    for message in read_messages(path):
        text, at = text_of(message.get("content")), moment(message.get("ts")) or 0
        typed = _typed(text) if is_typed(message) else None
        if typed is not None:
            yield Request(typed, at=at)
        elif message.get("role") == "assistant" and not shown_as(message):
            yield Reply(text, at)
        for part in blocks(message.get("content")):
            if part.get("type") == "tool_use":
                call = _TOOLS.call(string(part.get("id")), string(part.get("name")), part.get("input"))
                yield from _of_call(calls.begin(call), at)
            elif part.get("type") == "tool_result":
                yield from _of_result(calls.answered(string(part.get("tool_use_id"))), part, at)
            elif part.get("type") == "image" and typed is not None:
                yield from picture(part.get("mediaType"), part.get("data"))


def _typed(text: str) -> str | None:
    """Returns what a person typed, which the client wraps. It returns None for the client's own nudges."""
    if command := _COMMAND.search(text):
        return f"/{command[1]} {command[2]}"
    typed = _TYPED.search(text)
    return _NOTICE.sub("", typed[1]) if typed else None


def _commands(call: ToolCall) -> list[ToolCall]:
    """Returns a call for each command that one call runs. Each is text, or a program with its arguments."""
    given = call.arguments.get("commands") or call.arguments.get("input") or call.arguments
    commands = []
    for number, command in enumerate(given if isinstance(given, list) else [given]):
        words = mapping(command).get("args")
        words = [mapping(command).get("command"), *(words if isinstance(words, list) else [])]
        text = string(command) or " ".join(map(string, words))
        commands.append(call._replace(id=f"{call.id}/{number}", text=text, arguments={"commands": [command]}))
    return commands


def _of_call(call: ToolCall, at: float) -> Iterator[Event]:
    if call.kind == "shell":
        yield from _commands(call)
    elif files := blocks(call.arguments.get("files")):
        yield call._replace(text=f"{call.tool} {_TOOLS.main_argument(files[0])}".strip())
    else:
        yield call
    if call.tool == "submit_and_exit":
        yield Reply(string(call.arguments.get("summary")), at)


def _of_result(call: ToolCall, part: Record, at: float) -> Iterator[Event]:
    content = part.get("content")
    reports = blocks(content) or [embedded(content)]
    if call.kind == "shell":
        commands = _commands(call)
        if part.get("is_error"):  # a call that never ran has one report for all its commands
            reports *= len(commands)
        for command, report in zip(commands, reports, strict=False):
            yield ToolResult(command.id, _outcome(part, report), _output(report))
        return
    outcome = _outcome(part, reports[0])
    output = "\n".join(filter(None, map(_output, reports))) or text_of(content)
    yield ToolResult(call.id, outcome, output)
    if call.tool == "ask_question" and outcome == "ok":
        yield answer(call.arguments.get("question"), content, at)
    elif call.tool == "skills" and outcome == "ok":
        yield skill(output, string(call.arguments.get("skill")))


def _output(report: Record) -> str:
    return text_of(report.get("result")) or string(report.get("error"))


def _outcome(part: Record, report: Record) -> Outcome:
    error = string(report.get("error"))
    if not part.get("is_error") and report.get("success") is not False:
        return "ok"
    if _REFUSED.match(error):
        return "refused"
    if code := _EXIT.match(error):
        return outcome_of_exit(int(code[1]))
    if "timed out after" in error:
        return "timed out"
    return "interrupted" if error.endswith("was aborted") else "failed"
