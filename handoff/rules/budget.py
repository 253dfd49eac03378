"""Pure: fits a conversation into a number of characters, and makes what is kept safe to pass on."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from handoff.base.redact import MASK, names_secret, redact
from handoff.base.text import cut, inert
from handoff.rules.conversation_text import HEADING, entry_text
from handoff.rules.digest import MARGIN, fair_share

if TYPE_CHECKING:
    from handoff.formats.digest import Conversation, Entry

Hide = Callable[[str], str]  # masks what the user has excluded or forgotten

MAX_OUTPUT, MAX_ARGUMENT = 12_000, 400
_MAX_QUESTION, _MAX_NAME = 2000, 100
_SHORTEST = 500  # to which the person's messages are cut before one is left out
_CUT = "… [cut for room] …"
_NO_OUTPUT = "… [left out for room]"
_PRIVATE_OUTPUT = "… [left out, since the call names something that is excluded or forgotten]"
_GAP_SIZE = 18
_REPLACED = ("summary", "plan", "todos", "goal")  # only the latest of each still holds


def fitted(conversation: Conversation, room: int, hide: Hide = str) -> Conversation:
    """Returns the conversation inert and redacted, so that its text has at most `room` characters."""
    aim = room - len(HEADING)
    while True:
        kept = selected(conversation, aim)
        safe = [_safe(entry, limit, aim, hide) for entry, limit in zip(kept, _limits(kept, aim), strict=True)]
        excess = len(HEADING) + sum(len(entry_text(entry)) for entry in safe) - room
        if excess <= 0 or aim <= 0:
            return safe
        aim -= max(min(excess, aim // 2), aim // 50, 1)  # masks and fences can be longer than what they stand for


def selected(conversation: Conversation, room: int) -> Conversation:
    """Returns the entries for which there is room, with a gap for the others. It neither cuts nor redacts a text."""
    selection = _Selection(conversation, room)
    foremost = _foremost(conversation, room)
    old = [number for number in range(len(conversation)) if number not in foremost]
    for number in old:
        selection.drop_output(number)
    for kinds in _REPLACED, ("call",), ("reply",):
        for number in old:
            if conversation[number]["kind"] in kinds:
                selection.drop(number)
    if selection.is_too_long():
        selection.count_as_cut(foremost)
        stopped_turn = sorted(foremost - _landmarks(conversation))
        for number in *old, *stopped_turn:
            selection.drop(number)
    return list(selection.remaining())


def trimmed(text: str, limit: int) -> str:
    """Returns as much of a text as `fitted` needs to cut it safely to `limit`, or to less."""
    end = limit + 2 * MARGIN
    return text if len(text) <= 2 * end else text[:end] + text[-end:]


class _Selection:
    """Leaves out what it is told to, for as long as the rest is too long."""

    def __init__(self, conversation: Conversation, room: int) -> None:
        self._entries, self._room = list(conversation), room
        self._sizes = [_size(entry, room, room) for entry in conversation]
        self._total = sum(self._sizes)

    def is_too_long(self) -> bool:
        return self._total > self._room

    def drop_output(self, number: int) -> None:
        entry = self._entries[number]
        if self.is_too_long() and len(entry.get("output", "")) > len(_NO_OUTPUT):
            self._entries[number] = {**entry, "output": _NO_OUTPUT}
            self._resize(number, _size(self._entries[number], self._room, self._room))

    def drop(self, number: int) -> None:
        if not self.is_too_long() or self._is_gap(number):
            return
        entry = self._entries[number]
        self._entries[number] = {"kind": "gap", "agent": entry["agent"], "at": entry["at"], "text": "", "count": 1}
        self._resize(number, _GAP_SIZE)
        self._total -= _GAP_SIZE * (self._is_gap(number - 1) + self._is_gap(number + 1))  # they will be one

    def count_as_cut(self, foremost: set[int]) -> None:
        for number, entry in enumerate(self._entries):
            if entry["text"]:
                self._resize(number, _size(entry, _shortest(number in foremost, self._room), self._room))

    def remaining(self) -> Iterator[Entry]:
        count = 0
        for number, entry in enumerate(self._entries):
            if not self._is_gap(number):
                yield entry
                continue
            count += entry["count"]
            if not self._is_gap(number + 1):
                yield {**entry, "count": count}
                count = 0

    def _is_gap(self, number: int) -> bool:
        return 0 <= number < len(self._entries) and bool(self._entries[number].get("count"))

    def _resize(self, number: int, size: int) -> None:
        self._total += size - self._sizes[number]
        self._sizes[number] = size


def _landmarks(conversation: Conversation) -> set[int]:
    """Returns the places of the first and the latest request, and of the latest summary, plan, to-dos and goal."""
    latest = {entry["kind"]: number for number, entry in enumerate(conversation) if entry["kind"] in _REPLACED}
    typed = [number for number, entry in enumerate(conversation) if _is_typed(entry)]
    return {*latest.values(), *typed[:1], *typed[-1:]}


def _foremost(conversation: Conversation, room: int) -> set[int]:
    """Adds the stopped turn to the landmarks. What a very long turn did before its last third of the room is old."""
    places, left = _landmarks(conversation), room // 3
    for number in reversed(range(len(conversation))):
        left -= _size(conversation[number], _shortest(True, room), room)
        if left < 0 or _is_typed(conversation[number]):
            break
        places.add(number)
    return places


def _is_typed(entry: Entry) -> bool:
    return entry["kind"] == "request" and not entry.get("after")


def _shortest(is_foremost: bool, room: int) -> int:
    return room // 10 if is_foremost else _SHORTEST


def _output_limit(room: int) -> int:
    return min(MAX_OUTPUT, room // 6)


def _size(entry: Entry, limit: int, room: int) -> int:
    """Returns about how long an entry is as text, once its own text is cut to `limit`."""
    if entry.get("count"):
        return _GAP_SIZE
    size = len(entry["agent"]) + min(len(entry["text"]), limit) + min(len(entry.get("after", "")), _MAX_QUESTION)
    if entry["kind"] != "call":
        return size + 24
    size += sum(len(name) + min(len(value), MAX_ARGUMENT) for name, value in entry.get("arguments", {}).items())
    size += min(len(entry.get("output", "")), _output_limit(room))
    return size + len(entry.get("tool", "")) + len(entry.get("outcome", "")) + 10


def _limits(conversation: Conversation, room: int) -> list[int]:
    """Returns the length to which each entry's text is cut. The longest are cut first, and all to the same length."""
    foremost = _foremost(conversation, room)
    floors = [_shortest(number in foremost, room) for number in range(len(conversation))]
    spare = room - sum(_size(entry, floor, room) for entry, floor in zip(conversation, floors, strict=True))
    beyond = [max(0, len(entry["text"]) - floor) for entry, floor in zip(conversation, floors, strict=True)]
    share = fair_share(beyond, max(0, spare))
    return [floor + share for floor in floors]


