"""What a reader knows at one moment: one commit of the index, with this machine's fresh scan laid over it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from handoff.model import Mark, Snapshot
    from handoff.results import Problem, Scanned


class Picture(NamedTuple):
    host: str
    now: float
    snapshots: list[Snapshot]
    marks: list[Mark]  # those in force
    problems: list[Problem]
    scanned: list[Scanned]
    labels: Callable[[str], list[str]]  # the reader's accounts with an agent, the one in use first


def in_force(marks: list[Mark]) -> list[Mark]:
    """An undo names the marks that it cancels, so no clock has to settle which came first."""
    undone = {name for mark in marks if mark["type"] == "undo" for name in mark["undoes"]}
    return [mark for mark in marks if mark["mark"] not in undone]


def dismissals(marks: list[Mark]) -> dict[tuple[str, str, str, str], list[Mark]]:
    """By the stop that they name: agent, host, session and time."""
    found: dict[tuple[str, str, str, str], list[Mark]] = {}
    for mark in marks:
        if mark["type"] == "dismiss":
            found.setdefault((mark["agent"], mark["host"], mark["session_id"], mark["stopped_at"]), []).append(mark)
    return found
