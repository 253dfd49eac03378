"""Reads how the turns in a `<id>.messages.json` ended. It is one JSON document, which the client rewrites."""

import re
from collections.abc import Iterator

from handoff.agents.facts import Failure
from handoff.agents.jsonl import Record, UnknownFormat, blocks, mapping, read_document, string, text_of
from handoff.agents.shared import turns, wording
from handoff.agents.shared.turns import Failed, Step
from handoff.agents.shared.wording import Row
from handoff.agents.table import Facts
from handoff.base.times import moment
from handoff.formats.vocabulary import Permission

ROWS = (
    Row("cline/pass", "you have reached your.{0,30}clinepass limit", "usage_limit"),
    Row("cline/free-model", "free limit reached on model", "usage_limit"),
    Row("cline/no-pass", "no access to clinepass subscription models", "billing"),
)
_MODE = re.compile(r'<user_input mode="(\w+)"')
_PERMISSIONS: dict[str, Permission] = {"plan": "read", "yolo": "edit"}


def read_messages(path: str) -> list[Record]:
    if not isinstance(messages := read_document(path).get("messages"), list):
        raise UnknownFormat("it holds no list of messages")
    return blocks(messages)


def read_ending(path: str) -> Facts:
    return turns.ending(_steps(read_messages(path)))


def read_timeline(path: str, after: float) -> list[Failure | float]:
    return turns.timeline(_steps(read_messages(path)), after)


def permission_of(path: str) -> Permission | None:
    """Each prompt names its mode. What act mode may do is in the user's settings."""
    prompts = (text_of(message.get("content")) for message in reversed(read_messages(path)) if is_typed(message))
    return _PERMISSIONS.get(next((found[1] for found in map(_MODE.search, prompts) if found), ""))


def shown_as(message: Record) -> str:
    """Empty for the conversation's own messages; `error` or `system` for those of the client and of hooks."""
    return string(mapping(message.get("metadata")).get("displayRole"))


def is_typed(message: Record) -> bool:
    return message.get("role") == "user" and not shown_as(message)


def _steps(messages: list[Record]) -> Iterator[Step | Failed]:
    for message in reversed(messages):
        if not (at := moment(message.get("ts"))):
            continue
        if shown_as(message) == "error":  # it keeps the provider's message, and neither status nor headers
            failure = wording.classify(text_of(message.get("content")), at, client_rows=ROWS)
            yield Failed(failure, string(message.get("id")))
        elif is_typed(message):
            yield Step("ended" if _is_submitted(message) else "asked", at)
        elif not shown_as(message):
            is_final = all(part.get("type") != "tool_use" for part in blocks(message.get("content")))
            yield from [Step("ended", at), Step("replied", at)] if is_final else [Step("replied", at)]


def _is_submitted(message: Record) -> bool:
    """In yolo mode a turn ends with a tool's result."""
    parts = blocks(message.get("content"))
    return any(part.get("name") == "submit_and_exit" and not part.get("is_error") for part in parts)
