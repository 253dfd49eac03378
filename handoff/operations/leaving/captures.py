"""This machine's captures, and who waits for them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.index.contents import IndexState
from handoff.operations.carry import copies, storage
from handoff.rules import captures
from handoff.rules.custody import ENDED
from handoff.rules.fleet import in_force
from handoff.rules.listing import captures_among

if TYPE_CHECKING:
    from handoff.formats.model import Card, Mark


def made_here(config: Config, marks: list[Mark]) -> list[Mark]:
    """Also those from before this host was renamed."""
    carries = captures.carry_marks(marks)
    held = set(storage.held(config) if carries else ())
    return [mark for mark in carries if mark["carried"]["by"] == config.host or mark["mark"] in held]


def awaited_by(config: Config, index: IndexState, mark: Mark) -> str | None:
    """The owner of its open task, if that is not known to be on this machine. It may not have restored the work yet."""
    card = _open_task(index, mark) if mark in in_force(index.marks) else None
    return card["owner"] if card and card["owner_host"] != config.host else None


def _open_task(index: IndexState, mark: Mark) -> Card | None:
    return next((c for c in index.cards if c["status"] not in ENDED and captures_among([mark], None, c)), None)


def title_of(index: IndexState, mark: Mark) -> str:
    return captures.title_of(mark, _open_task(index, mark), captures.stop_titles(index.snapshots.values()))


def save(config: Config, mark: Mark, title: str) -> bool:
    """False if neither this machine nor the remote has its content."""
    try:
        parcel = storage.get(config, mark["mark"])
    except HandoffError as error:
        if error.code == "NOTHING_CARRIED":
            return False
        raise
    copies.write(config, mark, title, parcel)
    return True
