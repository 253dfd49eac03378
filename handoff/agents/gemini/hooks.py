"""Which of Gemini CLI's hook events we use. No payload names an error, so the end of each turn is looked into."""

from handoff.agents.installation import SettingsHooks

_EVENTS = {"SessionStart": "start", "BeforeAgent": "prompt", "AfterAgent": "stop", "SessionEnd": "stop"}

HOOKS = SettingsHooks("settings.json", lambda root, env: _EVENTS, timeout=3000)  # milliseconds
