"""Whether an agent can be started headless in a folder. `continue` and `watch` ask before they start one."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from handoff.agents import REGISTRY, agent_named
from handoff.agents.agent import Agent
from handoff.agents.configured import absence, agent_for, require_startable
from handoff.agents.roots import account_variables
from handoff.agents.terms import HeadlessStart, Obstacle
from handoff.base import programs
from handoff.errors import HandoffError
from handoff.home import runs, unattended
from handoff.home.config import Config
from handoff.home.places import Places
from handoff.operations import agent_names
from handoff.operations.scan.observation import Observation
from handoff.rules.gate import Question, question_about

if TYPE_CHECKING:
    from handoff.formats.results import Check
    from handoff.formats.vocabulary import Permission


def asked(config: Config, typed: str) -> Question:
    """Refuses an agent that cannot be started, and an account that has no folder here."""
    question = question_about(typed)
    name = agent_names.look_up(config, question.agent).name
    require_startable(config, name)
    account_variables(config, agent_named(name), question.account)
    return question._replace(agent=name)


def start_in(
    config: Config, agent: Agent, folder: str, variables: Mapping[str, str], permission: Permission
) -> HeadlessStart:
    """Returns a start with the folder's `args`. A permission flag among them takes the place of `permission`."""
    named = unattended.entry_for(config, folder)
    typed = named.args.items() if named else ()
    args = next((args for name, args in typed if agent_names.look_up(config, name).name == agent.name), [])
    start = HeadlessStart(Places({**config.env, **variables}), folder, permission, args)
    if start.has_flag(*agent.permission_flags) or not agent.is_confined:
        return start._replace(permission=None)
    return start


def obstacle(seen: Observation, agent: Agent, start: HeadlessStart) -> Obstacle | None:
    """A client that never asks for trust counts as trusted where the person has used it."""
    if not agent.asks_for_trust:
        found = [folder / path for folder in start.project_folders() for path in agent.project_code]
        code = [path for path in found if path.exists() and not _is_the_users_own(start, path)]
        if code and not _was_used_in(seen, agent, start):
            cause = f"{agent.title} would load {code[0]}, which can run programs, and you have not used it there."
            return Obstacle(cause, f"If you trust the project, give `{agent.launch[0]}` a prompt there once.")
    return agent.obstacle(start)


def _is_the_users_own(start: HeadlessStart, path: Path) -> bool:
    return path.parent == Path(start.places.user_home).resolve()


def _was_used_in(seen: Observation, agent: Agent, start: HeadlessStart) -> bool:
    """A session that handoff began with nobody there does not count."""
    ours = {run.session for run in runs.every(seen.config) if run.action != "resume" and not run.in_terminal}
    top = str(start.project_folders()[-1])
    for scan in seen.local.scans.get(agent.name, ()):
        for id, file in scan.files.items():
            folders = [file.folder] if file.folder else []
            if not folders and (about := agent.reader().about(scan, id, file)):
                folders = [*about.folders]
            if id not in ours and any(unattended.holds(top, folder) for folder in folders):
                return True
    return False


def checks(seen: Observation) -> Iterator[Check]:
    """Yields, for `doctor`, a line for each program in config.yaml, and for each agent in each `unattended` folder."""
    for name in seen.config.own_agents():
        yield {**_program_check(seen.config, name), "subject": name}
    for folder, agent, variables, is_named in _successors(seen.config):
        start = start_in(seen.config, agent, folder, variables, "edit")
        if found := obstacle(seen, agent, start):
            # Where the folder only holds projects, each of those may be in order.
            is_fault = is_named and not any(Path(folder).glob("*/.git"))
            yield _check("fault" if is_fault else "note", found.cause, found.cure)
        elif caveat := _caveat(agent, start):
            yield _check("note", caveat)
        else:
            flags = "" if start.permission else ", with the rights that its `args` give"
            yield _check("ok", f"{agent.title} can take over in {folder}{flags}.")


def _program_check(config: Config, name: str) -> Check:
    """A missing program is only a note, since a config may serve several machines."""
    try:
        agent = agent_for(config, name)
    except HandoffError as error:
        return _check("fault", error.message, error.hint)
    program = agent.launch[0]
    if absent := absence(config, agent):
        return _check("fault" if programs.is_not_executable(program, config.env) else "note", *absent)
    return _check("ok", f"config.yaml starts it as {programs.find(program, config.env)}. Its own stops are not seen.")


def _check(status: Literal["ok", "note", "fault"], message: str, fix: str | None = None) -> Check:
    return {"subject": "unattended", "status": status, "message": message, "fix": fix}


def caveats(config: Config) -> list[str]:
    """Returns what an agent may do beyond the others, for each folder under `unattended` that it could work in."""
    found = []
    for folder, agent, variables, _ in _successors(config):
        found.append(_caveat(agent, start_in(config, agent, folder, variables, "edit")))
    return list(dict.fromkeys(filter(None, found)))


def caveat_of(agent: Agent, start: HeadlessStart) -> str:
    """Returns the agent's caveat, unless the user's flags have replaced the terms that it is about."""
    return agent.caveat if start.permission or not agent.is_confined else ""


def _caveat(agent: Agent, start: HeadlessStart) -> str:
    caveat = caveat_of(agent, start)
    return f"In {start.folder}, {caveat}" if caveat else ""


def _successors(config: Config) -> Iterator[tuple[str, Agent, dict[str, str], bool]]:
    """Yields each folder with each installed agent, the variables of its account, and whether it was named."""
    for entry in unattended.named_folders(config):
        named = unattended.names_in(config.settings.get("continue_with")) if entry.agents is None else entry.agents
        for typed in [*REGISTRY, *config.own_agents()] if named is None else named:
            name, _, label = typed.partition("@")
            with suppress(HandoffError):  # a name that is mistyped has a check of its own
                agent = agent_for(config, agent_names.look_up(config, name).name)
                if agent.launch and programs.find(agent.launch[0], config.env) and os.path.isdir(entry.folder):
                    yield entry.folder, agent, account_variables(config, agent, label or None), named is not None
