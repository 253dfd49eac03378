"""Which captures the work in a checkout is really built on. The checkout's record names them and its files prove it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from handoff.operations.carry import disk
from handoff.operations.carry.checkout import Checkout, Holding
from handoff.operations.carry.scratch import SUBMODULE, Files, Scratch, differing
from handoff.operations.carry.work import Work

if TYPE_CHECKING:
    from handoff.formats.model import Carried


def tip(carried: Carried) -> str | None:
    """The last commit under a capture's uncommitted changes."""
    return next(iter(carried["commits"]), carried["base"])


def ancestry(holdings: Iterable[Holding]) -> list[str]:
    """The ids of these captures and of all that they build on, each once."""
    return list(dict.fromkeys(id for held in holdings for id in (held.id, *held.carried.get("builds_on", ()))))


def still_here(checkout: Checkout, work: Work) -> list[Holding]:
    """The holdings that the work goes on from, the latest first, without those that another of them builds on."""
    found: list[Holding] = []
    for holding in reversed(checkout.standing.holdings):
        is_open = holding.id not in ancestry(found) and checkout.load_pack(holding.id)
        if is_open and _is_here(checkout.git, holding, work):
            found.append(holding)
    return found


def _is_here(git: Scratch, holding: Holding, work: Work) -> bool:
    """False once all its changes were thrown away, or some were set aside in a stash or on another branch."""
    old, held = git.files(git.merge_base(holding.start, work.head)), git.files(holding.carried["tree"])
    now, committed = git.files(work.tree), git.files(work.head)
    changed = differing(old, held)
    new_blobs = {now[path].id for path in differing(old, now) if path in now}

    def shows(path: str) -> bool:
        if now.get(path) == held.get(path) or now.get(path) != committed.get(path) or path in work.left_out:
            return now.get(path) != old.get(path) or path in work.left_out
        is_ignored = path not in now and disk.is_file(git.top, path)
        was_moved = path in held and path not in now and held[path].id in new_blobs
        return is_ignored or was_moved

    if not (missing := {path for path in changed if not shows(path)}):
        return True
    since = f"--max-age={holding.since}"
    own_commits = _paths_in(git, "log", "--walk-reflogs", "--grep-reflog=^commit", "--format=%H", since, "HEAD", "--")
    missing -= {path for path in own_commits if now.get(path) != old.get(path)}
    stashes = git.attempt("log", "--walk-reflogs", "--format=%H", "refs/stash", "--").text.split()
    set_aside = _paths_in(git, "rev-list", since, "--branches", *stashes, "--not", *filter(None, [work.head]))
    return missing != changed and not missing & set_aside


def _paths_in(git: Scratch, *listing: str) -> set[str]:
    """The paths that were changed by the commits that a git command lists."""
    return {path for path, _, _ in git.changes_in(git.attempt(*listing).text.split())}


def changes_of(git: Scratch, holding: Holding, commit: str | None) -> tuple[Files, set[str]]:
    """A held capture's files, and the paths at which they still lie directly on top of `commit`."""
    old, held = git.files(git.merge_base(tip(holding.carried), commit)), git.files(holding.carried["tree"])
    return held, differing(old, held) - differing(old, git.files(commit))


def is_unchecked(carried: Carried) -> bool:
    """A capture without `builds_on` lists every earlier one in `follows`, whether it was built on it or not."""
    return "builds_on" not in carried


def shows_in(git: Scratch, base: str | None, earlier: str, later: str) -> bool:
    """The proof for an unchecked capture: some file that the earlier tree changed has all its lines in the later."""
    old, first, second = git.files(base), git.files(earlier), git.files(later)
    for path in differing(old, first) & differing(old, second) & first.keys() & second.keys():
        entries = [files[path] for files in (first, second, old) if path in files]
        if all(entry.mode != SUBMODULE for entry in entries):
            written, kept, *before = (set(text.splitlines()) for text in git.read([entry.id for entry in entries]))
            if (added := written.difference(*before, [b""])) and added <= kept:
                return True
    return False
