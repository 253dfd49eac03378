"""The private folder that this machine keeps for each checkout: which captures it has had, and its undo copies."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from handoff.base import deleting, system
from handoff.base.times import DAY
from handoff.errors import HandoffError
from handoff.formats.vocabulary import CHECKOUTS
from handoff.home import state
from handoff.home.config import Config
from handoff.operations.journal.scratch import Scratch

if TYPE_CHECKING:
    from handoff.formats.model import Carried

KEPT_DAYS = 30
_MAX_HOLDINGS = 100


class Holding(NamedTuple):
    """A capture that was made in this checkout or restored into it."""

    id: str
    carried: Carried
    start: str | None  # the commit on top of which its changes lay here
    since: int  # by the system's clock, which is git's
    plans: dict[str, str]  # the digests of its plans that lie here, by path
    unknown: list[str]  # the paths that it left out, so that its tree says nothing about them
    included: Sequence[str] = ()  # the paths that a person asked for
    resets: int = 0  # how many `git reset`s came just before it, in the second of `since`


class Standing(NamedTuple):
    """All that an undo sets back besides files. It is saved in one step."""

    holdings: list[Holding]  # the latest last
    operation: str | None = None  # the next one to undo
    unfinished: bool = False
    last_undo: str | None = None  # the one that a redo takes back

    @classmethod
    def from_json(cls, saved: object) -> Standing:
        """A damaged record counts as none: no capture is then taken to build on the work here."""
        match saved:
            case [list(holdings), str() | None as operation, bool(unfinished), str() | None as last_undo]:
                with suppress(TypeError):
                    return cls([Holding(*holding) for holding in holdings], operation, unfinished, last_undo)
        return cls([])

    def holding(self, new: list[Holding]) -> Standing:
        others = [old for old in self.holdings if old.id not in {holding.id for holding in new}]
        return self._replace(holdings=[*others, *new][-_MAX_HOLDINGS:])


class Checkout:
    def __init__(self, config: Config, git: Scratch, folder: str) -> None:
        self.config, self.git, self.top, self.folder = config, git, git.top, folder
        self.standing = _standing_in(folder)
        self._loaded: set[str] = set()

    def save(self, standing: Standing) -> None:
        saved = json.dumps({"checkout": self.top, "standing": standing}).encode()
        system.replace_file(os.path.join(self.folder, "checkout.json"), saved, sync=True)
        self.standing = standing

    def keep_pack(self, id: str, pack: bytes) -> None:
        system.replace_file(self._pack_path(id), pack)

    def load_pack(self, id: str) -> bool:
        """False if the pack is gone, or the commit that it builds on is."""
        if id not in self._loaded:
            with suppress(OSError, HandoffError), open(self._pack_path(id), "rb") as file:
                self.git.load(file.read())
                self._loaded.add(id)
        return id in self._loaded

    def drop_spare_packs(self) -> None:
        wanted = {holding.id for holding in self.standing.holdings}
        for name in set(_names(self.folder, "captures")) - wanted:
            os.unlink(self._pack_path(name))

    def _pack_path(self, id: str) -> str:
        return os.path.join(self.folder, "captures", id)


@contextmanager
def opened(config: Config, folder: str) -> Iterator[Checkout]:
    """The checkout that holds `folder`, locked against every other handoff process."""
    try:
        with Scratch(folder, config.env) as git:
            own = _folder_of(config, git.top)
            for path in os.path.dirname(own), own:
                os.makedirs(path, 0o700, exist_ok=True)
            with system.Lock(os.path.join(own, "lock"), wait=120):
                yield Checkout(config, git, own)
    except OSError as error:
        if system.is_read_only(error) and str(error.filename).startswith(config.home):
            raise HandoffError("INDEX_READ_ONLY", f"{config.home} cannot be written from here.") from None
        raise HandoffError("WRITE_FAILED", f"{cause(error)}. No file of the project was changed.") from None


def cause(error: OSError) -> str:
    return ": ".join(str(part) for part in (error.filename, error.strerror or error) if part)


def expire(config: Config, waiting: set[str]) -> None:
    """Deletes old copies, but not those of an unfinished restore, nor the captures whose ids are `waiting`."""
    oldest = config.now - KEPT_DAYS * DAY
    for name in _names(config.path(CHECKOUTS)):
        folder = config.path(CHECKOUTS, name)
        with suppress(OSError), system.Lock(os.path.join(folder, "lock"), wait=0):
            standing = _standing_in(folder)
            for operation in () if standing.unfinished else _names(folder, "undo"):
                if operation < operation_stem(oldest):
                    deleting.remove_tree(os.path.join(folder, "undo", operation))
            for id in set(_names(folder, "captures")) - waiting:
                if os.path.getmtime(pack := os.path.join(folder, "captures", id)) < oldest:
                    os.unlink(pack)


def operation_stem(time: float) -> str:
    """Operations are named so that they sort by age."""
    return f"{time:012.0f}"


def standing_of(config: Config, top: str) -> Standing:
    """Read without the lock, and without git."""
    return _standing_in(_folder_of(config, top))


def _folder_of(config: Config, top: str) -> str:
    return config.path(CHECKOUTS, hashlib.sha256(os.fsencode(top)).hexdigest()[:16])


def _standing_in(folder: str) -> Standing:
    return Standing.from_json(state.load(os.path.join(folder, "checkout.json")).get("standing"))


def _names(*parts: str) -> list[str]:
    folder = os.path.join(*parts)
    return os.listdir(folder) if os.path.isdir(folder) else []
