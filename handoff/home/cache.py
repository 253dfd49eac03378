"""Keeps what can be worked out again, under `cache/`. It refuses whatever holds something forgotten.

Values are stored with `marshal`, which is several times as fast as JSON. That format belongs to one Python and trusts
its input, so a header names the Python and holds a checksum.
"""

import marshal
import os
import sys
import time
from contextlib import suppress
from typing import Any
from zlib import crc32

from handoff import __version__
from handoff.base.system import read_bytes, replace_file
from handoff.home.forgotten import forgotten_here
from handoff.home.places import Places

_HEADER = f"handoff {__version__} {sys.implementation.cache_tag}\n".encode()


def load(places: Places, name: str, key: object = None) -> Any:
    """Returns what was saved under that name and key. It returns None if that is missing, damaged or outdated."""
    try:
        data = read_bytes(places.path("cache", *name.split("/")))
    except OSError:
        return None
    body = memoryview(data)[len(_HEADER) + 4 :]
    return marshal.loads(body) if data.startswith(_HEADER + _checksum(body, key)) else None


def save(places: Places, name: str, value: Any, key: object = None, is_checked: bool = False) -> None:
    """Saves plain values. Where the home is read-only or full, that costs only speed.

    A value `is_checked` if it is known to hold nothing forgotten, or is a copy of the index or of the user's settings.
    """
    if places.dry_run:
        return
    if not is_checked and (forgotten := forgotten_here(places)) and forgotten.is_in([key, value]):
        return
    body = marshal.dumps(value)
    with suppress(OSError):
        replace_file(places.path("cache", *name.split("/")), _HEADER + _checksum(body, key) + body)


def age_of(places: Places, name: str) -> float:
    """Returns how many seconds ago it was saved, or infinity if it is missing."""
    try:
        return abs(time.time() - os.path.getmtime(places.path("cache", *name.split("/"))))
    except OSError:
        return float("inf")


def drop_older(places: Places, folder: str, age: float) -> None:
    with suppress(OSError):
        for name in os.listdir(places.path("cache", folder)):
            if age_of(places, f"{folder}/{name}") > age:
                os.unlink(places.path("cache", folder, name))


def _checksum(body: bytes | memoryview, key: object) -> bytes:
    return crc32(body, crc32(ascii(key).encode())).to_bytes(4)
