"""OpenCode."""

from __future__ import annotations

from handoff.agents.agent import Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handoff.agents.installation import Installation
    from handoff.agents.scan import Reader


class OpenCode(Agent):
    folders = ("~/.local/share/opencode",)
    folder_variable = "XDG_DATA_HOME"
    subfolder = "opencode"
    launch = ("opencode", "--prompt")
    resume = ("opencode", "-s")
    markers = ("OPENCODE",)
    session_variable = "OPENCODE_SESSION_ID"

    def reader(self) -> Reader:
        from handoff.agents.opencode.reader import READER

        return READER

    def installation(self) -> Installation:
        from handoff.agents.opencode.hooks import HOOKS

        return HOOKS
