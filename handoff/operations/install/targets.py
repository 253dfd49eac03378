"""Which agents to install into, and which of their files."""

import os
from collections.abc import Sequence

from handoff.agents import REGISTRY, all_agents
from handoff.agents.agent import Agent
from handoff.agents.installation import Mod, Plugin, SettingsHooks, SkillOnly
from handoff.agents.roots import roots_of
from handoff.agents.spelling import nearest, registered_name, suggestion
from handoff.base import programs
from handoff.errors import HandoffError
from handoff.home.config import Config

GIT = "git"


def checked(names: Sequence[str]) -> list[str]:
    """The registered names of the agents that were typed."""
    known, names = [*REGISTRY, GIT], [registered_name(name) or name for name in names]
    for name in names:
        if name not in known:
            hint = f"{suggestion(nearest(name, [GIT]))} Name any of: {', '.join(known)}.".strip()
            raise HandoffError("BAD_USAGE", f"handoff has no hooks for {name[:80]!r}.", hint)
    return list(dict.fromkeys(names))


def hooked_agents() -> list[Agent]:
    return [agent for agent in all_agents() if not isinstance(agent.installation(), SkillOnly)]


def is_found(config: Config, agent: Agent) -> bool:
    """Whether it has a folder on this machine, or its program is on the PATH."""
    on_path = (programs.find(program, config.env) for program in agent.launch[:1])
    return bool(roots_of(config, agent)) or any(on_path)


def skill_paths(config: Config, agent: Agent) -> list[str]:
    if isinstance(installation := agent.installation(), SkillOnly):
        folders = installation.folders(config)
    else:
        folders = [os.path.join(folder, "skills") for folder in _settings_folders(config, agent)]
    return [os.path.join(folder, "handoff", "SKILL.md") for folder in folders]


def hook_paths(config: Config, agent: Agent) -> list[str]:
    """Its settings files, or our plugin. Two accounts often share one file through a link, which counts once."""
    if isinstance(installation := agent.installation(), SkillOnly):
        return []
    return _distinct([os.path.join(folder, installation.file) for folder in _settings_folders(config, agent)])


def mod_of(agent: Agent) -> Mod | None:
    installation = agent.installation()
    return installation.mod if isinstance(installation, SettingsHooks) else None


def mod_paths(config: Config, agent: Agent) -> list[str]:
    """Returns the folder of its mod in each account. Accounts that share their settings need not share that."""
    if not (mod := mod_of(agent)):
        return []
    return _distinct([os.path.join(folder, mod.folder) for folder in _settings_folders(config, agent)])


def _distinct(paths: list[str]) -> list[str]:
    return list({os.path.realpath(path): path for path in reversed(paths)}.values())[::-1]


def _settings_folders(config: Config, agent: Agent) -> list[str]:
    """Each of the agent's folders, or the one that it will use."""
    if isinstance(installation := agent.installation(), Plugin) and installation.folder:
        return [installation.folder(config)]
    unread = set(map(config.expand, agent.without_settings))
    folders = [root.path for root in roots_of(config, agent) if os.path.isdir(root.path) and root.path not in unread]
    if not folders or config.env.get(agent.folder_variable):
        folders.append(agent.active_folder(config))
    return list(dict.fromkeys(folders))
