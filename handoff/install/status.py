"""Whether our hooks are installed, approved and running."""

from collections.abc import Sequence

from handoff import hook_log
from handoff.agents import REGISTRY, agent_named
from handoff.config import Config
from handoff.errors import HandoffError
from handoff.install import GIT, checked, is_found, own_files, plan_install, settings_paths
from handoff.install.git_hooks import GitHooks
from handoff.install.settings_file import SettingsFile
from handoff.results import HooksStatus, HookState
from handoff.times import stamp_or_none


def status(config: Config, names: Sequence[str]) -> HooksStatus:
    """With no names: every agent, and the current repository if it has our hooks."""
    states: list[HookState] = []
    for name in checked(names) or [*REGISTRY, GIT]:
        if name == own_files.DOUBAO:
            paths = own_files.doubao_skill_paths(config)
            installed = any(own_files.is_ours(path, own_files.skill()) for path in paths)
            states.append(
                {
                    **_blank(config, name, paths[0] if paths else None, bool(paths)),
                    "installed": installed,
                    "up_to_date": installed,
                }
            )
        elif name != GIT:
            states += [_agent(config, name, path) for path in settings_paths(config, name)]
        elif (state := _git(config))["installed"] or names:
            states.append(state)
    return {"agents": states}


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


def _agent(config: Config, agent: str, path: str) -> HookState:
    state = _blank(config, agent, path, is_found(config, agent))
    try:
        if plugin := agent_named(agent).hooks().plugin:
            state["installed"] = own_files.is_ours(path, own_files.plugin(config, agent, plugin))
            state["up_to_date"] = state["installed"] and plan_install(config, agent, path) is None
            return state
        file = SettingsFile(config, agent, path)
        entries = list(file.entries())
        state["installed"] = bool(entries)
        state["up_to_date"] = bool(entries) and plan_install(config, agent, path) is None
    except HandoffError as error:
        state["problem"] = error.message
        return state
    if entries and (approved := agent_named(agent).hooks().approved):
        state["trusted"] = all(approved(path, *entry) for entry in entries)
    if entries and file.switches_hooks_off():
        state["problem"] = f"{path} has disableAllHooks set."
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
