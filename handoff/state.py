"""Small JSON files of our own that can be lost: caches and notes between runs."""

import json
from typing import Any

from handoff.system import replace_file


def load(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            value = json.loads(file.read())
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def save(path: str, value: dict[str, Any]) -> bool:
    """False where the home is read-only or full, which costs only speed."""
    try:
        replace_file(path, json.dumps(value, separators=(",", ":")).encode())
    except OSError:
        return False
    return True
