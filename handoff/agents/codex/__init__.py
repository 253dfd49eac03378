"""Codex CLI."""

from __future__ import annotations

from handoff.agents.agent import Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handoff.agents.installation import Installation
    from handoff.agents.scan import Reader


class Codex(Agent):
    folders = ("~/.codex",)
    folder_variable = "CODEX_HOME"
    launch = ("codex",)
    resume = ("codex", "resume")
    markers = ("CODEX_THREAD_ID",)
    session_variable = "CODEX_THREAD_ID"

    def reader(self) -> Reader:
        from handoff.agents.codex.reader import READER

        return READER

    def installation(self) -> Installation:
        from handoff.agents.codex.hooks import HOOKS

        return HOOKS
