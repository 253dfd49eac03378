"""Refusals that JSON and YAML share."""

from collections.abc import Iterable
from typing import Any

from handoff.errors import HandoffError
from handoff.formats.vocabulary import MAX_DEPTH


def invalid(message: str, hint: str) -> HandoffError:
    return HandoffError("INVALID", message, hint)


def too_deep() -> HandoffError:
    return invalid(f"It is nested deeper than the limit of {MAX_DEPTH} levels.", "Flatten it.")


def unique(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise invalid(f"The field {key[:80]!r} is given twice.", "Keep one of them.")
        mapping[key] = value
    return mapping
