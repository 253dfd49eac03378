"""A checkout at one moment. The content of its files lies in `contents/`, each under its SHA-256.

The record from before the latest run is kept, so that the next reads only the files whose size or times have changed.
"""

from __future__ import annotations

import errno
import hashlib
import json
import os
import shutil
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import BinaryIO, Literal, NamedTuple, cast

from handoff.base import system
from handoff.base.progress import shown
from handoff.home import state
from handoff.operations.journal import disk, walking
from handoff.operations.journal.checkout import CONTENTS, LATEST, Checkout
from handoff.operations.journal.disk import Item
from handoff.operations.journal.repository import Repository, read_repository
from handoff.operations.journal.scratch import Entry, Files
from handoff.operations.journal.walking import Listing

_CHUNK = 1 << 20
_SPARE_ROOM = 16 << 20  # that a record leaves on the disk
_DIGEST = 64  # characters
_Kind = Literal["file", "link", "folder"]
_SECOND = 10**9
_MAX_SINGLE_SYNCS = 200


class File(NamedTuple):
    """What a record has at one path."""

    kind: _Kind
    permissions: int
    content: str  # as in an `Item`, but empty for a file that was not kept
    stamp: str  # its size, times and inode; empty if it could still change without changing those

    @property
    def is_kept(self) -> bool:
        return self.kind != "file" or bool(self.content)

    def item(self) -> Item:
        return Item(self.kind, self.permissions, self.content)

    def row(self) -> str:
        return f"{self.stamp}|{self.kind}|{self.permissions}|{self.content}"


class Record(NamedTuple):
    rows: dict[str, str]  # each `File` as one text, which is several times quicker to load and compare
    ignored: list[str]
    skipped: dict[str, str]  # the folders that were not entered, each with the reason
    not_kept: dict[str, str]  # files, each with the reason
    in_git: Files  # those of them that HEAD has
    repository: Repository | None

    def file(self, path: str) -> File | None:
        if path not in self.rows:
            return None
        stamp, kind, permissions, content = self.rows[path].split("|", 3)
        return File(cast("_Kind", kind), int(permissions), content, stamp)

    def contents(self) -> set[str]:
        """The names in `contents/` that it needs."""
        own = {row[-_DIGEST:] for row in self.rows.values()}
        return own | (self.repository.contents() if self.repository else set())


def load(path: str) -> Record | None:
    """Returns None for one that is missing or damaged."""
    if not (saved := state.load_checked(path)):
        return None
    in_git = {name: Entry(*entry) for name, entry in saved["in_git"].items()}
    repository = saved["repository"] and Repository.from_json(*saved["repository"])
    return Record(saved["rows"], saved["ignored"], saved["skipped"], saved["not_kept"], in_git, repository)


def save(checkout: Checkout, record: Record, path: str) -> None:
    """Saves it at `path`, and as the latest."""
    system.replace_file(path, state.with_checksum(json.dumps(record._asdict()).encode()), sync=True)
    with suppress(FileNotFoundError):
        os.unlink(os.path.join(checkout.folder, LATEST))
    disk.link(path, os.path.join(checkout.folder, LATEST))


