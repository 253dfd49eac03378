"""Where a checkout stands in git: its HEAD, a branch and some entries of its index. The only writes to `.git`."""

from typing import NamedTuple

from handoff.base import git as program
from handoff.base.system import command_line
from handoff.base.text import headline
from handoff.errors import HandoffError
from handoff.operations.carry.scratch import SUBMODULE, Edits, Entry, Scratch, differing, separated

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


def landing(git: Scratch, branch: str | None, tip: str) -> Position | None:
    """The position with `tip` checked out on `branch`, or on no branch. None if the checkout has it there already."""
    head, name = git.resolve("HEAD"), f"refs/heads/{branch}"
    if git.branch() == branch and git.contains(head, tip):
        return None
    if not git.contains(tip, head):
        raise _refusal("HEAD has commits that they lack")
    if branch and not git.contains(tip, git.resolve(name)):
        raise _refusal(f"the branch {branch} here has commits that they lack")
    if branch and git.branch() != branch:
        _require_free(git, branch)
    files = git.files(tip)
    index = {path: files.get(path) for path in differing(git.files(head), files)}
    return Position(name, {name: tip}, index) if branch else Position(tip, {}, index)


def _require_free(git: Scratch, branch: str) -> None:
    name = f"refs/heads/{branch}"
    if f"branch {name}" in git.run("worktree", "list", "--porcelain").text.splitlines():
        raise _refusal(f"the branch {branch} is checked out in another work tree")
    for other in git.run("for-each-ref", "--format=%(refname)", "refs/heads").text.splitlines():
        if other.startswith(f"{name}/") or name.startswith(f"{other}/"):
            raise _refusal(f"the branch {other.removeprefix('refs/heads/')} here leaves no room for {branch}")


def _refusal(cause: str) -> HandoffError:
    hint = "Leave out --with-commits, so that the commits arrive as changes, or use another clone."
    return HandoffError("BRANCH_DIVERGED", f"The carried commits cannot land, because {cause}.", hint)


def switch_command(git: Scratch, branch: str | None, commit: str) -> str:
    """What a person types to stand on `commit`, on the work's own branch where that name is free."""
    if branch and git.resolve(f"refs/heads/{branch}") == commit:
        return command_line(["git", "switch", branch])
    name = branch if branch and not git.resolve(f"refs/heads/{branch}") else f"taken-over-{commit[:7]}"
    is_pushed = git.resolve(f"refs/remotes/origin/{name}") == commit
    return command_line(["git", "switch", "-c", name, *(["--track", f"origin/{name}"] if is_pushed else [commit[:12]])])


def is_branch_name(git: Scratch, name: str) -> bool:
    return name[:1] != "-" and name != "HEAD" and not git.attempt("check-ref-format", f"refs/heads/{name}").status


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
