"""Searches this machine for what an `exclude` entry covers, and for what a mistyped one was meant to."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from itertools import islice
from pathlib import PurePath

from handoff.home.exclude.paths import comparable, entries, is_pattern, locate
from handoff.home.exclude.rule import Rule, forms_of

_MAX_SEARCHED = 20_000


def covered(rule: Rule, user_home: str, known: Iterable[str]) -> list[str]:
    """The topmost files and folders that it covers, with links followed. `known` adds places to look at."""
    nearby = (candidate for path in rule.paths for candidate in _candidates(path, user_home))
    above = (str(folder) for path in known for folder in (PurePath(path), *PurePath(path).parents))
    matches = (path for path in {*nearby, *above} if rule.covers(forms_of(path)) and os.path.exists(path))
    found = {PurePath(os.path.realpath(path)) for path in matches}
    return sorted(str(path) for path in found if found.isdisjoint(path.parents))


def nearest(path: str, user_home: str) -> str | None:
    """The existing path that is spelt most like one that does not exist, else one of that name in the home folder."""
    if not os.path.isabs(path) or is_pattern(path):
        return None
    found, rest = locate(path)
    for name in rest:
        names = {comparable(entry.name)[:-1]: entry.path for entry in entries(found)}
        if not (close := get_close_matches(comparable(name)[:-1], names, 1)):
            wanted = comparable(rest[-1])
            return next((each for each in _below(user_home) if comparable(os.path.basename(each)) == wanted), None)
        found = names[close[0]]
    return found if os.path.exists(found) else None


def _candidates(path: str, user_home: str) -> Iterable[str]:
    found, rest = locate(path) if os.path.isabs(path) else (user_home, [path])
    if not rest:
        return [found]
    return _below(found) if is_pattern(rest[0]) else ()


def _below(top: str) -> Iterator[str]:
    return islice(_walk(top), _MAX_SEARCHED)


def _walk(top: str) -> Iterator[str]:
    """The shallowest first. Hidden folders are named but not entered."""
    folders = deque([top])
    while folders:
        for entry in entries(folders.popleft()):
            yield entry.path
            if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                folders.append(entry.path)
