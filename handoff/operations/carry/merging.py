"""Works out what a checkout's files should become when captures are merged into them. It writes nothing there."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from handoff.base import system
from handoff.base.text import some
from handoff.errors import HandoffError
from handoff.operations.carry import lineage, plans
from handoff.operations.carry.destination import switch_command
from handoff.operations.carry.filtering import Judge
from handoff.operations.carry.storage import Parcel
from handoff.operations.carry.work import on_disk, read_work
from handoff.operations.journal import disk
from handoff.operations.journal.checkout import Checkout, Holding
from handoff.operations.journal.merge import Merge, merge
from handoff.operations.journal.scratch import SUBMODULE, Edits, Files, differing, edited

if TYPE_CHECKING:
    from handoff.formats.model import Carried


class MergePreview:
    """Holds the edits that merging the captures added so far would make.

    `related` are the ids of all captures that the task has had. `withholds(id, path)` keeps a change out.
    """

    def __init__(self, checkout: Checkout, related: Collection[str], withholds: Callable[[str, str], bool]) -> None:
        self._withholds = withholds
        self.withheld: set[str] = set()
        self._checkout, self._git, self._related = checkout, checkout.git, related
        self._unwatched = set(self._git.unwatched())
        self._work = read_work(self._git, Judge(checkout.config, self._git))
        self.contained = set(lineage.ancestry(lineage.still_here(checkout, self._work)))
        self._found: Edits = {}  # what is on disk, at the paths that were looked at
        self._edits: Edits = {}
        self.holdings: list[Holding] = []
        self.plans: dict[str, bytes] = {}
        self.merged: set[str] = set()
        self.kept: set[str] = set()
        self.submodules: set[str] = set()
        self.switched: set[str] = set()  # the paths that change only because another commit is checked out
        self.takes_any_head = False  # whether a capture is merged wherever HEAD shares a commit with it

    def edits(self) -> Edits:
        return {path: entry for path, entry in self._edits.items() if entry != self._found[path]}

    def has_work_of_task(self) -> bool:
        return not self.contained.isdisjoint(self._related)

    def has_only_carried_commits(self) -> bool:
        """Returns whether HEAD's commits are part of a capture here, which a later one replaces as a whole."""
        held = (each for each in self._checkout.standing.holdings if each.id in self.contained)
        return any(self._work.head in each.carried["commits"] for each in held if each.id in self._related)

    def switch_to(self, commit: str) -> list[str]:
        """Goes on as if `commit` were checked out, with the uncommitted work merged in. Returns what conflicts."""
        old, new = (_no_submodules(self._git.files(each)) for each in (self._work.head, commit))
        _require_names(differing(old, new) & new.keys())
        result = merge(self._git, old, self._ours(differing(old, new), old), new)
        self._edits |= result.edits
        self.switched, self.contained, self._work = set(result.edits), set(), self._work._replace(head=commit)
        return result.conflicts

    def add(self, id: str, carried: Carried, parcel: Parcel) -> list[str]:
        """Merges in one capture, whose pack is loaded. If there are conflicts, it returns them and merges nothing."""
        git = self._git
        shared = self._shared(carried)
        self._require_base(carried)
        commit = git.merge_base(self._work.head, lineage.tip(carried))
        committed, theirs = _no_submodules(git.files(commit)), _no_submodules(git.files(carried["tree"]))
        ancestor = committed if id in self.contained else self._ancestor(shared, commit)
        offered = differing(ancestor, theirs)
        _require_names(offered & theirs.keys())
        ours = self._ours(offered | differing(committed, theirs), ancestor)
        untouched = {path for path in offered if ours.get(path) == committed.get(path)}
        if id in self.contained:  # the work has gone on from it, so it only fills in what has vanished
            result = Merge({path: theirs.get(path) for path in untouched}, [])
        else:
            # An untouched file holds no work to merge, and one that was left out says nothing about earlier work.
            plain = untouched | {path for path in offered if _is_unknown(path, carried, parcel)}
            result = merge(git, edited(ancestor, {path: committed.get(path) for path in plain}), ours, theirs)
        withheld = {path for path in (*result.edits, *result.conflicts) if self._withholds(id, path)}
        edits = {path: entry for path, entry in result.edits.items() if path not in withheld}
        result = Merge(edits, [path for path in result.conflicts if path not in withheld])
        if conflicts := result.conflicts or _files_inside_files(edited({}, self._edits | result.edits)):
            return conflicts
        self._edits |= result.edits
        self.switched -= result.edits.keys()
        self.merged |= {path for path, entry in result.edits.items() if entry != theirs.get(path)}
        self.kept |= (differing(committed, theirs) & differing(ours, theirs)) - result.edits.keys() - withheld
        self.withheld |= withheld
        self.submodules |= differing(_submodules(git.files(commit)), _submodules(git.files(carried["tree"])))
        placed = self._place_plans(id, parcel, shared)
        self.holdings.append(lineage.dated(git, Holding(id, carried, commit, 0, placed, [*parcel.unknown, *withheld])))
        self.contained.update(lineage.ancestry(self.holdings))
        return []

    def _require_base(self, carried: Carried) -> None:
        """A checkout that already has this task's work may have moved on from the capture's commits."""
        if self._work.head in (carried["base"], *carried["commits"]) or self.has_work_of_task():
            return
        if self.takes_any_head and self._git.merge_base(self._work.head, lineage.tip(carried)):
            return
        if self._work.tree in (carried["tree"], *carried["follows"]):
            return
        message = "The work builds on another commit than HEAD."
        if not (base := carried["base"]):
            raise HandoffError("WRONG_PROJECT", message, "Run this in a clone of the project.")
        command = switch_command(self._git, carried.get("branch"), base)
        raise HandoffError("BASE_NOT_CHECKED_OUT", message, f"Run `{command}` first, or add --with-commits.")

    def _shared(self, carried: Carried) -> list[Holding]:
        """The latest captures on which both this one and the work here are built."""
        shared: list[Holding] = []
        for holding in reversed(self._checkout.standing.holdings):
            is_open = holding.id in self.contained and holding.id not in lineage.ancestry(shared)
            if is_open and self._checkout.load_pack(holding.id) and self._builds_on(carried, holding):
                shared.append(holding)
        # With no record, as after the checkout was moved, work that is just as a capture found it is that capture.
        here: Carried = {**carried, "tree": self._work.tree, "base": self._work.head, "commits": []}
        if not shared and self._work.tree in carried["follows"] and self._is_proved(carried, here):
            return [Holding("", here, None, 0, {}, [])]
        return shared

    def _builds_on(self, carried: Carried, holding: Holding) -> bool:
        if lineage.is_unchecked(carried):
            return holding.carried["tree"] in carried["follows"] and self._is_proved(carried, holding.carried)
        return holding.id in carried["builds_on"]

    def _is_proved(self, later: Carried, earlier: Carried) -> bool:
        if not lineage.is_unchecked(later):
            return True
        base = self._git.merge_base(earlier["base"], later["base"])
        return lineage.shows_in(self._git, base, earlier["tree"], later["tree"])

    def _ancestor(self, shared: list[Holding], commit: str | None) -> Files:
        """The last commit that both sides have, with the changes of the captures that both have."""
        committed = ancestor = self._git.files(commit)
        for holding in shared:
            held, paths = lineage.changes_of(self._git, holding, commit)
            theirs = edited(committed, {path: held.get(path) for path in paths})
            result = merge(self._git, committed, ancestor, theirs)
            ancestor = edited(ancestor, result.edits | {path: committed.get(path) for path in result.conflicts})
        return _no_submodules(ancestor)

    def _ours(self, paths: set[str], ancestor: Files) -> Files:
        """What these paths hold, ignored or not, after the captures that were merged so far."""
        if absent := sorted(path for path in paths & self._unwatched if not disk.is_file(self._git.top, path)):
            message = f"Nothing was restored, because this sparse checkout leaves out {some(absent)}."
            hint = "Add those folders with `git sparse-checkout add`, or run `git sparse-checkout disable`."
            raise HandoffError("SPARSE_CHECKOUT", message, hint)
        new = paths - self._found.keys()
        self._found |= dict.fromkeys(new) | on_disk(self._git, new, ancestor)
        return edited({}, self._found | self._edits)

    def _place_plans(self, id: str, parcel: Parcel, shared: list[Holding]) -> dict[str, str]:
        """Returns their digests by path. A plan replaces only a version that it was built on."""
        replaceable = {digest for holding in shared for digest in holding.plans.values()}
        placed = plans.place(self._git.top, parcel.plans, replaceable, self.plans)
        if id in self.contained and (held := self._held_plans(id)):
            return held
        self.plans |= placed
        return {path: plans.digest(content) for path, content in placed.items()}

    def _held_plans(self, id: str) -> dict[str, str]:
        """The plans that this capture put here before, if they are all still there."""
        held = next((holding.plans for holding in self._checkout.standing.holdings if holding.id == id), {})
        return held if all(disk.is_file(self._git.top, path) for path in held) else {}


def _require_names(paths: set[str]) -> None:
    if unfit := sorted(path for path in paths if not system.can_name(path)):
        message = f"Nothing was restored, because Windows cannot have a file named {some(unfit)}."
        raise HandoffError("CAPTURE_INVALID", message, "Rename it where the work is, and carry again.")


def _is_unknown(path: str, carried: Carried, parcel: Parcel) -> bool:
    """An unchecked capture names what it left out only in words, and ends a long list with the number of the rest."""
    if not lineage.is_unchecked(carried):
        return path in parcel.unknown
    return any(item.startswith(f"{path} (") or item.endswith(" more") for item in carried["left_out"])


def _files_inside_files(files: Files) -> list[str]:
    """As when one capture has a file where another has a folder."""
    pairs = ((folder, path) for path in files for folder in disk.parents(path) if folder in files)
    return sorted({path for pair in pairs for path in pair})


def _submodules(files: Files) -> Files:
    return {path: entry for path, entry in files.items() if entry.mode == SUBMODULE}


def _no_submodules(files: Files) -> Files:
    return {path: entry for path, entry in files.items() if entry.mode != SUBMODULE}
