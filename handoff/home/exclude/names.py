"""Takes the names of excluded files out of what is about to be published."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from functools import cache, partial
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar, cast

from handoff.home.exclude.paths import entries, locate
from handoff.home.exclude.search import walk

if TYPE_CHECKING:
    from handoff.home.config import Config

T = TypeVar("T")

MASK = "[excluded]"
_MAX_NAMES = 2000  # below one excluded folder
_SHORTEST_CUT = 5
# The fields that hold a person's or an agent's words, and those that list files.
_PROSE = """
    title goal latest_request todos todos_done call published check short_check checks output next_action next_step
    note constraints lookup text after last_words summary plan left_out skills denied running
""".split()  # noqa: SIM905
_FILES = "files", "files_changed", "specs", "inputs", "artifacts", "expects"
# Each finds what may be a path: between quotes, as a shell splits words, and between words that take no spaces.
_PATHS = (
    r"""(?<!\w)(["'`])(?P<path>[~\w./\\][^"'`\n]{1,300})\1""",
    r"""(?P<path>(?:\b[A-Za-z]:(?=[/\\]))?(?:\\ |[^\s"'`“”‘’<>|;&,=:(){}\[\]，。；：、！？（）「」])+)""",
    r"(?P<path>[A-Za-z0-9_.~/\\-]+)",
)


class Names:
    """Judges a relative path from the folder of the session or task in which it stands."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._excludes = cache(config.excludes)
        self._names_in = cache(self._find_names)

    def hidden(self, value: T, folder: str, public: Collection[str] = ()) -> T:
        """Returns a JSON value without excluded files in its lists, and with masks in its prose but for `public`."""

        def clean(value: Any, field: str, folder: str) -> Any:
            if isinstance(value, dict):
                folder = _folder_of(value) or folder
                return {key: clean(inner, key, folder) for key, inner in value.items()}
            if isinstance(value, list):
                kept = (item for item in value if field not in _FILES or not is_excluded(item, folder))
                return [clean(item, field, folder) for item in kept]
            is_prose = isinstance(value, str) and field in _PROSE and value not in public
            return self.text(value, folder) if is_prose else value

        def is_excluded(file: Any, folder: str) -> bool:
            path = file.get("path") if isinstance(file, dict) else file
            return isinstance(path, str) and path not in public and self._excludes(self._full(path, folder))

        return cast("T", clean(value, "", folder))

    def text(self, text: str, folder: str) -> str:
        quoted, *unquoted = _PATHS
        mask_path = partial(self._masked_path, folder)
        text = re.sub(quoted, mask_path, text)
        folded = text.replace("\\ ", " ").casefold()
        # Before the words, since a known name may have spaces.
        for name in self._names_in(folder):
            if (name[:_SHORTEST_CUT] if "…" in text else name).casefold() in folded:
                text = re.sub(_pattern_for(name), MASK, text, flags=re.IGNORECASE)
        for pattern in unquoted:
            text = re.sub(pattern, mask_path, text)
        return text

    def _masked_path(self, folder: str, found: re.Match[str]) -> str:
        path = found["path"].lstrip("@*").rstrip(".!?*…")
        # What is left of a URL starts with two slashes, and must not be looked up as a network share.
        meant = re.sub(r"^[/\\]{2,}", "/", re.sub(r"^\$HOME\b", "~", path.replace("\\ ", " ")))
        full = self._full(meant, folder)
        is_a_path = path and path != MASK[1:-1] and (re.search(r"[/\\]|\.\w", path) or os.path.lexists(full))
        return found[0].replace(path, MASK, 1) if is_a_path and self._excludes(full) else found[0]

    def _full(self, path: str, folder: str) -> str:
        return os.path.normpath(os.path.join(folder, self._config.expand(path)))

    def _find_names(self, folder: str) -> list[str]:
        """Returns the names by which an excluded file is known without its path, the longest first.

        They are those of the files that an entry names, and of those in the excluded folders of this project.
        """
        inside = tuple(os.path.join(each, "") for each in self._config.places_of(_top_of(folder))) if folder else ()
        named = [found for found, rest in (locate(rule.path) for rule in self._config.exclude_rules) if not rest]
        here = {entry.path: self._excludes(entry.path) for entry in entries(folder)}
        names = set()
        for path in {*named, *filter(here.get, here)}:
            if os.path.isfile(path):
                names.add(os.path.basename(path))
            elif path in here or os.path.realpath(path).startswith(inside):
                names.update(_names_below(path))
        names -= {os.path.basename(path) for path, is_excluded in here.items() if not is_excluded}
        # A plain word, such as `notes`, is taken for a name only as a part of a path.
        return sorted((name for name in names if not name.isalpha() and len(name) > 3), key=lambda name: -len(name))


def _names_below(folder: str) -> Iterator[str]:
    return (os.path.basename(path) for path in islice(walk(folder), _MAX_NAMES) if os.path.isfile(path))


def _pattern_for(name: str) -> str:
    """Matches a name with the folders before it, or what a cut has left of it."""
    cuts = [f"{re.escape(name[:end])} ?(?=…)" for end in range(len(name) - 1, _SHORTEST_CUT - 1, -1)]
    whole = re.escape(name).replace(r"\ ", r"\\? ") + r"(?![A-Za-z0-9_])"
    return rf"(?<![A-Za-z0-9_.~/\\-])(?:[A-Za-z0-9_.~/\\-]*[/\\])?(?:{'|'.join([whole, *cuts])})"


def _top_of(folder: str) -> str:
    """Returns the top of the work tree that holds `folder`, or else the folder."""
    top = folder
    while not os.path.lexists(os.path.join(top, ".git")):
        top, name = os.path.split(top)
        if not name:
            return folder
    return top


def _folder_of(record: dict[str, Any]) -> str | None:
    match record:
        case {"cwd": str(folder)} | {"folder": str(folder)} | {"project": {"folder": str(folder)}}:
            return folder
    return None
