"""A session of pi as events."""

import re
from collections.abc import Iterator

from handoff.agents.jsonl import Record, blocks, mapping, record, string, text_of
from handoff.agents.shared.events import normalised, picture
from handoff.agents.shared.tool_events import ToolNames, outcome_of_exit
from handoff.agents.whole_file import Link, lines, living_branch, record_at
from handoff.base.times import moment
from handoff.formats.conversation import Event, Folder, Outcome, Reply, Request, Skill, Summary, ToolResult

_TOOLS = ToolNames(("bash", "powershell"), ("edit", "write"), ("read", "grep", "find", "ls", "tool_search"))
_SKILL = re.compile(r'(?s)<skill name="([^"]+)" location="([^"]*)">\n(.*?)\n</skill>(.*)')
# The files that are named on the command line come before what was typed. A picture's tag is on one line.
_ATTACHED_FILE = re.compile(r'(?ms)^<file name="[^"\n]*">(?:\n.*?\n|[^<\n]*)</file>$')
_EXIT = re.compile(r"Command exited with code (-?\d{1,10})")


def _standing_records(path: str) -> Iterator[Record]:
    """Yields the header, and the branch that ends in the last entry."""
    offsets: list[int] = []
    links: list[Link] = []
    for offset, line in lines(path):
        entry = record(line)
        if entry.get("type") == "session":
            yield entry
        elif entry:
            parent = entry.get("parentId", "")  # the oldest files have none
            offsets.append(offset)
            links.append(Link(string(entry.get("id")), string(parent), is_root=parent is None))
    with open(path, "rb") as file:
        for number in sorted(living_branch(links)):
            yield record_at(file, offsets[number])


def read_events(path: str) -> Iterator[Event]:
    return normalised(event for entry in _standing_records(path) for event in _of_record(entry))


def _of_record(entry: Record) -> Iterator[Event]:
    message = mapping(entry.get("message"))
    text, at = text_of(message.get("content")).strip(), moment(entry.get("timestamp")) or 0
    if entry.get("type") == "session":
        yield Folder(string(entry.get("cwd")))
    elif entry.get("type") == "compaction":
        yield Summary(string(entry.get("summary")))
    elif message.get("role") == "user":
        yield from _of_prompt(message, text, at)
    elif message.get("role") == "toolResult":
        yield ToolResult(string(message.get("toolCallId")), _outcome(text) if message.get("isError") else "ok", text)
    elif message.get("role") == "assistant":
        yield Reply(text, at)
        if message.get("stopReason") not in ("error", "aborted"):  # the calls of a broken answer never run
            yield from _calls(message)


def _of_prompt(message: Record, text: str, at: float) -> Iterator[Event]:
    if expanded := _SKILL.match(text):
        name, path, instructions, arguments = expanded.groups()
        yield Request(f"/skill:{name} {arguments.strip()}", at=at)
        yield Skill(name, path, instructions)
    else:
        yield Request(_ATTACHED_FILE.sub("", text), at=at)
    for part in blocks(message.get("content")):
        if part.get("type") == "image":
            yield from picture(part.get("mimeType"), part.get("data"))


def _calls(message: Record) -> Iterator[Event]:
    for part in blocks(message.get("content")):
        if part.get("type") == "toolCall":
            call = _TOOLS.call(string(part.get("id")), string(part.get("name")), part.get("arguments"))
            yield call._replace(paths=tuple(path.removeprefix("@") for path in call.paths))


def _outcome(output: str) -> Outcome:
    """Returns how a call failed. The client says why on the last line."""
    last_line = output[-200:].rpartition("\n")[2]
    if code := _EXIT.fullmatch(last_line):
        return outcome_of_exit(int(code[1]))
    if last_line.startswith("Command timed out after"):
        return "timed out"
    if re.fullmatch(r"Tool \S+ not found", output):
        return "refused"
    return "interrupted" if last_line in ("Command aborted", "Operation aborted") else "failed"
