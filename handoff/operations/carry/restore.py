"""Restores carried work in a clone. Everything is checked and copied first, so that a refusal changes nothing."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from handoff.base.progress import shown
from handoff.base.system import command_line, replace_file
from handoff.base.text import some
from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.operations.carry import plans, shelf
from handoff.operations.carry.blend import Blend
from handoff.operations.carry.landing import is_branch_name, landing, switch_command
from handoff.operations.carry.shelf import Parcel
from handoff.operations.carry.wanted import Wanted
from handoff.operations.journal import disk, entries, position, undoing
from handoff.operations.journal.checkout import Checkout, Holding, opened
from handoff.operations.journal.disk import Item, Items
from handoff.operations.journal.entries import Side
from handoff.operations.journal.position import Position
from handoff.operations.journal.scratch import Edits, Scratch, edited

if TYPE_CHECKING:
    from handoff.formats.model import Mark
    from handoff.formats.results import Restored

UNDO = "handoff carry --undo"


class Restoration:
    """A restore that is known to be possible. `result` says what `write` will do."""

    def __init__(self, checkout: Checkout, wanted: Wanted, with_commits: bool) -> None:
        self._checkout, git = checkout, checkout.git
        if operation := git.in_progress():
            raise _dirty(f"a {operation} is in progress here", f"Finish it, or run `git {operation} --abort`.")
        if git.run("ls-files", "--unmerged").output:
            raise _dirty("git has unresolved conflicts here", "Resolve them, and `git add` those files.")
        self._parcels = {mark["mark"]: shelf.get(checkout.config, mark["mark"]) for mark in wanted.marks}
        blend = Blend(checkout, wanted.related)
        skipped = _blend_all(checkout, blend, wanted.marks, self._parcels)
        self._holdings = blend.holdings
        self._lander, place = _landing(git, blend.holdings) if with_commits else (None, None)
        contents = os.path.join(git.folder, "contents")
        after = Side(_items(git, blend.edits(), blend.plans, contents), place)
        for holding in self._holdings:
            checkout.keep_pack(holding.id, self._parcels[holding.id].pack)
        ids = [holding.id for holding in self._holdings]
        self._operation = entries.prepare(checkout, after, contents, "restore", ids) if after.items or place else None
        self.is_written = False
        self.result = self._result(blend, wanted.marks, skipped, place)

    def _result(self, blend: Blend, marks: list[Mark], skipped: list[Mark], place: Position | None) -> Restored:
        warnings = [
            f"The work carried from {mark['carried']['by']} at {mark['at']} conflicts with this, and still waits."
            f" `handoff carry {mark['mark']} --apply` restores it alone."
            for mark in skipped
        ]
        warnings += [f"The submodule {path} is at another commit in the carried work." for path in blend.submodules]
        git, edits = self._checkout.git, blend.edits()
        head = self._lander.carried["commits"][0] if self._lander else git.resolve("HEAD")
        if not all(git.contains(head, holding.carried["base"]) for holding in self._holdings):
            warnings.append(
                "The work builds on pushed commits that HEAD lacks. Their changes arrive as uncommitted ones."
            )
        warnings += _about_case(git, head, edits)
        files = entries.changed_files(self._operation) if self._operation else []
        commits = self._lander.carried["commits"] if self._lander else []
        return {
            "applied": True,
            "project": self._checkout.top,
            "captures": [mark["mark"] for mark in marks if mark not in skipped],
            "files": [path for path in files if path != f"{plans.FOLDER}/.gitignore"],
            "removed": sorted(path for path, entry in edits.items() if not entry),
            "merged": sorted(blend.merged),
            "kept": sorted(blend.kept),
            "left_out": list(dict.fromkeys(item for held in self._holdings for item in held.carried["left_out"])),
            "commits": len(commits),
            "branch": next((name.removeprefix("refs/heads/") for name in place.branches), None) if place else None,
            "undo": UNDO if self._operation else None,
            "warnings": warnings,
        }

    def write(self) -> None:
        checkout = self._checkout
        holdings = self._holdings
        if lander := self._lander:
            position.add_pack(checkout.git, self._parcels[lander.id].pack)
            holdings = [h._replace(start=h.carried["commits"][0]) if h.carried["commits"] else h for h in holdings]
        self.is_written = True
        then = checkout.standing.holding(holdings)
        if self._operation:
            entries.perform(checkout, self._operation, then._replace(operation=self._operation.name, last_undo=None))
        else:
            checkout.save(then)

    def discard(self) -> None:
        if self._operation and not self.is_written:
            entries.discard(self._operation)


@contextmanager
def prepared(config: Config, wanted: Wanted, with_commits: bool, folder: str) -> Iterator[Restoration]:
    """Raises if the work cannot be restored in that clone. A restore that stopped half-way is begun anew."""
    with opened(config, folder) as checkout:
        undoing.take_back_unfinished(checkout)
    with opened(config, folder) as checkout:  # anew, because an undo can change git's index
        restoration = Restoration(checkout, wanted, with_commits)
        try:
            yield restoration
        finally:
            restoration.discard()


def _about_case(git: Scratch, head: str | None, edits: Edits) -> list[str]:
    """Where case does not count, not even `git add -A` notices that the case of a name has changed."""
    gone = {path.lower(): path for path, entry in edits.items() if not entry}
    renamed = {gone[path.lower()]: path for path, entry in edits.items() if entry and path.lower() in gone}
    if not renamed or git.attempt("config", "--bool", "core.ignoreCase").text != "true":
        return []
    if not (unseen := sorted(renamed.keys() & git.files(head))):
        return []
    cure = command_line(["git", "mv", "--", unseen[0], renamed[unseen[0]]])
    rest = ", and the same for the others" if unseen[1:] else ""
    return [
        f"Git ignores case here, and would commit {some(unseen)} under the old name. In {git.top}, run `{cure}`{rest}."
    ]


def _dirty(cause: str, hint: str) -> HandoffError:
    return HandoffError("TREE_DIRTY", f"Nothing was restored, because {cause}.", hint)


@shown("Merging the carried work")
def _blend_all(checkout: Checkout, blend: Blend, marks: list[Mark], parcels: dict[str, Parcel]) -> list[Mark]:
    """Returns the captures that were passed over: work that was here, was set aside, and conflicts with newer work."""
    known = {holding.id for holding in checkout.standing.holdings}
    absent = [mark for mark in marks if mark["mark"] not in blend.contained]
    skipped = []
    for mark in sorted(absent or marks, key=lambda mark: mark["mark"] in known):
        if conflicts := blend.add(mark["mark"], mark["carried"], parcels[mark["mark"]]):
            if not (blend.holdings and mark["mark"] in known):
                raise _conflict(checkout.git, blend, mark, conflicts)
            skipped.append(mark)
    return skipped


def _conflict(git: Scratch, blend: Blend, mark: Mark, paths: list[str]) -> HandoffError:
    if blend.edits().keys() & paths:
        ids = [*(holding.id for holding in blend.holdings), mark["mark"]]
        hint = f"Restore one alone: {' or '.join(f'`handoff carry {id} --apply`' for id in ids)}."
        return _dirty(f"two captures wait that changed {some(paths)} in different ways", hint)
    committed, base = git.files(git.resolve("HEAD")), mark["carried"]["base"]
    if any(path not in committed and not git.attempt("check-ignore", "-q", "--", path).status for path in paths):
        return _dirty(f"it would replace files that git ignores here, among {some(paths)}", "Move them away.")
    hint = (
        "Set the work here aside with `git add -A && git stash`, and run this again."
        " Then merge the two with `git add -A && git stash pop`."
    )
    if base and git.resolve("HEAD") not in (base, *mark["carried"]["commits"]):
        hint += f" If it is committed, run `{switch_command(git, None, base)}` first."
    return _dirty(f"the work here and the carried work both changed {some(paths)}", hint)


def _landing(git: Scratch, holdings: list[Holding]) -> tuple[Holding | None, Position | None]:
    """The capture whose commits are added, and where they land."""
    if not (found := [holding for holding in holdings if holding.carried["commits"]]):
        return None, None
    longest = max(found, key=lambda holding: len(holding.carried["commits"]))
    commits, branch = longest.carried["commits"], longest.carried.get("branch")
    if any(holding.carried["commits"][0] not in commits for holding in found):
        hint = f"Leave out --with-commits, or restore one alone: `handoff carry {longest.id} --apply --with-commits`."
        raise HandoffError("BRANCH_DIVERGED", "Two captures wait, each with commits that the other lacks.", hint)
    place = landing(git, branch if branch and is_branch_name(git, branch) else None, commits[0])
    return (longest, place) if place else (None, None)


def _items(git: Scratch, edits: Edits, texts: dict[str, bytes], contents: str) -> Items:
    """Writes the new files into `contents`, as git would check them out, and says what each path is to become."""
    os.mkdir(contents)
    if written := edited({}, edits):
        git.with_index_of(written).run("checkout-index", "--all", f"--prefix={contents}/")
    if texts and not disk.look(git.top, ignore := f"{plans.FOLDER}/.gitignore"):
        texts = texts | {ignore: b"*\n"}  # so that git sees no difference
    for path, text in texts.items():
        replace_file(os.path.join(contents, path), text)
    wanted: Items = {}
    for path in edits | texts:
        old, new = disk.look(git.top, path), disk.look(contents, path)
        if path in written and not new:
            raise HandoffError("CAPTURE_INVALID", f"git cannot write {path} here.", "Rename it, and carry again.")
        if (new := _keeping_access(old, None if disk.is_folder(new) else new)) != old:
            wanted[path] = new
    return _with_folders(git, wanted)


def _with_folders(git: Scratch, wanted: Items) -> Items:
    """Adds the folders to make, and those to remove once empty. Refuses if anything else would have to go."""
    whole = disk.with_surroundings(git.top, wanted)
    for path, item in whole.items():
        there = disk.look(git.top, path)
        if wanted.get(path) not in (None, item) or (path not in wanted and there and not disk.is_folder(there)):
            raise _dirty(f"{path} is in the way", "Move it away, or use another clone.")
    emptied = {folder for path, item in wanted.items() if not item for folder in disk.parents(path)}
    return dict.fromkeys(emptied) | whole


def _keeping_access(old: Item | None, new: Item | None) -> Item | None:
    """A replaced file keeps its permissions, but for whether it can be run."""
    if not (old and new and old.kind == new.kind == "file"):
        return new
    if old.permissions & 0o100 == new.permissions & 0o100:
        return new._replace(permissions=old.permissions)
    runners = (old.permissions & 0o444) >> 2 if new.permissions & 0o100 else 0
    return new._replace(permissions=old.permissions & ~0o111 | runners)
