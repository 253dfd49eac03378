"""Finds the files of a checkout that make git, an agent or an editor run a program. It runs no git there."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from handoff.agents import all_agents, project
from handoff.agents.roots import roots_of
from handoff.base import git, system
from handoff.home.config import Config
from handoff.operations.journal import disk
from handoff.operations.journal.walking import REBUILT, is_linked_work_tree
from handoff.rules import steering

GIT = ".git/"
MAX_DEPTH = 4  # of the folders in which a name such as `.claude` is looked for
_GIT_FILES = ("config", "config.worktree", "commondir", "info/attributes")
_GIT_FOLDERS_IN = ("modules", "worktrees")


class Scope(NamedTuple):
    """Where to look. It is settled before the run, so that the run cannot move it."""

    top: str
    git_folder: str
    named: list[str]  # the files and folders to which git's settings or a guarded link lead
    passed_over: list[str]  # the agents' own folders, handoff's, and other work trees

    def place_of(self, name: str) -> tuple[str, str]:
        """Returns the folder that a name lies in, and its path there. Git's folder may be outside the checkout."""
        return (self.git_folder, name.removeprefix(GIT)) if name.startswith(GIT) else (self.top, name)


def scope_of(config: Config, top: str) -> Scope:
    folders = project.git_folders(top)
    own = [config.home, *(root.path for agent in all_agents() if agent.folders for root in roots_of(config, agent))]
    own += [agent.active_folder(config) for agent in all_agents() if agent.folders]
    if top == os.path.realpath(config.user_home):
        own += [os.path.join(top, name) for name in os.listdir(top) if name.startswith(".")]
    own += project.work_trees(top)
    git_folder = os.path.realpath(folders[1] if folders else os.path.join(top, ".git"))
    scope = Scope(top, git_folder, _within(top, _named_by_git(config, top) if folders else []), _within(top, own))
    links = (disk.at(*scope.place_of(name)) for name, item in items_in(scope).items() if item.kind == "link")
    return scope._replace(named=[*scope.named, *_within(top, list(links))])


def _named_by_git(config: Config, top: str) -> list[str]:
    """Returns the folder of its hooks, and the files that its settings include."""
    hooks = git.run(["rev-parse", "--git-path", "hooks"], config.env, cwd=top, timeout=30).text
    asked = ["config", "--show-origin", "--type=path", "-z", "--get-regexp", r"^include.*\.path$"]
    listed = git.run(asked, config.env, cwd=top, timeout=30).text
    included = (os.path.join(os.path.dirname(by), path) for by, path in re.findall("file:(.*?)\0.*\n(.*?)\0", listed))
    return [os.path.join(top, path) for path in (hooks, *included) if path]


def _within(top: str, paths: list[str]) -> list[str]:
    inside = {os.path.realpath(path) for path in paths}
    names = (path[len(top) + 1 :].replace(os.sep, "/") for path in inside if path.startswith(top + os.sep))
    return sorted(name for name in names if not f"{name}/".startswith(GIT))


def items_in(scope: Scope) -> dict[str, disk.Item]:
    """Returns the guarded files and links by name. One that cannot be read is known by its permissions alone."""
    found = {}
    for name in {*_in_project(scope, "", 0), *_in_git(scope, GIT), *_named(scope)}:
        try:
            item = disk.item_at(*scope.place_of(name))
        except PermissionError:
            item = disk.Item("special")
        if item and item.kind != "folder":
            found[name] = item
    return found


def _entries(scope: Scope, prefix: str) -> list[tuple[str, bool]]:
    """Returns the names in a folder, each with whether it is a folder. `prefix` is empty or ends with a slash."""
    with suppress(OSError), os.scandir(disk.at(*scope.place_of(prefix))) as entries:
        found = [(prefix + entry.name, entry.is_dir(follow_symlinks=False)) for entry in entries]
        return [(name, is_folder) for name, is_folder in found if name not in scope.passed_over]
    return []


def _in_project(scope: Scope, prefix: str, depth: int) -> Iterator[str]:
    for name, is_folder in _entries(scope, prefix):
        if name == ".git" or steering.runs_programs(name):
            yield name
            if is_folder and name != ".git":
                yield from (each for each in _below(scope, name) if not steering.is_clients_own(each))
        elif is_folder and depth < MAX_DEPTH and _is_project_folder(scope, name):
            yield from _in_project(scope, f"{name}/", depth + 1)


def _is_project_folder(scope: Scope, name: str) -> bool:
    return name.rpartition("/")[2] not in (".git", *REBUILT) and not is_linked_work_tree(disk.at(scope.top, name))


def _below(scope: Scope, folder: str) -> Iterator[str]:
    for name, is_folder in _entries(scope, f"{folder}/"):
        yield name
        if is_folder and not steering.is_clients_own(name):
            yield from _below(scope, name)


def _named(scope: Scope) -> Iterator[str]:
    for name in scope.named:
        yield from (name, *_below(scope, name))


def _in_git(scope: Scope, prefix: str) -> Iterator[str]:
    """Git's folder holds one more of its kind for each submodule and each linked work tree."""
    yield from (prefix + name for name in (*_GIT_FILES, "hooks"))
    yield from (name for name in _below(scope, f"{prefix}hooks") if not name.endswith(".sample"))
    folders = [f"{prefix}{name}/" for name in _GIT_FOLDERS_IN]
    for folder in folders:
        for name, is_folder in _entries(scope, folder):
            if is_folder and os.path.exists(disk.at(*scope.place_of(f"{name}/HEAD"))):
                yield from _in_git(scope, f"{name}/")
            elif is_folder:  # a part of a submodule's name
                folders.append(f"{name}/")


def has_same_effect(config: Config, name: str, old: str, new: str) -> bool:
    """Returns whether two copies differ only in what tools write by themselves, and what runs nothing."""
    if name.startswith(GIT) and name.endswith("/config"):
        return _git_settings(config, old) == _git_settings(config, new)
    with suppress(ValueError, AttributeError, RecursionError):
        return _without_stamps(old) == _without_stamps(new)
    return False


def _without_stamps(path: str) -> str:
    """The order of the rest is kept, since it ranks some clients' rules."""
    settings = json.loads(system.read_bytes(path))
    return json.dumps({key: value for key, value in settings.items() if key not in steering.STAMPS})


def _git_settings(config: Config, path: str) -> tuple[int, list[str]]:
    done = git.run(["config", "--file", path, "--list", "-z"], config.env, cwd=config.home, timeout=30)
    return done.status, [setting for setting in done.text.split("\0") if setting and not steering.is_upstream(setting)]
