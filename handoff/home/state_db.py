"""Keeps the `records` in one SQLite file, a row for each. Reading never writes, so it works in a read-only home.

Each row has a checksum, so a value that is read is exactly one that was written. A second file backs up the records
that are not transient, and stands in for a row that is missing and for a database that is damaged or out of reach.
"""

import _thread
import errno
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import TypeVar
from zlib import crc32

from handoff.base import system
from handoff.home import records, upgrading
from handoff.home.places import Places
from handoff.home.records import Record

V = TypeVar("V")
_Rows = dict[str, bytes]  # by a record's name, its entries as JSON

DATABASE = "state", "records.db"
BACKUP = "state", "records.backup"
_LOCK = "state", "records.lock"
_READERS_WAIT, _WRITERS_WAIT = 1, 20  # seconds
_HEADER = 28  # the bytes of an SQLite file up to the end of its change counter

# Closing any descriptor of a file ends all of this process's SQLite locks on it, so one thread at a time has it open.
_file_in_use = _thread.allocate_lock()
_last_read: tuple[object, _Rows] = None, {}  # the rows, and the version of the files that they came from


def read(places: Places, record: Record[V]) -> dict[str, V]:
    """Returns a record's entries. All records are loaded at once, and again only after a change."""
    global _last_read
    version = _version(places)
    known_version, rows = _last_read
    if version != known_version:
        rows, stored = _load(places)
        if stored is not None:
            _last_read = version, rows
    return _entries(rows, record)


@contextmanager
def changing(places: Places, record: Record[V]) -> Iterator[dict[str, V]]:
    """Yields a record's entries, and then syncs them to disk as they are. No other change can come in between.

    It raises OSError where the home cannot be written. A dry run saves nothing. Changes cannot be nested.
    """
    if places.dry_run and not places.is_rehearsal:
        yield read(places, record)
        return
    with _locked(places):
        rows, stored = _load(places)
        entries = _entries(rows, record)
        yield entries
        if entries != _entries(rows, record):
            rows[record.name] = _dump(entries)
        if rows != stored:
            _save(places, rows, stored or {})


def put(places: Places, record: Record[V], key: str, value: V) -> bool:
    """Sets one entry. Returns False where the home is read-only or full."""
    try:
        with changing(places, record) as entries:
            entries[key] = value
    except OSError:
        return False
    return True


def replace(places: Places, record: Record[V], new: Mapping[str, V]) -> bool:
    """Replaces all of a record's entries. Returns False where the home is read-only or full."""
    try:
        with changing(places, record) as entries:
            entries.clear()
            entries.update(new)
    except OSError:
        return False
    return True


def rewrite(places: Places) -> None:
    """Writes both files anew, so that no byte of an earlier value is left in them."""
    with _locked(places):
        rows, _ = _load(places)
        _save(places, rows, {})


def copy(places: Places, other: Places) -> None:
    """Gives another home the same records. A copy of the file could be torn by a writer."""
    rows, _ = _load(places)
    with _locked(other):
        _save(other, rows, {})


def _locked(places: Places) -> system.Lock:
    places.make_home()
    os.makedirs(places.path("state"), 0o700, exist_ok=True)
    return system.Lock(places.path(*_LOCK), wait=_WRITERS_WAIT)


def _entries(rows: _Rows, record: Record[V]) -> dict[str, V]:
    return json.loads(rows[record.name]) if record.name in rows else {}


def _dump(entries: Mapping[str, object]) -> bytes:
    return json.dumps(entries, separators=(",", ":")).encode()


def _version(places: Places) -> list[object]:
    """Returns what changes whenever a record does. A file's time alone can be too coarse for that."""
    folder = places.path("state")
    version: list[object] = [folder]
    try:
        version.append(os.stat(folder).st_mtime_ns)
        with _file_in_use:
            descriptor = os.open(places.path(*DATABASE), system.READ_BYTES)  # `open` would double a read's cost
            try:
                version += os.fstat(descriptor).st_ctime_ns, os.read(descriptor, _HEADER)
            finally:
                os.close(descriptor)
    except OSError:
        return version
    return version


