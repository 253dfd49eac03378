"""Qwen Code. It began as a fork of Gemini CLI, but its transcripts and hooks are its own."""

from __future__ import annotations

import os

from handoff.agents.agent import Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handoff.agents.installation import Installation
    from handoff.agents.scan import Reader
    from handoff.formats.vocabulary import Permission

_EVENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",  # also before each tool's result is sent
    "PreToolUse": "call",
    "Stop": "turn",
    "StopFailure": "stop",
    "SessionEnd": "stop",
}


class Qwen(Agent):
    aliases = ("qwen-code", "qwen-cli")
    folders = ("~/.qwen",)
    folder_variable = "QWEN_HOME"
    moving_variables = ("QWEN_RUNTIME_DIR",)
    transcript_depth = 4
    launch = ("qwen", "-i")
    resume = ("qwen", "--resume")
    headless = ("qwen", ...)
    attaches_mentions = True
    permission_flags = ("--approval-mode", "--yolo", "-y")
    markers = ("QWEN_CODE",)
    session_variable = "QWEN_CODE_SESSION_ID"
    leftovers = (
        *("QWEN_PROJECT_DIR", "QWEN_CODE_PROJECT_DIR", "QWEN_CODE_PROMPT_ID", "QWEN_CODE_AGENT_ID"),
        *("QWEN_CODE_NO_RELAUNCH", "QWEN_CODE_LAUNCHER_PID"),
    )

    def reader(self) -> Reader:
        from handoff.agents.qwen.reader import READER

        return READER

    def options_for_file(self, path: str) -> list[str]:
        return [f"--include-directories={os.path.dirname(path)}"]

    def permission_options(self, permission: Permission) -> list[str]:
        """Not `auto-edit`, which approves a file anywhere."""
        allowed = ["--allowed-tools=Edit(./**)", "--allowed-tools=WriteFile(./**)"] if permission == "edit" else []
        return ["--approval-mode", "plan" if permission == "read" else "default", *allowed]

    def installation(self) -> Installation:
        from handoff.agents.installation import SettingsHooks

        return SettingsHooks(
            "settings.json",
            lambda root, env: _EVENTS,
            timeout=3000,  # older versions take any for milliseconds, and newer ones any from 1000 up
            # Left to itself it uses cmd, and escapes the quotes around a path in a way that cmd does not know.
            windows_shells=("powershell",),
            windows_keys={"shell": "powershell"},
        )
