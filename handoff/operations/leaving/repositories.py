"""Finds the repositories that may have our git hooks. Version 0.1.0 kept no record of them."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from handoff.agents import project
from handoff.errors import HandoffError
from handoff.formats.vocabulary import CARRY_ALWAYS
from handoff.home import installs, state
from handoff.home.config import Config
from handoff.index.contents import read_index
from handoff.operations.history.log import logged
from handoff.operations.install.targets import GIT

MAX_FOLDERS = 200_000
_MAX_NAMED = 5
_NOT_PROJECTS = {".git", ".cache", ".venv", ".Trash", "node_modules", "site-packages", "Library", "AppData"}


def recorded(config: Config) -> list[str]:
    """The current one, and those in which hooks were installed or have fired."""
    here = project.work_tree(os.getcwd())
    return [*filter(None, [here]), *(path for agent, path in installs.noted(config) if agent == GIT)]


def searched(config: Config, notes: list[str]) -> Iterator[str]:
    """Those that this machine's sessions and tasks worked in, and those below the user's home folder."""
    yield from filter(None, map(project.work_tree, sorted(set(_worked_in(config)))))
    waiting, refused = deque([config.user_home]), []
    for _ in range(MAX_FOLDERS):
        if not waiting:
            break
        folder = waiting.popleft()
        try:
            entries = {entry.name: entry for entry in os.scandir(folder)}
            if {"HEAD", "objects", "refs"} <= entries.keys():  # a bare one
                yield folder
                continue
            if ".git" in entries:
                yield folder
            below = (entry for name, entry in entries.items() if name not in _NOT_PROJECTS)
            waiting += sorted(entry.path for entry in below if entry.is_dir(follow_symlinks=False))
        except PermissionError:
            refused.append(config.shorten(folder))
        except OSError:
            continue
    if waiting:
        notes.append(
            f"The search for repositories stopped after the {MAX_FOLDERS:,} folders nearest to your home folder."
        )
    if refused:
        more = f" and {len(refused) - _MAX_NAMED} more" if len(refused) > _MAX_NAMED else ""
        names = ", ".join(refused[:_MAX_NAMED])
        notes.append(f"The search for repositories was refused {names}{more}, so git hooks may remain there.")


def _worked_in(config: Config) -> Iterator[str]:
    yield from state.load(config.path(CARRY_ALWAYS))
    with suppress(HandoffError):  # a broken index must not keep anyone from leaving
        index = read_index(config)
        yield from (session["cwd"] for snapshot in index.of_host(config.host) for session in snapshot["sessions"])
        yield from (card["project"]["folder"] for card in index.cards if card["project"]["host"] == config.host)
        yield from (event.get("cwd", "") for _, host, event in logged(config)[0] if host == config.host)
