"""Finds the captures that a REF asks to have restored."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from handoff.errors import HandoffError
from handoff.operations.scan.observation import Observation
from handoff.rules.listing import captures_of, waiting_captures
from handoff.rules.refs import resolve

if TYPE_CHECKING:
    from handoff.formats.model import Mark


class Wanted(NamedTuple):
    marks: list[Mark]
    related: set[str]  # the ids of all captures that the session or task has had
    branch: str | None  # the session's, for a capture that names none


def wanted_for(seen: Observation, ref: str) -> Wanted:
    """All the work that waits for a session or a task, or the one capture whose id is `ref`."""
    fleet = seen.fleet()
    if named := [mark for mark in fleet.marks if mark["type"] == "carry" and mark["mark"] == ref.strip()]:
        return Wanted(named, {named[0]["mark"], *named[0]["carried"].get("builds_on", ())}, None)
    session, card = resolve(fleet, ref)
    if not (marks := waiting_captures(captures_of(fleet, session, card))):
        hint = "Run `handoff carry` where the work is, or take the task without --apply."
        raise HandoffError("NOTHING_CARRIED", "No work was carried for it.", hint)
    related = {mark["mark"] for mark in captures_of(fleet._replace(marks=seen.index.marks), session, card)}
    stop = session or (card and card.get("session"))
    return Wanted(marks, related, stop.get("clues", {}).get("branch") if stop else None)
