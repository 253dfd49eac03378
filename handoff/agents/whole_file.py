"""Reads a JSON Lines transcript from its first line to its last, holding one line at a time."""

import io
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import BinaryIO, NamedTuple

from handoff.agents.jsonl import MAX_LINE, Record, UnknownFormat, record, records_in

CUT = "…"  # stands for what a line over `MAX_LINE` has lost

_BUFFER = 1 << 20
_PIECE = 256 << 10
_size_limit = ContextVar("size_limit", default=math.inf)
_may_end_string = re.compile(rb'"(?:(?<!\\")|(?<=\\\\"))').search
_outside_escapes = re.compile(rb"[^\\]{6}").search


class Link(NamedTuple):
    """A record's place in a transcript in which each record names its parent."""

    id: str
    parent: str
    is_root: bool  # nothing before it belongs to its branch
    is_message: bool = True  # a branch can end in it


@contextmanager
def only_up_to(size: float) -> Iterator[None]:
    """Within it, every transcript seems to end with the line that reaches that size."""
    token = _size_limit.set(size)
    try:
        yield
    finally:
        _size_limit.reset(token)


def lines(path: str) -> Iterator[tuple[int, bytes]]:
    """Yields each line with its offset. A line over `MAX_LINE` loses the middle of its long strings."""
    with open(path, "rb", _BUFFER) as file:
        if path.endswith(".zst"):
            yield from _unpacked_lines(file)
        else:
            yield from _lines(file)


def records(path: str) -> Iterator[Record]:
    for _, line in lines(path):
        yield from records_in(line)


def holds(path: str, key: bytes) -> bool:
    """Returns whether `key` is anywhere in the file. This only spares parsing a file that lacks it."""
    return any(key in line for _, line in lines(path))


def record_at(file: BinaryIO, offset: int) -> Record:
    file.seek(offset)
    _, line = next(_lines(file), (0, b""))
    return record(line)


def living_branch(links: Sequence[Link]) -> set[int]:
    """Returns the positions of the last message and its ancestors. The message before stands in for a lost parent."""
    ids = {link.id for link in links}
    alive: set[int] = set()
    wanted = current = ""
    for number in reversed(range(len(links))):
        link = links[number]
        is_parent = link.id == wanted if wanted else link.is_message
        shares_id = bool(current) and link.id == current
        if is_parent or shares_id:
            alive.add(number)
            if link.is_root:
                break
            current = link.id
            wanted = link.parent if link.parent in ids else ""
    return alive


def _lines(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    offset, limit = 0, _size_limit.get()
    while offset < limit and (line := file.readline(MAX_LINE)):
        if len(line) < MAX_LINE or line.endswith(b"\n"):
            yield offset, line.rstrip()  # with its newline, `record` would parse it twice
            offset += len(line)
        else:
            yield offset, _shortened(line, file)
            offset = file.tell()


def _shortened(start: bytes, file: BinaryIO) -> bytes:
    """Reads the rest of a very long line. It returns nothing if the line is still too long without its strings."""
    line = bytearray()
    for begin in range(0, len(start), _PIECE):
        line += _without_middle(start[begin : begin + _PIECE])
    while piece := file.readline(_PIECE):
        if len(line) < MAX_LINE:
            line += _without_middle(piece)
        if piece.endswith(b"\n"):
            break
    return bytes(line) if len(line) < MAX_LINE else b""


def _without_middle(piece: bytes) -> bytes:
    """Cuts a piece that lies within one JSON string, and returns any other as it is."""
    if len(piece) < _PIECE or _may_end_string(piece):
        return piece
    head = _outside_escapes(piece)
    tail = _outside_escapes(piece, _PIECE - (16 << 10))
    if head and tail:
        return piece[: head.end()] + CUT.encode() + piece[tail.end() :]
    return piece


def _unpacked_lines(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    import zstandard

    stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
    try:
        yield from _lines(io.BufferedReader(stream, _BUFFER))
    except zstandard.ZstdError:
        raise UnknownFormat("it is not valid zstd") from None
