"""A hook's JSON, through the C code behind `json`. That module imports `re`, which doubles the start-up."""

from __future__ import annotations

import sys
from _json import encode_basestring_ascii, make_scanner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Payload = dict[str, "Any"]


class _Options:
    strict = True
    array_hook = object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def parse_object(data: bytes) -> Payload | None:
    try:
        scanner = make_scanner(_Options)  # type: ignore[arg-type]
    except AttributeError:  # a later Python wants an option that is not above, which must cost only speed
        from json import JSONDecoder

        scanner = JSONDecoder().raw_decode  # type: ignore[assignment]
    try:
        value = scanner(data.decode(errors="replace").lstrip("\ufeff \t\r\n"), 0)[0]
    except Exception:  # without `json` loaded, the scanner's error type depends on the Python version
        return None
    return value if isinstance(value, dict) else None


def read_payload() -> Payload:
    payload = parse_object(sys.stdin.buffer.read())
    if payload is None:
        raise ValueError("the payload is not a JSON object")
    return payload


def as_json(**fields: str | bool | dict[str, str]) -> str:
    return "{" + ", ".join(f'"{name}": {_encoded(value)}' for name, value in fields.items()) + "}"


def _encoded(value: str | bool | dict[str, str]) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return as_json(**value) if isinstance(value, dict) else encode_basestring_ascii(value)


class Refusal(Exception):
    """Stops a prompt, a tool call or a turn. It is the only cause for which a hook exits with another status than 0."""
