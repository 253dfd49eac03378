"""Loads a file of a known kind: parses it, validates it, and checks the rules that a schema cannot state."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import ValidationError

from handoff.base.text import headline, scrub
from handoff.errors import HandoffError
from handoff.formats.parse import parse
from handoff.formats.rules import NEEDED, Flaw, card_flaws, line_flaws, snapshot_flaws
from handoff.formats.validator import Schema, schema_of, validated
from handoff.formats.vocabulary import FORMAT_VERSION, MAX_BYTES


def _rule_flaws(kind: str, value: Any, name: str) -> list[Flaw]:
    if kind == "snapshot":
        return list(snapshot_flaws(value, name))
    if kind == "card":
        return list(card_flaws(value, name))
    return list(line_flaws(kind, value)) if kind in NEEDED else []


def _refuse_if_newer(value: Any) -> None:
    version = value.get("schema_version", value.get("format_version")) if isinstance(value, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        message = f"It has format version {version}, and this handoff reads up to {FORMAT_VERSION}."
        raise HandoffError("INDEX_TOO_NEW", message, "Upgrade handoff.")


def _in_lower_case(value: Any, schema: Schema) -> Any:
    """Returns settings with each fixed word, and each agent's name that is a key, in lower case."""
    match value, schema:
        case _, {"anyOf": options}:
            for option in options:
                value = _in_lower_case(value, option)
        case str(), {"enum": words} if value.lower() in words:
            return value.lower()
        case list(), {"items": item}:
            return [_in_lower_case(each, item) for each in value]
        case dict(), {"properties": fields}:
            return {key: _in_lower_case(each, fields.get(key, {})) for key, each in value.items()}
        case dict(), {"additionalProperties": dict(inner)} if all(isinstance(name, str) for name in value):
            named = {name.lower(): _in_lower_case(each, inner) for name, each in value.items()}
            return named if len(named) == len(value) else value  # of two spellings of one name, neither is dropped
    return value


def check(kind: str, data: bytes, name: str) -> tuple[Any, list[Flaw]]:
    """Returns a document's value and its flaws. Raises INVALID if it cannot be parsed, and INDEX_TOO_NEW.

    Text is scrubbed first, so what is validated is what is used.
    """
    value = parse(data, name)
    _refuse_if_newer(value)
    value = _in_lower_case(value or {}, schema_of(kind)) if kind == "config" else scrub(value)
    try:
        value = validated(kind, value)
    except ValidationError as refusal:
        from handoff.formats.explain import flaws_of

        return value, flaws_of(kind, refusal)
    return value, _rule_flaws(kind, value, name)


def load(kind: str, data: bytes, name: str) -> Any:
    """Returns a document's value. Raises INVALID at its first flaw, or INDEX_TOO_NEW."""
    accepted, flaws = check(kind, data, name)
    if flaws:
        raise HandoffError("INVALID", str(flaws[0]), flaws[0].fix)
    if kind == "snapshot":
        for session in accepted["sessions"]:
            session["title"] = headline(session["title"]) or session["id"]
    return accepted


def documents(data: bytes, name: str) -> Iterator[tuple[str, bytes]]:
    """The parts of a file that are loaded one by one, each with its place: the lines of a log, else the whole."""
    if not name.endswith(".jsonl") or len(data) > MAX_BYTES:
        yield "", data
    else:
        yield from ((f"line {number}", line) for number, line in enumerate(data.splitlines(), 1) if line.strip())


def not_a_file() -> HandoffError:
    return HandoffError("INVALID", "It is a link or a submodule.", "Replace it with a regular file.")
