"""Reads the JSON that a client gives a hook."""

from __future__ import annotations

import json
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Payload = dict[str, "Any"]


def parse_object(data: bytes) -> Payload | None:
    """Returns the JSON object at the start of `data`, or None if there is none."""
    try:
        value, _ = json.JSONDecoder().raw_decode(data.decode("utf-8-sig", "replace").lstrip())
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def read_payload() -> Payload:
    payload = parse_object(sys.stdin.buffer.read())
    if payload is None:
        raise ValueError("the payload is not a JSON object")
    if isinstance(parts := payload.get("prompt"), list):  # some clients pass a message's parts
        payload["prompt"] = "\n".join(str(part.get("text", "")) for part in parts if isinstance(part, dict))
    return payload


def as_json(**fields: str | bool | dict[str, str]) -> str:
    return json.dumps(fields)


class Refusal(Exception):
    """Stops a prompt, a tool call or a turn. It is the only cause for which a hook exits with another status than 0."""
