"""What handoff knows about one agent."""

from collections.abc import Callable
from typing import NamedTuple

from handoff.agents.scan import Scan


class Adapter(NamedTuple):
    root: str  # where the client keeps its files
    root_variable: str  # the environment variable that moves them
    scan: Callable[[Scan], None]
    resume: tuple[str, ...]  # the command that continues a session, given its id
