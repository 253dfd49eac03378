"""The paths in the tree of main, and the one ref that holds it."""

import os
from collections.abc import Mapping
from typing import NamedTuple

MAIN = "refs/heads/main"
INFO = "index.yaml"


class Entry(NamedTuple):
    mode: int
    id: str


class Change(NamedTuple):
    message: str
    files: Mapping[str, bytes | Entry | None]  # None deletes


def snapshot_path(agent: str, host: str, ending: str = "json") -> str:
    return f"agents/{agent}/{host}/snapshot.{ending}"


def marks_path(host: str) -> str:
    return f"marks/{host}.jsonl"


def kind_of(path: str) -> str | None:
    """The format of the file at `path`, if it is one that readers parse."""
    match path.split("/"):
        case ["agents", _, _, "snapshot.json"]:
            return "snapshot"
        case ["marks", name] if name.endswith(".jsonl"):
            return "mark"
        case ["index.yaml"]:
            return "index"
    return None


def is_safe(path: str) -> bool:
    """Whether a path from a tree stays inside the folder that it is written to, on every system."""
    parts = path.split("/")
    odd = any(not part.strip(". ") or part.lower().rstrip(". ") in (".git", "git~1") for part in parts)
    return not odd and path.isprintable() and "\\" not in path and ":" not in path and len(path) < 400


def read_ref(store: str, ref: str = MAIN) -> str | None:
    """Without dulwich, whose import costs more than a whole warm scan."""
    for name in ref, "packed-refs":
        try:
            with open(os.path.join(store, name), encoding="ascii", errors="replace") as file:
                lines = file.read().splitlines()
        except (FileNotFoundError, NotADirectoryError):
            continue
        if name == ref:
            return lines[0] if lines else ""
        return next((line[:40] for line in lines if line[41:] == ref), None)
    return None
