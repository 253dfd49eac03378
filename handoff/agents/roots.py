"""Which folders to scan for an agent, and whose account each one is."""

import os
from typing import NamedTuple

from handoff import state
from handoff.agents import ADAPTERS
from handoff.config import Config


class Root(NamedTuple):
    path: str
    account: str
    configured: bool


def active_root(config: Config, agent: str) -> str:
    adapter = ADAPTERS[agent]
    return os.path.abspath(config.expand(config.env.get(adapter.root_variable) or adapter.root))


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
    for path in known:
        roots.setdefault(os.path.realpath(path), Root(path, config.account(agent), False))
    return [root for root in roots.values() if root.configured or os.path.lexists(root.path)]
