"""Erases dropped captures once their time is over, here and on the remote.

A machine counts the days from when it first saw the drop, so that no other machine's clock shortens them.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from handoff.errors import HandoffError
from handoff.home import records, state_db
from handoff.home.config import Config
from handoff.index.contents import IndexState
from handoff.index.layout import Change, marks_path, remote_url
from handoff.index.store import Store
from handoff.operations.carry import storage, withdrawing
from handoff.operations.entries import new_mark
from handoff.operations.scan.observation import Observation
from handoff.operations.scan.refresh import record
from handoff.operations.sharing.sync import pull, remote_of
from handoff.rules import captures
from handoff.rules.fleet import not_undone

if TYPE_CHECKING:
    from handoff.formats.model import Mark


def erase_overdue(seen: Observation) -> None:
    config, marks = seen.config, not_undone(seen.index.marks)
    held = set(storage.held(config))
    undescribed = held - {mark["mark"] for mark in seen.index.marks}
    drops = {drop["mark"] for found in _drops(marks).values() for drop in found}
    over = _past_their_time(config, drops | undescribed)
    if over & drops:
        seen = _erase_shared(seen, over)
    standing = {mark["mark"] for mark in not_undone(seen.index.marks)}
    if erased := held - standing - (undescribed - over):
        with Store(config) as store, store.locked(wait=60):
            withdrawing.clean_held(store)
            for id in erased:
                storage.drop_here(config, id)


def _drops(marks: list[Mark]) -> dict[str, list[Mark]]:
    """Returns the marks that drop each capture which has not been erased yet."""
    drops = captures.drops_by_capture(marks)
    return {mark["mark"]: drops[mark["mark"]] for mark in captures.carry_marks(marks) if mark["mark"] in drops}


def _past_their_time(config: Config, ids: set[str]) -> set[str]:
    """Notes the ids that are new, and returns those that were noted long enough ago."""
    known = state_db.read(config, records.FIRST_SEEN)
    noted = {id: min(known.get(id, config.now), config.now) for id in ids}
    if noted != known:
        state_db.replace(config, records.FIRST_SEEN, noted)
    return {id for id, at in noted.items() if at + captures.KEPT <= config.now}


def _erase_shared(seen: Observation, over: set[str]) -> Observation:
    """Erases the captures whose drops are `over` by two opinions, and gives this machine's opinion of the others."""
    config, erased = seen.config, []
    try:
        if _erasable(config, seen.index, over) and (remote := remote_of(config)):
            pull(remote, [])  # somebody may have taken the drop back
            seen = seen.at_head()
        for id in _erasable(config, seen.index, over):
            if _is_off_the_remote(config, id):
                erased.append(id)
    except HandoffError:  # the remote is away, which a sync reports, and the next one tries again
        pass

    def edit(store: Store, index: IndexState) -> Change | None:
        if not (news := _news(config, not_undone(index.marks), over, set(erased))):
            return None
        path = marks_path(config.host)
        subject = f"Say which carried work was dropped {captures.KEPT_DAYS} days ago"
        return Change("Erase dropped work" if erased else subject, {path: store.appended(index.head or "", path, news)})

    return record(seen, edit).seen if _news(config, not_undone(seen.index.marks), over, set(erased)) else seen


def _erasable(config: Config, index: IndexState, over: set[str]) -> list[str]:
    marks = not_undone(index.marks)
    if remote_url(config.store):
        opinions = captures.overdue_marks(marks)
        over = {id for id in over if captures.is_confirmed(opinions.get(id, []), config.host, config.now)}
    return [id for id, drops in _drops(marks).items() if all(drop["mark"] in over for drop in drops)]


def _is_off_the_remote(config: Config, id: str) -> bool:
    try:
        storage.drop_there(config, id)
    except HandoffError as error:
        if error.code != "REMOTE_REFUSED":
            raise
        return False
    return True


def _news(config: Config, marks: list[Mark], over: set[str], erased: set[str]) -> list[Mark]:
    stated = {mark["drop"] for mark in marks if mark["type"] == captures.OVERDUE and mark["by"] == config.host}
    remaining = {drop["mark"] for id, drops in _drops(marks).items() if id not in erased for drop in drops}
    unstated = sorted((remaining & over) - stated)
    news: list[Mark] = [{**new_mark(config, captures.OVERDUE), "by": config.host, "drop": id} for id in unstated]
    if undone := [mark["mark"] for mark in marks if mark["mark"] in erased or mark.get("capture") in erased]:
        news.append({**new_mark(config, "undo"), "undoes": undone})
    return news
