"""What a record has of git: HEAD, the branches, the stashes, what is staged, and the commits that no remote has."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING, NamedTuple

from handoff.operations.journal import position
from handoff.operations.journal.scratch import Edits, Entry, Scratch, terminated

if TYPE_CHECKING:
    from handoff.operations.journal.records import Contents

MAX_UNPUSHED_OBJECTS, MAX_UNPUSHED_BYTES = 5000, 25 << 20


class Repository(NamedTuple):
    head: str  # a branch's full name, or a commit
    branches: dict[str, str]  # by full name
    stashes: dict[str, str]  # their messages by their commits, the newest first
    staged: Edits  # where git's index differs from HEAD
    blobs: dict[str, str]  # for each staged blob, its name in `contents/`
    pack: str  # the name there of the unpushed commits; empty if there are none, or too many
    packed: list[str]  # the revisions that the pack was made from

    @classmethod
    def from_json(
        cls,
        head: str,
        branches: dict[str, str],
        stashes: dict[str, str],
        staged: dict[str, list[str] | None],
        blobs: dict[str, str],
        pack: str,
        packed: list[str],
    ) -> Repository:
        entries = {path: Entry(*entry) if entry else None for path, entry in staged.items()}
        return cls(head, branches, stashes, entries, blobs, pack, packed)

    @property
    def commit(self) -> str | None:
        """The one that is checked out. A new repository has none."""
        return position.commit_of(self.head, self.branches)

    def tips(self) -> list[str]:
        return sorted({*self.branches.values(), *self.stashes, *filter(None, [self.commit])})

    def contents(self) -> set[str]:
        return {self.pack, *self.blobs.values()}


def read_repository(git: Scratch, contents: Contents, earlier: Repository | None, with_commits: bool) -> Repository:
    """Only a record from before a run needs to be made `with_commits`."""
    head, branches = position.head_of(git), position.branches_of(git)
    staged = position.staged_changes(git, position.commit_of(head, branches))
    known = {id: name for id, name in (earlier.blobs if earlier else {}).items() if name in contents.names}
    ids = position.blobs_in(staged)
    new = [id for id in ids if id not in known]
    for id, content in zip(new, git.read(new) if new else (), strict=True):
        known[id] = contents.add(io.BytesIO(content))
    found = Repository(head, branches, position.stashes_of(git), staged, {id: known[id] for id in ids}, "", [])
    if earlier and (not earlier.pack or earlier.pack in contents.names):
        found = found._replace(pack=earlier.pack, packed=earlier.packed)
    return _with_commits(git, contents, found) if with_commits else found


def _with_commits(git: Scratch, contents: Contents, found: Repository) -> Repository:
    """Git keeps a commit that lost its branch only until it is told to prune."""
    pushed = sorted(set(git.run("rev-parse", "--remotes").text.split()))
    revisions = [*found.tips(), *(f"^{id}" for id in pushed)]
    if revisions == found.packed:
        return found
    given, pack = terminated(revisions, "\n"), ""
    listing = "rev-list", "--objects", "--stdin", f"--max-count={MAX_UNPUSHED_OBJECTS + 1}"
    objects = git.attempt(*listing, "--no-object-names", input=given).output
    if 0 < objects.count(b"\n") <= MAX_UNPUSHED_OBJECTS:
        sizes = git.run("cat-file", "--batch-check=%(objectsize:disk)", input=objects).text.split()
        if all(map(str.isdigit, sizes)) and sum(map(int, sizes)) <= MAX_UNPUSHED_BYTES:
            packed = git.run("pack-objects", "--stdout", "-q", "--window=0", input=objects).output
            pack = contents.add(io.BytesIO(packed))
    return found._replace(pack=pack, packed=revisions)
