"""The table of this machine's agent files: what is known of each, until its size or time changes."""

import os
from typing import Any

from handoff.home import cache
from handoff.home.forgotten import forgotten_here, ids_in_force
from handoff.home.places import Places

# Raise it whenever a reader would read an unchanged file differently.
FORMAT = 43
_SCALARS = frozenset((str, int, float, bool, type(None)))

Facts = dict[str, Any]
Stamp = tuple[int, ...]  # a file's size and its time in nanoseconds; for a database, those of its log too
# The stamp, the folder and the time at which its session ended well, and its facts. With trouble that time is 0.
Row = tuple[Stamp, str, float, Facts]


class Table:
    def __init__(self, places: Places, rules: object = None) -> None:
        """`rules` are the user's rows for errors. What was learned under other rules is not used."""
        self._places = places
        self._orders = ids_in_force(places)
        self._key = FORMAT, rules, self._orders
        self.rows: dict[str, Row] = cache.load(places, "files", self._key) or {}
        self.met: set[str] = set()  # the paths that the scan has come across
        self.learned: set[str] = set()  # those whose rows have changed since the table was loaded
        self.rewritten: set[str] = set()  # those of them that had a row for another size or time
        self.has_news = False  # whether it differs from what is stored

    def note_change(self, path: str) -> None:
        self.learned.add(path)
        self.has_news = True

    def save(self) -> None:
        """Stores it without the files that are gone. After a new order to forget, it stores nothing."""
        for path in self.rows.keys() - self.met:
            if not os.path.lexists(path):
                del self.rows[path]
                self.has_news = True
        if self.has_news and ids_in_force(self._places) == self._orders:
            cache.save(self._places, "files", self._without_forgotten(), self._key, is_checked=True)
        self.has_news = False

    def _without_forgotten(self) -> dict[str, Row]:
        """A file whose row holds something forgotten is left out, and so is read anew by every scan."""
        forgotten = forgotten_here(self._places)
        if not forgotten:
            return self.rows
        unfit = {path for path in self.learned & self.rows.keys() if forgotten.is_in([path, self.rows[path]])}
        return {path: row for path, row in self.rows.items() if path not in unfit}


def plain(value: Any) -> Any:
    """Returns a fact in the form that can be stored: every tuple becomes a list."""
    if isinstance(value, dict):
        if _SCALARS.issuperset(map(type, value.values())):
            return value
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return list(map(plain, value))
    return value
