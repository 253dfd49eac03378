"""Cline's command line."""

from __future__ import annotations

import os

from handoff.agents.agent import Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handoff.agents.installation import Installation
    from handoff.agents.scan import File, Reader
    from handoff.formats.vocabulary import Permission

_PERMISSION = "HANDOFF_CLINE_PERMISSION"


class Cline(Agent):
    aliases = ("cline-cli",)
    folders = ("~/.cline",)
    folder_variable = "CLINE_DIR"
    moving_variables = ("CLINE_DATA_DIR", "CLINE_SESSION_DATA_DIR")
    launch = ("cline", "-i")
    resume = ("cline", "--id")
    resumes_with_prompt = False  # with `--id` it ignores one
    headless = ("cline", ...)
    resumes_headless = False
    attaches_mentions = True
    permission_flags = ("--auto-approve", "--yolo", "-y")
    markers = ("CLINE_CONNECTOR_CLI_LAUNCH",)
    leftovers = (_PERMISSION, "CLINE_HOOK_AGENT_RESUME")

    def reader(self) -> Reader:
        from handoff.agents.cline.reader import READER

        return READER

    def permission_options(self, permission: Permission) -> list[str]:
        """It approves every tool or none. So it gets none, and our plugin approves what `permission` allows."""
        return ["--auto-approve", "false"]

    def permission_variables(self, permission: Permission) -> dict[str, str]:
        """A session in its shared daemon would not see our variable, and would outlive its time limit."""
        return {_PERMISSION: permission, "CLINE_SESSION_BACKEND_MODE": "local"}

    def permission_of(self, session: str, file: File) -> Permission | None:
        from handoff.agents.cline.messages import permission_of

        return permission_of(file.path)

    def installation(self) -> Installation:
        from handoff.agents.installation import Plugin

        return Plugin("cline-plugin.js", None, os.path.join("plugins", "handoff.js"))

    def answer(self, event: str, text: str) -> str:
        """Our plugin adds it to the context as it is."""
        return text
