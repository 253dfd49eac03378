"""Refuses an `exclude` entry that names nothing here and looks like a slip. Any other may be another machine's."""

import os
import re
from collections.abc import Iterator

from handoff.errors import HandoffError
from handoff.home.exclude.paths import entries, exists, locate, visible
from handoff.home.exclude.rule import Rule
from handoff.home.places import Places

_ONE_PATH = "Write one path on each line, after '- ', with nothing behind it."
# YAML joins a line that is indented too far, or has no dash, to the line above.
_FLAWS = (
    (
        r"""\n.|.~[/\\]|(?:[\s,;、|"']|\s-|[^\s/]\S:)(?:/[^\s/]|\*+[/.]\w|[A-Za-z]:[/\\])""",
        "holds a second path",
        _ONE_PATH,
    ),
    (r"\{[^{}]*,[^{}]*\}|\*[^/]*[,;、|#]|\s//\s*\w|\w/#", "holds a list or a remark", _ONE_PATH),
    (r"""(?:[,;、。|:`"']|[^./]\.)\s*$""", "ends in punctuation", _ONE_PATH),
    # Lower-case `$id` is left alone: web frameworks name folders so.
    (r"\$[A-Z_]{2,}\b|\$\{\w+\}|\$\(\w+\)|\$env:\w+|%\w+%", "holds a variable", "Write its value, or * for any."),
    (r"""\\[ (]|/["']""", "is quoted as for a shell", "Write the name as it is."),
)
_WRONG_HOME = r"(?i)^(?:[a-z]:)?/(?:(?:home|users)/[^/]+/)?"


def refuse_slips(rules: list[Rule], places: Places) -> None:
    """Raises CONFIG_INVALID. It looks at the disk, since the folder that was meant may have appeared just now."""
    where = f"{places.path('config.yaml')}: exclude:"
    for rule in rules:
        if exists(rule.path) or exists(visible(rule.path)):
            continue
        for pattern, flaw, cure in _FLAWS:
            if re.search(pattern, visible(rule.entry).strip()):
                raise HandoffError("CONFIG_INVALID", f"{where} {rule.entry!r} {flaw}.", cure)
        for path in _resembling(rule.path, places.user_home):
            if not any(each.covers({path, os.path.realpath(path)}) for each in rules):
                message = f"{where} {rule.entry!r} is not on this machine, but {places.shorten(path)} is."
                raise HandoffError(
                    "CONFIG_INVALID", message, "Correct the entry. If it is right, create what it names."
                )


def _resembling(path: str, user_home: str) -> Iterator[str]:
    """Yields what exists under a similar name, one folder deeper, or in this machine's home in place of another's."""
    if not os.path.isabs(path):
        return
    found, rest = locate(path)
    if rest[0].startswith("*"):
        return
    yield from _spelt_like(found, rest)
    elsewhere = [os.path.join(entry.path, *rest) for entry in entries(found) if not entry.name.startswith(".")]
    if found == user_home:
        yield from filter(os.path.isdir, elsewhere)
    elif os.path.isdir(in_home := os.path.join(user_home, re.sub(_WRONG_HOME, "", path.replace("\\", "/")))):
        yield in_home


def _spelt_like(folder: str, names: list[str]) -> Iterator[str]:
    """Yields the paths below `folder` whose names are close to `names`, down to the first wildcard."""
    wanted = _letters(names[0])
    parts = _parts(names[0])
    for entry in entries(folder):
        letters = _letters(entry.name)
        if "*" in names[0] and letters == wanted:  # `acme-*` is no slip for `acme`
            continue
        if _is_close(wanted, letters):
            is_last = len(names) == 1 or "*" in names[1]
            yield from [entry.path] if is_last else _spelt_like(entry.path, names[1:])
        elif not entry.name.startswith(".") and (letters in parts or [_stem(entry.name)] == list(map(_stem, names))):
            yield entry.path


def _stem(name: str) -> str:
    return os.path.splitext(name)[0].casefold()


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", visible(name).casefold())


def _parts(name: str) -> set[str]:
    """Returns what a name would be if the rest were a remark or a list, as in `acme (NDA)` or `acme, globex`."""
    name = visible(name)
    beginnings = [name[: end.start()] for end in re.finditer(r"[^\w.-]", name)]
    return set(map(_letters, [*beginnings, *re.split(r"[,;、|]|\s(?:-|and|or)\s", name)])) - {""}


def _is_close(typed: str, real: str) -> bool:
    """Whether one letter is wrong, missing or out of place, or two in a long name."""
    longest = max(len(typed), len(real))
    allowed = 0 if longest < 3 else 1 if longest < 8 else 2
    if not typed or abs(len(typed) - len(real)) > allowed or len(set(typed) - set(real)) > allowed:
        return False
    from difflib import SequenceMatcher

    return longest - sum(block.size for block in SequenceMatcher(None, typed, real).get_matching_blocks()) <= allowed
