"""How a client is told to run our hook."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


class Hooks(NamedTuple):
    """How the client is told to run our hook."""

    file: str  # in its folder
    events: Callable[[str, Mapping[str, str]], dict[str, str]]  # folder, environment: its events, and ours for each
    approved: Callable[[str, str, int, int, dict[str, Any]], bool] | None = None  # file, event, group, index, entry
    approval_note: str = ""
    status_line: bool = False
    timeout: int = 3  # ours end by themselves within 2 s, and Codex allows a SessionEnd hook no more than 3
    plugin: str | None = None  # a file from `hooks/` that is installed whole, in place of entries
    folder: Callable[[Mapping[str, str]], str] | None = None  # for its settings, if that is not the one that is scanned
