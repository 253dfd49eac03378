"""All the carried work that can be restored from this machine, whether it waits or was dropped."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from handoff.base.times import epoch, stamp
from handoff.home import records, state_db
from handoff.home.config import Config
from handoff.index.contents import IndexState
from handoff.operations.carry import storage
from handoff.rules import captures
from handoff.rules.fleet import not_undone
from handoff.rules.listing import holds_work
from handoff.rules.projects import project_name

if TYPE_CHECKING:
    from handoff.formats.model import Card, Mark
    from handoff.formats.results import CarriedWork, ListedCapture


class Drop(NamedTuple):
    at: str
    reason: str


class Inventory(NamedTuple):
    marks: list[Mark]  # one for each capture
    dropped: dict[str, Drop]  # by the ids of those that no longer wait


def inventory(config: Config, index: IndexState) -> Inventory:
    marks, unshared = not_undone(index.marks), storage.unshared(config, index.marks)
    dropped = {
        id: max(Drop(drop["at"], captures.reason_of(drop)) for drop in drops)
        for id, drops in captures.drops_by_capture(marks).items()
    }
    noted = state_db.read(config, records.FIRST_SEEN)
    dropped |= {mark["mark"]: Drop(stamp(noted.get(mark["mark"], config.now)), "unshared") for mark in unshared}
    return Inventory(captures.carry_marks([*marks, *unshared]), dropped)


def carried_work(config: Config, index: IndexState) -> CarriedWork:
    """Lists the captures that hold work, the newest first."""
    marks, dropped = inventory(config, index)
    tasks = captures.tasks_by_capture(marks, index.cards)
    titles = captures.stop_titles(index.snapshots.values())
    listed = []
    for mark in sorted(filter(holds_work, reversed(marks)), key=lambda mark: mark["at"], reverse=True):
        card = max(tasks.get(mark["mark"], []), key=lambda card: card["active_at"], default=None)
        listed.append(_listed(mark, card, captures.title_of(mark, card, titles), dropped.get(mark["mark"])))
    return {"captures": listed}


def _listed(mark: Mark, card: Card | None, title: str, drop: Drop | None) -> ListedCapture:
    carried = mark["carried"]
    return {
        "capture": mark["mark"],
        "title": title,
        "project": project_name(carried["repository"], card["project"]["folder"] if card else mark.get("cwd", "")),
        "session": mark.get("session_id"),
        "task": card["id"] if card else mark.get("task"),
        "host": carried["by"],
        "carried_at": mark["at"],
        "files": carried["files"],
        "commits": len(carried["commits"]),
        "dropped": drop.reason if drop else None,
        "kept_until": stamp(epoch(drop.at) + captures.KEPT) if drop else None,
    }
