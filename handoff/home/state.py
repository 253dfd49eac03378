"""Reads and writes small JSON files that can be lost or damaged."""

import json
import os
from typing import Any
from zlib import crc32

from handoff.base.system import read_bytes, replace_file


def load(path: str) -> dict[str, Any]:
    """Returns the file's JSON object, or an empty one if the file is missing or holds anything else."""
    return _parse(_read(path))


def save(path: str, value: dict[str, Any]) -> bool:
    """False where the home is read-only or full."""
    return _write(path, _dump(value))


def load_checked(path: str) -> dict[str, Any]:
    """Exactly what `save_checked` was given, or nothing. A checksum spares checking a large value's shape."""
    data = _read(path)
    body = data.partition(b",")[2][:-1]
    return _parse(body) if data == with_checksum(body) else {}


def save_checked(path: str, value: dict[str, Any]) -> bool:
    return _write(path, with_checksum(_dump(value)))


def fingerprint(path: str) -> list[int] | None:
    """What changes when a file does, for a cache's key."""
    try:
        found = os.stat(path)
    except OSError:
        return [] if os.path.islink(path) else None
    return [found.st_size, found.st_mtime_ns, found.st_ctime_ns]


def with_checksum(body: bytes) -> bytes:
    return b"[%d,%s]" % (crc32(body), body)


def _parse(data: bytes) -> dict[str, Any]:
    try:
        value = json.loads(data) if data else None
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _dump(value: dict[str, Any]) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def _read(path: str) -> bytes:
    try:
        return read_bytes(path)
    except OSError:
        return b""


def _write(path: str, data: bytes) -> bool:
    try:
        replace_file(path, data)
    except OSError:
        return False
    return True
