"""The limits that OpenCode's sessions have met: those stored in its database, and the waits that only its log shows."""

import math
import os
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from sqlite3 import Connection
from typing import NamedTuple

from handoff.agents.facts import Failure, Timeline
from handoff.agents.jsonl import embedded, mapping
from handoff.agents.opencode import v2_endings
from handoff.agents.opencode.failures import from_stored, from_text, read_log
from handoff.agents.opencode.parts import NOT_A_SHELL_COMMAND, NOT_IMPORTED, TABLES
from handoff.agents.scan import File, Scan
from handoff.agents.shared.database import read_only
from handoff.agents.shared.wording import LONG_WAIT
from handoff.base.times import moment
from handoff.formats.vocabulary import BLOCKING_REASONS

_MESSAGES = f"""
    SELECT time_created, data, (SELECT min(time_created) FROM part WHERE message_id = message.id)
    FROM message WHERE session_id = ? AND {NOT_A_SHELL_COMMAND} AND {NOT_IMPORTED} ORDER BY time_created, id"""

Logged = list[tuple[float, str]]  # the times and texts of failed requests


class _Call(NamedTuple):
    """One call of the model, with all its retries."""

    began: float
    answered: float | None = None
    error: Failure | None = None


def read_timelines(scan: Scan) -> dict[str, Timeline]:
    logs = (entry.path for entry in scan.entries(os.path.join(scan.root, "log")) if entry.name.endswith(".log"))
    logged: dict[str, Logged] = {}
    for log in filter(None, (scan.read(path, read_log) for path in logs)):
        for id, errors in log.facts.items():
            logged.setdefault(id, []).extend(errors)
    return {
        id: scan.attempt(file, partial(_read, id, file, sorted(logged.get(id, ())))) or []
        for id, file in scan.files.items()
    }


def _read(session: str, file: File, logged: Logged) -> Timeline:
    with read_only(file.path, TABLES) as database:
        if file.facts["v2"]:
            return list(v2_endings.read_timeline(database, session))
        return list(_steps(list(_calls(database, session)), logged))


def _calls(database: Connection, session: str) -> Iterator[_Call]:
    for created, data, first_part in database.execute(_MESSAGES, [session]):
        message, began = embedded(data), moment(created) or 0
        if message.get("role") == "assistant":
            ended, error = moment(mapping(message.get("time")).get("completed")) or began, mapping(message.get("error"))
            answered = moment(first_part) or (ended if message.get("finish") else None)
            yield _Call(began, None, from_stored(error, ended)) if error else _Call(began, answered)


def _steps(calls: list[_Call], logged: Logged) -> Iterator[Failure | float]:
    for call, following in pairwise([*calls, _Call(math.inf)]):
        errors = [error for error in logged if call.began <= error[0] < (call.answered or following.began)]
        failure = _failure(call, errors)
        if failure and failure.reason in BLOCKING_REASONS:
            yield failure
        if call.answered:
            yield call.answered


def _failure(call: _Call, errors: Logged) -> Failure | None:
    """While it waits for a reset the client stores no error. A retry that soon succeeded met no limit."""
    if not errors or (call.error and call.error.reason != "interrupted"):
        return call.error
    first, text = errors[0][0], errors[-1][1]
    return None if call.answered and call.answered - first < LONG_WAIT else from_text(text, first, None)
