"""Codex CLI."""

from handoff.agents.adapter import Adapter, Hooks
from handoff.agents.codex.scanner import scan


def _hooks() -> Hooks:
    from handoff.agents.codex.hooks import HOOKS

    return HOOKS


ADAPTER = Adapter(
    root="~/.codex",
    root_variable="CODEX_HOME",
    scan=scan,
    resume=("codex", "resume"),
    hooks=_hooks,
)
