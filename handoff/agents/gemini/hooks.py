"""Which of Gemini CLI's hook events we use. No payload names an error, so the end of each turn is looked into."""

from collections.abc import Mapping

from handoff.agents.installation import Installed, SettingsHooks
from handoff.agents.jsonl import mapping

_EVENTS = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "BeforeTool": "call",
    "AfterAgent": "stop",
    "SessionEnd": "stop",
}


def _switched_off(installed: Installed, env: Mapping[str, str]) -> str | None:
    """Its list of disabled hooks knows one by its name, else by its command."""
    switches = mapping(installed.settings.get("hooksConfig"))
    if switches.get("enabled") is False:
        return f"{installed.path} has hooksConfig.enabled set to false."
    disabled = switches["disabled"] if isinstance(switches.get("disabled"), list) else []
    events = [e.event for e in installed.entries if (e.definition.get("name") or e.definition["command"]) in disabled]
    return f"{installed.path} has the hook for {', '.join(events)} in hooksConfig.disabled." if events else None


HOOKS = SettingsHooks(
    "settings.json",
    lambda root, env: _EVENTS,
    timeout=3000,  # in ms
    windows_shells=("powershell",),
    switched_off=_switched_off,
)
