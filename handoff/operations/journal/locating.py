"""Finds the journal of the checkout that a folder lies in, also after that was renamed."""

import os
from contextlib import suppress
from itertools import islice

from handoff.agents import project
from handoff.base import deleting
from handoff.formats.vocabulary import CHECKOUTS
from handoff.home import state
from handoff.home.config import Config
from handoff.operations.journal import disk, records
from handoff.operations.journal.checkout import LATEST, OPEN, folder_of, names_in

_SAMPLE = 2000  # files


def recorded_top(config: Config, folder: str) -> str | None:
    """Returns the nearest folder at or above this one that has a journal. It looks no higher than a git work tree."""
    folder = os.path.realpath(folder)
    highest = project.work_tree(folder)
    while not _has_journal(config, folder) and not follow_rename(config, folder):
        if folder in (highest, os.path.dirname(folder)):
            return None
        folder = os.path.dirname(folder)
    return folder


def _has_journal(config: Config, top: str) -> bool:
    return os.path.isfile(os.path.join(folder_of(config, top), "checkout.json"))


def follow_rename(config: Config, top: str) -> bool:
    """Moves to `top` the journal that it had under an earlier name. Returns whether there was one."""
    for name in () if _has_journal(config, top) else names_in(config.path(CHECKOUTS)):
        journal = config.path(CHECKOUTS, name)
        saved = state.load(os.path.join(journal, "checkout.json"))
        with suppress(OSError):
            if saved.get("inode") == os.stat(top).st_ino and _has_same_file(journal, top, str(saved.get("checkout"))):
                deleting.remove_tree(folder_of(config, top))  # it holds only a lock
                os.rename(journal, folder_of(config, top))
                return True
    return False


def _has_same_file(journal: str, top: str, old_top: str) -> bool:
    """An inode is soon used again, but not with the same files in it, down to their own inodes and times."""
    if os.path.isdir(old_top) and os.path.samefile(old_top, top):
        return False
    paths = [
        os.path.join(journal, LATEST),
        *(os.path.join(journal, OPEN, n, "before.json") for n in names_in(journal, OPEN)),
    ]
    for record in filter(None, map(records.load, paths)):
        for path in islice(record.rows, _SAMPLE):
            file, status = record.file(path), disk.status(top, path)
            if file and status and records.stamp_of(status) == file.stamp:
                return True
    return False
