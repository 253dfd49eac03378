"""An OpenCode session as events."""

from collections.abc import Iterator
from sqlite3 import Connection

from handoff.agents.jsonl import MAX_LINE, Record, embedded, mapping, string
from handoff.agents.opencode.parts import NOT_IMPORTED, TABLES, request
from handoff.agents.opencode.tools import TOOLS, effects, seen_changes
from handoff.agents.shared.database import read_only
from handoff.agents.shared.events import SKILL_FOLDER, normalised, picture, skill
from handoff.agents.shared.tool_events import outcome_of_exit
from handoff.base.times import moment
from handoff.formats.conversation import Event, Folder, Outcome, Reply, Request, Summary, ToolResult

_MESSAGES = f"SELECT id, data FROM message WHERE session_id = ? AND {NOT_IMPORTED} ORDER BY time_created, id"
_PARTS = f"SELECT id, data FROM part WHERE message_id = ? AND length(CAST(data AS BLOB)) <= {MAX_LINE} ORDER BY id"
_REFUSALS = ("The user rejected permission", "The user has specified a rule")

Parts = dict[str, Record]  # by id, in order


def read_events(path: str, session: str) -> Iterator[Event]:
    with read_only(path, TABLES) as database:
        yield from normalised(_events(database, session))


def _events(database: Connection, session: str) -> Iterator[Event]:
    """What was undone stays in the tables until the next prompt. The session's `revert` says where it starts."""
    row = dict(database.execute("SELECT * FROM session WHERE id = ?", [session]).fetchone() or {})
    revert = embedded(row.get("revert"))
    yield Folder(string(row.get("directory")))
    for id, data in database.execute(_MESSAGES, [session]):
        parts = {part: embedded(text) for part, text in database.execute(_PARTS, [id])}
        if id == revert.get("messageID"):
            kept = {part: parts[part] for part in parts if part < string(revert.get("partID"))}
            yield from _of_message(embedded(data), kept)
            return
        yield from _of_message(embedded(data), parts)


def _of_message(message: Record, parts: Parts) -> Iterator[Event]:
    at = moment(mapping(message.get("time")).get("created")) or 0
    yield Folder(string(mapping(message.get("path")).get("cwd")))
    if message.get("role") == "user":
        yield from _of_prompt(parts, at)
    elif message.get("summary") is True:
        if not message.get("error"):
            yield Summary("\n".join(map(_spoken, parts.values())))
    elif message.get("role") == "assistant":
        for id, part in parts.items():
            if part.get("type") == "tool":
                yield from _of_tool(id, part, at)
            elif part.get("type") == "patch":
                yield from seen_changes(id, part.get("files"))
            else:
                yield Reply(_spoken(part), at)


def _of_prompt(parts: Parts, at: float) -> Iterator[Event]:
    text = request(parts.values())
    yield Request(text, at=at)
    for part in parts.values():
        if part.get("type") == "file":
            yield from picture(part.get("mime"), part.get("url"), mapping(part.get("source")).get("path"))
    if f"\n\n{SKILL_FOLDER}" in text:  # of a skill's slash command, only what it expands to is stored
        yield skill(text)


def _spoken(part: Record) -> str:
    return string(part.get("text")).strip() if part.get("type") == "text" and not part.get("synthetic") else ""


def _of_tool(id: str, part: Record, at: float) -> Iterator[Event]:
    """The part's id names the call, because some providers repeat a `callID`."""
    state = mapping(part.get("state"))
    if state.get("status") == "pending":  # the model was still writing the call
        return
    call = TOOLS.call(id, string(part.get("tool")), state.get("input"))
    yield call
    if state.get("status") == "error":
        error = string(state.get("error"))
        yield ToolResult(id, _outcome_of_error(error), error)
    elif state.get("status") == "completed":
        output, metadata = string(state.get("output")), mapping(state.get("metadata"))
        yield ToolResult(id, _outcome_of_command(metadata, output) if call.kind == "shell" else "ok", output)
        yield from effects(call, output, metadata, at)


def _outcome_of_error(error: str) -> Outcome:
    if error.removeprefix("Error: ").startswith(_REFUSALS):
        return "refused"
    return "interrupted" if error == "Tool execution aborted" else "failed"


def _outcome_of_command(metadata: Record, output: str) -> Outcome:
    """A command that was killed has a null exit code, and a note after its output says why."""
    if isinstance(code := metadata.get("exit"), int):
        return outcome_of_exit(code)
    if "tool terminated command after exceeding timeout" in output[-500:]:
        return "timed out"
    return "interrupted" if "exit" in metadata or "User aborted the command" in output[-500:] else "ok"
