"""Recognises a text without holding it, however it was spaced, escaped or cut.

A short check picks out few places, and a slow hash confirms one. Whoever has a fingerprint can test guesses against
it, so that of a text never leaves its machine.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from hashlib import pbkdf2_hmac
from typing import NamedTuple
from zlib import crc32

Span = tuple[int, int]

SHORTEST = 3  # bytes
_ROUNDS = 10_000
_WITH_TAIL = 16  # a second check would give away too much of a shorter text
_CUT = re.compile(r"…|\.\.\.")
_SEPARATORS = re.compile(r"[\W_]+")
_ESCAPE = re.compile(r"(?<!\\)\\+(?:u([0-9a-fA-F]{4})|[nrt])|%20")


class Fingerprint(NamedTuple):
    salt: str
    length: int
    head: int  # a few bits of a checksum of its start
    tail: int | None  # and of its end
    proof: str

    @classmethod
    def of(cls, data: bytes, salt: str) -> "Fingerprint":
        width, bits = _shape(len(data))
        tail = crc32(data[-width:]) & bits if len(data) >= _WITH_TAIL else None
        return cls(salt, len(data), crc32(data[:width]) & bits, tail, _proof(data, salt))

    def is_of(self, data: bytes) -> bool:
        return len(data) == self.length and any(self.whole_in(data))

    def whole_in(self, data: bytes) -> Iterator[Span]:
        width, bits = _shape(self.length)
        for start in self._places(data, self.head, range(len(data) - self.length + 1)):
            found = data[start : start + self.length]
            if self.tail in (None, crc32(found[-width:]) & bits) and _proof(found, self.salt) == self.proof:
                yield start, start + self.length

    def begun_in(self, data: bytes) -> Iterator[Span]:
        """Where it seems to start, too near the end of `data` to be whole."""
        starts = range(max(0, len(data) - self.length + 1), len(data) - _shape(self.length)[0] + 1)
        return ((start, len(data)) for start in self._places(data, self.head, starts))

    def ended_in(self, data: bytes) -> Iterator[Span]:
        """Where it seems to end, too near the start of `data` to be whole."""
        width = _shape(self.length)[0]
        starts = range(min(self.length - 1, len(data)) - width + 1)
        return ((0, start + width) for start in self._places(data, self.tail, starts))

    def _places(self, data: bytes, check: int | None, starts: range) -> list[int]:
        width, bits = _shape(self.length)
        return [start for start in starts if crc32(data[start : start + width]) & bits == check]


def _shape(length: int) -> tuple[int, int]:
    """How many bytes a check covers, and which bits of their checksum it keeps."""
    return min(length, max(6, min(16, length // 4))), (1 << max(12, min(32, length))) - 1


@lru_cache(maxsize=4096)
def _proof(data: bytes, salt: str) -> str:
    return pbkdf2_hmac("sha256", data, salt.encode(), _ROUNDS, 16).hex()


def essence(text: str) -> bytes:
    """Its letters and digits in lower case, with one space for all that stands between them."""
    return _SEPARATORS.sub(" ", text.casefold()).strip().encode()


def spans(text: str, sought: Fingerprint) -> list[Span]:
    """The parts of `text` whose essence has this fingerprint, or is a piece of it at a cut. They may overlap."""
    found = list(_spans(text, sought))
    if _ESCAPE.search(text):
        read, starts = unescaped(text)
        found += [(starts[start], starts[end]) for start, end in _spans(read, sought)]
    return sorted(found)


def _spans(text: str, sought: Fingerprint) -> Iterator[Span]:
    yield from _placed(text, 0, list(sought.whole_in(essence(text))))
    if cuts := [cut.span() for cut in _CUT.finditer(text)]:
        for start, end in zip([0, *(end for _, end in cuts)], [*(start for start, _ in cuts), len(text)], strict=True):
            data = essence(piece := text[start:end])
            found = [*(sought.ended_in(data) if start else ()), *(sought.begun_in(data) if end < len(text) else ())]
            yield from _placed(piece, start, found)


def _placed(text: str, offset: int, found: list[Span]) -> list[Span]:
    """Turns spans of a text's essence into spans of the text."""
    origins: list[int] = []
    is_apart = False
    for position, original in enumerate(text if found else "", offset):
        for character in original.casefold():
            if character.isalnum():
                origins += [position] * (len(character.encode()) + (is_apart and bool(origins)))
            is_apart = not character.isalnum()
    return [(origins[start], origins[end - 1] + 1) for start, end in found]


def unescaped(text: str) -> tuple[str, list[int]]:
    """The text as JSON or a URL means it, and where each of its characters starts in the original."""
    starts: list[int] = []
    done = 0
    for escape in _ESCAPE.finditer(text):
        starts += range(done, escape.start() + 1)
        done = escape.end()
    read = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", text)
    return read, [*starts, *range(done, len(text) + 1)]
