"""Reads a repository's remotes and refs from its files.

A warm `list` and the session-start hook do so on each run, and can wait neither for git nor for dulwich's import.
"""

import os
import re

from handoff.base.system import read_bytes

# A section's header, a setting, or a comment. A value runs to a comment or the line's end, but for quotes and escapes.
_TOKEN = r"""(?sx)
    \[ (?P<section>[\w.-]+) (?:[ \t]+ "(?P<name>(?:[^"\\\n]|\\.)*)")? \]
  | (?P<key>[\w-]+) (?:[ \t]*= (?P<value>(?: [^"\\\n\#;] | \\. | "(?:[^"\\\n]|\\.)*" )*))?
  | [\#;][^\n]*
"""
_ESCAPES = {"n": "\n", "t": "\t", "b": "\b", "\n": "", None: ""}


def remotes(path: str) -> dict[str, str]:
    """Returns each remote's first URL, from the config file at `path`. Included files are not read."""
    found: dict[str, str] = {}
    remote = None
    for token in re.finditer(_TOKEN, read(path)):
        if token["section"]:
            remote = token["name"] if token["section"].lower() == "remote" else None
        elif remote and token["value"] and token["key"].lower() == "url":
            found.setdefault(_unquoted(remote), _unquoted(token["value"].strip()))
    return found


def _unquoted(text: str) -> str:
    return re.sub(r'(?s)\\(.)|"', lambda found: _ESCAPES.get(found[1], found[1]), text)


def read_ref(store: str, ref: str) -> str | None:
    """Returns what a ref holds, or None if there is no such ref. An empty file gives an empty text."""
    loose = _lines(os.path.join(store, ref))
    if loose is not None:
        return loose[0] if loose else ""
    for line in _lines(os.path.join(store, "packed-refs")) or ():
        commit, _, name = line.partition(" ")
        if name == ref:
            return commit
    return None


def _lines(path: str) -> list[str] | None:
    try:
        return read_bytes(path).decode("utf-8", "replace").splitlines()
    except (FileNotFoundError, NotADirectoryError):
        return None


def read(path: str) -> str:
    """Returns the text of a small file, or an empty text unless it is a readable file."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(1 << 18)
    except OSError:
        return ""
