"""Reads a JSON Lines transcript from its first line to its last, holding one line at a time."""

import io
from collections.abc import Iterator
from typing import BinaryIO

from handoff.agents.shared.jsonl import MAX_LINE, Record, UnknownFormat, record

_BUFFER = 1 << 20


def lines(path: str) -> Iterator[tuple[int, bytes]]:
    """Each line with its offset. A line over `MAX_LINE` is passed over."""
    with open(path, "rb", _BUFFER) as file:
        yield from _unpacked_lines(file) if path.endswith(".zst") else _lines(file)


def record_at(file: BinaryIO, offset: int) -> Record:
    file.seek(offset)
    return record(file.readline(MAX_LINE))


def _lines(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    offset, too_long = 0, False
    while line := file.readline(MAX_LINE):
        goes_on = len(line) == MAX_LINE and not line.endswith(b"\n")
        if not too_long and not goes_on:
            yield offset, line
        offset, too_long = offset + len(line), goes_on


def _unpacked_lines(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    import zstandard

    stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
    try:
        yield from _lines(io.BufferedReader(stream, _BUFFER))
    except zstandard.ZstdError:
        raise UnknownFormat("it is not valid zstd") from None
