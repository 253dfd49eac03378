"""Clues in a session's folder: its plan files and its git repository. Only names are taken, never contents."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from handoff.base import git_config
from handoff.base.redact import without_credentials
from handoff.errors import HandoffError

_PLAN_WORDS = ("plan", "handoff", "todo", "task", "spec", "prd", "design", "roadmap")
_PLAN_NAME = rf"(?:^|[^a-z])({'|'.join(_PLAN_WORDS)})s?(?:[^a-z]|$)|计划|方案|任务|需求"
MAX_SPECS = 5
_IN_REFTABLE = "ref: refs/heads/.invalid"  # all that the file HEAD holds where refs are kept in binary tables
DETACHED = "HEAD"  # in the place of a branch's name, as git and the clients write it
_SWITCH = r"(?m)^(\w+) \w+ .*> (\d+) [-+]\d+\tcheckout: moving from (\S+) to \S+$"
_LOG_TAIL = 1 << 16


class Switch(NamedTuple):
    """When a work tree left a branch, and the commit that it was at."""

    at: int
    branch: str
    commit: str


def is_plan(path: str) -> bool:
    """A Markdown file that is named like a plan, or lies in a folder of plans."""
    *folders, name = path.lower().replace("\\", "/").split("/")
    return name.endswith(".md") and bool(re.search(_PLAN_NAME, name) or {"plans", "specs"} & set(folders[-2:]))


def plans_among(paths: Iterable[str]) -> list[str]:
    return [path for path in dict.fromkeys(paths) if is_plan(path)][:MAX_SPECS]


def plans_in(folder: str) -> list[str]:
    """Best first: in the folder before in its `docs/`, then `PLAN.md` before `ROADMAP.md`."""
    found: list[str] = []
    for place in (folder, os.path.join(folder, "docs")) if os.path.isabs(folder) else ():
        try:
            names = [name for name in os.listdir(place) if is_plan(name)]
        except (OSError, ValueError):
            continue
        found += [os.path.join(place, name) for name in sorted(names, key=_rank)]
    return found[:MAX_SPECS]


def _rank(name: str) -> tuple[int, int, str]:
    return next((rank for rank, word in enumerate(_PLAN_WORDS) if word in name.lower()), 0), len(name), name


def work_tree(folder: str) -> str | None:
    """The top of the git work tree that holds `folder`."""
    if not os.path.isabs(folder) or not os.path.isdir(folder):
        return None
    while not os.path.exists(os.path.join(folder, ".git")):
        folder, name = os.path.split(folder)
        if not name:
            return None
    return folder


def checkout_around(folder: str) -> str | None:
    """The top of its work tree, or outside git the folder itself. None if there is no such folder."""
    return work_tree(folder) or (folder if os.path.isabs(folder) and os.path.isdir(folder) else None)


def git_folders(folder: str) -> tuple[str, str] | None:
    """The work tree's own git folder, and the one that it shares with the repository's other work trees."""
    if not (top := work_tree(folder)):
        return None
    own = os.path.join(top, ".git")
    if linked := git_config.read(own):
        own = os.path.join(top, linked.removeprefix("gitdir:").strip())
    return own, os.path.join(own, git_config.read(os.path.join(own, "commondir")).strip())


def is_copy_of(folder: str, original: str) -> bool:
    """Whether `folder` is in another work tree of the repository that holds `original`, or in a clone made from it."""
    if not (ours := git_folders(folder)) or not (theirs := git_folders(original)):
        return False
    sources = [ours[1], os.path.join(origin, ".git")] if (origin := repository(folder)) else [ours[1]]
    return os.path.realpath(theirs[1]) in map(os.path.realpath, sources)


def main_work_tree(folder: str) -> str | None:
    """The top of the work tree, or for a linked one the work tree or bare repository that it was added to."""
    if not (shared := _shared_git_folder(folder)):
        return work_tree(folder)
    above = os.path.dirname(shared)
    own = git_folders(above) if work_tree(above) == above else None
    return above if own and os.path.realpath(own[1]) == os.path.realpath(shared) else shared


def trusted_as(folder: str) -> str | None:
    """Where a client's trust in a work tree is looked up. For a linked one, that is above the shared git folder."""
    shared = _shared_git_folder(folder)
    return os.path.dirname(shared) if shared else work_tree(folder)


