"""Which captures the work in a checkout is really built on. The checkout's record names them and its files prove it."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from handoff.operations.carry.filtering import UNREADABLE
from handoff.operations.carry.work import Work, on_disk
from handoff.operations.journal import disk
from handoff.operations.journal.checkout import Checkout, Holding
from handoff.operations.journal.scratch import SUBMODULE, Entry, Files, Scratch, differing

if TYPE_CHECKING:
    from handoff.formats.model import Carried

_MAX_CHECKED = 10


def tip(carried: Carried) -> str | None:
    """The last commit under a capture's uncommitted changes."""
    return next(iter(carried["commits"]), carried["base"])


def ancestry(holdings: Iterable[Holding]) -> list[str]:
    """The ids of these captures and of all that they build on, each once."""
    return list(dict.fromkeys(id for held in holdings for id in (held.id, *held.carried.get("builds_on", ()))))


def dated(git: Scratch, holding: Holding) -> Holding:
    """The holding as of now. Git's log of HEAD has only whole seconds, so what is already in it is counted."""
    now = int(time.time())
    return holding._replace(since=now, resets=_resets_since(git, now))


def _resets_since(git: Scratch, since: int) -> int:
    """`git stash` and `git worktree add` reset too."""
    options = "--walk-reflogs", "--grep-reflog=^reset", "--format=%H", f"--max-age={since}"
    return len(git.attempt("log", *options, "HEAD", "--").text.split())


def still_here(checkout: Checkout, work: Work) -> list[Holding]:
    """The holdings that the work goes on from, the latest first, without those that another of them builds on."""
    found: list[Holding] = []
    for holding in reversed(checkout.standing.holdings[-_MAX_CHECKED:]):
        is_open = holding.id not in ancestry(found) and checkout.load_pack(holding.id)
        if is_open and _is_here(checkout.git, holding, work):
            found.append(holding)
    return found


def _is_here(git: Scratch, holding: Holding, work: Work) -> bool:
    """Whether the work goes on from the capture. In doubt it does not, which costs only a merge or a refusal."""
    old, held = git.files(git.merge_base(holding.start, work.head)), git.files(holding.carried["tree"])
    changed, listed = differing(old, held), git.files(work.tree)
    hidden = (path for path in changed if path in work.left_out or path not in listed)
    now = listed | on_disk(git, (path for path in hidden if disk.is_readable(git.top, path)), held)
    moved = {now[path].id for path in now.keys() - old.keys()}
    unseen = {path for path in changed if not _shows(git, path, old, held, now)}
    unseen -= {path for path in unseen if path not in now and path in held and held[path].id in moved}
    unseen -= {path for path in unseen if work.reason_for(path) == UNREADABLE}
    if not unseen:
        return True
    since = f"--max-age={holding.since}"
    stashes = git.attempt("log", "--walk-reflogs", "--format=%H", "refs/stash", "--").text.split()
    if unseen & _paths_in(git, "rev-list", since, "--branches", *stashes, "--not", *filter(None, [work.head])):
        return False
    if unseen != changed:
        return True
    return _resets_since(git, holding.since) <= holding.resets and _was_rewritten(git, changed, old, now, work, since)


def _shows(git: Scratch, path: str, old: Files, held: Files, now: Files) -> bool:
    """Whether a file still has some line that the capture added, or lacks the lines that it only removed."""
    if now.get(path) == held.get(path):
        return True
    if path not in now or now[path] == old.get(path):
        return False
    before, carried, present = lines_of(git, old.get(path), held.get(path), now[path])
    if added := carried - before:
        return bool(added & present)
    return bool(before - carried) and not (before - carried) & present


def _was_rewritten(git: Scratch, changed: set[str], old: Files, now: Files, work: Work, since: str) -> bool:
    """With no line of a capture left: whether its files were edited on, as against thrown away and then edited."""
    own_commits = "log", "--walk-reflogs", "--grep-reflog=^commit", "--format=%H", since, "HEAD", "--"
    edited_here = differing(git.files(work.head), now) | _paths_in(git, *own_commits)
    rewritten = changed & edited_here & differing(old, now)
    if rewritten == changed:
        return True
    return bool(rewritten) and not any(set.intersection(*lines_of(git, old.get(p), now.get(p))) for p in rewritten)


def lines_of(git: Scratch, *entries: Entry | None) -> list[set[bytes]]:
    ids = [entry.id for entry in entries if entry and entry.mode != SUBMODULE]
    texts = dict(zip(ids, git.read(ids), strict=True))
    return [set(texts.get(entry.id, b"").splitlines()) - {b""} if entry else set() for entry in entries]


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
        before, written, kept = lines_of(git, old.get(path), first[path], second[path])
        if (added := written - before) and added <= kept:
            return True
    return False
