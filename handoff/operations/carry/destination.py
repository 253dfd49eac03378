"""Works out on which branch carried work lands in a clone, and fetches the commit that it builds on."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from handoff.base import git as program
from handoff.base.progress import shown
from handoff.base.system import command_line
from handoff.errors import HandoffError
from handoff.operations.carry.lineage import tip
from handoff.operations.journal import position
from handoff.operations.journal.position import Position
from handoff.operations.journal.scratch import Scratch, differing

if TYPE_CHECKING:
    from handoff.formats.model import Carried

_TIME_TO_FETCH = 120


class Destination(NamedTuple):
    branch: str | None  # None for a detached HEAD
    commit: str
    warning: str = ""  # why that is not the work's own branch

    def position(self, git: Scratch) -> Position:
        files, name = git.files(self.commit), f"refs/heads/{self.branch}"
        index = {path: files.get(path) for path in differing(git.files(git.resolve("HEAD")), files)}
        return Position(name, {name: self.commit}, index) if self.branch else Position(self.commit, {}, index)


def destination(git: Scratch, carried: Carried, may_branch_off: bool) -> Destination | None:
    """Returns where HEAD must go to stand on the work's commits. None if it is there, or shares no commit with them.

    Where the work's branch cannot take them, it refuses, unless it `may_branch_off`.
    """
    head, last, branch = git.resolve("HEAD"), tip(carried), branch_of(git, carried)
    if not last or (head and not git.merge_base(head, last)):
        return None
    if git.contains(head, last) and (git.branch() == branch or (not branch and head == last)):
        return None
    if not branch:
        return Destination(None, last)
    if not (obstacle := _obstacle(git, branch, last)):
        return _on(git, branch, last)
    if not may_branch_off or _obstacle(git, spare := _spare_name(last), last):
        raise cannot_land(obstacle)
    return _on(git, spare, last)._replace(warning=f"The work is on the branch {spare}, because {obstacle}.")


def branch_of(git: Scratch, carried: Carried) -> str | None:
    """Another machine wrote the name, so it may be anything."""
    name = carried.get("branch") or "HEAD"
    is_valid = name[0] != "-" and name != "HEAD" and not git.attempt("check-ref-format", f"refs/heads/{name}").status
    return name if is_valid else None


def _on(git: Scratch, branch: str, commit: str) -> Destination:
    """A branch that has gone on from the commit stays where it is."""
    here = git.resolve(f"refs/heads/{branch}")
    return Destination(branch, here if here and git.contains(here, commit) else commit)


def _obstacle(git: Scratch, branch: str, commit: str) -> str | None:
    name, branches = f"refs/heads/{branch}", position.branches_of(git)
    here = branches.get(name)
    if here and git.merge_base(here, commit) not in (here, commit):
        return f"the branch {branch} here has commits that the carried work lacks"
    if name in position.checked_out_elsewhere(git):
        return f"the branch {branch} is checked out in another work tree"
    for other in branches:
        if other.startswith(f"{name}/") or name.startswith(f"{other}/"):
            return f"the branch {other.removeprefix('refs/heads/')} here leaves no room for {branch}"
    return None


def cannot_land(cause: str) -> HandoffError:
    hint = "`handoff carry REF --apply`, without --with-commits, brings the commits as changes. Or use another clone."
    return HandoffError("BRANCH_DIVERGED", f"The carried work cannot land on its branch, because {cause}.", hint)


def _spare_name(commit: str) -> str:
    return f"taken-over-{commit[:7]}"


def switch_command(git: Scratch, branch: str | None, commit: str) -> str:
    """Returns what a person types to stand on `commit`, on the work's own branch where that name is free."""
    if branch and git.resolve(f"refs/heads/{branch}") == commit:
        return command_line(["git", "switch", branch])
    name = branch if branch and not git.resolve(f"refs/heads/{branch}") else _spare_name(commit)
    is_pushed = git.resolve(f"refs/remotes/origin/{name}") == commit
    return command_line(["git", "switch", "-c", name, *(["--track", f"origin/{name}"] if is_pushed else [commit[:12]])])


@shown("Fetching the commit that the work builds on")
def fetch(git: Scratch, commit: str) -> None:
    """Asks the clone's own remote for a commit. A clone of a single branch gets it only by its name."""
    remotes = git.run("remote").text.split()
    remote = "origin" if "origin" in remotes else next(iter(remotes), None)
    options = "--quiet", "--no-recurse-submodules", "--no-prune", "--no-auto-gc"
    with suppress(HandoffError):  # the caller finds the commit missing, and says what to do
        for wanted in [], [commit]:
            if remote and not git.resolve(f"{commit}^{{commit}}"):
                arguments, unasked = ["fetch", *options, "--", remote, *wanted], {"GIT_TERMINAL_PROMPT": "0"}
                program.run(arguments, git.env, cwd=git.top, timeout=_TIME_TO_FETCH, also=unasked)
