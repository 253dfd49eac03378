"""Installs and removes our hooks: plan every edit, then apply them."""

import os
import shutil
from collections.abc import Sequence

from handoff.agents import REGISTRY, agent_named
from handoff.agents.roots import roots_of
from handoff.config import Config
from handoff.errors import HandoffError
from handoff.install import own_files
from handoff.install.git_hooks import EVENTS, HOW_TO_FIRE, GitHooks
from handoff.install.own_files import DOUBAO
from handoff.install.plan import Edit
from handoff.install.settings_file import SettingsFile
from handoff.results import HooksChanged
from handoff.text import publishable

GIT = "git"


def checked(names: Sequence[str]) -> list[str]:
    for name in names:
        if name not in (known := [*REGISTRY, DOUBAO, GIT]):
            raise HandoffError(
                "BAD_USAGE", f"handoff has no hooks for {name[:80]!r}.", f"Name any of: {', '.join(known)}."
            )
    return list(dict.fromkeys(names))


def is_found(config: Config, agent: str) -> bool:
    programs = agent_named(agent).launch[:1]
    return bool(roots_of(config, agent_named(agent))) or any(
        shutil.which(name, path=config.env.get("PATH", "")) for name in programs
    )


def _folders(config: Config, agent: str) -> list[str]:
    """Each of the agent's folders, or the one that it will use."""
    if folder := agent_named(agent).hooks().folder:
        return [config.expand(folder(config.env))]
    roots = [root.path for root in roots_of(config, agent_named(agent)) if os.path.isdir(root.path)]
    if not roots or config.env.get(agent_named(agent).folder_variable):
        roots.append(agent_named(agent).active_folder(config))
    return list(dict.fromkeys(roots))


def _skill_paths(config: Config, agent: str) -> list[str]:
    return (
        own_files.doubao_skill_paths(config)
        if agent == DOUBAO
        else list(map(own_files.skill_path, _folders(config, agent)))
    )


def settings_paths(config: Config, agent: str) -> list[str]:
    paths = [os.path.join(folder, agent_named(agent).hooks().file) for folder in _folders(config, agent)]
    # Two accounts often share one settings file through a link.
    return list({os.path.realpath(path): path for path in reversed(paths)}.values())[::-1]


def plan_install(config: Config, agent: str, path: str, status_line: bool = False) -> Edit | None:
    if (hooks := agent_named(agent).hooks()).plugin:
        return own_files.put(agent, path, own_files.plugin(config, agent, hooks.plugin))
    file = SettingsFile(config, agent, path)
    file.set_hooks(hooks.events(os.path.dirname(path), config.env))
    if hooks.status_line and (status_line or file.has_status_line()):
        file.set_status_line(True)
    return file.edit()


def install(config: Config, names: Sequence[str], status_line: bool, skill: bool, dry_run: bool) -> HooksChanged:
    names = checked(names) or [agent for agent in REGISTRY if is_found(config, agent)]
    notes = [] if names else [f"No agent was found. To install all the same, name one: {', '.join(REGISTRY)}."]
    edits: list[Edit] = []
    for name in names:
        if name == DOUBAO or (skill and name != GIT):
            edits += filter(None, (own_files.put(name, path, own_files.skill()) for path in _skill_paths(config, name)))
        if name == DOUBAO:
            notes.append(own_files.HOW_TO_IMPORT)
        elif name != GIT:
            edits += filter(
                None, (plan_install(config, name, path, status_line) for path in settings_paths(config, name))
            )
        elif (hooks := GitHooks(config)).managed:
            notes.append(
                f"core.hooksPath is {hooks.managed}, which another tool manages. Add these lines there yourself."
            )
            notes += [f"To {hook}:\n{hooks.line(hook)}" for hook in EVENTS]
        else:
            edits += hooks.install()
            notes.append(HOW_TO_FIRE)
    result = _apply(edits, notes, dry_run)
    for agent in REGISTRY:
        roots_of(config, agent_named(agent))  # remembers a folder that was made just now
    return result


def uninstall(config: Config, names: Sequence[str], dry_run: bool) -> HooksChanged:
    edits: list[Edit | None] = []
    for name in checked(names) or [*REGISTRY, DOUBAO]:
        if name == GIT:
            edits += GitHooks(config).uninstall()
            continue
        edits += (own_files.remove(name, path, own_files.skill()) for path in _skill_paths(config, name))
        for path in settings_paths(config, name) if name != DOUBAO else ():
            if plugin := agent_named(name).hooks().plugin:
                edits.append(own_files.remove(name, path, own_files.plugin(config, name, plugin)))
                continue
            file = SettingsFile(config, name, path)
            file.set_status_line(False)
            file.set_hooks({})
            edits.append(file.edit())
    return _apply(list(filter(None, edits)), [], dry_run)


def _apply(edits: list[Edit], notes: list[str], dry_run: bool) -> HooksChanged:
    for edit in () if dry_run else edits:
        try:
            edit.apply()
        except OSError as error:
            message = f"{edit.path} could not be written: {error.strerror}."
            raise HandoffError("WRITE_FAILED", message, "Mend the cause and run this again.") from None
    changed = dict.fromkeys(edit.agent for edit in edits if edit.agent in REGISTRY and not edit.path.endswith(".md"))
    return {
        "dry_run": dry_run,
        "files": [{"agent": e.agent, "path": e.path, "changes": list(map(publishable, e.changes))} for e in edits],
        "notes": [*notes, *filter(None, (agent_named(agent).hooks().approval_note for agent in changed))],
    }