def _safe(entry: Entry, limit: int, room: int, hide: Hide) -> Entry:
    safe = entry.copy()
    if entry["kind"] != "picture":
        safe["text"] = _both_ends(entry["text"], limit, hide)
    if "after" in entry:
        safe["after"] = _both_ends(entry["after"], _MAX_QUESTION, hide)
    if entry["kind"] != "call":
        return safe
    safe["tool"] = _start(entry.get("tool", ""), _MAX_NAME, hide)
    safe["arguments"] = {}
    for name, value in entry.get("arguments", {}).items():
        shown = MASK if names_secret(name) else _start(value, MAX_ARGUMENT, hide)
        safe["arguments"][_start(name, _MAX_NAME, hide)] = shown
    if entry.get("output"):
        is_private = any(hide(value) != value for value in entry.get("arguments", {}).values())
        safe["output"] = _PRIVATE_OUTPUT if is_private else _both_ends(entry["output"], _output_limit(room), hide)
    return safe


def _masked(text: str, hide: Hide) -> str:
    return hide(redact(inert(text)))


def _start(text: str, limit: int, hide: Hide) -> str:
    if len(text) <= limit + MARGIN:
        return cut(_masked(text, hide), limit)
    return _masked(text[: limit + MARGIN], hide)[:-MARGIN][: limit - 1] + "…"


def _both_ends(text: str, limit: int, hide: Hide) -> str:
    """The margins go after the masking, however much that has shortened the text."""
    end = max(1, (limit - len(_CUT)) // 3)
    if len(text) > limit + 2 * MARGIN:
        first = _masked(text[: 2 * end + MARGIN], hide)[:-MARGIN]
        last = _masked(text[-end - MARGIN :], hide)[MARGIN:]
    else:
        first = last = _masked(text, hide)
        if len(first) <= limit or len(text) <= limit:
            return first
    return first[: 2 * end] + _CUT + last[-end:]
