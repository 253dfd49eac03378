"""GitHub Copilot CLI."""

from __future__ import annotations

import os

from handoff.agents.agent import Agent
from handoff.agents.payload import as_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handoff.agents.importing import Importer
    from handoff.agents.installation import Installation
    from handoff.agents.scan import File, Reader, Scan
    from handoff.agents.terms import HeadlessStart, Terms
    from handoff.formats.vocabulary import Permission

# Under these names, and not the ones in camel case, its payloads have the fields that other clients send.
_EVENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "call",
    "Stop": "turn",
    "ErrorOccurred": "stop",
    "SessionEnd": "stop",
}


class Copilot(Agent):
    title = "Copilot CLI"
    aliases = ("copilot-cli", "github-copilot", "github-copilot-cli")
    folders = ("~/.copilot",)
    folder_variable = "COPILOT_HOME"
    denial_pattern = "(?i)user rejected"
    server_pattern = "(.+)-"
    instruction_files = (
        "AGENTS.md",
        "CLAUDE.md",
        "GEMINI.md",
        ".claude/rules/**/*.md",
        ".github/copilot-instructions.md",
        ".github/instructions/*.instructions.md",
    )
    user_instruction_files = ("copilot-instructions.md",)
    follows_imports = True
    server_settings = ("mcp-config.json", "./.mcp.json", "./.github/mcp.json")
    launch = ("copilot", "-i")
    model_option = "--model"
    resume = ("copilot", "--resume")
    headless = ("copilot", ...)
    permission_flags = ("--allow-all", "--yolo", "--allow-all-tools", "--allow-tool", "--assisted-approval")
    project_code = (".github/hooks", ".github/extensions", ".github/copilot", ".github/mcp.json", ".mcp.json")
    markers = ("COPILOT_CLI",)
    session_variable = "COPILOT_AGENT_SESSION_ID"
    leftovers = ("COPILOT_PROJECT_DIR",)

    def reader(self) -> Reader:
        from handoff.agents.copilot.reader import READER

        return READER

    def is_open(self, scan: Scan, session: str, file: File) -> bool:
        from handoff.agents.copilot.folder import is_alive

        return bool(is_alive(scan, file))

    def importer(self) -> Importer:
        from handoff.agents.copilot.importing import IMPORTER

        return IMPORTER

    def options_for_file(self, path: str) -> list[str]:
        return [f"--add-dir={os.path.dirname(path)}"]

    def terms(self, start: HeadlessStart) -> Terms:
        """With nobody there it denies whatever it would have asked about."""
        from handoff.agents.terms import Terms, guarded_paths

        options = ["--available-tools=view,grep,rg,glob", "--deny-tool=write"]
        if start.may_edit:
            guarded = [f"--deny-tool=write({path}{below})" for path in guarded_paths() for below in ("", "/**")]
            options = [f"{options[0]},create,edit,apply_patch", "--allow-tool=write", *guarded]
        return Terms([*options, "--disallow-temp-dir", "--disable-builtin-mcps"], {"COPILOT_ALLOW_ALL": "false"})

    def permission_of(self, session: str, file: File) -> Permission | None:
        from handoff.agents.copilot.session import read_permission

        return read_permission(file.path)

    def installation(self) -> Installation:
        from handoff.agents.installation import SettingsHooks

        return SettingsHooks("settings.json", lambda root, env: _EVENTS, windows_shells=("powershell",))

    def answer(self, event: str, text: str) -> str:
        return as_json(additionalContext=text)

    def refusal(self, event: str, text: str) -> str:
        """Exit status 2 is only a warning to it."""
        if event == "call":
            return as_json(permissionDecision="deny", permissionDecisionReason=text)
        return as_json(decision="block", reason=text)
