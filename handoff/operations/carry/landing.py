"""Works out where carried commits land in a clone."""

from handoff.base.system import command_line
from handoff.errors import HandoffError
from handoff.operations.journal.position import Position
from handoff.operations.journal.scratch import Scratch, differing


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
