"""Reads YAML as JSON values.

YAML 1.1 would turn `no` into false, `0123` into 83 and a time with no zone into one that looks exact.
Building values from the parser's events keeps each of them as the text that was typed.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from handoff.formats.refusals import invalid, too_deep, unique
from handoff.formats.vocabulary import MAX_DEPTH

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_MAX_EVENTS = 500_000


def parse_yaml(text: str) -> Any:
    events = _events(text)

    def value(event: yaml.Event, depth: int) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            return event.value if event.style else _plain(event.value)
        if depth == MAX_DEPTH:
            raise too_deep()
        items = []
        while not isinstance(inner := next(events), yaml.CollectionEndEvent):
            items.append(value(inner, depth + 1))
        if isinstance(event, yaml.SequenceStartEvent):
            return items
        return unique(zip(map(str, items[::2]), items[1::2], strict=True))

    try:
        documents = [document for event in events if (document := value(event, 0)) is not None]
    except yaml.YAMLError as error:
        cause = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())
        hint = "Indent with spaces, and put text that holds ': ' or a backslash in single quotes."
        raise invalid(f"It is not valid YAML: {cause[:300]}.", hint) from None
    if len(documents) > 1:
        raise invalid("It holds several YAML documents.", "Keep one in each file.")
    return documents[0] if documents else None


def _events(text: str) -> Iterator[yaml.Event]:
    for count, event in enumerate(yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))):
        if count > _MAX_EVENTS:
            raise invalid(f"It holds more than {_MAX_EVENTS:,} values.", "Leave out old sessions.")
        if isinstance(event, yaml.AliasEvent) or getattr(event, "tag", None):
            raise invalid("It uses a YAML alias (*) or tag (!).", "Write the value out, in quotes.")
        if isinstance(event, yaml.NodeEvent | yaml.CollectionEndEvent):
            yield event


def _plain(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    return json.loads(text) if re.fullmatch(r"-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]+)?", text) else text