def _load(places: Places) -> tuple[_Rows, _Rows | None]:
    """Returns all rows, and those that the database holds. The second is None if it is damaged or out of reach."""
    old = upgrading.old_records(places)  # first, since another process deletes their files once it has saved them
    stored = _select(places)
    rows = _backed_up(places) | (stored or {})
    for record, entries in old.items():
        rows[record.name] = _dump(entries | _entries(rows, record))
    return rows, stored


def _select(places: Places) -> _Rows | None:
    if not os.path.exists(places.path(*DATABASE)):
        return {}
    # Only a connection that may write can roll back what a killed writer has left.
    mode = "ro" if places.dry_run else "rw"
    try:
        with _connected(places.path(*DATABASE), mode, _READERS_WAIT) as database:
            found = database.execute("SELECT name, CAST(ifnull(line, '') AS BLOB) FROM records").fetchall()
    except (sqlite3.Error, UnicodeDecodeError):  # the second is an error that quotes a damaged schema
        return None
    rows = _intact(line for _, line in found)
    is_sound = sorted(rows) == [name for name, _ in found]
    return rows if is_sound else None


def _backed_up(places: Places) -> _Rows:
    try:
        return _intact(system.read_bytes(places.path(*BACKUP)).split(b"\n"))
    except OSError:
        return {}


def _line(name: str, entries: bytes) -> bytes:
    """Returns a row as both files hold it: a checksum, the name and the entries."""
    content = b"%s %s" % (name.encode(), entries)
    return b"%08x %s" % (crc32(content), content)


def _intact(lines: Iterable[bytes]) -> _Rows:
    rows = {}
    for line in lines:
        checksum, _, content = line.partition(b" ")
        if content and checksum == b"%08x" % crc32(content):
            name, _, entries = content.partition(b" ")
            rows[name.decode()] = entries
    return rows


def _save(places: Places, rows: _Rows, stored: _Rows) -> None:
    """Brings both files up to `rows`, the backup first. The caller holds the lock."""
    transient = {name for name, record in records.ALL.items() if record.is_transient}
    lasting = {name: entries for name, entries in rows.items() if name not in transient}
    if not stored or lasting != _backed_up(places):
        lines = (_line(name, entries) + b"\n" for name, entries in lasting.items())
        system.replace_file(places.path(*BACKUP), b"".join(lines), sync=True)
    changed = {name: entries for name, entries in rows.items() if stored.get(name) != entries}
    try:
        if not stored or not _update(places, changed):
            _create(places, rows)
    except sqlite3.Error as error:
        raise OSError(errno.EIO, str(error), places.path(*DATABASE)) from None
    upgrading.delete_old_files(places)


def _update(places: Places, rows: _Rows) -> bool:
    """Writes rows in place. Returns False if the file turns out to be damaged."""
    try:
        _insert(places.path(*DATABASE), rows)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL):
            raise
        return False
    return True


def _create(places: Places, rows: _Rows) -> None:
    """Puts a new database in the place of any that is there."""
    path = places.path(*DATABASE)
    partial = f"{path}.tmp"
    for leftover in f"{partial}-journal", f"{path}-journal":
        with suppress(FileNotFoundError):
            os.unlink(leftover)
    system.replace_file(partial, b"")  # SQLite would let others read a file that it creates
    _insert(partial, rows)
    system.replace(partial, path)


def _insert(path: str, rows: _Rows) -> None:
    lines = [(name, _line(name, entries)) for name, entries in rows.items()]
    with _connected(path, "rw", _WRITERS_WAIT) as database:
        database.execute("PRAGMA secure_delete = ON")
        database.execute("PRAGMA synchronous = EXTRA")
        database.execute("BEGIN IMMEDIATE")
        database.execute("CREATE TABLE IF NOT EXISTS records (name TEXT PRIMARY KEY, line BLOB) WITHOUT ROWID")
        database.executemany("REPLACE INTO records VALUES (?, ?)", lines)
        database.execute("COMMIT")


@contextmanager
def _connected(path: str, mode: str, wait: float) -> Iterator[sqlite3.Connection]:
    """The journal is SQLite's default, since a write-ahead log needs files that a reader may be unable to create."""
    escaped = os.fsencode(path).hex("%")
    with _file_in_use:
        database = sqlite3.connect(f"file:%{escaped}?mode={mode}", timeout=wait, isolation_level=None, uri=True)
        with closing(database):
            yield database
