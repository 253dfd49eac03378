"""Claude Code, and Claude Desktop, which runs it."""

from __future__ import annotations

import os

from handoff.agents.agent import Agent, UsageWindow
from handoff.agents.claude_code import status_line
from handoff.agents.payload import as_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from handoff.agents.importing import Importer
    from handoff.agents.installation import Installation
    from handoff.agents.payload import Payload
    from handoff.agents.scan import File, Reader, Scan
    from handoff.agents.terms import HeadlessStart, Terms
    from handoff.formats.vocabulary import Permission, Standby
    from handoff.home.places import Places

_AUTOMATIC = ("Your claude.ai usage limit has reset.", "<task-notification>")
_GOES_ON = "Continue the task you were working on when the"


class ClaudeCode(Agent):
    title = "Claude Code"
    aliases = ("claude", "claude-cli")
    folders = ("~/.claude",)
    folder_variable = "CLAUDE_CONFIG_DIR"
    denial_pattern = r"^The user doesn't want to proceed|^Permission to use (?s:.*) has been denied\.$"
    instruction_files = (
        "CLAUDE.md|.claude/CLAUDE.md|CLAUDE.local.md|AGENTS.md",
        ".claude/CLAUDE.md",
        "CLAUDE.local.md",
        ".claude/rules/**/*.md",
    )
    user_instruction_files = ("CLAUDE.md", "rules/**/*.md")
    follows_imports = True
    loads_above_project = True
    server_settings = ("~/.claude.json", ".claude.json", "./.mcp.json")
    launch = ("claude",)
    model_option = "--model"
    usual_models = ("opus", "sonnet")
    resume = ("claude", "--resume")
    headless = ("claude", ..., "-p")
    terminal_reads_input = True
    mentions_pictures = True
    mention_pattern = "(?<![A-Za-z0-9])@"  # it attaches any file, with no permission check (seen in 2.1.358)
    permission_flags = ("--permission-mode", "--dangerously-skip-permissions")
    project_code = (".claude", ".mcp.json")
    notice_events = ("prompt", "tool", "turn")
    markers = ("CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION")
    session_variable = "CLAUDE_CODE_SESSION_ID"
    leftovers = (
        "AI_AGENT",
        "CLAUDE_PID",
        "CLAUDE_SESSION_ID",
        "CLAUDE_EFFORT",
        "CLAUDE_PROJECT_DIR",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_EXECPATH",
        "CLAUDE_CODE_MESSAGING_SOCKET",
        "CLAUDE_CODE_MESSAGING_TOKEN",
        "CLAUDE_CODE_CHILD_NOTES_DIR",
        "CLAUDE_CODE_SESSION_ATTENDED",
        "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
    )

    def is_running_us(self, env: Mapping[str, str]) -> bool:
        """Its editor extensions set CLAUDECODE in a person's terminals too. Only a session sets the other two."""
        return bool(env.get("CLAUDECODE") and (env.get(self.session_variable) or env.get("CLAUDE_CODE_CHILD_SESSION")))

    def calling_session(self, places: Places, meta: Mapping[str, object]) -> str | None:
        """A server keeps the id that it started with, also after `/clear`. The client's record of itself is current."""
        from handoff.base.system import starters
        from handoff.home import state

        folder = os.path.join(self.active_folder(places), "sessions")
        sessions = (state.load(os.path.join(folder, f"{pid}.json")).get("sessionId") for pid in starters())
        return next((session for session in sessions if isinstance(session, str)), None)

    def has_sessions_elsewhere(self, places: Places) -> bool:
        from handoff.agents.claude_code.desktop_folders import desktop_folders

        return bool(desktop_folders(places))

    def reader(self) -> Reader:
        from handoff.agents.claude_code.reader import READER

        return READER

    def is_sure_to_load(self, name: str, is_headless: bool) -> bool:
        """A headless run leaves them out with an untrusted project's settings. `AGENTS.md` is only a last resort."""
        return not is_headless and name != "AGENTS.md"

    def importer(self) -> Importer:
        from handoff.agents.claude_code.importing import IMPORTER

        return IMPORTER

    def options_for_file(self, path: str) -> list[str]:
        return [f"--add-dir={os.path.dirname(path)}"]

    def terms(self, start: HeadlessStart) -> Terms:
        from handoff.agents.claude_code.terms import terms

        return terms(start)

    def options_for_folder(self, start: HeadlessStart) -> list[str]:
        from handoff.agents.claude_code.terms import options_for_folder

        return options_for_folder(start, self.active_folder(start.places))

    def permission_of(self, session: str, file: File) -> Permission | None:
        from handoff.agents.claude_code.unattended import permission_of

        return permission_of(file.path)

    def standby(self, scan: Scan, session: str, file: File) -> Standby | None:
        from handoff.agents.claude_code.unattended import standby

        return standby(scan, session, file)

    def is_open(self, scan: Scan, session: str, file: File) -> bool:
        from handoff.agents.shared.projects import may_be_open

        return may_be_open(scan, session)

    def installation(self) -> Installation:
        from handoff.agents.claude_code.hooks import HOOKS

        return HOOKS

    def options_to_resume_in(self, folder: str) -> list[str]:
        """It finds a session by its id from any folder, and works in the current one (seen in 2.1.358)."""
        return []

    def beside_refusal(self, event: str, text: str) -> str:
        """Without this it shows the hook's whole command line before the reason (seen in 2.1.358)."""
        return as_json(decision="block", reason=text) if event == "prompt" else ""

    def announces_continuation(self, payload: Payload) -> bool:
        return payload.get("notification_type") == "quota_auto_resume_fired"

    def is_automatic(self, payload: Payload) -> bool:
        """The payload has no marker for it. Its three texts differ only in their first sentence."""
        text = str(payload.get("prompt"))
        return text.startswith(_AUTOMATIC) or text.partition(". ")[2].startswith(_GOES_ON)

    def is_mods_question(self, payload: Payload) -> bool:
        is_from_mod = str(payload.get("tool_use_id")).startswith("toolu_plugin_")
        return is_from_mod and payload.get("tool_name") == "AskUserQuestion"

    def usage(self, places: Places, payload: Payload) -> list[UsageWindow]:
        return status_line.recorded(places, self.active_folder(places))

    def note_status(self, places: Places, payload: Payload) -> list[UsageWindow]:
        return status_line.save(places, self.active_folder(places), payload)
