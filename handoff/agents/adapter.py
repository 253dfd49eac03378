"""What handoff knows about one agent."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from handoff.agents.scan import About, Failure, File, Scan

if TYPE_CHECKING:
    from handoff.model import Work


class Reader(NamedTuple):
    scan: Callable[[Scan], None]
    about: Callable[[Scan, str, File], About | None]  # None if the file is not a session of its own
    work: Callable[[Scan, str, File], Work | None]
    # A transcript's limits and replies after a time, in order. Without it, history has only what scans have seen.
    timeline: Callable[[str, float], list[Failure | float]] | None = None
    divisible: bool = False  # whether `scan` asks `Scan.is_mine`, so that two processes can share its work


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


class Adapter(NamedTuple):
    """Its code is imported only when the agent is present, so absent agents cost a hook nothing."""

    package: str
    roots: tuple[str, ...]  # where the client keeps its files
    root_variable: str = ""  # the environment variable that moves them
    launch: tuple[str, ...] = ()  # the command that starts a session, given its first prompt
    resume: tuple[str, ...] = ()  # the command that continues a session, given its id
    below_variable: str = ""  # the folder's name under the one that the variable names

    def reader(self) -> Reader:
        reader: Reader = import_module(f"handoff.agents.{self.package}.reader").READER
        return reader

    def hooks(self) -> Hooks:
        hooks: Hooks = import_module(f"handoff.agents.{self.package}.hooks").HOOKS
        return hooks
