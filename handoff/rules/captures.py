"""Pure: when carried work is dropped, and when dropped work may be erased. In doubt, it stays."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from handoff.base.times import DAY, epoch
from handoff.rules.custody import ENDED
from handoff.rules.listing import Captures

if TYPE_CHECKING:
    from handoff.formats.model import Card, Mark, Snapshot

KEPT_DAYS = 30
KEPT = KEPT_DAYS * DAY
DISMISSED = "dismissed"
OVERDUE = "overdue"  # the type of a mark by which a host says that a drop is KEPT_DAYS old by its own clock


def carry_marks(marks: list[Mark]) -> list[Mark]:
    """Returns each capture's mark once. A host that left a remote and came back may have written it twice."""
    return list({mark["mark"]: mark for mark in marks if mark["type"] == "carry"}.values())


def drops_by_capture(marks: list[Mark]) -> dict[str, list[Mark]]:
    """Returns, by the id of each dropped capture, the marks that drop it."""
    found: dict[str, list[Mark]] = {}
    for mark in marks:
        for id in mark.get("drops", ()):
            found.setdefault(id, []).append(mark)
    return found


def reason_of(drop: Mark) -> str:
    """Returns why a mark drops its captures. The `reason` of a dismissal is that of its stop."""
    return DISMISSED if drop["type"] == "dismiss" else drop.get("reason", "dropped")


def tasks_by_capture(marks: list[Mark], cards: list[Card]) -> dict[str, list[Card]]:
    """Returns, by the id of each capture that belongs to a task, those tasks."""
    captures = Captures(marks)
    found: dict[str, list[Card]] = {}
    for card in cards:
        for mark in captures.of(None, card):
            found.setdefault(mark["mark"], []).append(card)
    return found


def stop_titles(snapshots: Iterable[Snapshot]) -> dict[str, str]:
    return {stop["id"]: stop["title"] for snapshot in snapshots for stop in snapshot["sessions"]}


def title_of(mark: Mark, card: Card | None, stop_titles: dict[str, str]) -> str:
    """Returns what a capture's work is about. Not every mark says that itself."""
    if card:
        return card["goal"]
    name = mark.get("task") or mark.get("session_id", "")
    return mark.get("title") or stop_titles.get(name, name)


def ending_of(cards: list[Card]) -> str | None:
    """Returns how a capture's tasks ended, if it has any and none of them is open."""
    if cards and all(card["status"] in ENDED for card in cards):
        return cards[-1]["status"]
    return None


def replaced(marks: list[Mark], tasks: dict[str, list[Card]], sent: Collection[str]) -> set[str]:
    """Returns the ids of the captures on which a `sent` capture of the same session or open task builds."""
    subjects = {mark["mark"]: _subjects(mark, tasks.get(mark["mark"], [])) for mark in marks}
    found = set()
    for newer in marks:
        if newer["mark"] in sent:
            for id in newer["carried"].get("builds_on", ()):
                if subjects[newer["mark"]] & subjects.get(id, set()):
                    found.add(id)
    return found


def _subjects(mark: Mark, cards: list[Card]) -> set[object]:
    own = mark.get("agent"), mark.get("host"), mark.get("session_id"), mark.get("task")
    return {own, *(card["id"] for card in cards if card["status"] not in ENDED)}


def overdue_marks(marks: list[Mark]) -> dict[str, list[Mark]]:
    """Returns, by the id of a drop, the marks which say that its time is over."""
    found: dict[str, list[Mark]] = {}
    for mark in marks:
        if mark["type"] == OVERDUE:
            found.setdefault(mark["drop"], []).append(mark)
    return found


def is_confirmed(overdue: list[Mark], host: str, now: float) -> bool:
    """Returns whether a host that finds a drop's time over has a second opinion, since its clock may have jumped.

    That is another host's, or its own from as long ago again.
    """
    return any(mark["by"] != host or epoch(mark["at"]) + KEPT <= now for mark in overdue)
