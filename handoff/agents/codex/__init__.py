"""Codex CLI."""

from handoff.agents.adapter import Adapter, Hooks
from handoff.agents.codex import work
from handoff.agents.codex.rollout import read_timeline
from handoff.agents.codex.scanner import about, scan


def _hooks() -> Hooks:
    from handoff.agents.codex.hooks import HOOKS

    return HOOKS


ADAPTER = Adapter(
    root="~/.codex",
    root_variable="CODEX_HOME",
    scan=scan,
    about=about,
    timeline=read_timeline,
    work=work.read,
    launch=("codex",),
    resume=("codex", "resume"),
    hooks=_hooks,
)
