"""The user service that keeps `handoff watch` running."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

from handoff.agents import all_agents
from handoff.base import git, programs, system
from handoff.base.text import headline
from handoff.base.times import HOUR, ago, stamp
from handoff.errors import HandoffError
from handoff.formats.results import Check, HooksChanged
from handoff.home import last_round, records, state_db, watchers
from handoff.home.config import Config
from handoff.index import pauses
from handoff.index.refusals import UNREACHABLE
from handoff.operations.install import service_managers, successors
from handoff.operations.install.plan import Edit, apply_all, read, refuse, rewrite
from handoff.operations.install.service_managers import MARK, Job, Manager, Step

WATCH = "watch"
_INSTALL = "handoff watch --install"
# Nothing else of the shell's environment is written down, so no token is.
_SETTINGS = ("HANDOFF_HOST", "LANG", "LC_ALL", "LC_CTYPE", "TZ")
_PATHS = ("HOME", "HANDOFF_HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "TMPDIR")
_TIMEOUT = 30
_MAX_TROUBLES = 10


def install(config: Config, options: list[str]) -> HooksChanged:
    """Writes the service and starts it. `options` are those of `watch`."""
    manager, job = service_managers.of_this_system(config), Job(sys.executable, [WATCH, *options], _variables(config))
    old, new = read(manager.path), _rendered(manager, job)
    if old is not None and not _is_ours(old) and not _is_handmade(old):
        raise refuse(manager.path, "it is not a file that handoff wrote", "Move it away, then run this again.")
    changes = _set_aside(manager.path, old) or ["add this file" if old is None else "update this file"]

    def write() -> None:
        _keep_copy(manager.path, old)
        rewrite(manager.path, old, new)

    result = apply_all([] if old == new else [Edit(WATCH, manager.path, changes, write)], [], dry_run=False)
    recorded = records.ServiceJob(python=job.python, arguments=job.arguments, env=job.env)
    state_db.put(config, records.SERVICE, WATCH, recorded)
    last_round.clear(config)
    pauses.clear(config)  # it may have a login now
    if cause := _run_all(config, manager.start):
        message = f"{manager.path} was written, but the service was not started: {cause}."
        hint = f"Mend that and run `{_INSTALL}` again. Or run `handoff watch` in a terminal, or with --once from cron."
        raise HandoffError("SERVICE_FAILED", message, hint)
    result["notes"] = ["The service was started, and starts again after a login or a crash.", manager.advice]
    result["notes"] += _kept_copy(manager.path, old) + successors.caveats(config)
    return result


def uninstall(config: Config) -> HooksChanged:
    notes: list[str] = []
    return apply_all(plan_uninstall(config, notes), notes, config.dry_run)


def plan_uninstall(config: Config, notes: list[str]) -> list[Edit]:
    """What came of stopping it is added to `notes` when the edit is applied."""
    manager = service_managers.of_this_system(config)
    if (old := read(manager.path)) is None:
        return []
    if not _is_ours(old) and not _is_handmade(old):
        notes.append(f"{manager.path} is not a file that handoff wrote, and was left as it is.")
        return []

    def remove() -> None:
        _keep_copy(manager.path, old)
        notes.extend(_kept_copy(manager.path, old))
        cause = _run_all(config, manager.stop)
        for path in *manager.links, manager.path:
            with suppress(FileNotFoundError):
                os.unlink(path)
        if cause:
            by_hand = system.command_line(manager.stop[-1].words)
            notes.append(f"The service was not stopped: {cause}. If it is running, end it with: {by_hand}")
        else:
            notes.append("The service was stopped. An agent that it started goes on.")

    return [Edit(WATCH, manager.path, _set_aside(manager.path, old) or ["remove this file"], remove)]


def checks(config: Config) -> Iterator[Check]:
    """For `doctor`."""
    manager, watcher = service_managers.of_this_system(config), watchers.sign_of_one(config)
    if not os.path.isfile(manager.path):
        yield _without_service(config, watcher)
        return
    cause = _run(config, Step(manager.probe), manager.sign)
    stopped = f"{manager.path} is there, but the service is not {manager.state}: {cause}."
    if cause and watcher:
        yield {"subject": WATCH, "status": "note", "message": f"{watcher} {stopped}", "fix": None}
        return
    recorded = state_db.read(config, records.SERVICE).get(WATCH)
    job = Job(**recorded) if recorded else None
    if not job or git.UNATTENDED not in job.env or manager.render(job) != read(manager.path):
        message = f"{manager.path} was edited, or is for another home or version."
        yield {"subject": WATCH, "status": "note", "message": message, "fix": _INSTALL}
    elif missed := _not_found_by(config, job):
        message = f"The service would not find {', '.join(missed)}."
        yield {"subject": WATCH, "status": "fault", "message": message, "fix": _INSTALL}
    if cause:
        yield {"subject": WATCH, "status": "fault", "message": stopped, "fix": _INSTALL}
    else:
        message = f"The service in {manager.path} is {manager.state}."
        yield {"subject": WATCH, "status": "ok", "message": message, "fix": None}
    yield from _of_last_round(config)


def _without_service(config: Config, watcher: str | None) -> Check:
    if watcher:
        return {"subject": WATCH, "status": "ok", "message": watcher, "fix": None}
    if config.settings.get("unattended"):
        message = "Nothing is watching, so no work under `unattended` goes on."
        return {"subject": WATCH, "status": "fault", "message": message, "fix": _INSTALL}
    return {"subject": WATCH, "status": "note", "message": "No service is installed.", "fix": _INSTALL}


def _of_last_round(config: Config) -> Iterator[Check]:
    if not (last := last_round.load(config)):
        return
    opening = f"The service's last round, {ago(stamp(last.ended), config.now)},"
    if config.now - last.ended > HOUR:
        fix = "Unless this machine slept or its interval is that long, read its output."
        yield {"subject": WATCH, "status": "note", "message": f"{opening} is not a recent one.", "fix": fix}
    elif not last.troubles:
        yield {"subject": WATCH, "status": "ok", "message": f"{opening} met no trouble.", "fix": None}
    for trouble in last.troubles[:_MAX_TROUBLES]:
        message, cure = f"{opening} met this: {trouble.message}", trouble.cure
        if trouble.is_fault and trouble.message.startswith(UNREACHABLE):
            cure = f"{cure} The service gets no token, proxy or ssh agent from your shell. Then: handoff sync"
        yield {"subject": WATCH, "status": "fault" if trouble.is_fault else "note", "message": message, "fix": cure}


def _not_found_by(config: Config, job: Job) -> list[str]:
    """Its Python, if that is gone, and the agents' programs that only this shell finds."""
    own = [str(entry["headless"][0]) for entry in (config.settings.get("agents") or {}).values() if "headless" in entry]
    names = dict.fromkeys([*(program for agent in all_agents() for program in agent.launch[:1]), *own])
    here = (name for name in names if programs.find(name, config.env))
    return [program for program in (job.python, *here) if not programs.find(program, job.env)]


