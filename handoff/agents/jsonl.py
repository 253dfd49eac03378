"""Reads the two ends of a JSON Lines transcript without reading its middle."""

import json
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from handoff.base.system import READ_BYTES, read_at

Record = dict[str, Any]

MAX_LINE = 16 << 20  # a longer line is an attachment or a tool's output, and is passed over
MAX_WALK = 256 << 20
WINDOW = 512 << 10
TAIL = 64 << 10  # it holds the last few requests
LOOK_BACK = 8 << 20  # how far a session that has gone on is searched for a limit of another model or provider
_MAX_UNPACKED = 4 << 30
_BLOCK = 8 << 10
_MAX_UNCLOSED = 100  # objects in one damaged line; each costs a pass over the rest of it

_decode = json.JSONDecoder().raw_decode


class UnknownFormat(Exception):
    """The file is readable, but is not what this client is known to write."""


def mapping(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def blocks(value: object) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text_of(content: object) -> str:
    return (
        content
        if isinstance(content, str)
        else "\n".join(filter(None, (string(b.get("text")) for b in blocks(content))))
    )


def record(line: bytes) -> Record:
    """The last whole record in a line. Empty if there is none."""
    found = records_in(line)
    return found[-1] if found else {}


def records_in(line: bytes) -> list[Record]:
    """As a rule one. After a write that was cut short, the next record goes on the same line, maybe after NUL bytes."""
    text = line.decode("utf-8", "replace")
    try:
        value, end = _decode(text)
        if end == len(text):
            return [value] if isinstance(value, dict) else []
    except (ValueError, RecursionError):
        pass
    return list(_salvaged(text.lstrip("\ufeff\0 \t").rstrip("\0 \t\r\n")))


def _salvaged(text: str) -> Iterator[Record]:
    start, unclosed, whole_until = 0, 0, 0
    while start >= 0 and unclosed < _MAX_UNCLOSED:
        try:
            value, end = _decode(text, start)
        except (ValueError, RecursionError):
            unclosed, end = unclosed + 1, start + 1
        else:
            # An object that stands where a value would is part of the cut record, unless it has a time of its own.
            is_part = text[max(0, start - 2) : start].rstrip().endswith((":", ",", "[")) and not (
                isinstance(value, dict) and "timestamp" in value
            )
            if isinstance(value, dict) and (start == whole_until or (not is_part and text[end : end + 1] in "{\0")):
                yield value
                whole_until = end
        start = text.find('{"', end)


def last_first(lines: Iterable[bytes]) -> Iterator[Record]:
    """The records in lines that come last first."""
    for line in lines:
        yield from reversed(records_in(line))


def _document(data: bytes) -> Record:
    try:
        return mapping(_decode(data.decode("utf-8-sig", "replace").lstrip("\0 \t\r\n"))[0])
    except (ValueError, RecursionError):
        return {}


def embedded(text: object) -> Record:
    """An object that is stored as text inside another."""
    return _document(string(text).encode(errors="replace"))


def read_document(path: str) -> Record:
    """A file that is one JSON object."""
    with open(path, "rb") as file:
        if not (document := _document(file.read(4 * MAX_LINE))):
            raise UnknownFormat(f"it is not a JSON object of at most {4 * MAX_LINE >> 20} MiB")
    return document


class Transcript:
    def __init__(self, path: str) -> None:
        self._unpacked = _unpack(path) if path.endswith(".zst") else None
        self._descriptor = os.open(path, READ_BYTES)  # a file object would cost as much as the reading
        self.size = os.lseek(self._descriptor, 0, os.SEEK_END) if self._unpacked is None else len(self._unpacked)
        self._allowance = math.inf  # how much more `backward` may read

    def __enter__(self) -> "Transcript":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)

    def read(self, start: int, length: int) -> bytes:
        if self._unpacked is None:
            return read_at(self._descriptor, length, start)
        return self._unpacked[start : start + length]

    def tail(self, size: int = TAIL) -> bytes:
        return self.read(max(0, self.size - size), min(size, self.size))

    def last_record_with(self, key: bytes) -> tuple[Record, bytes]:
        """Returns the last record whose line holds `key`, and all that follows it. It looks only at the very end."""
        start = max(0, self.size - _BLOCK)
        end = self.read(start, _BLOCK)
        place = end.rfind(key)
        begins = end.rfind(b"\n", 0, place) + 1
        if place < 0 or (start and not begins):
            return {}, b""
        line, _, rest = end[begins:].partition(b"\n")
        return record(line), rest

    def holds(self, key: bytes, within: int | None = None) -> bool:
        """Whether `key` is in the file, or in its first bytes. This only spares parsing a file that lacks it."""
        step = 1 << 20
        return any(
            key in self.read(start, step + len(key)) for start in range(0, min(self.size, within or self.size), step)
        )

    @contextmanager
    def only_nearby(self) -> Iterator[None]:
        """Within it, a walk `backward` ends once it has read another `WINDOW`."""
        self._allowance = WINDOW
        try:
            yield
        finally:
            self._allowance = math.inf

    def backward(self, whole: bool = False) -> Iterator[bytes]:
        """Lines from the last to the first."""
        end, block = self.size, _BLOCK
        pending: list[bytes] = []  # the end of a line whose start has not been reached
        length = 0
        while end and self._allowance > 0:
            if self.size - end > MAX_WALK and not whole:
                raise UnknownFormat(f"no message in its last {MAX_WALK >> 20} MiB")
            start = max(0, end - block)
            data = self.read(start, end - start)
            stop = len(data)
            self._allowance -= stop
            while (newline := data.rfind(b"\n", 0, stop)) >= 0 or not start:
                line = data[newline + 1 : stop]
                if length:
                    line = b"".join([line, *reversed(pending)]) if length <= MAX_LINE else b""
                    pending, length = [], 0
                if line:
                    yield line
                if newline < 0:
                    return
                stop = newline
            length += stop
            pending = [*pending, data[:stop]] if length <= MAX_LINE else []
            end, block = start, min(block * 4, 1 << 20)

    def forward(self) -> Iterator[bytes]:
        """Lines from the first, as far as one line of the greatest length would reach."""
        start, block, pending = 0, _BLOCK // 2, b""
        while start < min(self.size, MAX_LINE) and (data := self.read(start, block)):
            start, block, data, begin = start + len(data), block * 4, pending + data, 0
            while (newline := data.find(b"\n", begin)) >= 0:
                yield data[begin:newline]
                begin = newline + 1
            pending = data[begin:]
        yield pending

    def ends(self) -> bytes:
        """A small file whole; of a large one, a window at each end."""
        if self.size <= 2 * WINDOW:
            return self.read(0, self.size)
        return self.read(0, WINDOW) + b"\n" + self.read(self.size - WINDOW, WINDOW)

    def expect(self, types: frozenset[str], field: str = "type") -> None:
        """Tells a session with no message yet from a format that we do not know."""
        if any(string(record(line).get(field)) in types for line in self.forward()):
            return
        head = self.read(0, WINDOW).strip(b"\0")
        first_line_unfinished = head.startswith(b"{") and b"\n" not in head and not record(head)
        if head.strip() and not first_line_unfinished:
            raise UnknownFormat("it holds no record of a known type")


