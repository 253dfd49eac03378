"""Restores carried work in a clone. Everything is checked and copied first, so that a refusal changes nothing."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal

from handoff.base.progress import shown
from handoff.base.system import command_line, replace_file
from handoff.base.text import headline, some
from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.operations.carry import plans, storage
from handoff.operations.carry.destination import Destination, branch_of, cannot_land, destination, fetch, switch_command
from handoff.operations.carry.lineage import tip
from handoff.operations.carry.merging import MergePreview
from handoff.operations.carry.storage import Parcel
from handoff.operations.carry.wanted import Wanted
from handoff.operations.journal import disk, entries, position, undoing
from handoff.operations.journal.checkout import Checkout, Holding, opened
from handoff.operations.journal.disk import Item, Items
from handoff.operations.journal.entries import Side
from handoff.operations.journal.scratch import FETCH, Edits, Scratch, differing, edited
from handoff.operations.tasks.files import has_remote, stored_path
from handoff.rules.steering import needs_acceptance

if TYPE_CHECKING:
    from handoff.formats.model import Carried, Mark
    from handoff.formats.results import Restored

UNDO = "handoff carry --undo"
_STEERING = "which an agent, an editor or git may run or obey"
# What a restore does besides writing files: nothing; check out the work's branch; or that, or else another.
Branching = Literal["none", "own", "own or spare"]


class Restoration:
    """A restore that is known to be possible. `result` says what `write` will do."""

    def __init__(self, checkout: Checkout, wanted: Wanted, branching: Branching, accept: Sequence[str]) -> None:
        self._checkout, git = checkout, checkout.git
        if operation := git.in_progress():
            raise _dirty(f"a {operation} is in progress here", f"Finish it, or run `git {operation} --abort`.")
        if git.run("ls-files", "--unmerged").output:
            raise _dirty("git has unresolved conflicts here", "Resolve them, and `git add` those files.")
        self._parcels = {mark["mark"]: storage.get(checkout.config, mark["mark"]) for mark in wanted.marks}
        for mark in wanted.marks:
            _require_project(checkout, mark["carried"], may_fetch=branching != "none" and not checkout.config.offline)
            git.load(self._parcels[mark["mark"]].pack)
        self._teammates, self._accepted = wanted.teammates, {stored_path(git.top, path).rstrip("/") for path in accept}
        preview = MergePreview(checkout, wanted.related, self._withholds)
        marks = _in_order(checkout, preview, wanted.marks)
        self._destination = None
        if branching != "none":
            self._destination = _choose_destination(checkout, preview, marks, branching == "own or spare")
        skipped = _merge_all(checkout, preview, marks, self._parcels)
        self._holdings = preview.holdings
        place = self._destination.position(git) if self._destination else None
        self._require_accepted_commits()
        contents = os.path.join(git.folder, "contents")
        after = Side(_items(git, preview.edits(), preview.plans, contents), place)
        for holding in self._holdings:
            checkout.keep_pack(holding.id, self._parcels[holding.id].pack)
        ids = [holding.id for holding in self._holdings]
        self._operation = entries.prepare(checkout, after, contents, "restore", ids) if after.items or place else None
        self.is_written = False
        self.result = self._result(preview, wanted.marks, skipped)

    def _withholds(self, capture: str, path: str) -> bool:
        return capture in self._teammates and needs_acceptance(path, self._accepted)

    def _require_accepted_commits(self) -> None:
        """A file cannot be kept out of a commit, from which git would soon check it out."""
        git = self._checkout.git
        for holding in self._landed():
            changed = differing(git.files(holding.carried["base"]), git.files(tip(holding.carried)))
            changed &= differing(git.files(git.resolve("HEAD")), git.files(tip(holding.carried)))
            if paths := sorted(path for path in changed if self._withholds(holding.id, path)):
                whose = headline(self._teammates[holding.id])
                message = f"Nothing was restored, because the commits of {whose} change {some(paths)}, {_STEERING}."
                accepting = _accepting(holding.id, paths, "--with-commits")
                hint = f"If you trust that, run `{accepting}`. `handoff carry {holding.id} --apply` restores the rest."
                raise HandoffError("NOT_CONFIRMED", message, hint)

    def _result(self, preview: MergePreview, marks: list[Mark], skipped: list[Mark]) -> Restored:
        warnings = [
            f"The work carried from {mark['carried']['by']} at {mark['at']} conflicts with this, and still waits."
            f" `handoff carry {mark['mark']} --apply` restores it alone."
            for mark in skipped
        ]
        warnings += [f"The submodule {path} is at another commit in the carried work." for path in preview.submodules]
        if withheld := sorted(preview.withheld):
            id = next(holding.id for holding in self._holdings if holding.id in self._teammates)
            told = f"Not restored: the changes of {headline(self._teammates[id])} to {some(withheld)}, {_STEERING}."
            warnings.append(f"{told} If you trust them, run `{_accepting(id, withheld)}`.")
        git, edits = self._checkout.git, preview.edits()
        head = self._destination.commit if self._destination else git.resolve("HEAD")
        if self._destination:
            warnings += filter(None, [self._destination.warning])
        elif self._operation:
            warnings += _about_branch(git, self._holdings[-1].carried)
        if not all(git.contains(head, holding.carried["base"]) for holding in self._holdings):
            warnings.append(
                "The work builds on pushed commits that HEAD lacks. Their changes arrive as uncommitted ones."
            )
        warnings += _about_case(git, head, edits)
        files = entries.changed_files(self._operation) if self._operation else []
        commits = {id for holding in self._landed() for id in holding.carried["commits"]}
        return {
            "applied": True,
            "project": self._checkout.top,
            "captures": [mark["mark"] for mark in marks if mark not in skipped],
            "files": [path for path in files if path != f"{plans.FOLDER}/.gitignore"],
            "removed": sorted(path for path, entry in edits.items() if not entry and path not in preview.switched),
            "merged": sorted(preview.merged),
            "kept": sorted(preview.kept),
            "withheld": withheld,
            "left_out": list(dict.fromkeys(item for held in self._holdings for item in held.carried["left_out"])),
            "commits": len(commits),
            "branch": self._destination.branch if self._destination else None,
            "undo": UNDO if self._operation else None,
            "warnings": warnings,
        }

    def _landed(self) -> list[Holding]:
        """Returns the captures whose commits HEAD is moved onto."""
        git, destination = self._checkout.git, self._destination
        return [held for held in self._holdings if destination and git.contains(destination.commit, tip(held.carried))]

    def write(self) -> None:
        checkout, landed = self._checkout, self._landed()
        for holding in landed:
            position.add_pack(checkout.git, self._parcels[holding.id].pack)
        holdings = [held._replace(start=tip(held.carried)) if held in landed else held for held in self._holdings]
        branch = self._destination and self._destination.branch
        is_new_branch = branch and not checkout.git.resolve(f"refs/heads/{branch}")
        self.is_written = True
        then = checkout.standing.holding(holdings)
        if self._operation:
            entries.perform(checkout, self._operation, then._replace(operation=self._operation.name, last_undo=None))
        else:
            checkout.save(then)
        if branch and is_new_branch:
            position.track(checkout.git, branch)

    def discard(self) -> None:
        if self._operation and not self.is_written:
            entries.discard(self._operation)


@contextmanager
def prepared(
    config: Config, wanted: Wanted, branching: Branching, folder: str, accept: Sequence[str]
) -> Iterator[Restoration]:
    """Raises if the work cannot be restored in that clone. A restore that stopped half-way is begun anew."""
    with opened(config, folder) as checkout:
        undoing.take_back_unfinished(checkout)
    with opened(config, folder) as checkout:  # anew, because an undo can change git's index
        restoration = Restoration(checkout, wanted, branching, accept)
        try:
            yield restoration
        finally:
            restoration.discard()


def _accepting(capture: str, paths: list[str], *options: str) -> str:
    return command_line(["handoff", "carry", capture, "--apply", *options, *(f"--accept={path}" for path in paths)])


def _require_project(checkout: Checkout, carried: Carried, may_fetch: bool) -> None:
    git, theirs, base = checkout.git, carried["repository"], carried["base"]
    if theirs and not has_remote(checkout.config, git.top, theirs):
        raise HandoffError("WRONG_PROJECT", f"{git.top} is another project.", f"Run this in a clone of {theirs}.")
    if base and may_fetch and not git.resolve(f"{base}^{{commit}}"):
        fetch(git, base)
    if base and not git.resolve(f"{base}^{{commit}}"):
        raise HandoffError("BASE_MISSING", f"This clone lacks commit {base[:12]}, on which the work builds.", FETCH)


def _in_order(checkout: Checkout, preview: MergePreview, marks: list[Mark]) -> list[Mark]:
    """Returns the captures to merge, and last those that were here before and were set aside."""
    known = {holding.id for holding in checkout.standing.holdings}
    absent = [mark for mark in marks if mark["mark"] not in preview.contained]
    return sorted(absent or marks, key=lambda mark: mark["mark"] in known)


def _choose_destination(
    checkout: Checkout, preview: MergePreview, marks: list[Mark], may_branch_off: bool
) -> Destination | None:
    """Returns where HEAD goes, and takes out of `preview` the commits that it leaves behind."""
    git, head = checkout.git, checkout.git.resolve("HEAD")
    known = {holding.id for holding in checkout.standing.holdings}
    works = [mark["carried"] for mark in marks if mark is marks[0] or mark["mark"] not in known]
    preview.takes_any_head = True
    furthest = (work for work in works if all(git.contains(tip(work), tip(other)) for other in works))
    if not (work := next(furthest, None)):
        if may_branch_off:
            return None
        raise cannot_land("two captures wait, each with commits that the other lacks")
    if not (found := destination(git, work, may_branch_off)):
        return None
    start = git.merge_base(head, found.commit) if found.commit == tip(work) else found.commit
    if not start or start == head or preview.has_only_carried_commits():
        return found
    if preview.has_work_of_task():  # which a switch would part from the commits that it lies on
        if may_branch_off:
            return None
        raise cannot_land("the work here has gone on, on commits that the carried work lacks")
    if conflicts := preview.switch_to(start):
        cause = f"its branch cannot be checked out over the changes here to {some(conflicts)}"
        raise _dirty(cause, "Commit them, or set them aside with `git stash -u`, and run this again.")
    return found


def _about_branch(git: Scratch, carried: Carried) -> list[str]:
    """Says what is lost when the work arrives as files alone."""
    branch, here, told = branch_of(git, carried), git.branch(), []
    if branch and branch != here:
        told.append(f"The work was on the branch {branch}, and arrives on {here or 'a detached HEAD'}.")
    if carried["commits"] and not git.contains(git.resolve("HEAD"), carried["commits"][0]):
        told.append("Its unpushed commits arrive as uncommitted changes.")
    return told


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
def _merge_all(checkout: Checkout, preview: MergePreview, marks: list[Mark], parcels: dict[str, Parcel]) -> list[Mark]:
    """Returns the captures that were passed over: work that was here, was set aside, and conflicts with newer work."""
    known = {holding.id for holding in checkout.standing.holdings}
    skipped = []
    for mark in marks:
        if conflicts := preview.add(mark["mark"], mark["carried"], parcels[mark["mark"]]):
            if not (preview.holdings and mark["mark"] in known):
                raise _conflict(checkout.git, preview, mark, conflicts)
            skipped.append(mark)
    return skipped


def _conflict(git: Scratch, preview: MergePreview, mark: Mark, paths: list[str]) -> HandoffError:
    if preview.edits().keys() & paths:
        ids = [*(holding.id for holding in preview.holdings), mark["mark"]]
        hint = f"Restore one alone: {' or '.join(f'`handoff carry {id} --apply`' for id in ids)}."
        return _dirty(f"two captures wait that changed {some(paths)} in different ways", hint)
    committed, base = git.files(git.resolve("HEAD")), mark["carried"]["base"]
    if any(path not in committed and not git.attempt("check-ignore", "-q", "--", path).status for path in paths):
        return _dirty(f"it would replace files that git ignores here, among {some(paths)}", "Move them away.")
    hint = (  # the reset leaves nothing staged, since `add -A` takes files with secrets too
        "Set the work here aside with `git add -A && git stash`, and run this again."
        " Then merge the two with `git add -A && git stash pop; git reset -q`."
    )
    if base and git.resolve("HEAD") not in (base, *mark["carried"]["commits"]):
        hint += f" If it is committed, run `{switch_command(git, None, base)}` first."
    return _dirty(f"the work here and the carried work both changed {some(paths)}", hint)


def _items(git: Scratch, edits: Edits, texts: dict[str, bytes], contents: str) -> Items:
    """Writes the new files into `contents`, as git would check them out, and says what each path is to become."""
    os.mkdir(contents)
    if written := edited({}, edits):
        git.with_index_of(written).run("checkout-index", "--all", f"--prefix={contents}/")
    if texts and not disk.item_at(git.top, ignore := f"{plans.FOLDER}/.gitignore"):
        texts = texts | {ignore: b"*\n"}  # so that git sees no difference
    for path, text in texts.items():
        replace_file(os.path.join(contents, path), text)
    wanted: Items = {}
    for path in edits | texts:
        old, new = disk.item_at(git.top, path), disk.item_at(contents, path)
        if path in written and not new:
            raise HandoffError("CAPTURE_INVALID", f"git cannot write {path} here.", "Rename it, and carry again.")
        if (new := _keeping_access(old, None if disk.is_folder(new) else new)) != old:
            wanted[path] = new
    return _with_folders(git, wanted)


def _with_folders(git: Scratch, wanted: Items) -> Items:
    """Adds the folders to make, and those to remove once empty. Refuses if anything else would have to go."""
    whole = disk.with_surroundings(git.top, wanted)
    for path, item in whole.items():
        there = disk.item_at(git.top, path)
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