def _variables(config: Config) -> dict[str, str]:
    """A service starts in another folder, so each path is made absolute. The PATH loses its relative entries.

    A variable that moves only an agent's sessions stays as it is, since the client resolves it from its project.
    """
    env = config.env
    paths = [*_PATHS, *(agent.folder_variable for agent in all_agents())]
    as_they_are = [*_SETTINGS, *(name for agent in all_agents() for name in agent.moving_variables)]
    programs = map(config.expand, env.get("PATH", os.defpath).split(os.pathsep))
    return {
        git.UNATTENDED: git.SERVICE,
        "PATH": os.pathsep.join(dict.fromkeys(filter(os.path.isabs, programs))),
        **{name: os.path.abspath(config.expand(env[name])) for name in paths if env.get(name)},
        **{name: env[name] for name in as_they_are if env.get(name)},
    }


def _rendered(manager: Manager, job: Job) -> bytes:
    try:
        return manager.render(job)
    except ValueError:
        cause = "a path or a variable of this shell has bytes that are not text"
        raise refuse(manager.path, cause, "Check PATH and the agents' folders, then run this again.") from None


def _is_ours(content: bytes) -> bool:
    return MARK.encode() in content or MARK.encode("utf-16-le") in content


def _is_handmade(content: bytes | None) -> bool:
    """Whether the user wrote it to run `handoff watch`."""
    return bool(content and not _is_ours(content) and re.search(rb"handoff\W[^\n]*\bwatch\b", content))


def _set_aside(path: str, content: bytes | None) -> list[str]:
    return [f"move the file that you wrote to {path}.bak"] if _is_handmade(content) else []


def _kept_copy(path: str, content: bytes | None) -> list[str]:
    return [f"The file that you wrote is now {path}.bak."] if _is_handmade(content) else []


def _keep_copy(path: str, content: bytes | None) -> None:
    if _is_handmade(content):
        shutil.copy2(path, f"{path}.bak")


def _run_all(config: Config, steps: list[Step]) -> str | None:
    """Stops at the first step that fails, and returns why."""
    return next((cause for step in steps if (cause := _run(config, step)) and not step.may_fail), None)


def _run(config: Config, step: Step, sign: str = "") -> str | None:
    """Why the step failed, or did not print `sign`."""
    name, *arguments = step.words
    if not (program := programs.find(name, config.env)):
        return f"{name} is not on the PATH"
    for attempt in range(step.tries):
        time.sleep(min(attempt, 1))
        try:
            done = subprocess.run(
                [program, *arguments], env=config.env, input="", capture_output=True, errors="replace", timeout=_TIMEOUT
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return str(error)
        if not done.returncode:
            return None if sign in done.stdout else f"{name} does not say {sign!r}"
    return f"{name} said {headline(done.stderr or done.stdout or f'status {done.returncode}')!r}"
