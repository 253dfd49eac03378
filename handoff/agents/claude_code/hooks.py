"""Which of Claude Code's hook events we use, in the version that is installed."""

import glob
import os
import sys
from collections.abc import Mapping

from handoff.agents.installation import Installed, Mod, SettingsHooks, disable_all_hooks
from handoff.agents.jsonl import Transcript, records_with, string
from handoff.agents.shared.release import asked_version, version_in
from handoff.base import programs
from handoff.home import state

# Before this version a failure fires Stop, and the unknown key StopFailure switches off every hook in the file.
_STOP_FAILURE_SINCE = (2, 1, 78)
_MODS_SINCE = (2, 1, 287)
_POLICY_FOLDERS = {"darwin": "/Library/Application Support/ClaudeCode", "win32": r"C:\Program Files\ClaudeCode"}
POLICY_FOLDER = _POLICY_FOLDERS.get(sys.platform, "/etc/claude-code")


def _events(root: str, env: Mapping[str, str]) -> dict[str, str]:
    events = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "call",
        "PostToolUse": "tool",
        "SessionEnd": "stop",
    }
    if _is_old(root, env):
        return events | {"Stop": "stop"}
    return events | {"Stop": "turn", "StopFailure": "stop", "Notification": "notice"}


def _is_old(root: str, env: Mapping[str, str]) -> bool:
    """A program that will not say counts as old. With no trace of any version, the next one installed will be new."""
    version = _version(root, env)
    return version < _STOP_FAILURE_SINCE if version else bool(programs.find("claude", env))


def _version(root: str, env: Mapping[str, str]) -> tuple[int, ...]:
    program = programs.find("claude", env)
    return (asked_version(program, env) if program else None) or version_in(_last_recorded(root))


def _last_recorded(root: str) -> str:
    paths = filter(os.path.isfile, glob.glob(os.path.join(glob.escape(root), "projects", "*", "*.jsonl")))
    for path in sorted(paths, key=os.path.getmtime, reverse=True)[:10]:
        try:
            with Transcript(path) as transcript:
                versions = [string(entry.get("version")) for entry in records_with(transcript.ends(), b'"version"')]
        except OSError:
            continue
        if any(versions):
            return next(filter(None, versions))
    return ""


def _switched_off(installed: Installed, env: Mapping[str, str]) -> str | None:
    """Of an administrator's files, the last that has a key decides."""
    later = sorted(glob.glob(os.path.join(glob.escape(POLICY_FOLDER), "managed-settings.d", "*.json")))
    policies = [(path, state.load(path)) for path in (os.path.join(POLICY_FOLDER, "managed-settings.json"), *later)]
    for key in "allowManagedHooksOnly", "disableAllHooks":
        path, value = next(((path, policy[key]) for path, policy in reversed(policies) if key in policy), ("", False))
        if value is True:
            return f"{path} has {key} set."
    return disable_all_hooks(installed, env)


def _why_no_mod(installed: Installed, env: Mapping[str, str]) -> str | None:
    plugins = installed.settings.get("enabledPlugins")
    if isinstance(plugins, dict) and plugins.get("handoff@skills-dir") is False:
        return f"{installed.path} switches it off under enabledPlugins."
    version = _version(os.path.dirname(installed.path), env)
    if version and version < _MODS_SINCE:
        return f"It needs version {'.'.join(map(str, _MODS_SINCE))} or later."
    return None


HOOKS = SettingsHooks(
    "settings.json",
    _events,
    status_line=True,
    # A plugin among the user's skills is loaded with no setting, no marketplace and no question (seen in 2.1.358).
    mod=Mod("claude-code-mod", os.path.join("skills", "handoff-mod"), _why_no_mod),
    windows_shells=("sh", "powershell"),  # Git Bash where that is installed
    switched_off=_switched_off,
)
