"""What handoff knows about one agent."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from handoff.agents.scan import About, Failure, File, Scan

if TYPE_CHECKING:
    from handoff.model import Work


class Hooks(NamedTuple):
    """How the client is told to run our hook."""

    file: str  # in its folder
    events: Callable[[str, Mapping[str, str]], dict[str, str]]  # folder, environment: its events, and ours for each
    approved: Callable[[str, str, int, int, dict[str, Any]], bool] | None = None  # file, event, group, index, entry
    approval_note: str = ""
    status_line: bool = False


class Adapter(NamedTuple):
    root: str  # where the client keeps its files
    root_variable: str  # the environment variable that moves them
    scan: Callable[[Scan], None]
    about: Callable[[Scan, str, File], About | None]  # None if the file is not a session of its own
    timeline: Callable[[str, float], list[Failure | float]]  # a transcript's limits and replies after a time, in order
    work: Callable[[Scan, str, File], Work | None]
    launch: tuple[str, ...]  # the command that starts a session, given its first prompt
    resume: tuple[str, ...]  # the command that continues a session, given its id
    hooks: Callable[[], Hooks]  # loaded on demand, because scans do not need it
