"""Whether our hooks are installed, approved and running."""

import os
from collections.abc import Sequence

from handoff.agents import agent_named
from handoff.agents.agent import Agent
from handoff.agents.installation import Plugin, SettingsHooks, SkillOnly, TomlHooks
from handoff.base.times import stamp_or_none
from handoff.errors import HandoffError
from handoff.formats.results import HooksStatus, HookState
from handoff.home import hook_log
from handoff.home.config import Config
from handoff.operations.install import own_files
from handoff.operations.install.git_hooks import GitHooks
from handoff.operations.install.hooks import plan_install, plan_mods, plan_uninstall
from handoff.operations.install.settings_file import SettingsFile
from handoff.operations.install.targets import GIT, checked, hook_paths, hooked_agents, is_found, skill_paths


def status(config: Config, names: Sequence[str]) -> HooksStatus:
    """With no names: every agent that has hooks, and the current repository if it has ours."""
    states: list[HookState] = []
    for name in checked(names) or [*(agent.name for agent in hooked_agents()), GIT]:
        if name != GIT:
            states += _states_of(config, agent_named(name))
        elif (state := _git(config))["installed"] or names:
            states.append(state)
    return {"agents": states}


def can_fence(config: Config, agent: Agent, folder: str) -> bool:
    """Whether our hook is asked before each prompt of a session that is kept in `folder`. It starts no program."""
    hooks = agent.installation()
    if not isinstance(hooks, SettingsHooks):
        return isinstance(hooks, Plugin) and all(state["installed"] for state in _states_of(config, agent))
    file = SettingsFile(config, agent.name, hooks, path := os.path.join(folder, hooks.file))
    entries = [entry for entry in file.entries() if entry.event == agent.prompt_event]
    is_approved = not hooks.is_approved or all(hooks.is_approved(path, entry) for entry in entries)
    return bool(entries) and is_approved and not file.why_switched_off()


def _states_of(config: Config, agent: Agent) -> list[HookState]:
    if isinstance(installation := agent.installation(), SkillOnly):
        return [_skill(config, agent)]
    return [_hooks(config, agent, installation, path) for path in hook_paths(config, agent)]


def _blank(config: Config, agent: str, path: str | None, found: bool) -> HookState:
    return {
        "agent": agent,
        "path": path,
        "found": found,
        "installed": False,
        "up_to_date": False,
        "trusted": None,
        "last_run": stamp_or_none(hook_log.last_run(config, agent)),
        "last_error": hook_log.unstarted(config, agent) or hook_log.last_error(config, agent),
        "problem": None,
    }


def _skill(config: Config, agent: Agent) -> HookState:
    paths = skill_paths(config, agent)
    state = _blank(config, agent.name, paths[0] if paths else None, bool(paths))
    state["installed"] = state["up_to_date"] = any(own_files.is_ours(path, own_files.skill()) for path in paths)
    return state


def _hooks(config: Config, agent: Agent, hooks: SettingsHooks | TomlHooks | Plugin, path: str) -> HookState:
    state = _blank(config, agent.name, path, is_found(config, agent))
    try:
        if isinstance(hooks, Plugin | TomlHooks):
            state["installed"] = plan_uninstall(config, agent, path) is not None
            state["up_to_date"] = state["installed"] and plan_install(config, agent, path) is None
            return state
        file = SettingsFile(config, agent.name, hooks, path)
        entries = list(file.entries())
        state["installed"] = bool(entries)
        state["up_to_date"] = bool(entries) and not (plan_install(config, agent, path) or plan_mods(config, agent))
    except HandoffError as error:
        state["problem"] = error.message
        return state
    if entries and hooks.is_approved:
        state["trusted"] = all(hooks.is_approved(path, entry) for entry in entries)
    if entries:
        state["problem"] = file.why_switched_off()
    return state


def _git(config: Config) -> HookState:
    try:
        hooks = GitHooks(config)
        state = _blank(config, GIT, hooks.folder, found=True)
        state["installed"] = hooks.installed()
        state["up_to_date"] = state["installed"] and not hooks.install()
    except HandoffError as error:
        return {**_blank(config, GIT, None, found=False), "problem": error.message}
    if hooks.managed:
        state["problem"] = f"core.hooksPath is {hooks.managed}, so git does not run the hooks in {hooks.folder}."
    return state
