"""The fence's markers for a session's present turn. Every tool hook reads them, so this imports next to nothing."""

import os

from handoff.base import system
from handoff.home.places import Places


def record_of(places: Places, session: str) -> str:
    """The file with what the fence knew when it let the turn's prompt pass."""
    return _path(places, "turns", session)


def index_version(places: Places) -> bytes:
    """Changes whenever the index's main moves, since git and dulwich replace the file that holds a ref."""
    for name in "refs/heads/main", "packed-refs":
        try:
            found = os.stat(os.path.join(places.store, name))
        except OSError:
            continue
        return b"%d %d" % (found.st_ino, found.st_mtime_ns)
    return b"none"


def clear(places: Places, session: str, version: bytes) -> bool:
    """Lets the session's calls pass unexamined while the index has this version. False if that cannot be written."""
    try:
        system.replace_file(_path(places, "cleared", session), version)
    except OSError:
        return False
    return True


def is_cleared(places: Places, session: str) -> bool:
    try:
        return system.read_bytes(_path(places, "cleared", session)) == index_version(places)
    except OSError:
        return False


def end(places: Places, session: str) -> None:
    for folder in "cleared", "turns":
        try:
            os.unlink(_path(places, folder, session))
        except OSError:
            continue


def _path(places: Places, folder: str, name: str) -> str:
    return places.path("state", folder, os.path.basename(name))
