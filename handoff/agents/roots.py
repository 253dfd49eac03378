"""Which folders to scan for an agent, and whose account each one is."""

import os
from typing import NamedTuple
from zlib import crc32

from handoff.agents import REGISTRY, signs_of
from handoff.agents.agent import Agent
from handoff.base.text import headline
from handoff.errors import HandoffError
from handoff.home import state
from handoff.home.config import Config

_REMEMBERED = "state", "roots.json"  # it is a file of its own, which people delete to forget those folders


class Root(NamedTuple):
    path: str
    account: str
    configured: bool


def absent_agents(config: Config) -> set[str]:
    """Those for which `roots_of` would find nothing, as far as that can be told without importing them."""

    def exists(sign: str) -> bool:
        return bool(config.env.get(sign[1:])) if sign[0] == "$" else os.path.lexists(config.expand(sign))

    named = {*(config.settings.get("agents") or ()), *_remembered(config)}
    return {name for name in REGISTRY.keys() - named if (signs := signs_of(name)) and not any(map(exists, signs))}


def roots_of(config: Config, agent: Agent) -> list[Root]:
    """First the folder that the client would use from this shell, then the configured and remembered ones."""
    active, account = agent.active_folder(config), config.account(agent.name)
    roots: dict[str, Root] = {}  # in an order that is the same in every shell
    for setting in (config.settings.get("agents") or {}).get(agent.name, {}).get("roots") or ():
        path, label = (setting, None) if isinstance(setting, str) else (setting["path"], setting.get("account"))
        path = config.expand(path)
        roots[os.path.realpath(path)] = Root(path, label or "", True)
    for path in map(config.expand, agent.folders[1:]):
        roots.setdefault(os.path.realpath(path), Root(path, account, False))
    for path in [*_seen_before(config, agent.name, active), active]:
        roots.setdefault(os.path.realpath(path), Root(path, "", False))
    found = {real: root for real, root in roots.items() if root.configured or os.path.lexists(root.path)}
    if not found and agent.has_sessions_elsewhere(config):
        return [Root(active, account, False)]
    unlabelled = [real for real, root in found.items() if not root.account]
    for real, label in _labels_for(unlabelled, config.expand(agent.folders[0]), account).items():
        found[real] = found[real]._replace(account=label)
    first = found.pop(os.path.realpath(active), None)
    return [first, *found.values()] if first else list(found.values())


def _labels_for(folders: list[str], usual: str, account: str) -> dict[str, str]:
    """Each folder has a login of its own. The usual one, or else the first, is `account`; another is `account+NAME`."""
    labels: dict[str, str] = {}
    for folder in sorted(folders, key=os.path.realpath(usual).__ne__):
        label = f"{account}+{headline(os.path.basename(folder).lstrip('.'), 40)}" if labels else account
        labels[folder] = f"{label}-{crc32(os.fsencode(folder)):08x}" if label in labels.values() else label
    return labels


def root_of(config: Config, agent: Agent, roots: list[Root], label: str) -> Root | None:
    """The folder in which an account is started: this shell's if that is one of its own, else the usual one."""
    preferred = [os.path.realpath(path) for path in (agent.active_folder(config), config.expand(agent.folders[0]))]
    own = [root for root in roots if root.account == label]
    return min(own, key=lambda root: [os.path.realpath(root.path) != path for path in preferred], default=None)


def account_variables(config: Config, agent: Agent, label: str | None) -> dict[str, str]:
    """What must be set to start an agent with that account on this machine. Without a label, nothing."""
    if label is None:
        return {}
    roots = roots_of(config, agent) if agent.folder_variable else []
    root = root_of(config, agent, roots, label) if roots else None
    if not root or not os.path.isdir(root.path):
        raise unknown_account(agent.name, label, [root.account for root in roots if os.path.isdir(root.path)])
    return {} if root.path == agent.active_folder(config) else agent.variables_for(config, root.path)


def unknown_account(agent: str, label: str, labels: list[str]) -> HandoffError:
    message = f"{agent} has no folder for the account {headline(label)} on this machine."
    known = ", ".join(dict.fromkeys(labels)) or "none"
    hint = f"Its accounts here: {known}. In config.yaml, agents.{agent}.roots gives a folder its label."
    return HandoffError("ACCOUNT_NOT_FOUND", message, hint)


def _seen_before(config: Config, agent: str, active: str) -> list[str]:
    """The folders that were active in earlier runs. `active` is noted for later ones.

    A hook may see a variable that the next shell does not, and their scans would otherwise undo each other.
    """
    remembered = _remembered(config)
    known = [path for path in map(config.expand, remembered.get(agent, ())) if os.path.isdir(path)]
    if active not in known and os.path.isdir(active) and not config.dry_run:
        state.save(
            config.path(*_REMEMBERED), {**remembered, agent: [config.shorten(path) for path in [*known, active]]}
        )
    return known


def _remembered(config: Config) -> dict[str, list[str]]:
    stored = state.load(config.path(*_REMEMBERED))
    lists = {agent: paths for agent, paths in stored.items() if isinstance(paths, list)}
    return {agent: [path for path in paths if isinstance(path, str)] for agent, paths in lists.items()}