def lines_with(data: bytes, key: bytes) -> Iterator[bytes]:
    """Lines that hold `key`, last first."""
    end = len(data)
    while (found := data.rfind(key, 0, end)) >= 0:
        end = data.rfind(b"\n", 0, found) + 1
        stop = data.find(b"\n", found)
        yield data[end : stop if stop >= 0 else None]


def records_with(data: bytes, key: bytes) -> Iterator[Record]:
    """Records whose line holds `key`, last first. This only spares parsing: callers check the fields."""
    return last_first(lines_with(data, key))


def _unpack(path: str) -> bytes:
    """A compressed file cannot be read from the end, so it is streamed once and only its ends are kept."""
    from collections import deque

    import zstandard

    tail: deque[bytes] = deque(maxlen=MAX_LINE // WINDOW)
    count = 0
    try:
        with open(path, "rb") as file:
            stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            head = stream.read(WINDOW)
            while data := stream.read(WINDOW):
                tail.append(data)
                if (count := count + 1) * WINDOW > _MAX_UNPACKED:
                    raise UnknownFormat(f"it unpacks to more than {_MAX_UNPACKED >> 30} GiB")
    except zstandard.ZstdError:
        raise UnknownFormat("it is not valid zstd") from None
    # A stream that was cut short simply ends, and its last record would pass for the end of the session.
    if not (tail[-1] if tail else head).endswith((b"\n", b"}")):
        raise UnknownFormat("its compressed data is cut off")
    return b"".join([head, b"\n" if count > len(tail) else b"", *tail])
