"""Says, for each of pydantic's errors, the field and the fix in plain words."""

import difflib
import json
import re
from collections.abc import Sequence
from typing import Any

from pydantic_core import ErrorDetails, ValidationError

from handoff.base.text import headline
from handoff.formats.rules import Flaw
from handoff.formats.validator import Schema, schema_of
from handoff.formats.vocabulary import TIME

_MAX_FLAWS = 50
_MAX_ERRORS = 100_000  # pydantic describes all or none, and millions would fill the memory
_JSON_TYPES = {dict: "object", list: "array", str: "string", int: "integer", float: "number", bool: "boolean"}
_TYPES = {
    "object": "a mapping of fields",
    "array": "a list",
    "string": "text (in quotes, if it looks like a number)",
    "integer": "a whole number, without quotes",
    "number": "a number, without quotes",
    "boolean": "true or false",
    "null": "null",
}


def flaws_of(kind: str, refusal: ValidationError) -> list[Flaw]:
    """Returns the first flaws of a value that the validator of this kind has refused."""
    flaws = []
    if refusal.error_count() <= _MAX_ERRORS:
        explained = (_explain(schema_of(kind), error) for error in refusal.errors(include_url=False))
        flaws = list(dict.fromkeys(flaw for flaw in explained if flaw))
    return flaws[:_MAX_FLAWS] or [Flaw("", "It does not fit the format.", "Compare it with schema/.")]


def _explain(schema: Schema, error: ErrorDetails) -> Flaw | None:
    """Returns the flaw, or None for the error of an option that was not meant, such as "it is not null"."""
    path: list[str | int] = []
    parent = schema
    for step in error["loc"]:
        if "anyOf" not in schema:
            path.append(step)
        parent, schema = schema, _part(schema, step)
    field, value = _field(path), error["input"]
    if error["type"] == "missing":
        return Flaw(field, "It is missing.", f"Add {_wanted(schema)}.")
    if error["type"] == "extra_forbidden":
        return Flaw(field, "There is no such setting.", _instead_of(str(path[-1]), list(parent["properties"])))
    if error["type"] == "too_long":
        return Flaw(field, f"It has more than {schema['maxItems']} entries.", "Leave out the oldest.")
    shown = headline(json.dumps(value, ensure_ascii=False), 60)
    given_type = _JSON_TYPES.get(type(value), "null")
    if "anyOf" in parent and schema["type"] != given_type:
        if any(option["type"] == given_type for option in parent["anyOf"]):
            return None
        return Flaw(field, f"{shown} is the wrong kind of value.", f"Write {_wanted(parent)}.")
    if schema.get("format") == "date-time" and isinstance(value, str) and re.fullmatch(TIME, value + "Z"):
        return Flaw(field, f"{shown} has no time zone.", "Add Z for UTC, or an offset such as +08:00.")
    return Flaw(field, f"{shown} is not allowed here.", f"Write {_wanted(schema)}.")


def _part(schema: Schema, step: str | int) -> Any:
    """Returns the schema that one step of an error's location leads to. That of an unknown field is empty."""
    if "anyOf" in schema:
        return schema["anyOf"][int(step)]
    if "items" in schema:
        return schema["items"]
    if "properties" in schema:
        return schema["properties"].get(step, {})
    return schema.get("additionalProperties", {})


def _instead_of(name: str, known: list[str]) -> str:
    close = difflib.get_close_matches(name, known, 1)
    return f"Did you mean {close[0]}?" if close else f"Use only: {', '.join(known)}."


def _wanted(schema: Schema) -> str:
    if "anyOf" in schema:
        return " or ".join(map(_wanted, schema["anyOf"]))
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
