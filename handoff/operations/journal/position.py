"""Where a checkout stands in git: its HEAD, a branch and some entries of its index. The only writes to `.git`."""

from collections.abc import Mapping
from typing import NamedTuple

from handoff.base import git as program
from handoff.base.text import headline
from handoff.errors import HandoffError
from handoff.operations.journal.scratch import SUBMODULE, Edits, Entry, Files, Scratch, entry_of, separated

_INTENDED = Entry("", "")  # as after `git add --intent-to-add`
_UNMERGED = Entry("conflict", "")


class Position(NamedTuple):
    head: str  # a branch's full name, or a commit
    branches: dict[str, str | None]  # by full name; None where there is no such branch
    staged: Edits

    @classmethod
    def from_json(cls, head: str, branches: dict[str, str | None], index: dict[str, list[str] | None]) -> "Position":
        return cls(head, branches, {path: Entry(*entry) if entry else None for path, entry in index.items()})


def blobs_in(staged: Edits) -> list[str]:
    return list({entry.id for entry in staged.values() if entry and entry.id and entry.mode != SUBMODULE})


def commit_of(head: str, branches: Mapping[str, str | None]) -> str | None:
    return branches.get(head) if head.startswith("refs/") else head


def heads(git: Scratch) -> list[str]:
    """The full name of the branch that is checked out, and its commit, as far as there are any."""
    branch = git.branch()
    return [name for name in (branch and f"refs/heads/{branch}", git.resolve("HEAD")) if name]


def head_of(git: Scratch) -> str:
    return heads(git)[0]


def branches_of(git: Scratch) -> dict[str, str]:
    """The commits by the branches' full names."""
    lines = git.run("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads").text.split("\n")
    return {name: commit for name, _, commit in (line.rpartition(" ") for line in lines if line)}


def stashes_of(git: Scratch) -> dict[str, str]:
    """The messages by the stashes' commits, the newest first."""
    lines = git.attempt("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "refs/stash", "--").text
    return {commit: message for commit, _, message in (line.partition(" ") for line in lines.split("\n") if line)}


def checked_out_elsewhere(git: Scratch) -> set[str]:
    """The full names of the branches that other work trees stand on."""
    lines = git.run("worktree", "list", "--porcelain").text.split("\n")
    return {line.removeprefix("branch ") for line in lines if line.startswith("branch ")} - {head_of(git)}


def staged_changes(git: Scratch, commit: str | None) -> Edits:
    """Returns where git's index differs from `commit`."""
    against = commit or git.empty_tree()
    fields = git.records("diff-index", "--cached", "-z", "--no-renames", "--ignore-submodules=none", against, "--")
    changes: Edits = {}
    for raw, path in zip(fields[::2], fields[1::2], strict=True):
        _, mode, _, id, kind = raw.split()
        changes[path] = _UNMERGED if kind == "U" else entry_of(mode, id)
    intended = git.records("diff-files", "--diff-filter=A", "--name-only", "-z") if changes else []
    return changes | dict.fromkeys(intended, _INTENDED)


def index_of(git: Scratch) -> Files:
    """Returns all that is in the user's own index."""
    index = {}
    for line in separated(_run(git, "ls-files", "--stage", "-z")):
        fields, path = line.split("\t", 1)
        mode, id, stage = fields.split()
        index[path] = Entry(mode, id) if stage == "0" else _UNMERGED
    intended = separated(_run(git, "diff-files", "--diff-filter=A", "--name-only", "-z"))
    return index | dict.fromkeys(intended, _INTENDED)


def current(git: Scratch, like: Position) -> Position:
    """The present state of the parts that `like` names."""
    branches, index = branches_of(git), index_of(git)
    return Position(
        head_of(git), {name: branches.get(name) for name in like.branches}, {p: index.get(p) for p in like.staged}
    )


def add_stash(git: Scratch, commit: str, message: str) -> None:
    _run(git, "update-ref", "--create-reflog", "-m", message or "handoff", "refs/stash", commit)


def add_pack(git: Scratch, pack: bytes) -> None:
    _run(git, "unpack-objects", "-q", input=pack)


def add_blob(git: Scratch, content: bytes) -> None:
    _run(git, "hash-object", "-w", "--stdin", input=content)


def move(git: Scratch, old: Position, new: Position) -> None:
    """A branch moves only if it still is where `old` has it."""
    if edits := {path: entry for path, entry in new.staged.items() if entry not in (old.staged[path], _UNMERGED)}:
        intended = [path for path, entry in edits.items() if entry == _INTENDED]
        _run(git, "update-index", "-z", "--index-info", input=git.index_info(edits | dict.fromkeys(intended)))
        if intended:
            _run(git, "--literal-pathspecs", "add", "--force", "--intent-to-add", "--", *intended)
    moved = {name: commit for name, commit in new.branches.items() if commit != old.branches[name]}
    for name, commit in moved.items():
        if commit:
            _run(git, "update-ref", "-m", "handoff", name, commit, old.branches[name] or "")
    if new.head != old.head:
        setter = ["symbolic-ref"] if new.head.startswith("refs/") else ["update-ref", "--no-deref"]
        _run(git, *setter, "-m", "handoff", "HEAD", new.head)
    for name, commit in moved.items():
        if not commit:
            _run(git, "update-ref", "-d", name, old.branches[name] or "")


def _run(git: Scratch, *arguments: str, input: bytes | None = None) -> bytes:
    """In the user's own repository."""
    if (done := program.run(arguments, git.env, cwd=git.top, timeout=300, input=input)).status:
        raise HandoffError("GIT_FAILED", f"git {arguments[0]} failed: {headline(done.errors, 400)}")
    return done.output


def track(git: Scratch, branch: str) -> None:
    """Gives a new branch the upstream that `git switch` would, if origin has a branch of its name."""
    if git.resolve(f"refs/remotes/origin/{branch}"):
        git.attempt("branch", "--quiet", f"--set-upstream-to=origin/{branch}", branch)
