"""Keeps the journals within their age and their size."""

import os
import time
from contextlib import suppress

from handoff.base import deleting, system
from handoff.base.times import DAY
from handoff.formats.vocabulary import CHECKOUTS
from handoff.home.config import Config
from handoff.operations.journal.checkout import (
    CONTENTS,
    KEPT_DAYS,
    LATEST,
    OPEN,
    SCRATCH,
    Checkout,
    names_in,
    standing_in,
)
from handoff.operations.journal.entries import ENTRIES, name_stem

MAX_ENTRY_BYTES = 2 << 30


def expire_entries(config: Config) -> None:
    """Deletes old copies, but not those of an unfinished restore, nor of a run that is still looked after."""
    oldest, long_ago = name_stem(config.now - KEPT_DAYS * DAY), time.time() - KEPT_DAYS * DAY
    for folder in _journals(config):
        with suppress(OSError), system.Lock(os.path.join(folder, "lock"), wait=0):
            for name in () if standing_in(folder).unfinished else names_in(folder, ENTRIES):
                if name < oldest:
                    deleting.remove_tree(os.path.join(folder, ENTRIES, name))
            for name in names_in(folder, OPEN):
                if name < oldest and not system.is_locked(os.path.join(folder, OPEN, name, "watched")):
                    deleting.remove_tree(os.path.join(folder, OPEN, name))
            for name in names_in(folder):
                if name.startswith(SCRATCH):
                    deleting.remove_tree(os.path.join(folder, name))
            if not names_in(folder, ENTRIES) or os.path.getmtime(os.path.join(folder, LATEST)) < long_ago:
                drop_latest_record(folder)


def expire_packs(config: Config, waiting: set[str]) -> None:
    """Deletes the old copies of captures, but not of those whose ids are `waiting`."""
    for folder in _journals(config):
        with suppress(OSError), system.Lock(os.path.join(folder, "lock"), wait=0):
            for id in set(names_in(folder, "captures")) - waiting:
                if os.path.getmtime(pack := os.path.join(folder, "captures", id)) < config.now - KEPT_DAYS * DAY:
                    os.unlink(pack)


def drop_latest_record(folder: str) -> bool:
    """Deletes the copy of the whole checkout, which only saves time. Returns False if an open run needs it."""
    if names_in(folder, OPEN):
        return False
    deleting.remove_tree(os.path.join(folder, CONTENTS))
    with suppress(FileNotFoundError):
        os.unlink(os.path.join(folder, LATEST))
    return True


def keep_within_size(checkout: Checkout) -> None:
    """Deletes the oldest entries of a checkout that has too much. The latest always stays."""
    room = MAX_ENTRY_BYTES
    for name in sorted(names_in(checkout.folder, ENTRIES), reverse=True):
        entry = os.path.join(checkout.folder, ENTRIES, name)
        room -= sum(os.path.getsize(os.path.join(top, file)) for top, _, files in os.walk(entry) for file in files)
        if room < 0 and name != checkout.standing.operation:
            deleting.remove_tree(entry)


def _journals(config: Config) -> list[str]:
    return [config.path(CHECKOUTS, name) for name in names_in(config.path(CHECKOUTS))]
