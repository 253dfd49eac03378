"""pi, the coding agent of Earendil Works."""

from __future__ import annotations

import os

from handoff.agents.agent import Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handoff.agents.installation import Installation
    from handoff.agents.payload import Payload
    from handoff.agents.scan import File, Reader
    from handoff.agents.terms import HeadlessStart, Terms
    from handoff.formats.vocabulary import Permission


class Pi(Agent):
    title = "Pi"
    aliases = ("pi-coding-agent", "pi-agent")
    folders = ("~/.pi/agent",)
    folder_variable = "PI_CODING_AGENT_DIR"
    moving_variables = ("PI_CODING_AGENT_SESSION_DIR",)
    transcript_depth = 1
    instruction_files = ("AGENTS.override.md|AGENTS.md|CLAUDE.md",)
    user_instruction_files = ("AGENTS.md|CLAUDE.md",)
    loads_above_project = True
    server_settings = ("mcp.json",)
    launch = ("pi",)
    model_option = "--model"
    resume = ("pi", "--session")
    headless = ("pi", ..., "-p")
    permission_flags = ("--tools", "-t", "--no-tools", "-nt")
    project_code = (".pi",)
    markers = ("PI_CODING_AGENT",)
    session_variable = "PI_SESSION_ID"
    leftovers = ("AI_AGENT", "PI_SESSION_FILE", "PI_PROVIDER", "PI_MODEL", "PI_REASONING_LEVEL")

    def reader(self) -> Reader:
        from handoff.agents.pi.reader import READER

        return READER

    def options_for_file(self, path: str) -> list[str]:
        return ["--extension", os.path.join(os.path.dirname(__file__), "first_prompt.js"), "--handoff-brief", path]

    def terms(self, start: HeadlessStart) -> Terms:
        """It never asks, so it gets only the tools that it may use. `--tools` alone would keep those of MCP."""
        from handoff.agents.terms import Terms, guarded_paths

        if not start.may_edit:
            return Terms(["--no-mcp", "--tools", "read,grep,find,ls"])
        guard = os.path.join(os.path.dirname(__file__), "project_only.js")
        options = ["--no-mcp", "--tools", "read,grep,find,ls,edit,write", "--extension", guard]
        return Terms(options, {"HANDOFF_GUARDED": " ".join(guarded_paths())})

    def permission_of(self, session: str, file: File) -> Permission | None:
        from handoff.agents.pi.session import permission_of

        return permission_of(file.path)

    def installation(self) -> Installation:
        from handoff.agents.installation import Plugin

        return Plugin("pi-extension.js", None, os.path.join("extensions", "handoff.js"))

    def answer(self, event: str, text: str) -> str:
        """Our extension makes a message of it."""
        return text

    def is_automatic(self, payload: Payload) -> bool:
        return bool(payload.get("automatic"))
