"""OpenCode has plugins in place of hooks, and keeps them apart from its data."""

import os

from handoff.agents.installation import Plugin
from handoff.home.places import Places


def _settings_folder(places: Places) -> str:
    return places.expand(os.path.join(places.env.get("XDG_CONFIG_HOME") or "~/.config", "opencode"))


HOOKS = Plugin("opencode-plugin.js", _settings_folder, os.path.join("plugins", "handoff.js"))
