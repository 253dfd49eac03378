"""Kimi Code."""

from __future__ import annotations

import sys

from handoff.agents.agent import Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handoff.agents.installation import Installation
    from handoff.agents.payload import Payload
    from handoff.agents.scan import File, Reader, Scan
    from handoff.agents.terms import HeadlessStart, Obstacle, Terms
    from handoff.formats.vocabulary import Permission, Standby
    from handoff.home.places import Places

MARKER = "HANDOFF_IN_KIMI"  # it sets no variable for its tools, so only a session that we start has one


class Kimi(Agent):
    title = "Kimi Code"
    aliases = ("kimi-code", "kimi-code-cli")
    folders = ("~/.kimi-code",)
    folder_variable = "KIMI_CODE_HOME"
    denial_pattern = "the user rejected"
    instruction_files = ("AGENTS.md", ".kimi-code/AGENTS.md")
    user_instruction_files = ("AGENTS.md", "~/.agents/AGENTS.md")
    server_settings = ("mcp.json", "./.kimi-code/mcp.json", "./.mcp.json")
    launch = ("kimi",)
    model_option = "--model"
    resume = ("kimi", "--session")
    headless = (sys.executable, "-P", "-m", "handoff.agents.kimi.headless", ...)
    resumes_with_prompt = False
    permission_flags = ("--mode",)
    project_code = (".kimi-code", ".mcp.json")
    markers = (MARKER,)
    briefs_at = "prompt"

    def reader(self) -> Reader:
        from handoff.agents.kimi.reader import READER

        return READER

    def interactive_command(self, line: str | None, session: str | None = None) -> list[str]:
        """Its terminal takes no first prompt. `start.py` gets one into a new session."""
        return [sys.executable, "-P", "-m", "handoff.agents.kimi.start", line or ""]

    def options_for_file(self, path: str) -> list[str]:
        return [path]

    def terms(self, start: HeadlessStart) -> Terms:
        """A session that may only read stays in plan mode, by which its next resume knows that."""
        from handoff.agents.terms import Terms

        return Terms(["--mode", "default" if start.may_edit else "plan", f"--only={start.permission}"])

    def obstacle(self, start: HeadlessStart) -> Obstacle | None:
        from handoff.agents.terms import Obstacle

        if not start.may_edit or self.edits_by_its_settings(start):
            return None
        cause = f"Kimi Code would ask before each edit in {start.folder}, as it does outside git and on Windows."
        return Obstacle(cause, "Run `git init` there, or write its `--mode` under `args`.")

    def edits_by_its_settings(self, start: HeadlessStart) -> bool:
        """Its most careful mode, which is the one that we set, edits unasked within a git project."""
        from handoff.agents.project import work_tree

        return sys.platform != "win32" and bool(work_tree(start.folder))

    def permission_of(self, session: str, file: File) -> Permission | None:
        from handoff.agents.kimi.unattended import permission_of

        return permission_of(file.path)

    def standby(self, scan: Scan, session: str, file: File) -> Standby | None:
        from handoff.agents.kimi.unattended import standby

        return standby(scan, file)

    def installation(self) -> Installation:
        from handoff.agents.kimi.hooks import HOOKS

        return HOOKS

    def answer(self, event: str, text: str) -> str:
        return text

    def has_slept(self, places: Places, payload: Payload) -> bool:
        from handoff.agents.kimi.unattended import has_slept

        return has_slept(self.active_folder(places), str(payload.get("session_id")))

    def is_automatic(self, payload: Payload) -> bool:
        """A call is judged as a prompt only in a turn that has woken by itself."""
        return payload.get("hook_event_name") == "PreToolUse"
