"""The fence's markers for a session's present turn. Every tool hook reads them, so this imports next to nothing."""

import os

from handoff.base import system
from handoff.home.places import Places

UNHEARD = "unheard"  # the folder of the notes, which may hold other sessions' conversations
_MOST_REFUSALS = 3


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


def look_again_at(places: Places, session: str, time: float) -> None:
    """Spares the session's hooks the question whether the first agent is free, until then or its next prompt."""
    system.touch(marker := _path(places, "looked", session))
    os.utime(marker, (time, time))


def is_look_due(places: Places, session: str) -> bool:
    try:
        return os.path.getmtime(_path(places, "looked", session)) <= places.clock()
    except OSError:
        return True


def is_first_at_limit(places: Places, session: str) -> bool:
    """Returns True once in each turn. A client's retries meet the same limit again."""
    marker = _path(places, "limited", session)
    if os.path.exists(marker):
        return False
    system.touch(marker)
    return True


def is_refused(places: Places, session: str, message: str, is_first: bool) -> bool:
    """Notes a message that meets the fence. All are refused until one comes again, and none after that.

    A client may add something new to each message, so a few different ones end the refusals too.
    """
    from zlib import crc32

    path = _path(places, "refused", session)
    checksum = b"%d" % (crc32(message.strip().encode(errors="replace")) % 9973)  # too short to confirm a guess
    try:
        earlier = [] if is_first else system.read_bytes(path).split()
        if checksum in earlier or len(earlier) >= _MOST_REFUSALS:
            os.unlink(path)
            return False
        system.replace_file(path, b" ".join([*earlier, checksum]))
    except OSError:
        return is_first
    return True


def keep_note(places: Places, session: str, text: str) -> None:
    """Keeps what a prompt hook has to say, for a client whose model hears only a tool hook."""
    system.replace_file(_path(places, UNHEARD, session), text.encode(errors="replace"))


def take_note(places: Places, session: str) -> str:
    path = _path(places, UNHEARD, session)
    try:
        text = system.read_bytes(path).decode(errors="replace")
        os.unlink(path)
    except OSError:
        return ""
    return text


def end(places: Places, session: str) -> None:
    for folder in "cleared", "turns", "looked", "limited", "terminals":
        try:
            os.unlink(_path(places, folder, session))
        except OSError:
            continue


def _path(places: Places, folder: str, name: str) -> str:
    return places.path("state", folder, os.path.basename(name))
