"""Gemini CLI."""

from __future__ import annotations

import os

from handoff.agents.agent import Agent
from handoff.agents.payload import as_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handoff.agents.importing import Importer
    from handoff.agents.installation import Installation
    from handoff.agents.scan import Reader
    from handoff.agents.terms import HeadlessStart, Obstacle, Terms
    from handoff.home.places import Places

_IN_SANDBOX = "~/.cache/.gemini"  # where `gemini --sandbox` keeps its chats on macOS


class Gemini(Agent):
    title = "Gemini CLI"
    aliases = ("gemini-cli",)
    folders = ("~/.gemini", _IN_SANDBOX)
    without_settings = (_IN_SANDBOX,)
    folder_variable = "GEMINI_CLI_HOME"
    subfolder = ".gemini"
    denial_pattern = "User denied"
    server_pattern = "mcp_([^_]+)_"
    instruction_files = user_instruction_files = ("GEMINI.md",)
    follows_imports = True
    server_settings = ("settings.json", "./.gemini/settings.json")
    launch = ("gemini", "-i")
    model_option = "--model"
    resume = ("gemini", "--resume")
    resumes_with_prompt = False  # it would send it before loading the conversation
    headless = ("gemini", ...)
    attaches_mentions = True
    permission_flags = ("--approval-mode", "--yolo", "-y")
    project_code = (".gemini",)
    markers = ("GEMINI_CLI",)
    session_variable = "GEMINI_SESSION_ID"
    notice_events = ("prompt",)
    leftovers = ("GEMINI_PROJECT_DIR",)
    prompt_event = "BeforeAgent"

    def reader(self) -> Reader:
        from handoff.agents.gemini.reader import READER

        return READER

    def variables_for(self, places: Places, folder: str) -> dict[str, str]:
        if folder == places.expand(_IN_SANDBOX):
            return {"GEMINI_SANDBOX": "sandbox-exec"}
        return super().variables_for(places, folder)

    def importer(self) -> Importer:
        from handoff.agents.gemini.importing import IMPORTER

        return IMPORTER

    def options_for_file(self, path: str) -> list[str]:
        return [f"--include-directories={os.path.dirname(path)}"]

    def terms(self, start: HeadlessStart) -> Terms:
        from handoff.agents.gemini.terms import terms

        return terms(start, self.active_folder(start.places))

    def obstacle(self, start: HeadlessStart) -> Obstacle | None:
        from handoff.agents.gemini.terms import obstacle

        return obstacle(start, self.active_folder(start.places))

    def refusal(self, event: str, text: str) -> str | None:
        """With exit status 2 it reports that the hook has failed, and shows its command line (seen in 0.72.0)."""
        return as_json(decision="deny", reason=text) if event == "prompt" else super().refusal(event, text)

    def installation(self) -> Installation:
        from handoff.agents.gemini.hooks import HOOKS

        return HOOKS
