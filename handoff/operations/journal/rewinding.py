"""Works out where HEAD, the branches and git's index go when operations are taken back."""

import os

from handoff.base import system
from handoff.base.text import some
from handoff.errors import HandoffError
from handoff.operations.journal import position
from handoff.operations.journal.entries import COMMITS, Operation
from handoff.operations.journal.position import Position, commit_of
from handoff.operations.journal.scratch import Edits, Scratch, differing


class GitReversal:
    """Takes operations back one after another, the newest first. Only `add_objects` writes to the repository."""

    def __init__(self, git: Scratch, replaces_later_edits: bool) -> None:
        self._git, self._replaces_later_edits = git, replaces_later_edits
        self._start = Position(position.head_of(git), dict(position.branches_of(git)), dict(position.index_of(git)))
        self._head, self._branches = self._start.head, dict(self._start.branches)
        self._index: Edits = dict(self._start.staged)
        self._operations: list[Operation] = []
        self.replaced: set[str] = set()  # paths at which something else was staged since
        self.warnings: list[str] = []

    def take_back(self, operation: Operation) -> None:
        self._require_same_branch(operation)
        self._operations.append(operation)
        before, after = operation.before.position, operation.after.position
        if pack := self._lost_commits(operation):
            self._git.load(pack)
        if not before or not after:
            return
        if missing := [tip[:12] for tip in _tips(before) if not self._git.resolve(f"{tip}^{{commit}}")]:
            self.warnings.append(f"The branches were left alone, because git no longer has commit {some(missing)}.")
            return
        busy = position.checked_out_elsewhere(self._git)
        stays = self._has_moved_on(before, after) or (before.head in busy and before.head != self._head)
        left = commit_of(self._head, self._branches)
        for name, old in before.branches.items():
            new, now = after.branches[name], self._branches.get(name)
            if now != old and now == new and name not in busy and not (stays and new):
                self._branches[name] = self._unless_pushed(operation, name, old, new)
        if stays:
            self.warnings.append("The branch and what is staged were left alone, because HEAD has moved since.")
        else:
            self._head = before.head
            self._restage(before, after, left)
        self._keep_reachable(before)

    def result(self) -> Position | None:
        start = self._start
        branches = {name: tip for name, tip in self._branches.items() if tip != start.branches.get(name)}
        staged = {path: entry for path, entry in self._index.items() if entry != start.staged.get(path)}
        return Position(self._head, branches, staged) if branches or staged or self._head != start.head else None

    def add_objects(self) -> None:
        """Gives the repository back the commits and blobs that git has pruned, and the stashes that were dropped."""
        git, result = self._git, self.result()
        wanted = set(position.blobs_in(result.staged) if result else ())
        for operation in self._operations:
            if os.path.isfile(pack := os.path.join(operation.folder, COMMITS)):
                position.add_pack(git, system.read_bytes(pack))
            for id in wanted:
                if os.path.isfile(blob := os.path.join(operation.folder, "staged", id)):
                    position.add_blob(git, system.read_bytes(blob))
            dropped = operation.run.dropped_stashes if operation.run else {}
            for commit in reversed(dropped):
                if commit not in position.stashes_of(git) and git.resolve(f"{commit}^{{commit}}"):
                    position.add_stash(git, commit, dropped[commit])

    def _lost_commits(self, operation: Operation) -> bytes | None:
        """Returns the operation's copy of the unpushed commits, if git has pruned one of those that it needs."""
        tips = _tips(operation.before.position) if operation.before.position else []
        pack = os.path.join(operation.folder, COMMITS)
        is_needed = os.path.isfile(pack) and not all(self._git.resolve(f"{tip}^{{commit}}") for tip in tips)
        return system.read_bytes(pack) if is_needed else None

    def _require_same_branch(self, operation: Operation) -> None:
        """On another branch the copies would revert that branch's own files."""
        after = operation.after.position
        landed = [after.head, *filter(None, [commit_of(after.head, after.branches)])] if after else []
        known = [*landed, *operation.heads]
        if not known or {self._head, commit_of(self._head, self._branches)}.intersection(known):
            return
        is_detached = not self._head.startswith("refs/") and not known[0].startswith("refs/")
        if is_detached and self._git.contains(self._head, known[0]):
            return
        hint = f"Switch back to {known[0].removeprefix('refs/heads/')} first. The copies are in {operation.folder}."
        raise HandoffError("TREE_DIRTY", "Nothing was changed, because another branch is checked out now.", hint)

    def _has_moved_on(self, before: Position, after: Position) -> bool:
        """Whether HEAD is now somewhere that the operation neither found nor put it."""
        if self._head not in (before.head, after.head):
            return True
        names = {before.head, self._head}.intersection(before.branches)
        return any(self._branches.get(name) not in (before.branches[name], after.branches[name]) for name in names)

    def _unless_pushed(self, operation: Operation, name: str, old: str | None, new: str | None) -> str | None:
        """Returns `old`, or the last commit that the operation put on the branch and that a remote has now."""
        if not new:
            return old
        start = [old] if old else operation.heads[1:]
        passed = self._git.run("rev-list", "--first-parent", new, "--not", *start).text.split()
        unpushed = set(self._git.run("rev-list", new, "--not", *start, "--remotes").text.split())
        own = passed if operation.run else [commit for commit in passed if commit in operation.unpushed]
        if not (pushed := next((commit for commit in own if commit not in unpushed), None)):
            return old
        self.warnings.append(
            f"The branch {name.removeprefix('refs/heads/')} stays at {pushed[:12]}, because that commit was pushed."
            " The files are put back all the same, so commit them to take it back for others too."
        )
        return pushed

    def _restage(self, before: Position, after: Position, left: str | None) -> None:
        """`left` is the commit that was checked out. Where a pushed commit stays, the index follows that."""
        commit, old_commit = commit_of(self._head, self._branches), commit_of(before.head, before.branches)
        wanted = dict(before.staged)
        if before.head in before.branches and commit != old_commit:
            files = self._git.files(commit)
            wanted |= {path: files.get(path) for path in differing(files, self._git.files(old_commit))}
        for path, entry in wanted.items():
            now = self._index.get(path)
            is_later = now not in (entry, after.staged.get(path), self._git.files(left).get(path))
            if not is_later or self._replaces_later_edits:
                self._index[path] = entry
            if is_later and self._replaces_later_edits:
                self.replaced.add(path)

    def _keep_reachable(self, before: Position) -> None:
        """Commits that the operation dropped get a branch of their own, if theirs could not go back to them."""
        for name, old in before.branches.items():
            tips = [*filter(None, self._branches.values())]
            if old and old not in tips and self._git.run("rev-list", "-1", old, "--not", *tips, "--remotes").text:
                self._branches[spare := f"{name}-before-{old[:7]}"] = old
                self.warnings.append(f"The commits that were dropped are on {spare.removeprefix('refs/heads/')}.")


def _tips(place: Position) -> list[str]:
    return [*filter(None, [commit_of(place.head, place.branches), *place.branches.values()])]
