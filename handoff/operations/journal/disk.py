"""Reads and writes single paths of a work tree exactly, never through a symbolic link."""

import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple
from unicodedata import normalize

from handoff.base import system

_PARTIAL = ".handoff-partial"


class Item(NamedTuple):
    """What is at one path."""

    kind: Literal["file", "link", "folder", "special"]
    permissions: int = 0
    content: str = ""  # a file's SHA-256, or a link's target


Items = dict[str, Item | None]  # None where nothing is
FOLDER = Item("folder")


class ChangedMeanwhile(OSError):
    """A path no longer holds what was saved of it."""


def at(top: str, path: str) -> str:
    return system.long_path(os.path.join(top, path))


def parents(path: str) -> list[str]:
    """`a` and `a/b`, for `a/b/c`."""
    return [path[:end] for end, character in enumerate(path) if character == "/"]


def status(top: str, path: str) -> os.stat_result | None:
    """None also for a path that lies behind a link, that exists only in other letter case, or that cannot exist."""
    if not system.can_name(path):
        return None
    full = at(top, path)
    try:
        if not all(stat.S_ISDIR(os.lstat(at(top, folder)).st_mode) for folder in parents(path)):
            return None
        found = os.lstat(full)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return found if stat.S_ISDIR(found.st_mode) or not in_other_case(top, path) else None


def in_other_case(top: str, path: str) -> str | None:
    """The path as the disk spells it, if its last name is there only in other letter case."""
    folder, name = os.path.split(at(top, path))
    if name == name.swapcase() or not os.path.lexists(os.path.join(folder, name.swapcase())):
        return None
    names = {normalize("NFC", each) for each in os.listdir(folder)}  # macOS may decompose what git composes
    if (wanted := normalize("NFC", name)) in names:
        return None
    return next((path.removesuffix(name) + each for each in names if each.lower() == wanted.lower()), None)


def is_file(top: str, path: str) -> bool:
    """Whether it is something that git can store: a regular file or a link."""
    try:
        found = status(top, path)
    except PermissionError:
        return False
    return found is not None and (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode))


def is_readable(top: str, path: str) -> bool:
    full = at(top, path)
    return is_file(top, path) and (os.path.islink(full) or os.access(full, os.R_OK))


def item_at(top: str, path: str) -> Item | None:
    if not (found := status(top, path)):
        return None
    full, permissions = at(top, path), stat.S_IMODE(found.st_mode)
    if stat.S_ISLNK(found.st_mode):
        return Item("link", content=os.readlink(full))
    if stat.S_ISDIR(found.st_mode):
        return Item("folder", permissions)
    if not stat.S_ISREG(found.st_mode):
        return Item("special")
    with open(full, "rb") as file:
        return Item("file", permissions, hashlib.file_digest(file, "sha256").hexdigest())


def is_folder(item: Item | None) -> bool:
    return item is not None and item.kind == "folder"


def unless_folder(item: Item | None) -> Item | None:
    return None if is_folder(item) else item


def inside(top: str, folder: str) -> Iterator[str]:
    """Every path below a folder."""
    for entry in list(os.scandir(at(top, folder))):
        yield f"{folder}/{entry.name}"
        if entry.is_dir(follow_symlinks=False):
            yield from inside(top, f"{folder}/{entry.name}")


def with_surroundings(top: str, wanted: Items) -> Items:
    """`wanted`, with the folders that it needs and the removal of all that stands in its way."""
    whole = dict(wanted)
    for path, item in wanted.items():
        if item is None:
            continue
        for folder in parents(path):
            if not is_folder(whole.get(folder)):
                whole[folder] = there if is_folder(there := item_at(top, folder)) else FOLDER
        if item.kind != "folder" and is_folder(item_at(top, path)):
            whole |= dict.fromkeys(inside(top, path))
    return whole


def copy(source: str, target: str, permissions: int) -> None:
    """The copy is on the disk, and was never readable beyond `permissions`, when this returns."""
    with open(source, "rb") as old, open(target, "xb") as new:
        os.chmod(target, permissions)
        shutil.copyfileobj(old, new)
        new.flush()
        os.fsync(new.fileno())


def link(source: str, target: str) -> None:
    """Gives one of handoff's own copies a second name. Such copies are never written again."""
    try:
        os.link(source, target)
    except OSError:  # another file system, or one without hard links
        copy(source, target, 0o600)


def write(top: str, expected: Items, wanted: Items, contents: str) -> None:
    """Makes each path what is `wanted`, taking files from the folder `contents`. Each file changes in one step."""
    for path in sorted(wanted, reverse=True):
        _clear(top, path, expected[path], wanted[path])
    for path, item in sorted(wanted.items()):
        if item:
            _put(top, path, expected[path], item, at(contents, path))


def _clear(top: str, path: str, expected: Item | None, wanted: Item | None) -> None:
    full, found = at(top, path), item_at(top, path)
    if not found or (wanted and is_folder(wanted) == is_folder(found)):
        return
    if found.kind != "folder":
        if found != expected:
            raise ChangedMeanwhile(0, "it changed meanwhile", full)
        os.unlink(full)
    elif wanted or not (os.listdir(full) or os.path.samefile(full, os.curdir)):
        os.rmdir(full)


def _put(top: str, path: str, expected: Item | None, wanted: Item, source: str) -> None:
    full, found = at(top, path), item_at(top, path)
    if found == wanted or is_folder(found):
        return
    if os.path.lexists(full) and (not found or found != expected):
        raise ChangedMeanwhile(0, "it changed meanwhile", full)
    if wanted.kind == "folder":
        os.mkdir(full)
        if wanted.permissions:
            os.chmod(full, wanted.permissions)
        return
    partial = os.path.join(os.path.dirname(full), _PARTIAL)
    if wanted.kind == "link":
        os.symlink(wanted.content, partial)
    else:
        copy(source, partial, wanted.permissions)
    system.replace(partial, full)


def remove_partial_files(top: str, paths: Items) -> None:
    """Removes what a write that was cut short left beside these paths."""
    for partial in {"/".join([*path.split("/")[:-1], _PARTIAL]) for path in paths}:
        if is_file(top, partial):
            with suppress(FileNotFoundError):
                os.unlink(at(top, partial))
