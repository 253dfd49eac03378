"""Keeps the names of excluded files out of a change to the index, whichever command made it."""

import json
from collections.abc import Callable
from typing import Any

from handoff.formats.forgotten import strings_in
from handoff.home.exclude.names import Names
from handoff.index.cleaning import PAGES, parsed
from handoff.index.layout import Change, card_path, kind_of


def without_excluded_names(names: Names, change: Change, versions: Callable[[str], list[bytes]]) -> Change:
    """`versions` gives a file as each parent has it. What they hold is left alone: it may be another person's."""
    files, folder = dict(change.files), _folder_of_task(change, versions)
    for path, data in change.files.items():
        if not isinstance(data, bytes) or (kind := kind_of(path)) in (None, "index"):
            continue
        if path.endswith(".jsonl"):
            known = {line for version in versions(path) for line in version.splitlines()}
            lines = [line if line in known else _hidden_line(names, line, folder) for line in data.splitlines()]
            files[path] = data if lines == data.splitlines() else b"".join(line + b"\n" for line in lines)
            continue
        value = parsed(data)
        public = set(strings_in(list(map(parsed, versions(path))))) if kind == "card" else set()
        if (clean := names.hidden(value, "", public)) != value:
            files[path] = (json.dumps(clean, ensure_ascii=False, indent=2) + "\n").encode(errors="replace")
            files[path.removesuffix("json") + "md"] = PAGES[kind or ""](clean).encode()
    return Change(names.text(change.message, folder), files)


def _hidden_line(names: Names, line: bytes, folder: str) -> bytes:
    value = parsed(line)
    clean = names.hidden(value, folder)
    return line if clean == value else json.dumps(clean, ensure_ascii=False).encode(errors="replace")


def _folder_of_task(change: Change, versions: Callable[[str], list[bytes]]) -> str:
    """Returns the project's folder if the change is to one task."""
    tasks = {path.split("/")[1] for path in change.files if path.startswith("tasks/")}
    if len(tasks) != 1:
        return ""
    path = card_path(tasks.pop())
    for data in change.files.get(path), *versions(path):
        card: Any = parsed(data) if isinstance(data, bytes) else None
        match card:
            case {"project": {"folder": str(folder)}}:
                return folder
    return ""
