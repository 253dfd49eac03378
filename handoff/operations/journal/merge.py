"""Merges files three ways, in the scratch repository."""

import os
from typing import NamedTuple, TypeVar

from handoff.operations.journal.scratch import LINK, SUBMODULE, Edits, Entry, Files, Scratch, differing

_Value = TypeVar("_Value")


class Merge(NamedTuple):
    edits: Edits  # to our side
    conflicts: list[str]


def merge(git: Scratch, ancestor: Files, ours: Files, theirs: Files) -> Merge:
    """A path that conflicts stays as we have it."""
    result = Merge({}, [])
    for path in sorted(differing(ancestor, theirs)):
        old, our, their = ancestor.get(path), ours.get(path), theirs.get(path)
        if our == their:
            continue
        if our == old:
            result.edits[path] = their
        elif old and our and their and (merged := _merge_file(git, old, our, their)):
            result.edits[path] = merged
        else:
            result.conflicts.append(path)
    return result


def _merge_file(git: Scratch, old: Entry, ours: Entry, theirs: Entry) -> Entry | None:
    if {old.mode, ours.mode, theirs.mode} & {LINK, SUBMODULE}:
        return None
    mode = _changed(old.mode, ours.mode, theirs.mode)
    id = _changed(old.id, ours.id, theirs.id) or _merge_text(git, [ours.id, old.id, theirs.id])
    return Entry(mode, id) if mode and id else None


def _changed(old: _Value, ours: _Value, theirs: _Value) -> _Value | None:
    """None if both sides changed it, each in its own way."""
    if ours in (old, theirs):
        return theirs
    return ours if theirs == old else None


def _merge_text(git: Scratch, ids: list[str]) -> str | None:
    paths = [os.path.join(git.folder, name) for name in ("ours", "old", "theirs")]
    for path, content in zip(paths, git.read(ids), strict=True):
        with open(path, "wb") as file:
            file.write(content)
    if (merged := git.attempt("merge-file", "--stdout", *paths)).status:
        return None
    return git.run("hash-object", "-w", "--stdin", input=merged.output).text
