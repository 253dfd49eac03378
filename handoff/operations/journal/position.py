"""Where a checkout stands in git: its HEAD, a branch and some entries of its index. The only writes to `.git`."""

from typing import NamedTuple

from handoff.base import git as program
from handoff.base.text import headline
from handoff.errors import HandoffError
from handoff.operations.journal.scratch import SUBMODULE, Edits, Entry, Scratch, separated

_INTENDED = Entry("", "")  # as after `git add --intent-to-add`


class Position(NamedTuple):
    head: str  # a branch's full name, or a commit
    branches: dict[str, str | None]  # by full name; None where there is no such branch
    staged: Edits

    @classmethod
    def from_json(cls, head: str, branches: dict[str, str | None], index: dict[str, list[str] | None]) -> "Position":
        return cls(head, branches, {path: Entry(*entry) if entry else None for path, entry in index.items()})

    def blobs(self) -> list[str]:
        return list({entry.id for entry in self.staged.values() if entry and entry.id and entry.mode != SUBMODULE})


def heads(git: Scratch) -> list[str]:
    """The full name of the branch that is checked out, and its commit, as far as there are any."""
    branch = git.branch()
    return [name for name in (branch and f"refs/heads/{branch}", git.resolve("HEAD")) if name]


def current(git: Scratch, like: Position) -> Position:
    """The present state of the parts that `like` names."""
    lines = (line.split("\t", 1) for line in separated(_run(git, "ls-files", "--stage", "-z")))
    staged = {path: Entry(*fields.split()[:2]) for fields, path in lines}
    for path in separated(_run(git, "diff-files", "--diff-filter=A", "--name-only", "-z")):
        staged[path] = _INTENDED
    head = heads(git)[0]
    return Position(
        head, {name: git.resolve(name) for name in like.branches}, {path: staged.get(path) for path in like.staged}
    )


def add_pack(git: Scratch, pack: bytes) -> None:
    _run(git, "unpack-objects", "-q", input=pack)


def add_blob(git: Scratch, content: bytes) -> None:
    _run(git, "hash-object", "-w", "--stdin", input=content)


def move(git: Scratch, old: Position, new: Position) -> None:
    """A branch moves only if it still is where `old` has it."""
    if edits := {path: entry for path, entry in new.staged.items() if entry != old.staged[path]}:
        intended = [path for path, entry in edits.items() if entry == _INTENDED]
        _run(git, "update-index", "-z", "--index-info", input=git.index_info(edits | dict.fromkeys(intended)))
        if intended:
            _run(git, "--literal-pathspecs", "add", "--force", "--intent-to-add", "--", *intended)
    moved = {name: commit for name, commit in new.branches.items() if commit != old.branches[name]}
    for name, commit in moved.items():
        if commit:
            _run(git, "update-ref", "-m", "handoff carry", name, commit, old.branches[name] or "")
    if new.head != old.head:
        setter = ["symbolic-ref"] if new.head.startswith("refs/") else ["update-ref", "--no-deref"]
        _run(git, *setter, "-m", "handoff carry", "HEAD", new.head)
    for name, commit in moved.items():
        if not commit:
            _run(git, "update-ref", "-d", name, old.branches[name] or "")


def _run(git: Scratch, *arguments: str, input: bytes | None = None) -> bytes:
    """In the user's own repository."""
    if (done := program.run(arguments, git.env, cwd=git.top, timeout=300, input=input)).status:
        raise HandoffError("GIT_FAILED", f"git {arguments[0]} failed: {headline(done.errors, 400)}")
    return done.output
