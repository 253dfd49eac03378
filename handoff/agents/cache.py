"""What was learned from each file of one agent, kept until the file's size or time changes.

It is stored with `marshal`, which is several times as fast as JSON. That format belongs to one Python and trusts its
input, so a header names the Python and holds a checksum.
"""

import marshal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from zlib import crc32

from handoff import __version__
from handoff.agents.settled import Settled, newly_settled
from handoff.base.system import replace_file
from handoff.home.forgotten import forgotten_here, ids_in_force
from handoff.home.places import Places

if TYPE_CHECKING:
    from collections.abc import Iterable

    from handoff.agents.scan import Scan

# Raise it whenever a scanner would read an unchanged file differently.
_FORMAT = 21
VERSION = f"{__version__} {_FORMAT}"
_HEADER = f"handoff {VERSION} {sys.implementation.cache_tag}\n".encode()
_SCALARS = frozenset((str, int, float, bool, type(None)))


class Cache:
    """By path: size, time and facts. Entries that a scan does not move from `old` to `new` are dropped."""

    def __init__(self, places: Places, agent: str, rules: object = None, is_blank: bool = False) -> None:
        """`rules` are the user's rows for errors. What was learned under other rules is not used."""
        self.agent = agent
        self._places, self._orders = places, ids_in_force(places)
        self._header = _HEADER + _checksum((ascii(rules) + "".join(self._orders)).encode())
        self._path = places.path("cache", f"{agent}.scan")
        self.old: dict[str, Any] = {}
        self.new: dict[str, Any] = {}
        self.settled: dict[str, Settled] = {}  # by root; their files are in neither of those
        self.changed = True  # from what is stored
        self._learned: set[str] = set()  # the paths whose entries are new
        if not is_blank:
            with suppress(OSError), open(self._path, "rb") as file:
                self.changed = not self.add(file.read())

    def add(self, data: bytes) -> bool:
        """Takes in what `dump` gave. False if it is damaged, or from another version."""
        body = data[len(self._header) + 4 :]
        if intact := data.startswith(self._header + _checksum(body)):
            entries, settled = marshal.loads(body)
            self.old |= entries
            for root, stored in settled.items():
                self._add_settled(root, Settled(**stored))
        return intact

    def _add_settled(self, root: str, settled: Settled) -> None:
        self.settled[root] = self.settled[root].joined(settled) if root in self.settled else settled

    def note_change(self, path: str) -> None:
        self._learned.add(path)
        self.changed = True

    def unsettle(self, root: str) -> None:
        """Makes ordinary entries of a root's settled sessions, for a scan that must see them."""
        if root in self.settled:
            self.old |= {path: entry for _, path, entry in self.settled.pop(root).entries()}
            self.changed = True

    def settle(self, scans: "Iterable[Scan]") -> None:
        """Sets aside the sessions that later scans may pass over."""
        storable = self._storable()
        for scan in scans:
            if (settled := newly_settled(scan, storable)).ids:
                self._add_settled(scan.root, settled)
                for path in settled.stamps:
                    del self.new[path]
                self.changed = True

    def dump(self) -> bytes:
        body = marshal.dumps((self._storable(), {root: vars(settled) for root, settled in self.settled.items()}))
        return self._header + _checksum(body) + body

    def save(self) -> None:
        """Where the home is read-only or full, that costs only speed. After a new order to forget, it saves nothing."""
        if (self.changed or len(self.new) != len(self.old)) and ids_in_force(self._places) == self._orders:
            with suppress(OSError):
                replace_file(self._path, self.dump())

    def _storable(self) -> dict[str, Any]:
        """A file whose facts hold something forgotten is read anew by every scan."""
        if not self._orders or not (forgotten := forgotten_here(self._places)):
            return self.new
        unchecked = self._learned
        return {
            path: new for path, new in self.new.items() if path not in unchecked or not forgotten.is_in([path, new])
        }


def plain(value: Any) -> Any:
    """A fact as it comes back from the cache: every tuple is a list."""
    if isinstance(value, dict):
        return value if _SCALARS.issuperset(map(type, value.values())) else {k: plain(v) for k, v in value.items()}
    return list(map(plain, value)) if isinstance(value, (list, tuple)) else value


def _checksum(body: bytes) -> bytes:
    return crc32(body).to_bytes(4)
