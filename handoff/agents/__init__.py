"""One read-only scanner for each agent. A new agent needs a module and an entry here."""

from handoff.agents import claude_code, codex
from handoff.agents.adapter import Adapter

ADAPTERS: dict[str, Adapter] = {
    "claude-code": claude_code.ADAPTER,
    "codex": codex.ADAPTER,
}
