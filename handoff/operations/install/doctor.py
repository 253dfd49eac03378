"""Looks for whatever keeps a stop from being published or a session from being briefed."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from handoff.agents import agent_named
from handoff.agents.agent import Agent
from handoff.agents.installation import SettingsHooks
from handoff.base import system
from handoff.base.text import scrub
from handoff.base.times import ago
from handoff.errors import HandoffError
from handoff.formats.results import Check, Diagnosis, HookState
from handoff.home import cleanup, hook_log, wakeup
from handoff.home.config import Config
from handoff.home.exclude.rule import Rule
from handoff.home.exclude.search import covered
from handoff.index.damage import SET_ASIDE, broken, plain_damage
from handoff.index.layout import MAIN, remote_url
from handoff.index.refusals import Lasting
from handoff.index.remote import Remote, damaged_objects
from handoff.index.store import write_error
from handoff.operations.install import activity, named, service, successors
from handoff.operations.install.hooks import approval_note
from handoff.operations.install.settings_file import SettingsFile
from handoff.operations.install.status import status
from handoff.operations.install.targets import hook_paths, mod_of, mod_paths, skill_paths
from handoff.operations.scan import freshness
from handoff.operations.scan.observation import Observation, look
from handoff.rules.markdown import count

_REMOTE_TIMEOUT = 10
_MAX_PROBLEMS = 5
_MAX_PATHS = 5
_SCAN_FIXES = {
    "UNREADABLE": "Make it readable.",
    "UNKNOWN_FORMAT": "Upgrade handoff, or move the file away.",
    "INTERNAL": "Upgrade handoff, or report the bug with the traceback from the log.",
}


def diagnose(env: Mapping[str, str]) -> Diagnosis:
    try:
        config = Config(env)
    except HandoffError as error:
        return {"ok": False, "checks": [_check("config", "fault", error.message, error.hint)], "agents": []}
    seen, states = look(config), status(config, ())["agents"]
    checks: list[Check] = []
    for agent in dict.fromkeys([*seen.local.scans, *(state["agent"] for state in states)]):
        checks += _scan(seen, agent)
        checks += (check for state in states if state["agent"] == agent for check in _hooks(seen, state))
    sessions = _session_folders(seen)
    checks += (_exclusion(config, rule, sessions) for rule in config.exclude_rules)
    checks += service.checks(config)
    checks += named.checks(config)
    checks += successors.checks(seen)
    checks += _index(seen)
    return {"ok": all(check["status"] != "fault" for check in checks), "checks": scrub(checks), "agents": scrub(states)}


def _check(subject: str, status: Literal["ok", "note", "fault"], message: str, fix: str | None = None) -> Check:
    return {"subject": subject, "status": status, "message": message, "fix": fix}


def _scan(seen: Observation, agent: str) -> Iterator[Check]:
    for scan in seen.local.scans.get(agent, ()):
        yield _check(agent, "ok", f"Read {count(len(scan.files), 'session')} in {scan.root}.")
        for problem in scan.problems[:_MAX_PROBLEMS]:
            fix = _SCAN_FIXES[problem["code"]]
            yield _check(agent, "fault", f"{problem['path']}: {problem['message']}", fix)
        if len(scan.problems) > _MAX_PROBLEMS:
            yield _check(agent, "fault", f"{len(scan.problems)} files in all were not read.", "handoff list --json")
    if (client := agent_named(agent)).folders:
        ours = [*hook_paths(seen.config, client), *skill_paths(seen.config, client)]
        ours += mod_paths(seen.config, client)
        yield from activity.unread(seen.config, agent, seen.local.scans.get(agent, ()), ours)


def _hooks(seen: Observation, state: HookState) -> Iterator[Check]:
    config, agent = seen.config, state["agent"]
    install = f"handoff hooks install {agent}"
    if not state["found"]:
        yield _check(agent, "note", "Not found on this machine.")
    elif state["problem"]:
        yield _check(agent, "fault", state["problem"], f"Mend that, then: {install}")
    elif not state["installed"]:
        yield _check(agent, "fault", f"No hooks are installed in {state['path']}.", install)
    elif not state["up_to_date"]:
        what = "hooks or the mod" if mod_of(agent_named(agent)) else "hooks"
        message = f"The {what} of {state['path']} are for another version or place of handoff, or of the client."
        yield _check(agent, "fault", message, install)
    elif state["trusted"] is False:
        yield _check(agent, "fault", "The hooks are installed but not trusted.", approval_note(agent))
    else:
        ran = f"last ran {ago(state['last_run'], config.now)}" if state["last_run"] else "have not run yet"
        yield _check(agent, "ok", f"The hooks are installed{', trusted,' if state['trusted'] else ''} and {ran}.")
        yield from _mod(config, agent_named(agent), str(state["path"]))
        yield from activity.unhooked(config, state, seen.local.scans.get(agent, ()))
    if state["installed"] and (cause := hook_log.unstarted(config, agent)):
        yield _check(agent, "fault", f"The last hook could not start: {cause}.", install)
    elif state["last_error"]:
        yield _check(agent, "note", f"Last error: {state['last_error']}")


def _mod(config: Config, agent: Agent, path: str) -> Iterator[Check]:
    """`path` is a settings file whose hooks are up to date, and so is the mod beside it."""
    hooks = agent.installation()
    if not (isinstance(hooks, SettingsHooks) and hooks.mod):
        return
    if cause := SettingsFile(config, agent.name, hooks, path).why_mod_is_unused():
        yield _check(agent.name, "note", f"The mod is not loaded. {cause}", "At a limit, type: handoff")
    elif config.settings.get("offer") is False:
        yield _check(agent.name, "ok", "The mod is installed. config.yaml turns its menu at a limit off.")
    else:
        yield _check(agent.name, "ok", "The mod is installed, for the menu at a limit and /handoff.")


def _session_folders(seen: Observation) -> list[Sequence[str]]:
    """The folders of each stopped session of this machine, before `exclude` is applied."""
    own = seen.index.of_host(seen.config.host)
    folders: dict[tuple[str, str], Sequence[str]] = {
        (snapshot["agent"], session["id"]): [session["cwd"]] for snapshot in own for session in snapshot["sessions"]
    }
    for agent, scans in seen.local.scans.items():
        folders |= {(agent, stop.id): stop.about.folders for scan in scans for stop in scan.stops}
    return [[folder for folder in each if folder] for each in folders.values()]


def _exclusion(config: Config, rule: Rule, sessions: list[Sequence[str]]) -> Check:
    """Says what an `exclude` entry covers. No match is only a note, since a config may serve several machines."""
    hidden = [folders for folders in sessions if any(rule.covers(config.places_of(folder)) for folder in folders)]
    kept_out = f"keeps out {count(len(hidden), 'stopped session')}"
    paths = covered(rule, config.user_home, {folder for folders in hidden for folder in folders})
    if not paths:
        fix = "Check its spelling in config.yaml."
        return _check("exclude", "note", f"{rule.entry} matches no folder on this machine, and {kept_out}.", fix)
    more = f" and {len(paths) - _MAX_PATHS} more" if len(paths) > _MAX_PATHS else ""
    message = f"{rule.entry} matches {', '.join(paths[:_MAX_PATHS])}{more}, and {kept_out}."
    return _check("exclude", "ok", message)


def _index(seen: Observation) -> Iterator[Check]:
    config = seen.config
    for problem in seen.index.problems[:_MAX_PROBLEMS]:
        fix = "handoff sync" if problem["code"] == "INDEX_BROKEN" else "handoff validate"
        yield _check("index", "fault", f"{problem['path']}: {problem['message']}", fix)
    if plain_damage(config):  # every other check would only blame something else for it
        return
    if not os.path.exists(config.store):
        yield _check("index", "note", "There is none yet. handoff makes it when it first needs it.")
        return
    if os.path.isdir(aside := config.path(SET_ASIDE)):
        message = f"It was damaged once, and has been rebuilt. The damaged copy is in {aside}."
        yield _check("index", "note", message, "Delete that folder if you miss nothing.")
    try:
        with system.Lock(config.path("index.lock"), wait=2):
            pass
    except OSError as error:
        failure = write_error(config, error)
        yield _check("index", "fault", failure.message, failure.hint)
    yield _fsck(config)
    yield from _remote(config)
    yield from _forgetting(config)
    if seen.due():
        yield _check("index", "note", "This machine's latest scan is not committed.", "handoff refresh")
    if logged := hook_log.last_error(config, wakeup.WORKER):
        yield _check("index", "note", f"Last error in the background: {logged}")


def _fsck(config: Config) -> Check:
    try:
        cause = damaged_objects(config)
    except HandoffError as error:
        return _check("index", "note", f"Its objects were not checked: {error.message}")
    if cause:
        return _check("index", "fault", broken(config, cause).message, "handoff sync")
    return _check("index", "ok", f"{config.store} is sound.")


def _remote(config: Config) -> Iterator[Check]:
    """Tries the login now. Only a push shows what the remote refuses, so for that it reports the last one."""
    if not (url := remote_url(config.store)) or not (known := freshness.remote_state(config)):
        return
    failure, away = freshness.last_failure(config), None
    try:
        Remote(config, url, _REMOTE_TIMEOUT).refs(MAIN)
    except Lasting as error:
        failure = error
    except HandoffError as error:
        away = error
    if failure:
        fix = f"{failure.hint} Then: handoff sync" if failure.hint else "handoff sync"
        yield _check("remote", "fault", failure.message, fix)
    elif away:
        yield _check("remote", "note", away.message, away.hint)
    else:
        synced = ago(known["synced_at"], config.now) if known["synced_at"] else "never"
        message = f"{known['url']} answers, and was last fetched {synced}."
        unsent = "handoff sync" if known["unsent"] else None
        yield _check("remote", "note" if unsent else "ok", message, unsent)


def _forgetting(config: Config) -> Iterator[Check]:
    if cleanup.noted(config, cleanup.RETURNED):
        yield _check("forget", "fault", cleanup.HAS_RETURNED, cleanup.CURE)
    if cleanup.noted(config, cleanup.DUE):
        message = "This machine has not finished erasing what was forgotten."
        yield _check("forget", "fault", message, "handoff sync")
    for folder in filter(os.path.exists, cleanup.noted(config, cleanup.SAVED)):
        message = f"{folder} has a copy of carried work that holds something forgotten."
        yield _check("forget", "note", message, "Delete it once nobody needs it.")
