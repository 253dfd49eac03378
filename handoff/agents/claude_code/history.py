"""Streams the records of a conversation's living branch, across the files that it has been written to.

Each record names its parent. Parallel calls branch too and some parents are never written, so only a prompt is
trusted to branch: one whose parent lies in an earlier turn has rewound the turns between.
"""

import os
import re
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO, NamedTuple

from handoff.agents.claude_code.requests import is_typed
from handoff.agents.shared.jsonl import MAX_LINE, Record, mapping, record, string

_PIECE = 256 << 10
_REMEMBERED = 100_000  # records; a rewind to one before them is not seen
_MAX_FILES = 20
_find_ids = re.compile(rb'"uuid": ?"([^"]+)"').findall
_find_parent = re.compile(rb'"parentUuid": ?(?:"([^"]+)"|null)').search
_may_be_prompt = re.compile(rb'"type": ?"user"').search
_may_end_string = re.compile(rb'"(?:(?<!\\")|(?<=\\\\"))').search
_outside_escapes = re.compile(rb"[^\\]{6}").search


class _Part(NamedTuple):
    path: str
    last: str = ""  # the record at which another file took the conversation over


def living_records(path: str, earlier: str | None) -> Iterator[Record]:
    """`earlier` is another file of the same session."""
    parts = _parts(path, earlier)
    changes, count = _life_changes(_lines_of(parts))
    is_alive = True
    given: set[int] = set()  # a resume can write records again
    for number, line in enumerate(islice(_lines_of(parts), count)):
        is_alive = changes.get(number, is_alive)
        if not is_alive or line.find(b'"type":"progress","data":', 0, 800) >= 0:
            continue
        entry = record(line)
        identity = hash((string(entry.get("uuid")) or number, string(entry.get("timestamp"))))
        if identity not in given and entry.get("isSidechain") is not True:
            yield entry
        given = given if len(given) < _REMEMBERED else set()
        given.add(identity)


def _life_changes(lines: Iterator[bytes]) -> tuple[dict[int, bool], int]:
    """By line number, whether the turn that starts there is alive. Also the number of lines."""
    before: dict[int, int] = {}  # a turn is named by its first line, and follows another or -1
    turns: dict[int, int] = {}  # by the hash of a record's id
    current = number = -1
    is_linked = False  # whether the record before has a parent
    for number, line in enumerate(lines):
        if not (link := _find_parent(line)):
            continue
        turn = turns.get(hash(link[1]), current)
        if b'"tool_use_id"' not in line and _may_be_prompt(line) and is_typed(record(line)):
            before[number] = -1 if is_linked and not link[1] else turn  # a new root replaces the first prompt
            turn = current = number
        is_linked = bool(link[1])
        for id in _find_ids(line):
            turns[hash(id)] = turn
        if len(turns) > 2 * _REMEMBERED:
            turns = dict(islice(turns.items(), _REMEMBERED, None))
    changes = dict.fromkeys(before, False)
    while current >= 0:
        changes[current], current = True, before[current]
    return changes, number + 1


def _lines_of(parts: list[_Part]) -> Iterator[bytes]:
    for path, last in parts:
        key = last.encode(errors="replace")
        with open(path, "rb", buffering=_PIECE) as file:
            while line := file.readline(_PIECE):
                yield (line := line if line.endswith(b"\n") else _long_line(line, file))
                if key and key in line and record(line).get("uuid") == last:
                    break


def _long_line(start: bytes, file: BinaryIO) -> bytes:
    """The line without the middle of its long strings, which are images and tools' output."""
    line = bytearray(start)
    while piece := file.readline(_PIECE):
        if len(line) < MAX_LINE:
            line += piece if len(piece) < _PIECE or _may_end_string(piece) else _ends_of(piece)
        if piece.endswith(b"\n"):
            break
    return bytes(line) if len(line) < MAX_LINE else b""


def _ends_of(piece: bytes) -> bytes:
    """Of a piece of one JSON string."""
    head, tail = _outside_escapes(piece), _outside_escapes(piece, len(piece) - (16 << 10))
    return piece[: head.end()] + piece[tail.end() :] if head and tail else piece


def _parts(path: str, earlier: str | None) -> list[_Part]:
    """The oldest first. A fork or a continuation of a compacted session starts in the middle of another file."""
    parts = [_Part(path)]
    if earlier and _first_id(earlier) != _first_id(path):
        parts.insert(0, _Part(earlier))
    while len(parts) < _MAX_FILES and (source := _source(parts[0].path, {part.path for part in parts})):
        parts.insert(0, source)
    return parts


def _opening(path: str) -> list[Record]:
    return [entry for entry in map(record, islice(_lines_of([_Part(path)]), 50)) if "uuid" in entry]


def _first_id(path: str) -> object:
    return next((entry["uuid"] for entry in _opening(path)), None)


def _source(path: str, known: set[str]) -> _Part | None:
    """The file beside this one that its first records name, if it holds the record that they follow."""
    opening = _opening(path)
    if not opening or not (last := string(opening[0].get("logicalParentUuid") or opening[0].get("parentUuid"))):
        return None
    names = (
        string(name)
        for entry in opening
        for name in (
            entry.get("sessionId"),
            entry.get("requestSessionId"),
            mapping(entry.get("forkedFrom")).get("sessionId"),
        )
    )
    for name in dict.fromkeys(name for name in names if re.fullmatch(r"[\w-]+", name)):
        other = os.path.join(os.path.dirname(path), f"{name}.jsonl")
        key = last.encode(errors="replace")
        if other not in known and os.path.isfile(other) and any(key in _find_ids(x) for x in _lines_of([_Part(other)])):
            return _Part(other, last)
    return None
