"""Streams the records of a conversation's living branch, across the files that it has been written to.

Each record names its parent. Parallel calls branch too and some parents are never written, so only a prompt is
trusted to branch: one whose parent lies in an earlier turn has rewound the turns between.
"""

import os
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from handoff.agents.claude_code.requests import is_own, is_typed
from handoff.agents.jsonl import Record, mapping, record, string
from handoff.agents.whole_file import lines

_REMEMBERED = 100_000  # records; a rewind to one before them is not seen
_MAX_FILES = 20
_may_be_root = re.compile(rb'"parentUuid"\s*:\s*null').search


class _Part(NamedTuple):
    path: str
    last: str = ""  # the record at which another file took the conversation over


def standing_records(path: str, earlier: str | None) -> Iterator[Record]:
    """Yields the session's own records that were not rewound. `earlier` is another file of the same session."""
    given: set[int] = set()  # a resume can write records again
    for number, entry in enumerate(map(record, _living_lines(_parts(path, earlier)))):
        identity = hash((string(entry.get("uuid")) or number, string(entry.get("timestamp"))))
        if identity not in given and is_own(entry) and entry.get("type") != "progress":
            yield entry
        if len(given) >= _REMEMBERED:
            given.clear()
        given.add(identity)


def _living_lines(parts: list[_Part]) -> Iterator[bytes]:
    """Yields the first prompt before the rest is parsed, if it can, because a title needs no more."""
    unread = _lines_of(parts)
    sure = _sure_to_stand(parts)
    yield from islice(unread, sure)
    changes, count = _life_changes(parts)
    is_alive = True
    for number, line in zip(range(sure, count), unread, strict=False):  # the file may have grown since
        is_alive = changes.get(number, is_alive)
        if is_alive:
            yield line


def _sure_to_stand(parts: list[_Part]) -> int:
    """Returns the number of lines up to the end of the first prompt, or 0 if a later one may have replaced it."""
    unread = _lines_of(parts)
    earlier_ids: list[bytes] = []
    count = 0
    for entry in map(record, islice(unread, 50)):
        count += 1
        if is_typed(entry):
            break
        if id := string(entry.get("uuid")):
            earlier_ids.append(id.encode(errors="replace"))
    for line in unread:
        for earlier_id in earlier_ids:
            if earlier_id in line:
                return 0
        if _may_be_root(line) and is_typed(record(line)):
            return 0
    return count


def _life_changes(parts: list[_Part]) -> tuple[dict[int, bool], int]:
    """Returns by line number whether the turn that starts there is alive, and the number of lines."""
    before: dict[int, int] = {}  # a turn is named by its first line, and follows another or -1
    turns: dict[int, int] = {}  # by the hash of a record's id
    current = number = -1
    is_linked = False  # whether the record before has a parent
    for number, line in enumerate(_lines_of(parts)):
        entry = record(line)
        if "parentUuid" not in entry:
            continue
        parent = string(entry["parentUuid"])
        turn = turns.get(hash(parent), current)
        if entry.get("type") == "user" and b'"tool_use_id"' not in line and is_typed(entry):
            before[number] = -1 if is_linked and not parent else turn  # a new root replaces the first prompt
            turn = current = number
        is_linked = bool(parent)
        if id := string(entry.get("uuid")):
            turns[hash(id)] = turn
        if len(turns) > 2 * _REMEMBERED:
            turns = dict(islice(turns.items(), _REMEMBERED, None))
    changes = dict.fromkeys(before, False)
    while current >= 0:
        changes[current], current = True, before[current]
    return changes, number + 1


def _lines_of(parts: list[_Part]) -> Iterator[bytes]:
    for path, last in parts:
        for _, line in lines(path):
            yield line
            if last and _is_record(line, last):
                break


def _is_record(line: bytes, id: str) -> bool:
    return id.encode(errors="replace") in line and record(line).get("uuid") == id


def _parts(path: str, earlier: str | None) -> list[_Part]:
    """The oldest first. A fork or a continuation of a compacted session starts in the middle of another file."""
    parts = [_Part(path)]
    if earlier and _first_id(earlier) != _first_id(path):
        parts.insert(0, _Part(earlier))
    while len(parts) < _MAX_FILES and (source := _source(parts[0].path, {part.path for part in parts})):
        parts.insert(0, source)
    return parts


def _opening(path: str) -> Iterator[Record]:
    entries = (record(line) for _, line in islice(lines(path), 50))
    return (entry for entry in entries if "uuid" in entry)


def _first_id(path: str) -> object:
    return next(_opening(path), {}).get("uuid")


def _source(path: str, known: set[str]) -> _Part | None:
    """The file beside this one that its first records name, if it holds the record that they follow."""
    first = next(_opening(path), {})
    if not (last := string(first.get("logicalParentUuid") or first.get("parentUuid"))):
        return None
    names = (
        string(name)
        for entry in _opening(path)
        for name in (
            entry.get("sessionId"),
            entry.get("requestSessionId"),
            mapping(entry.get("forkedFrom")).get("sessionId"),
        )
    )
    for name in dict.fromkeys(name for name in names if re.fullmatch(r"[\w-]+", name)):
        other = os.path.join(os.path.dirname(path), f"{name}.jsonl")
        if other not in known and os.path.isfile(other) and any(_is_record(line, last) for _, line in lines(other)):
            return _Part(other, last)
    return None
