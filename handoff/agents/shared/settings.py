"""Reads a client's own settings. A file that is missing or cannot be read counts as empty."""

import json
import re
import tomllib
from pathlib import Path

from handoff.agents.jsonl import Record, mapping

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


def read_settings(path: Path) -> Record:
    """The file is TOML, or JSON that may have comments."""
    try:
        text = path.read_text("utf-8-sig")
        if path.suffix == ".toml":
            return tomllib.loads(text)
        return mapping(json.loads(_STRING_OR_COMMENT.sub(r"\1", text)))
    except (OSError, ValueError, RecursionError):
        return {}


def merged(*layers: Record) -> Record:
    """Tables are merged, and of other values the last counts."""
    result: Record = {}
    for layer in layers:
        for key, value in layer.items():
            result[key] = merged(mapping(result.get(key)), value) if isinstance(value, dict) else value
    return result


def strings_in(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []
