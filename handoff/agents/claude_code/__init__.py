"""Claude Code."""

from handoff.agents.adapter import Adapter, Hooks
from handoff.agents.claude_code import work
from handoff.agents.claude_code.scanner import about, scan
from handoff.agents.claude_code.transcript import read_timeline


def _hooks() -> Hooks:
    from handoff.agents.claude_code.hooks import HOOKS

    return HOOKS


ADAPTER = Adapter(
    root="~/.claude",
    root_variable="CLAUDE_CONFIG_DIR",
    scan=scan,
    about=about,
    timeline=read_timeline,
    work=work.read,
    launch=("claude",),
    resume=("claude", "--resume"),
    hooks=_hooks,
)
