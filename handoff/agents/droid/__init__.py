"""Factory's Droid."""

from __future__ import annotations

import os
import sys

from handoff.agents.agent import Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from handoff.agents.installation import Installation, Installed
    from handoff.agents.payload import Payload
    from handoff.agents.scan import File, Reader
    from handoff.agents.terms import HeadlessStart, Obstacle, Terms
    from handoff.formats.vocabulary import Permission

_EVENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",  # never under `droid exec`
    "PreToolUse": "call",
    "Stop": "turn",
    "SessionEnd": "stop",
}
_SANDBOX = ("bwrap", "socat")
_READING = "Read,LS,Grep,Glob"


class Droid(Agent):
    title = "Droid"
    aliases = ("factory", "factory-droid", "droid-cli")
    folders = ("~/.factory",)
    folder_variable = "FACTORY_HOME_OVERRIDE"
    subfolder = ".factory"
    instruction_files = ("AGENTS.md", "CLAUDE.md")
    user_instruction_files = ("AGENTS.md",)
    server_pattern = "(.+?)___"
    server_settings = ("mcp.json", "./.factory/mcp.json")
    launch = ("droid",)
    model_option = "--model"
    resume = ("droid", "--resume")
    headless = ("droid", "exec", ...)
    resumes_with_prompt = False
    mention_pattern = r"@|(?<!\S)/(?=[^\s/]+(?!\S))"  # it runs a `/name` anywhere in a prompt, as a skill or command
    permission_flags = ("--auto", "--skip-permissions-unsafe")
    project_code = (".factory",)
    asks_for_trust = False  # only its terminal does
    markers = ("FACTORY_DISABLE_SETTINGS_PERSISTENCE",)  # the only variable that it sets for its tools (0.225.2)

    def reader(self) -> Reader:
        from handoff.agents.droid.reader import FORMAT

        return FORMAT.reader()

    def takes_model(self, env: Mapping[str, str], in_terminal: bool, resumes: bool) -> bool:
        return not in_terminal

    def headless_command(self, session: str | None, options: Sequence[str], line: str = "") -> list[str]:
        return super().headless_command(None, [*options, *(("--session-id", session) if session else ())])

    def terms(self, start: HeadlessStart) -> Terms:
        """At `--auto low` it would edit any file, so `headless.json` switches its sandbox on."""
        from handoff.agents.terms import Terms

        if not start.may_edit:
            return Terms(["--only-tools", _READING])
        settings = os.path.join(os.path.dirname(__file__), "headless.json")
        return Terms(["--auto", "low", "--settings", settings, "--only-tools", f"{_READING},Create,Edit,ApplyPatch"])

    def obstacle(self, start: HeadlessStart) -> Obstacle | None:
        from handoff.agents.terms import Obstacle
        from handoff.base import programs

        has_sandbox = sys.platform == "darwin" or all(programs.find(name, start.places.env) for name in _SANDBOX)
        if start.may_edit and not has_sandbox:
            cause = "Only Droid's sandbox keeps its edits to the project, and it needs macOS, or bwrap and socat."
            return Obstacle(cause, "Install those, or set its rights yourself with `--auto` under the folder's `args`.")
        return None

    def permission_of(self, session: str, file: File) -> Permission | None:
        from handoff.agents.droid.reader import permission_of

        return permission_of(file.path)

    def installation(self) -> Installation:
        from handoff.agents.installation import SettingsHooks

        return SettingsHooks("settings.json", lambda root, env: _EVENTS, switched_off=_switched_off)

    def is_automatic(self, payload: Payload) -> bool:
        return str(payload.get("prompt")).lstrip().startswith(("<system-reminder>", "<system-notification>"))

    def reports_failure(self, payload: Payload) -> bool:
        """Its payload names the turn's last message, which after a failure is one that only the person sees."""
        path, id = payload.get("transcript_path"), payload.get("message_id")
        if payload.get("hook_event_name") != "Stop" or not isinstance(path, str) or not os.path.isfile(path):
            return False
        with open(path, "rb") as transcript:
            transcript.seek(max(0, os.path.getsize(path) - (1 << 16)))
            last = transcript.read().rpartition(f'"id":"{id}"'.encode())[2].partition(b"\n")[0]
        return b'"visibility":"user_only"' in last


def _switched_off(installed: Installed, env: Mapping[str, str]) -> str | None:
    """An event in `hooks.json` replaces that event in the settings. Its `/hooks` copies ours along."""
    from pathlib import Path

    from handoff.agents.jsonl import blocks, mapping
    from handoff.agents.shared.settings import read_settings

    path = Path(installed.path).with_name("hooks.json")
    in_force = mapping(installed.settings.get("hooks")) | read_settings(path)
    if in_force.get("hooksDisabled"):
        return "Droid has hooksDisabled set."
    for entry in installed.entries:
        hooks = (hook for group in blocks(in_force.get(entry.event)) for hook in blocks(group.get("hooks")))
        if not any(hook.get("command") == entry.definition.get("command") for hook in hooks):
            return f"{entry.event} in {path} replaces the one in {installed.path}, so move yours to the latter."
    return None
