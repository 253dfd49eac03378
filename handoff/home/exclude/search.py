"""Searches this machine for what an `exclude` entry covers."""

import os
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import PurePath

from handoff.base import system
from handoff.home.exclude.paths import entries, is_pattern, locate
from handoff.home.exclude.rule import Rule

_MAX_SEARCHED = 20_000
# macOS asks the user before a program may look into one of these, or into parts of it.
_GUARDED = ("Desktop", "Documents", "Downloads", "Library", "Movies", "Music", "Pictures")


def covered(rule: Rule, user_home: str, known: Iterable[str]) -> list[str]:
    """The topmost files and folders that it covers, with links followed. `known` adds places to look at."""
    nearby = _candidates(rule.path, user_home)
    above = (str(folder) for path in known for folder in (PurePath(path), *PurePath(path).parents))
    matches = (
        path for path in {*nearby, *above} if rule.covers({path, os.path.realpath(path)}) and os.path.exists(path)
    )
    found = {PurePath(os.path.realpath(path)) for path in matches}
    return sorted(str(path) for path in found if found.isdisjoint(path.parents))


def _candidates(path: str, user_home: str) -> Iterable[str]:
    found, rest = locate(path) if os.path.isabs(path) else (user_home, [path])
    if not rest:
        return [found]
    guarded = [os.path.join(user_home, name) for name in _GUARDED] if system.MACOS else []
    return islice(walk(found, guarded), _MAX_SEARCHED) if is_pattern(rest[0]) else ()


def walk(top: str, closed: Collection[str] = ()) -> Iterator[str]:
    """The shallowest first. Hidden and `closed` folders are named but not entered."""
    folders = deque([top])
    while folders:
        for entry in entries(folders.popleft()):
            yield entry.path
            if entry.is_dir(follow_symlinks=False) and not entry.name.startswith(".") and entry.path not in closed:
                folders.append(entry.path)
