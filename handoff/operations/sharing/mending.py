"""Checks the index, has a damaged one rebuilt, and says what happened. A sound one costs a few file reads."""

from __future__ import annotations

import glob
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from handoff.base import system
from handoff.base.times import DAY
from handoff.errors import HandoffError
from handoff.home import records, state_db
from handoff.home.config import Config
from handoff.index.damage import SUSPECTED, is_suspected, plain_damage
from handoff.index.remote import damaged_objects

if TYPE_CHECKING:
    from handoff.operations.sharing.rebuilding import Access

T = TypeVar("T")

_CHECKED = "state", "index-checked"
_QUICKLY_CHECKED = 4 << 20  # bytes of packs. A larger index is checked once a day, and when it is suspected


def mend(config: Config, access: Access, thorough: bool = False) -> bool:
    """Rebuilds a damaged index, and returns whether it did. Objects are checked if `thorough`, or under suspicion."""
    if config.dry_run:
        return False
    is_checked = is_suspected(config) or (thorough and _is_check_due(config))
    if not (plain_damage(config) or (is_checked and damaged_objects(config))):
        if is_checked:
            _note_sound(config)
        return False
    from handoff.operations.sharing.rebuilding import rebuild

    if notes := rebuild(config, access):
        state_db.put(config, records.REBUILT, "notes", notes)
    _note_sound(config)
    return bool(notes)


def with_sound_index(config: Config, access: Access, job: Callable[[], T], thorough: bool = False) -> T:
    """Runs `job`, and runs it again if it failed on an index that then turns out to be damaged."""
    mend(config, access, thorough)
    try:
        return job()
    except HandoffError:
        if not mend(config, access, thorough=True):
            raise
    return job()


def mend_and_tell(config: Config, access: Access) -> list[str]:
    """For a command that goes on either way. Returns what to tell the person."""
    try:
        mend(config, access, thorough=True)
    except HandoffError as error:
        return [f"{error.message} {error.hint}".strip()]
    return take_news(config)


def take_news(config: Config) -> list[str]:
    """What the last rebuild did, if nobody has been told yet."""
    notes = state_db.read(config, records.REBUILT).get("notes", [])
    if notes:
        state_db.replace(config, records.REBUILT, {})
    return notes


def _is_check_due(config: Config) -> bool:
    with suppress(OSError):
        packs = glob.glob(os.path.join(glob.escape(config.store), "objects", "pack", "*.pack"))
        if sum(map(os.path.getsize, packs)) > _QUICKLY_CHECKED:
            return abs(time.time() - os.path.getmtime(config.path(*_CHECKED))) > DAY
    return True


def _note_sound(config: Config) -> None:
    with suppress(OSError):
        system.touch(config.path(*_CHECKED))
        os.unlink(config.path(*SUSPECTED))
