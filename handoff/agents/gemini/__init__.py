"""Gemini CLI."""

from __future__ import annotations

from handoff.agents.agent import Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handoff.agents.installation import Installation
    from handoff.agents.scan import Reader


class Gemini(Agent):
    aliases = ("gemini-cli",)
    folders = ("~/.gemini",)
    folder_variable = "GEMINI_CLI_HOME"
    subfolder = ".gemini"
    launch = ("gemini", "-i")
    resume = ("gemini", "--resume")
    markers = ("GEMINI_CLI",)
    session_variable = "GEMINI_SESSION_ID"
    prompt_event = "BeforeAgent"

    def reader(self) -> Reader:
        from handoff.agents.gemini.reader import READER

        return READER

    def installation(self) -> Installation:
        from handoff.agents.gemini.hooks import HOOKS

        return HOOKS
