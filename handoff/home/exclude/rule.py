"""Decides which paths one `exclude` entry covers."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from handoff.base import system
from handoff.home.exclude.paths import comparable, is_pattern, real_forms, visible
from handoff.home.places import Places

_ALL_BELOW = ("", "*", "**", "*.*", "...", ".")
_DRIVE = r"^/(?:mnt/|cygdrive/)?([A-Za-z]):?(?=[/\\])"  # as Git Bash, WSL, Cygwin and URLs write it


class Rule:
    def __init__(self, entry: str, places: Places) -> None:
        self.entry = entry
        self.path = _folder_of(places.expand(re.sub(_DRIVE, r"\1:", entry) if system.WINDOWS else entry))
        forms = {comparable(form) for form in (self.path, *real_forms(self.path))}
        # YAML takes the end of `~/Project #2` for a comment, so that the entry arrives as `~/Project`.
        self._prefixes = (*forms, *(f"{form[:-1]} #" for form in forms))
        self._patterns = {f"{each}*" for form in forms if is_pattern(form) for each in _patterns(form)}

    def covers(self, places: Iterable[str]) -> bool:
        """Whether it covers any of the places at which one file or folder lies."""
        return any(
            form.startswith(self._prefixes) or any(fnmatchcase(form, pattern) for pattern in self._patterns)
            for form in map(comparable, places)
        )


def _folder_of(path: str) -> str:
    """`acme/*` and `acme/**` mean the folder too: a session that ran in it has seen what lies below."""
    parent, name = os.path.split(path.replace("\\", os.sep) if path.endswith("*") else path)
    return _folder_of(parent) if parent and parent != path and visible(name).strip() in _ALL_BELOW else path


def _patterns(form: str) -> list[str]:
    """`/**/` may stand for no folder at all, and brackets may be part of a name."""
    first, *others = form.split("/**/", 4)
    patterns = [first]
    for other in others:
        patterns = [pattern + between + other for pattern in patterns for between in ("/", "/*/")]
    return [*patterns, *(pattern.replace("[", "[[]") for pattern in patterns)]
