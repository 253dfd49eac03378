"""Codex CLI."""

from __future__ import annotations

from handoff.agents.agent import Agent, UsageWindow

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handoff.agents.installation import Installation
    from handoff.agents.payload import Payload
    from handoff.agents.scan import Reader
    from handoff.home.places import Places


class Codex(Agent):
    aliases = ("codex-cli", "openai-codex")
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

    def reports_failure(self, payload: Payload) -> bool:
        return payload.get("status") == "failed"

    def usage(self, places: Places, payload: Payload) -> list[UsageWindow]:
        from handoff.agents.codex.meter import latest_windows

        return latest_windows(payload.get("transcript_path"))
