"""Drops the captures that hold a run which was undone, so that its changes reach no other checkout."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.index.contents import IndexState
from handoff.index.layout import Change, marks_path
from handoff.index.store import Store
from handoff.operations.entries import new_mark
from handoff.operations.journal.checkout import Checkout
from handoff.operations.journal.entries import Operation
from handoff.operations.scan.observation import look
from handoff.operations.scan.refresh import record
from handoff.operations.sharing.sync import remote_of, sync
from handoff.rules import captures
from handoff.rules.fleet import not_undone

if TYPE_CHECKING:
    from handoff.formats.model import Mark

_UNDONE = "undone"
_SHORT_WAIT = 5


def made_after(checkout: Checkout, marks: list[Mark], operations: Iterable[Operation]) -> list[Mark]:
    """Returns the captures that this checkout made for the task of one of these runs, since that began."""
    own = {held.id for held in checkout.standing.holdings if held.carried["by"] == checkout.config.host}
    runs = [operation.run for operation in operations if operation.run]
    made = (mark for mark in captures.carry_marks(marks) if mark["mark"] in own)
    return [mark for mark in made if any(mark.get("task") == r.task and mark["at"] >= r.started_at for r in runs)]


def recall(config: Config, recalled: list[Mark]) -> None:
    """Drops them. What they had replaced waits again."""
    ids = {mark["mark"] for mark in recalled}
    earlier = _built_on(recalled) - ids

    def news(marks: list[Mark]) -> list[Mark]:
        latest = earlier - _built_on(mark for mark in captures.carry_marks(marks) if mark["mark"] in earlier)
        drop: Mark = {**new_mark(config, "drop"), "reason": _UNDONE, "drops": sorted(ids)}
        return [drop, *_undoing(config, marks, "replaced", latest)]

    _publish(config, "Drop carried work that was undone", news)


def _built_on(marks: Iterable[Mark]) -> set[str]:
    return {id for mark in marks for id in mark["carried"].get("builds_on", ())}


def reinstate(config: Config, recalled: list[Mark]) -> None:
    """Takes a recall back."""
    ids = {mark["mark"] for mark in recalled}
    _publish(config, "Let carried work wait again", lambda marks: _undoing(config, marks, _UNDONE, ids))


def _undoing(config: Config, marks: list[Mark], reason: str, ids: set[str]) -> list[Mark]:
    drops = (mark for mark in not_undone(marks) if mark["type"] == "drop" and mark.get("reason") == reason)
    undone = [drop["mark"] for drop in drops if ids.intersection(drop["drops"])]
    return [{**new_mark(config, "undo"), "undoes": undone}] if undone else []


def _publish(config: Config, subject: str, news: Callable[[list[Mark]], list[Mark]]) -> None:
    def edit(store: Store, index: IndexState) -> Change | None:
        path, marks = marks_path(config.host), news(index.marks)
        return Change(subject, {path: store.appended(index.head or "", path, marks)}) if marks else None

    record(look(config), edit)
    with suppress(HandoffError):  # the next sync sends it
        if remote := remote_of(config, _SHORT_WAIT):
            sync(remote)
