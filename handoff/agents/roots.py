"""Which folders to scan for an agent, and whose account each one is."""

import os
from typing import NamedTuple

from handoff import state
from handoff.agents import ADAPTERS
from handoff.config import Config
from handoff.places import Places


class Root(NamedTuple):
    path: str
    account: str
    configured: bool


def active_root(config: Config, agent: str) -> str:
    adapter = ADAPTERS[agent]
    moved = config.env.get(adapter.root_variable, "")
    # WorkBuddy runs CodeBuddy's engine, and points that engine's variable at its own folder.
    if (
        not moved
        or (config.env.get("CODEBUDDY_HOST", "").startswith("workbuddy") and agent == "codebuddy")
        or ".workbuddy" in moved
    ):
        return config.expand(adapter.roots[0])
    return os.path.abspath(os.path.join(config.expand(moved), adapter.below_variable))


def desktop_folders(places: Places) -> list[str]:
    """Where Claude Desktop keeps its records, on macOS, Windows and Linux."""
    roaming = places.env.get("APPDATA") or places.expand("~/AppData/Roaming")
    tops = [
        places.expand("~/Library/Application Support"),
        roaming,
        places.env.get("XDG_CONFIG_HOME") or places.expand("~/.config"),
    ]
    if os.path.isdir(
        packages := os.path.join(places.env.get("LOCALAPPDATA") or places.expand("~/AppData/Local"), "Packages")
    ):
        tops += [
            os.path.join(packages, name, "LocalCache", "Roaming")
            for name in os.listdir(packages)
            if name.startswith("Claude_")
        ]
    return list(
        filter(
            os.path.isdir,
            (os.path.join(top, name, "claude-code-sessions") for top in tops for name in ("Claude", "Claude-3p")),
        )
    )


def roots_of(config: Config, agent: str) -> list[Root]:
    """First the folder that the client would use from this shell, then the configured and remembered ones."""
    active = active_root(config, agent)
    roots = {os.path.realpath(active): Root(active, config.account(agent), False)}
    for setting in (config.settings.get("agents") or {}).get(agent, {}).get("roots") or ():
        path, account = (setting, None) if isinstance(setting, str) else (setting["path"], setting.get("account"))
        path = config.expand(path)
        roots[os.path.realpath(path)] = Root(path, account or config.account(agent), True)
    # A hook may see a variable that the next shell does not. Without this, their scans would undo each other.
    remembered = state.load(config.path("state", "roots.json"))
    known = [path for path in map(config.expand, remembered.get(agent, ())) if os.path.isdir(path)]
    if active not in known and os.path.isdir(active):
        state.save(config.path("state", "roots.json"), {**remembered, agent: [*map(config.shorten, [*known, active])]})
    for path in [*known, *map(config.expand, ADAPTERS[agent].roots[1:])]:
        roots.setdefault(os.path.realpath(path), Root(path, config.account(agent), False))
    found = [root for root in roots.values() if root.configured or os.path.lexists(root.path)]
    return found or (list(roots.values())[:1] if agent == "claude-code" and desktop_folders(config) else [])
