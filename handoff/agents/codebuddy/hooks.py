"""Which of CodeBuddy's and WorkBuddy's hook events we use."""

import os
from collections.abc import Mapping

from handoff.agents.installation import SettingsHooks


def _events(root: str, env: Mapping[str, str]) -> dict[str, str]:
    """A limit fires Stop, then FinalStop, which alone says that it failed. Only Stop is attested for WorkBuddy."""
    events = {"SessionStart": "start", "UserPromptSubmit": "prompt", "PreToolUse": "call", "SessionEnd": "stop"}
    return events | ({"Stop": "stop"} if "workbuddy" in os.path.basename(root) else {"FinalStop": "request"})


# It refuses the prompt when a hook times out, so a slow start of Python must not count as that.
# On Windows one file serves Git Bash or PowerShell in the terminal, and cmd in the app.
HOOKS = SettingsHooks("settings.json", _events, timeout=30)
