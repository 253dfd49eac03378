"""Cline's command line."""

from __future__ import annotations

import os

from handoff.agents.agent import Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handoff.agents.installation import Installation
    from handoff.agents.scan import File, Reader
    from handoff.agents.terms import HeadlessStart, Obstacle, Terms
    from handoff.formats.vocabulary import Permission

_PERMISSION = "HANDOFF_CLINE_PERMISSION"
_PLUGIN = os.path.join("plugins", "handoff.js")


class Cline(Agent):
    title = "Cline"
    aliases = ("cline-cli",)
    folders = ("~/.cline",)
    folder_variable = "CLINE_DIR"
    moving_variables = ("CLINE_DATA_DIR", "CLINE_SESSION_DATA_DIR")
    denial_pattern = "was denied"
    server_pattern = "(.+?)__"
    instruction_files = ("AGENTS.md", ".clinerules/*.md", ".cline/rules/*.md")
    user_instruction_files = ("rules/*.md", "~/.agents/AGENTS.md", "~/Documents/Cline/Rules/*.md")
    server_settings = ("data/settings/cline_mcp_settings.json",)
    launch = ("cline", "-i")
    model_option = "--model"
    resume = ("cline", "--id")
    resumes_with_prompt = False  # with `--id` it ignores one
    headless = ("cline", ...)
    hears_word = False  # a plugin cannot refuse a prompt
    resumes_headless = False
    attaches_mentions = True
    permission_flags = ("--auto-approve", "--yolo", "-y")
    project_code = (".cline/plugins", ".cline/hooks", ".clinerules/hooks")
    asks_for_trust = False
    markers = ("CLINE_CONNECTOR_CLI_LAUNCH",)
    leftovers = (_PERMISSION, "CLINE_HOOK_AGENT_RESUME")

    def reader(self) -> Reader:
        from handoff.agents.cline.reader import READER

        return READER

    def terms(self, start: HeadlessStart) -> Terms:
        """It approves every tool or none. So it gets none, and our plugin approves what the permission allows.

        A session in its shared daemon would not see our variables, and would outlive its time limit.
        """
        from handoff.agents.terms import Terms, guarded_paths

        for_plugin = {_PERMISSION: start.permission or "", "HANDOFF_GUARDED": " ".join(guarded_paths())}
        return Terms(["--auto-approve", "false"], for_plugin | {"CLINE_SESSION_BACKEND_MODE": "local"})

    def obstacle(self, start: HeadlessStart) -> Obstacle | None:
        from handoff.agents.terms import Obstacle

        if not start.permission or os.path.exists(os.path.join(self.active_folder(start.places), _PLUGIN)):
            return None
        return Obstacle("Cline could use no tool without handoff's plugin.", "Run `handoff hooks install cline`.")

    def permission_of(self, session: str, file: File) -> Permission | None:
        from handoff.agents.cline.messages import permission_of

        return permission_of(file.path)

    def installation(self) -> Installation:
        from handoff.agents.installation import Plugin

        return Plugin("cline-plugin.js", None, _PLUGIN)

    def answer(self, event: str, text: str) -> str:
        """Our plugin adds it to the context as it is."""
        return text
