"""OpenCode."""

from __future__ import annotations

from handoff.agents.agent import Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handoff.agents.installation import Installation
    from handoff.agents.payload import Payload
    from handoff.agents.scan import Reader
    from handoff.home.places import Places


class OpenCode(Agent):
    aliases = ("opencode-ai",)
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

    def answer(self, event: str, text: str) -> str:
        """Our plugin adds it to the system prompt as it is."""
        return text

    def is_automatic(self, payload: Payload) -> bool:
        return bool(payload.get("automatic"))

    def note_wait(self, places: Places, payload: Payload) -> None:
        from handoff.agents.opencode.waits import note_wait

        note_wait(places, payload)
