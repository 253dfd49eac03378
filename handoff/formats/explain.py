"""Checks a value against its JSON Schema and says, for each error, the field and the fix."""

import difflib
import json
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError

from handoff.base.text import headline
from handoff.base.times import in_utc
from handoff.formats.rules import Flaw
from handoff.formats.validator import schema_of
from handoff.formats.vocabulary import TIME

_MAX_ERRORS = 50
_TYPES = {
    "object": "a mapping of fields",
    "array": "a list",
    "string": "text (in quotes, if it looks like a number)",
    "integer": "a whole number, without quotes",
    "number": "a number, without quotes",
    "boolean": "true or false",
    "null": "null",
}


@cache
def _validator(kind: str) -> Draft202012Validator:
    formats = FormatChecker(())
    formats.checks("date-time", ValueError)(
        lambda value: not (isinstance(value, str) and re.fullmatch(TIME, value)) or bool(in_utc(value))
    )
    return Draft202012Validator(schema_of(kind), format_checker=formats)


def schema_flaws(kind: str, value: Any) -> list[Flaw]:
    errors = islice(_validator(kind).iter_errors(value), _MAX_ERRORS)
    return list(dict.fromkeys(flaw for error in errors for flaw in _explain(error)))


def _explain(error: ValidationError) -> Iterator[Flaw]:
    path, value = list(error.absolute_path), error.instance
    schema: Any = error.schema
    shown = headline(json.dumps(value, ensure_ascii=False), 60)
    if error.validator == "anyOf":
        # The branch for this type of value has the useful error; the others only say "not null".
        fitting = [inner for inner in error.context or () if inner.validator != "type" or inner.path]
        for inner in fitting:
            yield from _explain(inner)
        if not fitting:
            wanted = " or ".join(_wanted(option) for option in schema["anyOf"])
            yield Flaw(_field(path), f"{shown} is the wrong kind of value.", f"Write {wanted}.")
    elif error.validator == "required":
        assert isinstance(value, dict)
        for name in schema["required"]:
            if name not in value:
                options = schema["properties"][name].get("anyOf", [schema["properties"][name]])
                yield Flaw(_field([*path, name]), "It is missing.", f"Add {' or '.join(map(_wanted, options))}.")
    elif error.validator == "additionalProperties":
        assert isinstance(value, dict)
        known = list(schema["properties"])
        for name in value:
            if name not in known:
                close = difflib.get_close_matches(name, known, 1)
                fix = f"Did you mean {close[0]}?" if close else f"Use only: {', '.join(known)}."
                yield Flaw(_field([*path, name]), "There is no such setting.", fix)
    elif error.validator == "maxItems":
        yield Flaw(_field(path), f"It has more than {schema['maxItems']} entries.", "Leave out the oldest.")
    elif schema.get("format") == "date-time" and isinstance(value, str) and re.fullmatch(TIME, value + "Z"):
        yield Flaw(_field(path), f"{shown} has no time zone.", "Add Z for UTC, or an offset such as +08:00.")
    else:
        yield Flaw(_field(path), f"{shown} is not allowed here.", f"Write {_wanted(schema)}.")


def _wanted(schema: dict[str, Any]) -> str:
    if "enum" in schema:
        return " or ".join(schema["enum"])
    if "pattern" in schema:
        return f"text: {schema['description']}"
    if "maximum" in schema:
        low, high = schema["minimum"], schema["maximum"]
        return f"the number {low}" if low == high else f"a number from {low} to {high}"
    if "minimum" in schema:
        return f"a whole number, {schema['minimum']} or more"
    if "minLength" in schema:
        return "text that is not empty (in quotes, if it looks like a number)"
    return _TYPES[schema.get("type", "object")]


def _field(path: Sequence[str | int]) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{headline(part, 60)}" for part in path).lstrip(".")
