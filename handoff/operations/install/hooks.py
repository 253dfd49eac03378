"""Installs and removes our hooks: plan every edit, then apply them."""

import os
from collections.abc import Sequence

from handoff.agents import REGISTRY, agent_named, scanned_agents
from handoff.agents.agent import Agent
from handoff.agents.installation import Plugin, SettingsHooks, SkillOnly, TomlHooks
from handoff.agents.roots import roots_of
from handoff.errors import HandoffError
from handoff.formats.results import HooksChanged
from handoff.home import installs
from handoff.home.config import Config
from handoff.operations.install import mods, own_files, toml_file
from handoff.operations.install.git_hooks import EVENTS, HOW_TO_FIRE, GitHooks
from handoff.operations.install.plan import Edit, apply_all
from handoff.operations.install.settings_file import SettingsFile
from handoff.operations.install.targets import (
    GIT,
    checked,
    hook_paths,
    hooked_agents,
    is_found,
    mod_of,
    mod_paths,
    skill_paths,
)


def install(config: Config, names: Sequence[str], status_line: bool, skill: bool) -> HooksChanged:
    named = checked(names)
    names = named or [agent.name for agent in hooked_agents() if is_found(config, agent)]
    edits: list[Edit] = []
    places: list[tuple[str, str]] = []
    notes = _unused_options(names, status_line, skill)
    if named and notes:
        raise HandoffError("BAD_USAGE", notes[0], "Leave it out.")
    if not names:
        choices = ", ".join(agent.name for agent in hooked_agents())
        notes.append(f"No agent was found. To install all the same, name one: {choices}.")
    for name in names:
        if name == GIT:
            git_hooks = GitHooks(config)
            edits += git_hooks.install()
            notes += _git_notes(git_hooks)
            places += [(GIT, os.getcwd()), (GIT, os.path.dirname(git_hooks.folder))]
            continue
        agent = agent_named(name)
        if isinstance(installation := agent.installation(), SkillOnly):
            notes.append(installation.note)
        if skill or isinstance(installation, SkillOnly):
            edits += filter(None, (own_files.put(name, path, own_files.skill()) for path in skill_paths(config, agent)))
        edits += filter(None, (plan_install(config, agent, path, status_line) for path in hook_paths(config, agent)))
        if mod_edits := plan_mods(config, agent):
            edits += mod_edits
            notes += _offer_notes(config, agent)
    places += ((edit.agent, edit.path) for edit in edits if edit.agent != GIT)
    for name, path in () if config.dry_run else places:
        installs.note(config, name, path)
    result = _apply(config, edits, notes)
    for agent in scanned_agents():
        roots_of(config, agent)  # remembers a folder that was made just now
    return result


def _unused_options(names: Sequence[str], status_line: bool, skill: bool) -> list[str]:
    installations = [agent_named(name).installation() for name in names if name != GIT]
    unused = []
    if status_line and not any(isinstance(each, SettingsHooks) and each.status_line for each in installations):
        unused.append("--status-line")
    if skill and not installations:
        unused.append("--skill")
    return [f"{option} has no effect for {', '.join(names)}." for option in unused if names]


def uninstall(config: Config, names: Sequence[str], dry_run: bool) -> HooksChanged:
    edits: list[Edit | None] = []
    for name in checked(names) or REGISTRY:
        if name == GIT:
            edits += GitHooks(config).uninstall()
            continue
        agent = agent_named(name)
        edits += (own_files.remove(name, path, own_files.skill()) for path in skill_paths(config, agent))
        edits += (plan_uninstall(config, agent, path) for path in hook_paths(config, agent))
        if mod := mod_of(agent):
            edits += (mods.remove(config, name, mod, path) for path in mod_paths(config, agent))
    return apply_all(list(filter(None, edits)), [], dry_run)


def plan_install(config: Config, agent: Agent, path: str, status_line: bool = False) -> Edit | None:
    """`path` is one of the agent's `hook_paths`. None if it is up to date."""
    if isinstance(hooks := agent.installation(), Plugin):
        return own_files.put(agent.name, path, own_files.plugin(config, agent.name, hooks.source))
    if isinstance(hooks, TomlHooks):
        return toml_file.put(config, agent.name, hooks, path)
    assert isinstance(hooks, SettingsHooks)
    file = SettingsFile(config, agent.name, hooks, path)
    file.set_hooks(hooks.events(os.path.dirname(path), config.env))
    if hooks.status_line and (status_line or file.has_status_line()):
        file.set_status_line(True)
    return file.edit()


def plan_mods(config: Config, agent: Agent) -> list[Edit]:
    """Returns an edit for each account whose mod is missing or out of date."""
    if not (mod := mod_of(agent)):
        return []
    return list(filter(None, (mods.put(config, agent.name, mod, path) for path in mod_paths(config, agent))))


def plan_uninstall(config: Config, agent: Agent, path: str) -> Edit | None:
    if isinstance(hooks := agent.installation(), Plugin):
        return own_files.remove(agent.name, path, own_files.plugin(config, agent.name, hooks.source))
    if isinstance(hooks, TomlHooks):
        return toml_file.remove(agent.name, path)
    assert isinstance(hooks, SettingsHooks)
    file = SettingsFile(config, agent.name, hooks, path)
    file.set_status_line(False)
    file.set_hooks({})
    return file.edit()


def _offer_notes(config: Config, agent: Agent) -> list[str]:
    """Returns what a person will see of an agent's mod."""
    hooks = agent.installation()
    assert isinstance(hooks, SettingsHooks)
    if config.settings.get("offer") is False:
        return []
    if SettingsFile(config, agent.name, hooks, hook_paths(config, agent)[0]).why_mod_is_unused():
        return [f"At a limit, type `handoff` in {agent.title} to hand the work over."]
    return [f"At a limit, {agent.title} offers to hand the work over. `/handoff` does so at any time."]


def _git_notes(hooks: GitHooks) -> list[str]:
    if not hooks.managed:
        return [HOW_TO_FIRE]
    lines = [f"To {hook}:\n{hooks.line(hook)}" for hook in EVENTS]
    return [f"core.hooksPath is {hooks.managed}, which another tool manages. Add these lines there yourself.", *lines]


def approval_note(agent: str) -> str:
    """What the user must do before the agent runs our hooks, if anything."""
    installation = agent_named(agent).installation()
    return installation.approval_note if isinstance(installation, SettingsHooks) else ""


def _apply(config: Config, edits: list[Edit], notes: list[str]) -> HooksChanged:
    result = apply_all(edits, notes, config.dry_run)
    changed = [edit for edit in edits if edit.agent in REGISTRY and not edit.path.endswith(".md")]
    unapproved = dict.fromkeys(edit.agent for edit in changed if config.dry_run or not _is_approved(config, edit))
    result["notes"] += filter(None, map(approval_note, unapproved))
    return result


def _is_approved(config: Config, edit: Edit) -> bool:
    """Whether the client already trusts the hooks that the edit has written, as after an earlier install."""
    hooks = agent_named(edit.agent).installation()
    if not isinstance(hooks, SettingsHooks) or not hooks.is_approved:
        return False
    entries = SettingsFile(config, edit.agent, hooks, edit.path).entries()
    return all(hooks.is_approved(edit.path, entry) for entry in entries)
