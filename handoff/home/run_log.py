"""Keeps a headless agent's output in a file of bounded size: its start, and its end."""

import os
from contextlib import suppress
from typing import BinaryIO

from handoff.base import system

MAX_SIZE = 1 << 20
_START = _END = MAX_SIZE // 4
_PIECE = 1 << 16
_GAP = b"\n[handoff: output was left out here, to keep this log under 1 MiB]\n"


def keep(pipe: int, path: str) -> None:
    """Copies from the pipe until it is closed. It goes on reading on a full disk, or the agent would hang."""
    while piece := os.read(pipe, _PIECE):
        with suppress(OSError), open(path, "r+b") as log:
            if log.seek(0, os.SEEK_END) + len(piece) > MAX_SIZE:
                _drop_middle(log)
            log.write(piece)


def _drop_middle(log: BinaryIO) -> None:
    log.seek(-_END, os.SEEK_END)
    end = log.read()
    log.seek(_START)
    log.write(_GAP + end)
    log.truncate()


def last_lines(path: str, size: int) -> str:
    """Returns the last two lines, as far as they are within `size` bytes of the end."""
    with suppress(OSError), open(path, "rb") as log:
        log.seek(max(0, os.fstat(log.fileno()).st_size - size))
        return " ".join(log.read().decode(errors="replace").strip().splitlines()[-2:])
    return ""


def create(path: str) -> None:
    """Makes an empty log that only the user can read."""
    system.replace_file(path, b"")
