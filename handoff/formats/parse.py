"""Parses JSON and YAML within stated limits, and refuses what could be read in two ways."""

import json
import math
import sys
from typing import Any

from handoff.errors import HandoffError
from handoff.formats.refusals import invalid, too_deep, unique
from handoff.formats.vocabulary import MAX_BYTES, MAX_DEPTH


def read_input(path: str) -> bytes:
    """Reads enough to tell that a file is too large, and no more. `-` is standard input."""
    if path == "-":
        return sys.stdin.buffer.read(MAX_BYTES + 1)
    try:
        with open(path, "rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise HandoffError("UNREADABLE", f"{path} cannot be read: {error.strerror}.", "Check the path.") from None


def decoded(data: bytes, errors: str = "strict") -> str:
    """Returns the text that `parse` reads, so that whoever looks at a file again sees the same."""
    return data.decode(json.detect_encoding(data), errors)


def parse(data: bytes, name: str) -> Any:
    """`name` chooses the syntax by its ending. Any other file is JSON if it starts like JSON."""
    if len(data) > MAX_BYTES:
        raise invalid(f"It is larger than the limit of {MAX_BYTES >> 20} MiB.", "Leave out old sessions and long text.")
    try:
        text = decoded(data)
    except UnicodeDecodeError as error:
        raise invalid(f"Byte {error.start} is not valid UTF-8.", "Save the file as UTF-8.") from None
    if text.lstrip().startswith("```"):
        raise invalid("It is inside a Markdown code fence.", "Remove the lines that start with ```.")
    if name.endswith((".json", ".jsonl")) or (not name.endswith((".yaml", ".yml")) and text.lstrip().startswith("{")):
        value = _json(text)
    else:
        from handoff.formats.yaml_text import parse_yaml

        value = parse_yaml(text)
    _check_values(value, MAX_DEPTH)
    return value


def _json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=unique)
    except RecursionError:
        raise too_deep() from None
    except ValueError as error:
        hint = "JSON needs straight double quotes, and allows neither comments nor a comma before } or ]."
        raise invalid(f"It is not valid JSON: {error}.", hint) from None


def _check_values(value: Any, depth: int) -> None:
    if isinstance(value, dict | list):
        if depth == 0:
            raise too_deep()
        for item in value.values() if isinstance(value, dict) else value:
            if not isinstance(item, str):
                _check_values(item, depth - 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise invalid(f"JSON has no number {value}.", "Write a finite number, or put it in quotes.")
