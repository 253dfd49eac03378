"""Grok Build. It also runs other clients' hooks, which `is_borrowed_hook` in the registry tells apart."""

from __future__ import annotations

import os

from handoff.agents.agent import Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handoff.agents.installation import Installation
    from handoff.agents.payload import Payload
    from handoff.agents.scan import File, Reader
    from handoff.agents.terms import HeadlessStart, Obstacle, Terms
    from handoff.formats.vocabulary import Permission

_EVENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "call",
    "PostToolUse": "tool",
    "Stop": "turn",
    "StopFailure": "stop",
    "SessionEnd": "stop",
}
_UUID_LENGTH = 36
_IS_POSIX = os.name == "posix"


class Grok(Agent):
    title = "Grok Build"
    aliases = ("grok-build", "grok-cli")
    folders = ("~/.grok",)
    folder_variable = "GROK_HOME"
    denial_pattern = "Denied by permission policy|User rejected"
    server_pattern = "(.+?)__"
    instruction_files = (
        *("AGENTS.md", "AGENT.md", "CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"),
        *(".grok/rules/*.md", ".claude/rules/*.md"),
    )
    user_instruction_files = ("AGENTS.md", "rules/*.md", "~/.claude/CLAUDE.md", "~/.claude/rules/*.md")
    server_settings = ("config.toml", "./.grok/config.toml", "./.mcp.json")
    launch = ("grok",)
    model_option = "--model"
    resume = ("grok", "--resume")
    # Without `--verbatim` it sends only both ends of a prompt of over 25 kB.
    headless = ("grok", ..., "--verbatim", "--prompt-file=/dev/stdin" if _IS_POSIX else "-p")
    headless_reads_input = _IS_POSIX
    permission_flags = ("--permission-mode", "--always-approve", "--yolo")
    project_code = (".grok", ".mcp.json")
    markers = ("GROK_SESSION_ID",)  # not GROK_AGENT, which is also a setting
    session_variable = "GROK_SESSION_ID"
    leftovers = ("GROK_HOOK_EVENT", "GROK_HOOK_NAME", "GROK_WORKSPACE_ROOT")
    briefs_at = "tool"

    def reader(self) -> Reader:
        from handoff.agents.grok.reader import FORMAT

        return FORMAT.reader()

    def is_sure_to_load(self, name: str, is_headless: bool) -> bool:
        """It loads a project's files only once the folder is trusted, which only its terminal asks for."""
        return not is_headless

    def terms(self, start: HeadlessStart) -> Terms:
        from handoff.agents.grok.terms import terms

        return terms(start)

    def obstacle(self, start: HeadlessStart) -> Obstacle | None:
        from handoff.agents.terms import Obstacle

        if start.may_edit and not _IS_POSIX:
            cure = "Set its rights yourself, with `--permission-mode` under the folder's `args`."
            return Obstacle("On Windows, Grok Build's edits cannot be kept to the project.", cure)
        return None

    def permission_of(self, session: str, file: File) -> Permission | None:
        from handoff.agents.grok.reader import permission_of

        return permission_of(file.path)

    def installation(self) -> Installation:
        from handoff.agents.installation import SettingsHooks

        return SettingsHooks(os.path.join("hooks", "handoff.json"), lambda root, env: _EVENTS)

    def is_automatic(self, payload: Payload) -> bool:
        """The id of a typed prompt is a UUID. One with which it wakes itself has its cause before that."""
        return len(str(payload.get("promptId") or "")) > _UUID_LENGTH

    def is_typed(self, payload: Payload) -> bool:
        return not payload.get("subagentType")
