"""What an `exclude` entry may have meant, when as it is written it names nothing on this machine.

The guesses are excluded besides the entry, never in its place, so a wrong one can only keep too much out.
"""

import os
import re
from collections.abc import Iterator

from handoff.base import system
from handoff.home.exclude.paths import exists, visible
from handoff.home.places import Places

# Where a second path begins. YAML joins a line that is indented too far, or has no dash, to the line above.
_NEXT_PATH = r"""(?x)
    (?=~[/\\])
  | (?: (?<=[\s,;、|"']) | (?<=\s-) | (?<=\S\S:) ) (?= /[^\s/] | \*+[/.]?[^\s*/] | [A-Za-z]:[/\\] )
"""
# Where a path may end, and a separator or a remark begin.
_END = r"[,;、。|#]|(?<=[^/\\])\(|\s+[^\w\s*]|\s(?:and|or)\s*$|(?<!\.)[.:!\]`和与及]+\s*$"
_SEPARATOR = r"[,;、|]|\s-\s"
_HOME = r"\$HOME\b|\$\{HOME\}|%USERPROFILE%"
# Lower-case `$id` is left alone: web frameworks name folders so.
_VARIABLE = r"\$[A-Z_]{2,}\b|\$\{\w+\}|\$\(\w+\)|\$env:\w+|%\w+%"
_DRIVE = r"(?<![^\s,;])/(?:mnt/|cygdrive/)?([A-Za-z]):?(?=[/\\])"  # as Git Bash, WSL, Cygwin and URLs write it


def guesses(entry: str, places: Places) -> list[str]:
    """A variable stands for anything, since a hook and a shell need not agree on its value."""
    text = re.sub(_VARIABLE, "*", re.sub(_HOME, "~", visible(entry)))
    text = re.sub(_DRIVE, r"\1:", text) if system.WINDOWS else text
    pieces = [piece for piece in re.split(_NEXT_PATH, text) if piece.strip("/ ")]
    return [
        guess
        for piece in pieces
        for spelling in _spellings(piece.strip(), places)
        for guess in _without_remarks(spelling, places)
    ]


def _spellings(text: str, places: Places) -> list[str]:
    """Also as a shell would read it: without quotes and escapes, and with `{a,b}` written out."""
    if exists(places.expand(text)):
        return [text]
    unescaped = re.sub(r"\\(?=[^\w\\*])", "", text)
    unquoted = re.sub(r"""["']""", "", unescaped)
    return list(dict.fromkeys([text, unescaped, unescaped.rstrip("\"', "), *_without_braces(unquoted)]))


def _without_braces(text: str) -> list[str]:
    if not (found := re.search(r"\{([^{}]*,[^{}]*)\}", text)):
        return [text]
    before, after = text[: found.start()], text[found.end() :]
    return [each for word in found[1].split(",") for each in _without_braces(before + word.strip() + after)]


def _without_remarks(text: str, places: Places) -> Iterator[str]:
    """Ever shorter beginnings of the text, down to the first that exists, and the names that are listed after them."""
    yield text
    if exists(places.expand(text)):
        return
    for end in reversed([found.start() for found in re.finditer(_END, text)]):
        path, rest = text[:end], text[end:]
        if _is_inside_a_name(path, rest, places):
            return
        yield path
        yield from _listed_after(path, rest)
        if exists(places.expand(path)):
            return


def _is_inside_a_name(path: str, rest: str, places: Places) -> bool:
    """As in `~/Smith, Jones/new` where that firm's folder exists, or in `~/#archive`, which is not all of `~`."""
    if not path.strip("~/\\* "):
        return bool(re.search(r"\w", rest))
    name = re.split(r"[/\\]", rest)[0]
    return name != rest and bool(name.strip()) and exists(places.expand(path + name))


def _listed_after(path: str, rest: str) -> Iterator[str]:
    """In `~/clients/acme, globex` the second name lies beside the first. One with a slash may also start at `~`."""
    if re.match(_SEPARATOR, rest) and re.search(r"\w", name := re.split(_SEPARATOR, rest)[1].strip(" ~")):
        yield os.path.join(os.path.dirname(re.split(_SEPARATOR, path)[0].rstrip("/")), name)
        if "/" in name:
            yield f"~/{name}"
