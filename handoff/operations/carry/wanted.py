"""Finds the captures that a REF asks to have restored."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from handoff.errors import HandoffError
from handoff.operations.carry.inventory import Drop, inventory
from handoff.operations.scan.observation import Observation
from handoff.operations.sharing.team import Audience
from handoff.rules.custody import ENDED
from handoff.rules.listing import captures_among, holds_work, waiting_captures
from handoff.rules.refs import captures_named, resolve

if TYPE_CHECKING:
    from handoff.formats.model import Mark


class Wanted(NamedTuple):
    marks: list[Mark]
    related: set[str]  # the ids of all captures that the session or task has had
    teammates: dict[str, str]  # by their ids, whose the captures of other people are


def wanted_for(seen: Observation, ref: str) -> Wanted:
    """Returns the one capture whose id is `ref`, or the work that waits for a session or a task.

    Where none waits, it returns the work that was dropped last.
    """
    fleet, (marks, dropped) = seen.fleet(), inventory(seen.config, seen.index)
    if named := [mark for mark in marks if mark["mark"] == ref.strip()]:
        return Wanted(named, {named[0]["mark"], *named[0]["carried"].get("builds_on", ())}, _teammates(seen, named))
    try:
        session, card = resolve(fleet, ref)
    except HandoffError as error:
        if error.code != "REF_NOT_FOUND" or not (found := captures_named(marks, ref)):
            raise
        session, card = None, None
    else:
        found = captures_among(marks, session, card)
    if card and card["status"] in ENDED:  # its session may have stopped again since
        found += [mark for mark in marks if mark.get("session_id", "").startswith(ref.strip()) and mark not in found]
    if not (chosen := _chosen(found, dropped)):
        hint = "Run `handoff carry` where the work is, or take the task without --apply."
        raise HandoffError("NOTHING_CARRIED", "No work was carried for it.", hint)
    related = {mark["mark"] for mark in (*found, *captures_among(seen.index.marks, session, card))}
    return Wanted(chosen, related, _teammates(seen, chosen))


def _teammates(seen: Observation, marks: list[Mark]) -> dict[str, str]:
    """A machine that was retired is still its person's."""
    people, hosts = Audience(seen.config, seen.index).people, {mark["mark"]: mark["carried"]["by"] for mark in marks}
    return {id: people.of(host) or host for id, host in hosts.items() if not people.is_mine(host)}


def _chosen(marks: list[Mark], dropped: dict[str, Drop]) -> list[Mark]:
    if waiting := [mark for mark in marks if mark["mark"] not in dropped]:
        return waiting_captures(waiting)
    last = waiting_captures(list(filter(holds_work, marks)))
    latest = max((dropped[mark["mark"]].at for mark in last), default=None)
    return [mark for mark in last if dropped[mark["mark"]].at == latest]
