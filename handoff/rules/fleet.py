"""What a reader knows at one moment: one commit of the index, with this machine's fresh scan laid over it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from handoff.base.times import ago, epoch
from handoff.rules.people import People

if TYPE_CHECKING:
    from handoff.formats.model import Card, Mark, Snapshot
    from handoff.formats.results import Matter, Problem, RemoteState, Scanned


class Fleet(NamedTuple):
    host: str
    now: float
    snapshots: list[Snapshot]
    marks: list[Mark]  # those in force
    cards: list[Card]
    problems: list[Problem]
    scanned: list[Scanned]
    labels: Callable[[str], list[str]]  # the reader's accounts with an agent, the one in use first
    skews: dict[tuple[str, str], float]
    remote: RemoteState | None
    findings: Callable[[], dict[str, list[Matter]]] = dict  # what was last found of this host's stops, by `stop_name`
    person: Callable[[], str | None] = lambda: None  # the reader. It may have to ask git
    unstopped: Snapshot | None = None  # holds a session of this host that a REF named, and that has not stopped

    def people(self) -> People:
        return People(self.host, self.person(), self.marks, self.snapshots)

    def skew(self, snapshot: Snapshot) -> float:
        """The least by which its writer's clock was ahead of ours."""
        return self.skews.get((snapshot["agent"], snapshot["host"]), 0)

    def is_stale(self, snapshot: Snapshot, max_age: float) -> bool:
        return int(self.now) - (epoch(snapshot["generated_at"]) - self.skew(snapshot)) > max_age


def not_undone(marks: list[Mark]) -> list[Mark]:
    """An undo names the marks that it cancels, so no clock has to settle which came first."""
    undone = {name for mark in marks if mark["type"] == "undo" for name in mark["undoes"]}
    return [mark for mark in marks if mark["mark"] not in undone]


def in_force(marks: list[Mark]) -> list[Mark]:
    """Returns the marks that are not undone, less those of the captures that one of them drops."""
    marks = not_undone(marks)
    dropped = {id for mark in marks for id in mark.get("drops", ())}
    return [mark for mark in marks if mark["mark"] not in dropped]


def dismissals(marks: list[Mark]) -> dict[tuple[str, str, str, str], list[Mark]]:
    """By the stop that they name: agent, host, session and time."""
    found: dict[tuple[str, str, str, str], list[Mark]] = {}
    for mark in marks:
        if mark["type"] == "dismiss":
            found.setdefault((mark["agent"], mark["host"], mark["session_id"], mark["stopped_at"]), []).append(mark)
    return found


def task_dismissals(marks: list[Mark]) -> dict[str, list[Mark]]:
    """Returns the marks that dismiss a task whose owner has no stop, by the task's id."""
    found: dict[str, list[Mark]] = {}
    for mark in marks:
        if mark["type"] == "dismiss-task":
            found.setdefault(mark["task"], []).append(mark)
    return found


def is_about(dismissal: Mark, card: Card) -> bool:
    """Returns whether nobody has taken the task or worked on it since it was dismissed."""
    return dismissal["through"] >= card["active_at"] and dismissal["revision"] >= card["revision"]


def revoked(marks: list[Mark], agent: str) -> list[Mark]:
    return [mark for mark in marks if mark["type"] == "revoke" and mark["agent"] == agent]


def retired(marks: list[Mark], snapshots: Iterable[Snapshot]) -> set[str]:
    """Hosts that have published nothing since they were retired."""
    through = {
        mark["host"]: mark["through"]
        for mark in sorted((m for m in marks if m["type"] == "retire"), key=lambda m: m["through"])
    }
    return through.keys() - {s["host"] for s in snapshots if s["generated_at"] > through.get(s["host"], "")}


def describe_remote(remote: RemoteState | None, now: float) -> str | None:
    """A warning, if the answer may lack what other machines have published."""
    if not remote or (remote["fresh"] and not remote["error"]):
        return None
    last = f"was last reached {ago(remote['synced_at'], now)}" if remote["synced_at"] else "has not been reached yet"
    return f"The shared index {last}."
