"""A session in the tables of OpenCode 2 as events."""

import math
from collections.abc import Iterator
from itertools import chain
from sqlite3 import Connection

from handoff.agents.jsonl import MAX_LINE, Record, blocks, embedded, mapping, string, text_of
from handoff.agents.opencode.parts import NOT_IMPORTED, TABLES, unquoted
from handoff.agents.opencode.tools import TOOLS, effects, seen_changes
from handoff.agents.shared.database import read_only
from handoff.agents.shared.events import normalised, picture, skill
from handoff.agents.shared.tool_events import outcome_of_exit
from handoff.base.times import moment
from handoff.formats.conversation import Event, Folder, Outcome, Reply, Request, Summary, ToolResult

_MESSAGES = f"""
    SELECT id, type, data FROM session_message
    WHERE session_id = ? AND seq < ? AND length(CAST(data AS BLOB)) <= {MAX_LINE} AND {NOT_IMPORTED} ORDER BY seq """
_OUTCOMES: dict[str, Outcome] = {
    "aborted": "interrupted",
    "tool.interrupted": "interrupted",
    "permission.rejected": "refused",
}


def read_events(path: str, session: str) -> Iterator[Event]:
    with read_only(path, TABLES) as database:
        folder, end = _folder_and_end(database, session)
        rows = database.execute(_MESSAGES, [session, end])
        events = (event for id, kind, data in rows for event in _of_message(id, kind, embedded(data)))
        yield from normalised(chain([Folder(folder)], events))


def _folder_and_end(database: Connection, session: str) -> tuple[str, float]:
    """Returns its folder, and the `seq` from which it was undone. Those rows stay until the next prompt."""
    query = "SELECT directory, revert FROM session_v2 WHERE id = ?"
    folder, revert = map(string, database.execute(query, [session]).fetchone() or (None, None))
    undone = database.execute(
        "SELECT seq FROM session_message WHERE id = ?", [string(embedded(revert).get("messageID"))]
    )
    return folder, next((seq for (seq,) in undone), math.inf)


def _of_message(id: str, kind: str, message: Record) -> Iterator[Event]:
    at = moment(mapping(message.get("time")).get("created")) or 0
    if kind == "user":
        yield Request(unquoted(string(message.get("text")).strip()), at=at)
        for file in blocks(message.get("files")):
            yield from picture(file.get("mime"), file.get("data"), mapping(file.get("source")).get("uri"))
        for attached in blocks(message.get("skills")):
            yield skill(string(attached.get("text")), string(attached.get("name")))
    elif kind == "skill":
        yield skill(string(message.get("text")), string(message.get("name")))
    elif kind == "compaction" and message.get("status") == "completed":
        yield Summary(string(message.get("summary")))
    elif kind == "assistant":
        for number, item in enumerate(blocks(message.get("content"))):
            if item.get("type") == "text":
                yield Reply(string(item.get("text")), at)
            elif item.get("type") == "tool":
                yield from _of_tool(f"{id}/{number}", item, at)
        yield from seen_changes(id, mapping(message.get("snapshot")).get("files"))


def _of_tool(id: str, item: Record, at: float) -> Iterator[Event]:
    state = mapping(item.get("state"))
    if state.get("status") == "streaming":  # the model was still writing the call
        return
    call = TOOLS.call(id, string(item.get("name")), state.get("input"))
    yield call
    if state.get("status") == "error":
        error = mapping(state.get("error"))
        yield ToolResult(id, _OUTCOMES.get(string(error.get("type")), "failed"), string(error.get("message")))
    elif state.get("status") == "completed":
        output, metadata = text_of(state.get("content")), mapping(state.get("metadata"))
        yield ToolResult(id, _outcome_of_command(metadata) if call.kind == "shell" else "ok", output)
        yield from effects(call, output, metadata, at)


def _outcome_of_command(metadata: Record) -> Outcome:
    if metadata.get("timeout") is True:
        return "timed out"
    if isinstance(code := metadata.get("exit"), int):
        return outcome_of_exit(code)
    return "still running" if metadata.get("status") == "running" else "interrupted"
