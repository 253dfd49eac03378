"""How a session ends in the tables of OpenCode 2, and the limits that it has met on the way."""

from collections.abc import Iterator
from sqlite3 import Connection, Row
from typing import NamedTuple

from handoff.agents.facts import Failure, ModelCall, note_error
from handoff.agents.jsonl import Record, embedded, mapping, string
from handoff.agents.opencode.failures import from_v2
from handoff.agents.opencode.parts import NOT_IMPORTED
from handoff.agents.shared.calls import by_provider, provider_id
from handoff.agents.table import Facts
from handoff.base.times import moment
from handoff.formats.vocabulary import BLOCKING_REASONS

SESSIONS = """
    SELECT id, parent_id, directory, title, time_created, time_updated, time_archived,
        (SELECT id || ' ' || time_updated FROM session_message WHERE session_id = session_v2.id
         ORDER BY seq DESC LIMIT 1) AS latest
    FROM session_v2"""
_STEPS = f"""
    SELECT type, time_updated, data FROM session_message
    WHERE session_id = ? AND type IN ('user', 'assistant', 'compaction', 'idle') AND {NOT_IMPORTED} ORDER BY seq {{}}"""


class _Step(NamedTuple):
    """A request, a call of the model, a compaction, or the `idle` row with which the client closes a turn."""

    kind: str
    at: float
    written: float
    answered: bool
    is_final: bool  # whether the turn ended with it in the usual way
    failure: Failure | None
    retries_at: float | None
    model: Record


def _steps(database: Connection, session: str, order: str) -> Iterator[_Step]:
    for kind, updated, data in database.execute(_STEPS.format(order), [session]):
        message, written = embedded(data), moment(updated) or 0
        times, finish = mapping(message.get("time")), message.get("finish")
        at, completed = moment(times.get("created")) or written, moment(times.get("completed"))
        retry = {} if message.get("content") else mapping(message.get("retry"))
        failure = None
        for error in mapping(message.get("error")), mapping(retry.get("error")):
            if error and (not failure or failure.reason == "interrupted"):
                failure = from_v2(error, completed or (written if retry else at))
        if message.get("outcome") == "interrupted":
            failure = Failure("interrupted", at)
        was_cut = not failure or failure.reason == "interrupted"
        answered = kind == "assistant" and was_cut and bool(message.get("content") or finish not in (None, "error"))
        is_final = kind == "idle" or finish not in (None, "tool-calls") or message.get("reason") == "manual"
        retries_at = None if completed else moment(retry.get("at"))
        yield _Step(kind, at, written, answered, is_final, failure, retries_at, mapping(message.get("model")))


def read_ending(database: Connection, row: Row) -> Facts:
    facts: Facts = {}
    steps = list(_steps(database, row["id"], "DESC LIMIT 50"))
    for number, step in enumerate(steps):
        if not number:
            facts = _of_last(step)
        if step.failure:
            note_error(facts, step.failure)
            if "stop" in facts and _says_more(step, facts["stop"], number):
                facts["stop"] = step.failure
        if step.answered:
            facts["replied"] = step.at
            break
    if "stop" in facts and facts["stop"].reason == "interrupted":
        # It may have been waiting for a reset, which only the index still has.
        facts["unanswered"] = facts.get("replied") or moment(row["time_created"]) or facts["last"]
    calls = (_call(step) for step in steps if step.kind == "assistant")
    return {"last": moment(row["time_updated"]) or 0, **facts, **by_provider(calls)}


def _call(step: _Step) -> ModelCall:
    provider, model = provider_id(step.model.get("providerID")), string(step.model.get("id"))
    return ModelCall(provider, model, step.at) if step.answered else ModelCall(provider, model, None, step.failure)


def _of_last(step: _Step) -> Facts:
    facts: Facts = {"last": max(step.at, step.written)}
    if step.retries_at:
        return facts | {"stop": step.failure or Failure("interrupted", step.at), "open": True, "retry": step.retries_at}
    if step.failure:
        return facts | {"stop": step.failure}
    return facts if step.is_final else facts | {"stop": Failure("interrupted", step.at), "open": True}


def _says_more(step: _Step, stop: Failure, number: int) -> bool:
    """The row that closes a turn repeats its error a moment later, and an interruption must not hide a limit."""
    assert step.failure
    if stop.reason == "interrupted":
        return step.failure.reason in BLOCKING_REASONS
    return number == 1 and step.kind == "assistant" and step.failure.said == stop.said


def read_timeline(database: Connection, session: str) -> Iterator[Failure | float]:
    """A retry overwrites the error that it waited for, so a wait that ended well is not among them."""
    said = None
    for step in _steps(database, session, "ASC"):
        is_repeat = step.kind == "idle" and step.failure and step.failure.said == said
        if step.failure and step.failure.reason in BLOCKING_REASONS and not is_repeat:
            yield step.failure
        if step.answered:
            yield step.at
        said = step.failure.said if step.failure else None
