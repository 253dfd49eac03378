"""Removes what this machine has installed, and says what remains."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from handoff.agents import all_agents, project
from handoff.agents.agent import Agent
from handoff.agents.installation import SettingsHooks, SkillOnly
from handoff.base import system
from handoff.errors import HandoffError, problem
from handoff.formats.leaving import Leftover, Uninstalled
from handoff.home import installs, records, state_db
from handoff.home.config import Config
from handoff.index.contents import read_index
from handoff.operations.history.log import logged
from handoff.operations.install import commands, hooks, mods, own_files, service
from handoff.operations.install.git_hooks import GitHooks, with_our_line
from handoff.operations.install.plan import Edit, apply_all, read
from handoff.operations.install.targets import GIT, hook_paths, mod_of, mod_paths, skill_paths
from handoff.operations.leaving import leftovers

ALL = "handoff hooks uninstall --all"
_WORKER_WAIT = 30


class Sweep:
    """Plans the removal of all that it can find. One place that fails does not keep it from the others."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.result: Uninstalled = {"dry_run": True, "files": [], "notes": [], "left": [], "problems": []}

    def edits(self, folders: Iterable[str]) -> Iterator[Edit]:
        """Each is planned only when it is asked for, so that two agents may share a file."""
        for agent in all_agents():
            for path in {os.path.realpath(path): path for path in _files_of(self.config, agent)}.values():
                yield from self._in_file(agent, path)
        yield from self._in_repositories(folders)
        try:
            yield from service.plan_uninstall(self.config, self.result["notes"])
        except HandoffError as error:
            self.fail(service.WATCH, error)

    def fail(self, path: str, error: HandoffError) -> None:
        if all(known["path"] != path for known in self.result["problems"]):
            self.result["problems"].append(problem(path, error))

    def _in_file(self, agent: Agent, path: str) -> list[Edit]:
        try:
            if (mod := mod_of(agent)) and path.endswith(mod.folder):
                edit = mods.remove(self.config, agent.name, mod, path)
            elif b"handoff" not in (read(path) or b""):
                return []
            elif os.path.basename(path) == "SKILL.md":
                edit = own_files.remove(agent.name, path, own_files.skill())
            else:
                edit = hooks.plan_uninstall(self.config, agent, path)
        except HandoffError as error:
            self.fail(path, error)
            return []
        return [edit] if edit else []

    def _in_repositories(self, folders: Iterable[str]) -> Iterator[Edit]:
        done = set()
        for folder in filter(os.path.isdir, dict.fromkeys(map(os.path.realpath, folders))):
            try:
                git_hooks = GitHooks(self.config, folder)
                by_hand = map(leftovers.added_by_hand, git_hooks.added_by_hand())
                self.result["left"] += [left for left in by_hand if left not in self.result["left"]]
                if (real := os.path.realpath(git_hooks.folder)) not in done:
                    done.add(real)
                    yield from git_hooks.uninstall()
            except HandoffError as error:
                # Most repositories never had our hooks, and then it is no matter that git refuses one.
                if error.code == "SETTINGS_INVALID" or with_our_line(os.path.join(folder, ".git", "hooks")):
                    self.fail(folder, error)


def uninstall(config: Config, names: Sequence[str], dry_run: bool) -> Uninstalled:
    """From the agents named, else from all."""
    changed = hooks.uninstall(config, names, dry_run)
    left = still_installed(config, but={os.path.realpath(file["path"]) for file in changed["files"] if dry_run})
    changed["notes"].append(f"`{ALL}` removes everything, also the git hooks in your other repositories.")
    return {**changed, "left": left, "problems": []}


def still_installed(config: Config, but: set[str]) -> list[Leftover]:
    """Returns the recorded places that still have something of ours. `but` has the real paths to pass over."""
    sweep = Sweep(config)
    edits = [edit for edit in sweep.edits(_recorded_repositories(config)) if os.path.realpath(edit.path) not in but]
    places = dict.fromkeys((e.agent, os.path.dirname(e.path) if e.agent == GIT else e.path) for e in edits)
    return [*(leftovers.installed(agent, path, ALL) for agent, path in places), *sweep.result["left"]]


def uninstall_all(config: Config, dry_run: bool) -> Uninstalled:
    sweep = Sweep(config)
    result = sweep.result
    worked_in = filter(None, map(project.work_tree, sorted(set(_folders_worked_in(config)))))
    for edit in sweep.edits([*_recorded_repositories(config), *worked_in]):
        try:
            result["files"] += apply_all([edit], [], dry_run)["files"]
        except HandoffError as error:
            sweep.fail(edit.path, error)
    if not dry_run:
        _wait_for_worker(config)
    return {**result, "dry_run": dry_run, "left": [*result["left"], *leftovers.after_hooks(config)]}


def _recorded_repositories(config: Config) -> list[str]:
    """Returns the current repository, and those in which git hooks were installed or have fired."""
    recorded = [path for agent, path in installs.noted(config) if agent == GIT]
    here = project.work_tree(os.getcwd())
    return [here, *recorded] if here else recorded


def _folders_worked_in(config: Config) -> Iterator[str]:
    """Yields the folders of this machine's stops and tasks, which may have git hooks that were never recorded."""
    yield from state_db.read(config, records.CARRY_ALWAYS)
    with suppress(HandoffError):  # a broken index must not keep anyone from leaving
        index = read_index(config)
        yield from (session["cwd"] for snapshot in index.of_host(config.host) for session in snapshot["sessions"])
        yield from (card["project"]["folder"] for card in index.cards if card["project"]["host"] == config.host)
        yield from (event.get("cwd", "") for _, host, event in logged(config)[0] if host == config.host)


def _wait_for_worker(config: Config) -> None:
    """It would write to a home that is deleted next."""
    with suppress(OSError), system.Lock(config.path("worker.lock"), wait=_WORKER_WAIT):
        pass


def _files_of(config: Config, agent: Agent) -> Iterator[str]:
    """Where it would be installed from this shell or a plain one, and where it once was."""
    moving = {agent.folder_variable, "XDG_CONFIG_HOME"}
    plain = Config({name: value for name, value in config.env.items() if name not in moving}, dry_run=True)
    for each in config, plain:
        yield from (*hook_paths(each, agent), *skill_paths(each, agent), *mod_paths(each, agent))
    has_hooks = not isinstance(installation := agent.installation(), SkillOnly)
    noted = (path for name, path in installs.noted(config) if name == agent.name)
    yield from (path for path in noted if has_hooks or path.endswith("SKILL.md"))
    if isinstance(installation, SettingsHooks):
        # Every release has listed the settings files that it edited, though not whose they are.
        for path in state_db.read(config, records.INSTALLED):
            if (folder := path.removesuffix(installation.file)) != path and _has_hooks_of(agent, path):
                yield from (path, os.path.join(folder, "skills", "handoff", "SKILL.md"))
                if installation.mod:
                    yield os.path.join(folder, installation.mod.folder)


def _has_hooks_of(agent: Agent, path: str) -> bool:
    try:
        return commands.is_ours((read(path) or b"").decode(errors="replace"), agent.name)
    except HandoffError:
        return True  # so that it is named as a problem
