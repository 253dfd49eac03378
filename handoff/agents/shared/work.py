"""Bounds and orders what a transcript says about the work in hand. Tool output is never part of it."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from handoff.base.commands import is_test, only_runs_handoff, writes_outside
from handoff.base.text import headline

if TYPE_CHECKING:
    from handoff.formats import model

RECORDS = 80  # how far back tool calls are read
NO_RESULT, TIMED_OUT, CUT_SHORT, RUNNING = "no result", "timed out", "interrupted", "still running"


class Call(NamedTuple):
    text: str  # the command, else the tool's name
    doubt: str | None
    edits_file: bool = False


def describe(goal: str, latest: str, todos: Iterable[str], files: Iterable[str], calls: list[Call]) -> model.Work:
    """`files` and `calls` come last first."""
    # Only the last attempt at a command says whether it is still in doubt.
    last = {call.text: call for call in reversed(calls)}.values()
    doubtful = [call for call in last if call.doubt and not only_runs_handoff(call.text)][::-1]
    unverified: list[model.Call] = [
        {"call": headline(call.text, 160), "doubt": call.doubt or "", "outside": _is_outside(call)} for call in doubtful
    ]
    checks = (c.text for c in calls if len(c.text) <= 120 and not c.edits_file and is_test(c.text))
    return {
        "goal": headline(goal, 300),
        "latest_request": headline(latest, 300),
        "todos": [headline(todo, 100) for todo in islice(filter(None, todos), 8)],
        "files_changed": [headline(path) for path in islice(dict.fromkeys(filter(None, files)), 12)],
        "unverified": sorted(unverified, key=lambda call: not call["outside"])[:5],
        "check": headline(next(checks, "")) or None,
    }


def _is_outside(call: Call) -> bool:
    return not call.edits_file and writes_outside(call.text)
