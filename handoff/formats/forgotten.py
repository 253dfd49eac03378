"""What a set of orders to forget does to texts and to JSON values."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any, TypeVar, cast

from handoff.base.fingerprint import Span, spans
from handoff.errors import HandoffError
from handoff.formats.orders import Order, session_name, task_name

T = TypeVar("T")

# What stands for a text is valid in an id and a path, and keeps apart two names that differed in forgotten texts.
MASK = re.compile(r"(forgotten-[0-9a-f]{4})")
_MAX_ID = 64
# The index works by these fields, so changing one would break a file, or part a limit from its account.
_NAMES = """
    agent host by owner_host id session_id continued_in actor owner answered_by mark undoes capture builds_on follows
    base commits tree head digest nonce key state reason status type window recorded_by answer kind drop drops
    change claim ended_by
""".split()  # noqa: SIM905
_PHRASES = """
    account model requested_model provider model_successes provider_successes applied stop scanner
    doubt outcome
""".split()  # noqa: SIM905
_TIME_FIELD = re.compile(r"at|through|\w+_at")


def mask_of(order: Order) -> str:
    return f"forgotten-{order.id[:4]}"


class Forgotten:
    def __init__(self, orders: Iterable[Order]) -> None:
        self.orders = sorted({order.id: order for order in orders}.values(), key=lambda order: (order.at, order.id))
        self.spared: set[str] = set()  # the fields that were seen to hold a text, and were left as they are
        self._texts = [(each, mask_of(order)) for order in self.orders for each in order.texts]
        self._sessions = [each for order in self.orders for each in order.sessions]
        self._tasks = [each for order in self.orders for each in order.tasks]
        self._masked: dict[str, str] = {}
        self.has_texts = bool(self._texts)

    def has_session(self, agent: object, host: object, id: object) -> bool:
        return any(each.is_of(session_name(agent, host, id)) for each in self._sessions)

    def has_task(self, id: object) -> bool:
        return any(each.is_of(task_name(id)) for each in self._tasks)

    def is_named_in(self, text: str) -> bool:
        """Whether a forgotten session's id, or the subject of a forgotten task's commit, is a part of `text`."""
        data = text.encode(errors="replace")
        return any(any(each.whole_in(data)) for each in (*self._sessions, *self._tasks))

    def is_in_text(self, text: str) -> bool:
        """For a long text, which is not worth remembering."""
        return any(spans(part, sought) for sought, _ in self._texts for part in MASK.split(text)[::2])

    def spans(self, text: str) -> list[Span]:
        """Returns where the forgotten texts stand in one that holds no mask."""
        return [span for sought, _ in self._texts for span in spans(text, sought)]

    def is_in(self, value: object) -> bool:
        """Whether any string of a JSON value holds a text or names a session."""
        return any(self.text(string) != string or self.is_named_in(string) for string in strings_in(value))

    def masked(self) -> list[str]:
        """The strings that were changed so far, as they are now."""
        return list(dict.fromkeys(new for old, new in self._masked.items() if new != old))

    def text(self, text: str) -> str:
        if self._texts and text not in self._masked:
            self._masked[text] = self.long_text(text)
        return self._masked.get(text, text)

    def long_text(self, text: str) -> str:
        """Masks a text that is not worth remembering."""
        for sought, mask in self._texts:
            parts = MASK.split(text)
            parts[::2] = [_replaced(part, spans(part, sought), mask) for part in parts[::2]]
            text = "".join(parts)
        return text

    def task_id(self, id: str) -> str:
        return id if (masked := self.text(id)) == id else masked[:_MAX_ID].rstrip("._-")

    def value(self, value: T, field: str = "") -> T:
        """A JSON value with the texts masked, but for the fields that the index works by."""
        if _is_name(field, value):
            if not _TIME_FIELD.fullmatch(field) and any(self.text(string) != string for string in strings_in(value)):
                self.spared.add(field)
            return value
        if isinstance(value, str):
            return cast("T", self.task_id(value) if field == "task" else self.text(value))
        if isinstance(value, list):
            return cast("T", [self.value(item, field) for item in value])
        if isinstance(value, dict):
            kept = (key for key in value if key != "work" or not self._is_stint_of_one(value))
            return cast("T", {self._field(key): self.value(value[key], key) for key in kept})
        return value

    def _is_stint_of_one(self, value: dict[str, Any]) -> bool:
        agent, _, session = str(value.get("actor", "")).partition(":")
        return bool(session) and self.has_session(agent, value.get("host"), session)

    def _field(self, key: str) -> str:
        return key if self.text(key) == key or key in _known_fields() else self.text(key)

    def require_storable(self, task: str, name: str) -> None:
        """Raises FORGOTTEN for a task, or the name of its step or effect, that would not be found again."""
        if self.has_task(task):
            raise HandoffError("FORGOTTEN", "A task with that id was forgotten.", "Choose another id.")
        for given in task, name:
            if (masked := self.text(given)) != given:
                raise HandoffError("FORGOTTEN", "That name holds a text that was forgotten.", f"Use {masked!r}.")

    def without_sessions(self, sessions: list[Any], place: Mapping[str, Any]) -> list[Any]:
        """`place` has the agent and the host of those sessions that do not name their own."""

        def is_kept(session: object) -> bool:
            fields = {**place, **session} if isinstance(session, dict) else {}
            return not self.has_session(fields.get("agent"), fields.get("host"), fields.get("id"))

        return list(filter(is_kept, sessions))


def _is_name(field: str, value: object) -> bool:
    if field in _NAMES:
        return isinstance(value, str) and " " not in value
    if field == "conversation":  # in a mark it names a stop, and beside a digest it holds what was said
        return isinstance(value, str)
    return field in _PHRASES or (isinstance(value, str) and bool(_TIME_FIELD.fullmatch(field)) and value[:4].isdigit())


def _replaced(text: str, found: list[tuple[int, int]], mask: str) -> str:
    pieces, done = [], 0
    for start, end in found:
        if start >= done:
            pieces += [text[done:start], mask]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from strings_in([*value, *value.values()])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from strings_in(item)


@cache
def _known_fields() -> set[str]:
    from handoff.formats import digest, model

    types = [*vars(model).values(), *vars(digest).values()]
    return {field for each in types if isinstance(each, type) for field in getattr(each, "__annotations__", ())}