class Contents:
    """The folder of contents. What was added is on the disk once `sync` returns."""

    def __init__(self, checkout: Checkout) -> None:
        self.folder = os.path.join(checkout.folder, CONTENTS)
        os.makedirs(self.folder, 0o700, exist_ok=True)
        self.names = set(os.listdir(self.folder))
        self._added: list[str] = []

    def path_of(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def add(self, source: BinaryIO) -> str:
        """Returns the name. The bytes are read once, so a file that is being written cannot get a wrong one."""
        chunk = source.read(_CHUNK)
        digest = hashlib.sha256(chunk)
        if len(chunk) < _CHUNK and digest.hexdigest() in self.names:
            return digest.hexdigest()
        with open(partial := self.path_of("partial"), "wb", opener=_private) as copy:
            copy.write(chunk)
            while chunk := source.read(_CHUNK):
                digest.update(chunk)
                copy.write(chunk)
        if (name := digest.hexdigest()) in self.names:
            os.unlink(partial)
        else:
            system.replace(partial, self.path_of(name))
            self.names.add(name)
            self._added.append(name)
        return name

    def sync(self) -> None:
        if len(self._added) > _MAX_SINGLE_SYNCS and hasattr(os, "sync"):
            os.sync()
            return
        for name in self._added:
            with open(self.path_of(name), "r+b") as file:
                os.fsync(file.fileno())

    def keep_only(self, wanted: Iterable[str]) -> None:
        for name in self.names.difference(wanted):
            with suppress(FileNotFoundError):
                os.unlink(self.path_of(name))
            self.names.remove(name)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


@shown("Recording the checkout")
def take(checkout: Checkout, contents: Contents, earlier: Record | None, since: Record | None = None) -> Record:
    """`earlier` spares reading unchanged files. Whatever `since` kept is kept again, even if it has grown."""
    began = time.time_ns()
    listing = walking.listing_of(checkout)
    not_kept, in_git = walking.choose(checkout, listing)
    if since:
        _look_into_skipped(checkout, listing, since)
        not_kept = {path: why for path, why in not_kept.items() if not _can_be_put_back(since, path, listing)}
    known, rows, unread = earlier.rows if earlier else {}, {}, []
    for path, status in listing.paths.items():
        row = known.get(path, "")
        if row.partition("|")[0] == stamp_of(status) and row[-_DIGEST:] in contents.names and path not in not_kept:
            rows[path] = row
        else:
            unread.append(path)
    _require_room(contents, sum(listing.paths[path].st_size for path in unread if path not in not_kept))
    for path in unread:
        if file := _read(checkout, contents, path, listing, not_kept):
            if file.is_kept and _is_fresh(listing.paths[path], began):
                file = file._replace(stamp="")
            rows[path] = file.row()
    repository = None
    if checkout.has_git:
        repository = read_repository(checkout.git, contents, earlier and earlier.repository, with_commits=not since)
    contents.sync()
    return Record(rows, sorted(listing.ignored), listing.skipped, not_kept, in_git, repository)


def latest(checkout: Checkout) -> Record | None:
    return load(os.path.join(checkout.folder, LATEST))


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino} {status.st_mode}"


def _is_fresh(status: os.stat_result, now: int) -> bool:
    """Whether the file system's clock may not have ticked since the last write. Some tick every other second."""
    written = max(status.st_mtime_ns, status.st_ctime_ns)
    return now - written < (_SECOND // 20 if written % _SECOND else 2 * _SECOND)


def _can_be_put_back(since: Record, path: str, listing: Listing) -> bool:
    if not (file := since.file(path)):
        return False
    return file.is_kept or (path in since.in_git and file.stamp != stamp_of(listing.paths[path]))


def _look_into_skipped(checkout: Checkout, listing: Listing, since: Record) -> None:
    """A folder that has become ignored or large has not thereby lost its files."""
    folders = tuple(f"{folder}/" for folder in listing.skipped.keys() - since.skipped.keys())
    for path in [path for path in since.rows if path.startswith(folders)] if folders else ():
        with suppress(PermissionError):
            if status := disk.status(checkout.top, path):
                listing.paths[path] = status


def _require_room(contents: Contents, needed: int) -> None:
    """A record must not be what fills the disk."""
    if needed and shutil.disk_usage(contents.folder).free < needed + _SPARE_ROOM:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), contents.folder)


def _read(checkout: Checkout, contents: Contents, path: str, listing: Listing, not_kept: dict[str, str]) -> File | None:
    """Returns None if it has just gone. A file that turns out to be unreadable is added to `not_kept`."""
    status = listing.paths[path]
    full, permissions = disk.at(checkout.top, path), stat.S_IMODE(status.st_mode)
    if stat.S_ISDIR(status.st_mode):
        return File("folder", permissions, "", "")
    without_content = File("file", permissions, "", stamp_of(status))
    if path in not_kept:
        return without_content
    try:
        if stat.S_ISLNK(status.st_mode):
            return File("link", 0, os.readlink(full), "")
        if not stat.S_ISREG(status.st_mode):
            return None
        source = open(full, "rb")  # noqa: SIM115, since a failure to write the copy must not be caught here
    except FileNotFoundError:
        return None
    except OSError:
        not_kept[path] = walking.reason_if_unreadable(listing, path)
        return without_content
    with source:
        return without_content._replace(content=contents.add(source))
