"""Claude Code, and Claude Desktop, which runs it."""

from __future__ import annotations

from handoff.agents.agent import Agent, UsageWindow
from handoff.agents.claude_code import status_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from handoff.agents.installation import Installation
    from handoff.agents.payload import Payload
    from handoff.agents.scan import Reader
    from handoff.home.places import Places


class ClaudeCode(Agent):
    aliases = ("claude", "claude-cli")
    folders = ("~/.claude",)
    folder_variable = "CLAUDE_CONFIG_DIR"
    launch = ("claude",)
    resume = ("claude", "--resume")
    markers = ("CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION")
    session_variable = "CLAUDE_CODE_SESSION_ID"

    def is_running_us(self, env: Mapping[str, str]) -> bool:
        """Its editor extensions set CLAUDECODE in a person's terminals too. Only a session sets the other two."""
        return bool(env.get("CLAUDECODE") and (env.get(self.session_variable) or env.get("CLAUDE_CODE_CHILD_SESSION")))

    def has_sessions_elsewhere(self, places: Places) -> bool:
        from handoff.agents.claude_code.desktop_folders import desktop_folders

        return bool(desktop_folders(places))

    def reader(self) -> Reader:
        from handoff.agents.claude_code.reader import READER

        return READER

    def installation(self) -> Installation:
        from handoff.agents.claude_code.hooks import HOOKS

        return HOOKS

    def announces_continuation(self, payload: Payload) -> bool:
        return payload.get("notification_type") == "quota_auto_resume_fired"

    def is_automatic(self, payload: Payload) -> bool:
        """The payload has no marker for it, only this text."""
        return str(payload.get("prompt")).startswith("Your claude.ai usage limit has reset.")

    def usage(self, places: Places, payload: Payload) -> list[UsageWindow]:
        return status_line.recorded(places, self.active_folder(places))

    def note_status(self, places: Places, payload: Payload) -> list[UsageWindow]:
        return status_line.record(places, self.active_folder(places), payload)
