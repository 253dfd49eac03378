"""Tells one folder from every other, whatever it is called and whatever lay at its path before."""

import os
import sys

_AT_FDCWD, _STATX_BTIME = -100, 0x800
_STATX_SIZE, _BTIME_OFFSET = 256, 80  # of Linux's `struct statx`, on every architecture


def folder_id(folder: str) -> str | None:
    """Returns its inode and its time of birth, which a rename keeps. None where the file system has no such time.

    The inode alone would not do: the next folder that is made often gets that of the last one deleted.
    """
    try:
        status = os.stat(folder)
    except (OSError, ValueError):
        return None
    born = _birth(folder, status)
    return f"{status.st_ino:x}-{born:x}" if born > 0 else None


def _birth(folder: str, status: os.stat_result) -> int:
    """In microseconds, or 0."""
    if sys.platform == "linux":
        return _birth_by_statx(folder)
    if sys.platform == "win32":
        return getattr(status, "st_birthtime_ns", status.st_ctime_ns) // 1000
    return int(getattr(status, "st_birthtime", 0) * 10**6)


def _birth_by_statx(folder: str) -> int:
    """Python's `os.stat` does not give the time of birth on Linux."""
    import struct

    try:
        import ctypes

        found = ctypes.create_string_buffer(_STATX_SIZE)
        has_failed = ctypes.CDLL(None).statx(_AT_FDCWD, os.fsencode(folder), 0, _STATX_BTIME, found)
    except (ImportError, OSError, AttributeError):  # a Python without ctypes, or a C library without statx
        return 0
    if has_failed or not struct.unpack_from("I", found)[0] & _STATX_BTIME:
        return 0
    seconds, nanoseconds = struct.unpack_from("qI", found, _BTIME_OFFSET)
    return int(seconds * 10**6 + nanoseconds // 1000)
