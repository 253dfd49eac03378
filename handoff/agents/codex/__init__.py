"""Codex CLI."""

from handoff.agents.adapter import Adapter
from handoff.agents.codex.scanner import scan

ADAPTER = Adapter(
    root="~/.codex",
    root_variable="CODEX_HOME",
    scan=scan,
    resume=("codex", "resume"),
)
