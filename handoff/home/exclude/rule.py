"""Decides which paths one `exclude` entry covers."""

import os
from fnmatch import fnmatchcase

from handoff.base import system
from handoff.home.exclude.paths import comparable, exists, is_pattern, real_forms, visible
from handoff.home.places import Places

_ALL_BELOW = ("", "*", "**", "*.*", "...", ".")


class Rule:
    """`paths` holds the entry as it is written, then whatever else it may have meant."""

    def __init__(self, entry: str, places: Places) -> None:
        self.entry = entry
        readings = (_folder_of(places.expand(reading)) for reading in _readings(entry, places))
        self.paths = list(dict.fromkeys(readings))
        forms = {comparable(form) for path in self.paths for form in (path, *real_forms(path))}
        # YAML takes the end of `~/Project #2` for a comment, so that the entry arrives as `~/Project`.
        self._prefixes = (*forms, *(f"{form[:-1]} #" for form in forms))
        self._patterns = {f"{each}*" for form in forms if is_pattern(form) for each in _patterns(form)}

    def covers(self, forms: set[str]) -> bool:
        """`forms` comes from `forms_of`."""
        return any(
            form.startswith(self._prefixes) or any(fnmatchcase(form, pattern) for pattern in self._patterns)
            for form in forms
        )


def forms_of(path: str) -> set[str]:
    """A file or folder as it is named, and where it really lies."""
    return {comparable(form) for form in {path, os.path.realpath(path) if os.path.isabs(path) else path}}


def _readings(entry: str, places: Places) -> list[str]:
    is_plain = all(sign.isalnum() or sign in "/-_.*" for sign in entry.removeprefix("~")) and not entry.endswith(".")
    lacks_drive = system.WINDOWS and entry.startswith("/")
    if (is_plain and not lacks_drive) or exists(_folder_of(places.expand(entry))):
        return [entry]
    from handoff.home.exclude.slips import guesses

    return [entry, *guesses(entry, places)]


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