def _shared_git_folder(folder: str) -> str | None:
    """None unless the folder is in a linked work tree."""
    found = git_folders(folder)
    return common if found and os.path.normpath(found[0]) != (common := os.path.normpath(found[1])) else None


def work_trees(folder: str) -> list[str]:
    """The tops of all work trees of the repository that holds `folder`, the main one first."""
    if not (found := git_folders(folder)):
        return []
    tops, linked = [main_work_tree(folder) or folder], os.path.join(found[1], "worktrees")
    for name in sorted(os.listdir(linked)) if os.path.isdir(linked) else ():
        if pointer := git_config.read(os.path.join(linked, name, "gitdir")).strip():
            tops.append(os.path.dirname(os.path.normpath(os.path.join(linked, name, pointer))))
    return [top for top in tops if work_tree(top) == top]


def repository(folder: str) -> str | None:
    """The URL of `origin`, else of the first remote."""
    remotes = git_config.remotes(os.path.join(found[1], "config")) if (found := git_folders(folder)) else {}
    url = remotes.get("origin") or next(iter(remotes.values()), None)
    return without_credentials(url) if url else None


def branch(folder: str) -> str | None:
    """The branch that is checked out, or DETACHED. None outside git."""
    if not (found := git_folders(folder)):
        return None
    name = git_config.read(os.path.join(found[0], "HEAD")).strip()
    if name == _IN_REFTABLE:
        ref = _ask_git(folder, os.environ, "rev-parse", "--symbolic-full-name", "HEAD")
        return ref and ref.removeprefix("refs/heads/")
    if name.startswith("ref: refs/heads/"):
        return name.removeprefix("ref: refs/heads/")
    return DETACHED if is_commit_id(name) else None


def head(folder: str, wanted_branch: str | None) -> str | None:
    """The commit that is checked out, unless the folder has moved on to another branch than the session's."""
    if not (found := git_folders(folder)) or (wanted_branch and branch(folder) not in (wanted_branch, DETACHED)):
        return None
    name: str | None = git_config.read(os.path.join(found[0], "HEAD")).strip()
    if name == _IN_REFTABLE:
        name = _ask_git(folder, os.environ, "rev-parse", "HEAD")
    elif name and name.startswith("ref: "):
        name = git_config.read_ref(found[1], name.removeprefix("ref: "))
    return name if name and is_commit_id(name) else None


def switches(folder: str) -> list[Switch]:
    """The latest in git's log of HEAD, the oldest first."""
    if not (found := git_folders(folder)) or not os.path.isfile(log := os.path.join(found[0], "logs", "HEAD")):
        return []
    try:
        with open(log, "rb") as file:
            file.seek(max(0, os.path.getsize(log) - _LOG_TAIL))
            tail = file.read().decode(errors="replace")
    except OSError:
        return []
    return [
        Switch(int(at), DETACHED if left == commit else left, commit) for commit, at, left in re.findall(_SWITCH, tail)
    ]


def root_commit(folder: str, env: Mapping[str, str]) -> str | None:
    return _ask_git(folder, env, "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--")


def has_commit(folder: str, commit: str, env: Mapping[str, str]) -> bool:
    """`--missing` keeps a partial clone from fetching it."""
    if not is_commit_id(commit) or not work_tree(folder):
        return False
    return bool(_ask_git(folder, env, "rev-list", "--missing=allow-any", "--no-walk", commit, "--"))


def is_commit_id(name: str) -> bool:
    return name.isalnum() and len(name) in (40, 64)


def _ask_git(folder: str, env: Mapping[str, str], *arguments: str) -> str | None:
    from handoff.base import git

    try:
        done = git.run(arguments, env, cwd=folder, timeout=2)
    except HandoffError:
        return None
    return None if done.status else done.text or None
