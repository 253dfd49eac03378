"""Claude Code."""

from handoff.agents.adapter import Adapter
from handoff.agents.claude_code.scanner import scan

ADAPTER = Adapter(
    root="~/.claude",
    root_variable="CLAUDE_CONFIG_DIR",
    scan=scan,
    resume=("claude", "--resume"),
)
