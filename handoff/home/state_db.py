"""Keeps the `records` in one file, a line for each. Reading takes no lock and never writes.

Each line has a checksum, so a value that is read is exactly one that was written. A second file backs up the records
that are not transient, and stands in for a line that is missing or damaged. Every scan reads several records, so
this is a plain file: SQLite's import alone would cost more than all of those reads.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar
from zlib import crc32

from handoff.base import system
from handoff.home import records, upgrading
from handoff.home.places import Places
from handoff.home.records import Record

V = TypeVar("V")
_Rows = dict[str, bytes]  # by a record's name, its entries as JSON

FILE = "state", "records"
BACKUP = "state", "records.backup"
_WRITERS_WAIT = 20  # seconds


def read(places: Places, record: Record[V]) -> dict[str, V]:
    return _entries(_load(places), record)


@contextmanager
def changing(places: Places, record: Record[V]) -> Iterator[dict[str, V]]:
    """Yields a record's entries, and then syncs them to disk as they are. No other change can come in between.

    It raises OSError where the home cannot be written. A dry run saves nothing. Changes cannot be nested.
    """
    if places.dry_run and not places.is_rehearsal:
        yield read(places, record)
        return
    with _locked(places):
        rows = _load(places)
        entries = _entries(rows, record)
        yield entries
        if entries != _entries(rows, record):
            rows[record.name] = _dump(entries)
        _save(places, rows)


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
    """Takes in the files of an earlier release, and leaves nothing in either file but the records as they are."""
    with _locked(places):
        _save(places, _load(places))


def copy(places: Places, other: Places) -> None:
    """Gives another home the same records."""
    with _locked(other):
        _save(other, _load(places))


def _locked(places: Places) -> system.Lock:
    places.make_home()
    os.makedirs(places.path("state"), 0o700, exist_ok=True)
    return system.Lock(places.path("state", "records.lock"), wait=_WRITERS_WAIT)


def _entries(rows: _Rows, record: Record[V]) -> dict[str, V]:
    return json.loads(rows[record.name]) if record.name in rows else {}


def _dump(entries: Mapping[str, object]) -> bytes:
    return json.dumps(entries, separators=(",", ":")).encode()


def _load(places: Places) -> _Rows:
    old = upgrading.old_records(places)  # first, since another process deletes their files once it has saved them
    rows = _intact_rows(_content(places.path(*BACKUP))) | _intact_rows(_content(places.path(*FILE)))
    for record, entries in old.items():
        rows[record.name] = _dump(entries | _entries(rows, record))
    return rows


def _content(path: str) -> bytes:
    try:
        return system.read_bytes(path)
    except OSError:
        return b""


def _intact_rows(content: bytes) -> _Rows:
    rows = {}
    for line in content.split(b"\n"):
        checksum, _, row = line.partition(b" ")
        if row and checksum == b"%08x" % crc32(row):
            name, _, entries = row.partition(b" ")
            rows[name.decode()] = entries
    return rows


def _save(places: Places, rows: _Rows) -> None:
    """Brings both files up to `rows`, the backup first. The caller holds the lock."""
    transient = {name for name, record in records.ALL.items() if record.is_transient}
    lasting = {name: entries for name, entries in rows.items() if name not in transient}
    for parts, kept in (BACKUP, lasting), (FILE, rows):
        named = [b"%s %s" % (name.encode(), kept[name]) for name in sorted(kept)]
        content = b"".join(b"%08x %s\n" % (crc32(row), row) for row in named)
        if content != _content(places.path(*parts)):
            system.replace_file(places.path(*parts), content, sync=True)
    upgrading.delete_old_files(places)
