"""Checks the files that a session edited against git. It only reads."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from handoff.agents import project
from handoff.base import git
from handoff.base.text import publishable
from handoff.errors import HandoffError
from handoff.home.config import Config

if TYPE_CHECKING:
    from handoff.formats.digest import WorkTree

_MAX_UNCOMMITTED = 500
_TIMEOUT = 10


def work_tree_of(config: Config, folder: str, edited: list[str], since: float) -> WorkTree | None:
    """None where git cannot say. Its paths start as `folder` does, also where that is reached through a link."""
    if not (top := project.work_tree(folder)):
        return None

    full = {path: os.path.normpath(os.path.join(folder, path)) for path in edited}
    inside = {_name(top, full[path]): path for path in edited if _is_in(top, full[path])}
    try:
        dirty = _dirty(config, top)
        committed = set(_committed(config, top, since)) if inside else set()
        given = os.fsencode("\0".join(inside))
        ignored = _names(config, top, "check-ignore", "-z", "--stdin", input=given) if inside else []
    except HandoffError:
        return None
    clean = inside.keys() - {*dirty, *ignored}
    paths = (inside.get(name) or os.path.join(top, os.path.normpath(name)) for name in dirty)
    uncommitted = sorted((path for path in paths if not config.excludes(path)), key=_changed_at, reverse=True)
    listed = uncommitted[:_MAX_UNCOMMITTED]
    return {
        "uncommitted": [publishable(path, 500) for path in listed],
        "older": [publishable(path, 500) for path in listed if _touched_at(path) < since],
        "branch": publishable(project.branch(top) or "", 200),
        "more_uncommitted": len(uncommitted[_MAX_UNCOMMITTED:]),
        "committed": [path for name, path in inside.items() if name in clean and name in committed],
        "unchanged": [path for name, path in inside.items() if name in clean and name not in committed],
    }


def changed_since(config: Config, folder: str, since: float) -> list[str] | None:
    """The files that were written, removed or committed since then, as git names them. None where git cannot say."""
    if not (top := project.work_tree(folder)):
        return None
    try:
        dirty, committed = _dirty(config, top), _committed(config, top, since)
    except HandoffError:
        return None
    names = {*committed, *(name for name in dirty if _touched_at(os.path.join(top, name)) >= since)}
    return [publishable(name, 500) for name in sorted(names) if not config.excludes(os.path.join(top, name))]


def _touched_at(path: str) -> float:
    """For a file that is gone, when its folder last changed."""
    return _changed_at(path) if os.path.lexists(path) else _touched_at(os.path.dirname(path))


def _dirty(config: Config, top: str) -> list[str]:
    lines = _names(config, top, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    return [line[3:] for line in lines]


def _committed(config: Config, top: str, since: float) -> list[str]:
    options = "--min-parents=1", "--format=", "--name-only", "--no-renames", "-z"
    return _names(config, top, "log", f"--since=@{int(since)} +0000", *options)


def _names(config: Config, top: str, *arguments: str, input: bytes | None = None) -> list[str]:
    options = ["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false"]
    done = git.run([*options, *arguments], config.env, cwd=top, timeout=_TIMEOUT, input=input)
    if done.status and arguments[0] == "status":
        raise HandoffError("GIT_FAILED", done.errors)
    return list(filter(None, done.text.split("\0")))


def _is_in(top: str, path: str) -> bool:
    """Whether this work tree answers for the file, and not a submodule or another work tree inside it."""
    while not os.path.isdir(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    return project.work_tree(os.path.realpath(path)) == os.path.realpath(top)


def _name(top: str, path: str) -> str:
    return os.path.relpath(os.path.realpath(path), os.path.realpath(top)).replace(os.sep, "/")


def _changed_at(path: str) -> float:
    try:
        return os.lstat(path).st_mtime
    except OSError:
        return 0
