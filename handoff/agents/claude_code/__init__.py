"""Claude Code."""

from handoff.agents.adapter import Adapter, Hooks
from handoff.agents.claude_code.scanner import scan


def _hooks() -> Hooks:
    from handoff.agents.claude_code.hooks import HOOKS

    return HOOKS


ADAPTER = Adapter(
    root="~/.claude",
    root_variable="CLAUDE_CONFIG_DIR",
    scan=scan,
    resume=("claude", "--resume"),
    hooks=_hooks,
)
