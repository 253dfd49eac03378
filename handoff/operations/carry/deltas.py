"""Writes git deltas, which store a file as the lines that it adds to a blob that the receiver already has."""

import hashlib
import zlib
from collections.abc import Collection, Iterator
from typing import NamedTuple

_REF_DELTA = 7  # git's type for a delta that names its source by id
_MAX_COPY, _MAX_INSERT = 0xFFFF, 0x7F  # bytes in one instruction


class Delta(NamedTuple):
    source: str  # the id of the blob that it copies from
    instructions: bytes
    added: bytes  # all that it stores of the file


def delta_from(source: str, old: bytes, new: bytes) -> Delta:
    """Returns a delta that stores no line which `old` has, wherever it stands and however it is indented or ended."""
    instructions, added = [_number(len(old)), _number(len(new))], []
    for part in _parts(old, new):
        if isinstance(part, range):
            for start in part[::_MAX_COPY]:
                size = min(_MAX_COPY, part.stop - start)
                instructions.append(b"\xbf" + start.to_bytes(4, "little") + size.to_bytes(2, "little"))
        else:
            added.append(part)
            for start in range(0, len(part), _MAX_INSERT):
                chunk = part[start : start + _MAX_INSERT]
                instructions.append(bytes([len(chunk)]) + chunk)
    return Delta(source, b"".join(instructions), b"".join(added))


def _parts(old: bytes, new: bytes) -> Iterator[range | bytes]:
    """Yields `new` in order, as ranges of `old` and as bytes of its own."""
    starts: dict[bytes, int] = {}
    position = 0
    for line in old.splitlines(keepends=True):
        starts.setdefault(line.strip(), position + len(line) - len(line.lstrip()))
        position += len(line)
    run = range(0)
    for line in new.splitlines(keepends=True):
        if run and old.startswith(line, run.stop) and line.strip() in starts:
            run = range(run.start, run.stop + len(line))
            continue
        yield run
        run, text = range(0), line.strip()
        if not text or text not in starts:
            yield line
            continue
        indent, _, ending = line.partition(text)
        start = starts[text]
        yield indent
        if old.startswith(ending, start + len(text)):
            run = range(start, start + len(text) + len(ending))
        else:
            yield range(start, start + len(text))
            yield ending
    yield run


def appended(pack: bytes, deltas: Collection[Delta]) -> bytes:
    """Returns the pack with the deltas in it. Git calls that a thin pack, since their sources are not in it."""
    if not deltas:
        return pack
    checksum = hashlib.sha1() if len(next(iter(deltas)).source) == 40 else hashlib.sha256()
    count = int.from_bytes(pack[8:12]) + len(deltas)
    body = b"".join([pack[:8], count.to_bytes(4), pack[12 : -checksum.digest_size], *map(_entry, deltas)])
    checksum.update(body)
    return body + checksum.digest()


def _entry(delta: Delta) -> bytes:
    """Returns the delta as a pack holds it. Its type stands above the lowest four bits of its size."""
    high, low = divmod(len(delta.instructions), 16)
    return _number(high << 7 | _REF_DELTA << 4 | low) + bytes.fromhex(delta.source) + zlib.compress(delta.instructions)


def _number(value: int) -> bytes:
    """Returns seven bits a byte, the lowest first. The eighth says that more follow."""
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(0x80 | value & 0x7F)
        value >>= 7
    return bytes([*encoded, value])
