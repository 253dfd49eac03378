"""The private folder that this machine keeps for each checkout: which captures it has had, and its journal."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from handoff.agents import project
from handoff.base import system
from handoff.errors import HandoffError
from handoff.formats.continuing import Run
from handoff.formats.vocabulary import CHECKOUTS
from handoff.home import state, upgrading
from handoff.home.config import Config
from handoff.operations.journal.scratch import Scratch

if TYPE_CHECKING:
    from handoff.formats.model import Carried

KEPT_DAYS = 30
CONTENTS, LATEST, OPEN = "contents", "latest.json", "open"  # see `records` and `recording`
SCRATCH = "work-"  # begins the name of a folder that is needed only while the lock is held
_MAX_HOLDINGS = 100
_PATIENCE = 120  # seconds for the lock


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
    """Where the journal of a checkout stands. It is saved in one step."""

    holdings: list[Holding]  # the latest last
    operation: str | None = None  # the latest restore or run, whose entry names the one before it
    unfinished: bool = False
    last_undo: str | None = None  # the one that a redo takes back
    undone: Sequence[str] = ()  # the restores and runs that were taken back

    @classmethod
    def from_json(cls, saved: object) -> Standing:
        """A damaged record counts as none: no capture is then taken to build on the work here."""
        match upgrading.standing(saved):
            case [list(holdings), str() | None as latest, bool(unfinished), str() | None as last_undo, list(undone)]:
                with suppress(TypeError):
                    return cls([Holding(*holding) for holding in holdings], latest, unfinished, last_undo, undone)
        return cls([])

    def holding(self, new: list[Holding]) -> Standing:
        others = [old for old in self.holdings if old.id not in {holding.id for holding in new}]
        return self._replace(holdings=[*others, *new][-_MAX_HOLDINGS:])


class Checkout:
    """A git work tree, or a folder without git. `folder` is its journal's."""

    def __init__(self, config: Config, top: str, git: Scratch | None) -> None:
        self.config, self.top, self.folder = config, top, folder_of(config, top)
        self.standing = standing_in(self.folder)
        self.has_git, self._git = git is not None, git
        self._loaded: set[str] = set()

    @property
    def git(self) -> Scratch:
        if not self._git:
            raise HandoffError("NOT_A_REPOSITORY", f"{self.top} is not in a git work tree.")
        return self._git

    def save(self, standing: Standing) -> None:
        inode = os.stat(self.top).st_ino if os.path.isdir(self.top) else None
        saved = json.dumps({"checkout": self.top, "inode": inode, "standing": standing}).encode()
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
        for name in set(names_in(self.folder, "captures")) - wanted:
            os.unlink(self._pack_path(name))

    def _pack_path(self, id: str) -> str:
        return os.path.join(self.folder, "captures", id)


def cause(error: OSError) -> str:
    return ": ".join(str(part) for part in (error.filename, error.strerror or error) if part)


@contextmanager
def opened(config: Config, folder: str) -> Iterator[Checkout]:
    """The git work tree that holds `folder`, locked against every other handoff process."""
    with _failures_explained(config), Scratch(folder, config.env) as git, _locked(config, git.top):
        yield Checkout(config, git.top, git)


@contextmanager
def opened_at(config: Config, top: str, wait: float = _PATIENCE) -> Iterator[Checkout]:
    """The checkout whose top is `top`, locked. It has no git where git finds no sound repository there."""
    with _failures_explained(config), _locked(config, top, wait), ExitStack() as stack:
        git = None
        with suppress(HandoffError):
            found = stack.enter_context(Scratch(top, config.env))
            if found.top == top and not found.attempt("ls-files", "--unmerged").status:
                git = found
        yield Checkout(config, top, git)


@contextmanager
def _locked(config: Config, top: str, wait: float = _PATIENCE) -> Iterator[None]:
    own = folder_of(config, top)
    for path in os.path.dirname(own), own:
        os.makedirs(path, 0o700, exist_ok=True)
    with system.Lock(os.path.join(own, "lock"), wait):
        yield


@contextmanager
def _failures_explained(config: Config) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if system.is_read_only(error) and str(error.filename).startswith(config.home):
            raise HandoffError("INDEX_READ_ONLY", f"{config.home} cannot be written from here.") from None
        raise HandoffError("WRITE_FAILED", f"{cause(error)}. No file of the project was changed.") from None


def top_of(folder: str) -> str:
    """The top of the git work tree that holds `folder`, or outside git the folder itself."""
    real = os.path.realpath(folder)
    return project.work_tree(real) or real


def standing_of(config: Config, top: str) -> Standing:
    """Read without the lock, and without git."""
    return standing_in(folder_of(config, top))


def is_undone(config: Config, run: Run) -> bool:
    return bool(run.journal) and run.journal in standing_of(config, run.checkout).undone


def folder_of(config: Config, top: str) -> str:
    return config.path(CHECKOUTS, hashlib.sha256(os.fsencode(top)).hexdigest()[:16])


def standing_in(folder: str) -> Standing:
    return Standing.from_json(state.load(os.path.join(folder, "checkout.json")).get("standing"))


def standings(config: Config) -> Iterator[tuple[str, Standing]]:
    """Yields the top of each checkout that has a journal, and where that stands. It takes no lock."""
    for name in names_in(config.path(CHECKOUTS)):
        saved = state.load(config.path(CHECKOUTS, name, "checkout.json"))
        yield str(saved.get("checkout")), Standing.from_json(saved.get("standing"))


def names_in(*parts: str) -> list[str]:
    folder = os.path.join(*parts)
    return os.listdir(folder) if os.path.isdir(folder) else []
