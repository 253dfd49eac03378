"""OpenCode has plugins in place of hooks, and keeps them apart from its data."""

import os

from handoff.agents.installation import Hooks

HOOKS = Hooks(
    os.path.join("plugins", "handoff.js"),
    lambda root, env: {},
    plugin="opencode-plugin.js",
    folder=lambda env: os.path.join(env.get("XDG_CONFIG_HOME") or "~/.config", "opencode"),
)
