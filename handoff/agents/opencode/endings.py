"""How a session ends in the tables of OpenCode 1: `session`, `message`, `part` and `todo`."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from handoff.agents.facts import Failure, ModelCall, note_error
from handoff.agents.jsonl import embedded, mapping, string
from handoff.agents.opencode.failures import from_stored
from handoff.agents.opencode.parts import NOT_A_SHELL_COMMAND, NOT_IMPORTED
from handoff.agents.shared.calls import by_provider, provider_id
from handoff.agents.table import Facts
from handoff.base.times import moment
from handoff.formats.vocabulary import BLOCKING_REASONS

if TYPE_CHECKING:
    from sqlite3 import Connection, Row

SESSIONS = """
    SELECT id, parent_id, directory, title, time_updated, time_archived,
        (SELECT id || ' ' || time_updated FROM message WHERE session_id = session.id
         ORDER BY time_created DESC, id DESC LIMIT 1) AS latest
    FROM session"""
_MESSAGES = f"""
    SELECT id, time_created, data FROM message WHERE session_id = ? AND {NOT_A_SHELL_COMMAND}
    AND {NOT_IMPORTED} ORDER BY time_created DESC, id DESC LIMIT 50"""
_CALLS = f"""
    SELECT json_extract(data, '$.providerID'), json_extract(data, '$.modelID'), time_created,
        json_type(data, '$.error') = 'object',
        json_extract(data, '$.finish') IS NOT NULL OR EXISTS (SELECT 1 FROM part WHERE message_id = message.id), data
    FROM message
    WHERE session_id = ? AND json_valid(data) AND json_extract(data, '$.role') = 'assistant' AND {NOT_A_SHELL_COMMAND}
    AND {NOT_IMPORTED} ORDER BY time_created DESC, id DESC LIMIT 50"""
_OPEN_TODOS = "SELECT content FROM todo WHERE session_id = ? AND status IN ('pending', 'in_progress') ORDER BY position"


def read_ending(database: Connection, row: Row) -> Facts:
    facts: Facts = {"last": 0}
    for number, (id, created, data) in enumerate(database.execute(_MESSAGES, [row["id"]])):
        message, at = embedded(data), moment(created) or 0
        completed = moment(mapping(message.get("time")).get("completed"))
        parts, written = database.execute(
            "SELECT count(*), max(time_updated) FROM part WHERE message_id = ?", [id]
        ).fetchone()
        facts["last"] = max(facts["last"], completed or at, moment(written) or 0)
        answered = message.get("role") == "assistant" and bool(parts or message.get("finish"))
        if not number and not answered and message.get("role") == "assistant":
            facts["unanswered"] = at
        if error := mapping(message.get("error")):
            failure = from_stored(error, completed or at)
            if "stop" not in facts or (facts["stop"].reason == "interrupted" and failure.reason in BLOCKING_REASONS):
                facts |= {"stop": failure, "open": False}
            if failure.reason != "interrupted" and not number:
                facts.pop("unanswered", None)
            note_error(facts, failure)
            continue
        if (
            not number
            and message.get("finish") in (None, "tool-calls")
            and not (answered and completed and not message.get("finish"))
            and not _left_plan_mode(database, id)
        ):
            facts |= {"stop": Failure("interrupted", at), "open": answered or not completed}
        if answered:
            facts["replied"] = at
            break
    facts["todos"] = [string(text) for (text,) in database.execute(_OPEN_TODOS, [row["id"]])]
    if "stop" not in facts and "replied" in facts and facts["todos"]:
        facts["stop"] = Failure("open_tasks", facts["replied"])
    calls = list(_calls(database, row["id"]))
    return facts | by_provider(call for _, call in calls) | {"given_up": list(_given_up(calls))}


def _given_up(calls: list[tuple[float, ModelCall]]) -> Iterator[tuple[str, str, float, float]]:
    """The provider, model, start and end of each call that was left unanswered for another provider.

    While the client waits for a reset it stores no error, so only the log says whether that was a limit.
    """
    seen = {call.provider for _, call in calls[:1]}
    for (until, _), (since, call) in pairwise(calls):
        if (
            call.provider not in seen
            and not call.answered
            and (not call.failure or call.failure.reason == "interrupted")
        ):
            yield call.provider, call.model, since, until
        seen.add(call.provider)


def _calls(database: Connection, session: str) -> Iterator[tuple[float, ModelCall]]:
    """Last first, each with its start."""
    for provider, model, created, has_failed, is_answered, data in database.execute(_CALLS, [session]):
        failure, at = None, moment(created) or 0
        if has_failed:
            message = embedded(data)
            failure = from_stored(
                mapping(message["error"]), moment(mapping(message.get("time")).get("completed")) or at
            )
        yield at, ModelCall(provider_id(provider), string(model), at if is_answered and not failure else None, failure)


def _left_plan_mode(database: Connection, message: str) -> bool:
    """Whether the message offers a plan that the person turned down, which ends the turn."""
    parts = (embedded(data) for (data,) in database.execute("SELECT data FROM part WHERE message_id = ?", [message]))
    return any(p.get("tool") == "plan_exit" and mapping(p.get("state")).get("status") == "error" for p in parts)
