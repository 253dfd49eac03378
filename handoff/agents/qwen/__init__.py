"""Qwen Code. It began as a fork of Gemini CLI, but its transcripts and hooks are its own."""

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

_EVENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",  # also before each tool's result is sent
    "PreToolUse": "call",
    "Stop": "turn",
    "StopFailure": "stop",
    "SessionEnd": "stop",
}
# Of its tools, those that run something, use the network, start an agent or write without counting as an edit.
_EXCLUDED = (
    "run_shell_command,monitor,exec,workflow,lsp,web_fetch,web_search,image_gen,artifact,read_mcp_resource,agent,skill,"
    "create_sub_session,team_create,send_message,cron_create,loop_wakeup,enter_worktree,exit_worktree,save_memory"
)


class Qwen(Agent):
    title = "Qwen Code"
    aliases = ("qwen-code", "qwen-cli")
    folders = ("~/.qwen",)
    folder_variable = "QWEN_HOME"
    moving_variables = ("QWEN_RUNTIME_DIR",)
    transcript_depth = 4
    denial_pattern = "User did not allow"
    instruction_files = ("QWEN.md", "AGENTS.md", ".qwen/QWEN.local.md", ".qwen/rules/*.md")
    user_instruction_files = ("QWEN.md", "AGENTS.md")
    loads_above_project = True
    follows_imports = True
    server_settings = ("settings.json", "./.qwen/settings.json", "./.mcp.json")
    launch = ("qwen", "-i")
    model_option = "--model"
    resume = ("qwen", "--resume")
    headless = ("qwen", ...)
    attaches_mentions = True
    permission_flags = ("--approval-mode", "--yolo", "-y")
    project_code = (".qwen", ".mcp.json")
    asks_for_trust = False  # unless its user has switched that on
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

    def terms(self, start: HeadlessStart) -> Terms:
        """The mode is not `auto-edit`, which approves a file anywhere."""
        from handoff.agents.terms import Terms, guarded_paths

        options = ["--approval-mode", "default", "--allowed-mcp-server-names=", f"--exclude-tools={_EXCLUDED}"]
        if not start.may_edit:
            return Terms([*options, "--exclude-tools=edit,write_file,notebook_edit"])
        closed = [*(f"./**/{path}" for path in guarded_paths()), *(f"/{link}" for link in start.links_out())]
        guarded = ",".join(f"Edit({path}{below})" for path in closed for below in ("", "/**"))
        return Terms([*options, "--allowed-tools=Edit(./**),WriteFile(./**)", f"--exclude-tools={guarded}"])

    def permission_of(self, session: str, file: File) -> Permission | None:
        from handoff.agents.qwen.chat import permission_of

        return permission_of(file.path)

    def is_typed(self, payload: Payload) -> bool:
        """Its prompt hook also fires for the results of tools. Those lack this field, as does all input in Vim mode."""
        return "submitted_prompt" in payload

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
