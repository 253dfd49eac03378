"""Turns a plan into a command: takes the task for the agent, restores carried work, and writes the prompt."""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING, NamedTuple

from handoff.agents import agent_named
from handoff.agents.roots import account_variables
from handoff.base.times import epoch, stamp
from handoff.formats.continuing import Run
from handoff.home import unattended
from handoff.home.config import Config
from handoff.operations import agent_names, handover
from handoff.operations.carry import awaited
from handoff.operations.continuing.deciding import Option, Plan
from handoff.operations.continuing.finding import folder_of
from handoff.operations.continuing.jobs import Job
from handoff.operations.scan.conversation import transcript_of
from handoff.operations.scan.observation import Observation
from handoff.operations.scan.work_tree import changed_since
from handoff.operations.tasks import files, launch, resuming
from handoff.rules import custody
from handoff.rules.actors import HUMAN, Actor
from handoff.rules.launching import launch_prompt, resume_prompt

if TYPE_CHECKING:
    from handoff.formats.continuing import Continuation
    from handoff.formats.model import Card
    from handoff.formats.results import Restored, Taken
    from handoff.formats.vocabulary import Permission, Standby

_NARROWEST_FIRST: tuple[Permission, ...] = ("read", "ask", "edit")
_STANDBY: dict[Standby, str] = {
    "waiting": "{agent} is still open and set to go on by itself. Close it, so that two do not work at once.",
    "in_use": "Someone has typed in {agent}'s session since it stopped.",
    "locked": "{agent} still has that session open, and lets no second process resume it. Close it first.",
}


class Start(NamedTuple):
    command: launch.Command
    card: Card | None  # None for a session that is simply resumed
    warnings: list[str]
    restored: Restored | None


def place_of(seen: Observation, plan: Plan) -> launch.Command:
    """The program, its folder and its account's variables."""
    option = option_of(plan)
    if option.session and (command := resuming.resume_command(seen, option.agent, option.session.session or "")):
        return command
    agent = agent_named(option.agent)
    variables = account_variables(seen.config, agent, option.label)
    return launch.Command([agent.launch[0]], folder_of(seen.config, plan.job), variables)


def checkout_of(seen: Observation, plan: Plan) -> str:
    return os.path.realpath(files.checkout_of(place_of(seen, plan).folder))


def option_of(plan: Plan) -> Option:
    assert plan.option
    return plan.option


def prepare(seen: Observation, plan: Plan, is_headless: bool) -> Start:
    """In a dry run it gives the same command, and takes and restores nothing."""
    config, job, option, place = seen.config, plan.job, option_of(plan), place_of(seen, plan)
    agent, session = agent_named(option.agent), option.session and option.session.session
    launch.require_ready(config, place)
    warnings = [_STANDBY[state].format(agent=who.agent) for who, state in standbys(seen, job).items()]
    changed = _changed_since_stop(config, job, option.session, place.folder) if option.session else []
    card, taken = _take(seen, plan, place.folder, is_headless)
    if taken and not session:
        prompt = launch_prompt(taken, is_headless)
    else:
        prompt = resume_prompt(card.get("note") if card else None, changed, is_headless)
    if is_headless:
        options, variables, limits = _headless_terms(seen, plan, place.folder)
        options, variables = agent.for_installed_release(config.env, options, variables)
        command = launch.Command(agent.headless_command(prompt, session, options), place.folder, place.env | variables)
        warnings += limits
    else:
        command = place._replace(words=agent.interactive_command(prompt, session))
        if not any(prompt in word for word in command.words):
            warnings.append(f"{agent.name} takes no first message when it resumes. Tell it: {prompt}")
    return Start(command, card, [*warnings, *(taken["warnings"] if taken else ())], taken and taken.get("restored"))


def _take(seen: Observation, plan: Plan, folder: str, is_headless: bool) -> tuple[Card | None, Taken | None]:
    """A person who only resumes a session gets no task to close afterwards."""
    config, job, option, fleet = seen.config, plan.job, option_of(plan), seen.fleet()
    lacks_work = bool(awaited.not_applied(config, fleet.marks, job.stop, job.card if job.is_task else None, folder))
    if option.session and not (job.is_task or is_headless or lacks_work):
        return None, None
    heir = option.session or Actor(option.agent, None, None)
    apply = lacks_work and not config.dry_run
    terms = handover.Terms(heir, apply=apply, with_commits=apply, folder=folder, expected=job.card)
    card, taken = handover.take_seen(seen, job.name, Actor(HUMAN, None, config.host), terms)
    if lacks_work and config.dry_run:
        taken["warnings"] = [f"Carried work would first be restored in {folder}, and the brief would say so."]
    return card, taken


def _changed_since_stop(config: Config, job: Job, session: Actor, folder: str) -> list[str]:
    stop = job.last_stop_of(session)
    return (changed_since(config, folder, epoch(stop["stopped_at"]) + 1) or []) if stop else []


def standbys(seen: Observation, job: Job) -> dict[Actor, Standby]:
    """The job's stopped sessions that their clients have not let go of."""
    states: dict[Actor, Standby] = {}
    for stop in job.stops:
        found = transcript_of(seen, stop["agent"], stop["id"]) if stop["host"] == seen.config.host else None
        if found and (state := agent_named(stop["agent"]).standby(found[0], stop["id"], found[1])):
            states[Actor(stop["agent"], stop["id"], stop["host"])] = state
    return states


def _headless_terms(seen: Observation, plan: Plan, folder: str) -> tuple[list[str], dict[str, str], list[str]]:
    """Its options and variables, and a warning if it may not edit."""
    option = option_of(plan)
    agent, args = agent_named(option.agent), _args_for(seen.config, folder, option.agent)
    known = _permissions(seen, plan.job)
    is_users_choice = any(word.partition("=")[0] in agent.permission_flags for word in args)
    if is_users_choice or (option.session and known == {option.session: None}):  # then its own settings hold, as before
        return args, {}, []
    permission = next(each for each in _NARROWEST_FIRST if each in [found or "ask" for found in known.values()])
    warning = f"{agent.name} may not edit files, because the stopped session is not known to have had that right."
    options = [*agent.permission_options(permission), *args]
    return options, agent.permission_variables(permission), [] if permission == "edit" else [warning]


def _args_for(config: Config, folder: str, agent: str) -> list[str]:
    named = unattended.entry_for(config, folder)
    own = [
        args for name, args in (named.args if named else {}).items() if agent_names.look_up(config, name).name == agent
    ]
    return own[0] if own else []


def _permissions(seen: Observation, job: Job) -> dict[Actor, Permission | None]:
    """Of the sessions in which a person set them: the first, and the last unless we started that one headless."""
    is_ours = any(run.state != "attended" and run.epoch == job.card["epoch"] for run in job.runs)
    sessions = [custody.origin_of(job.card), *([] if is_ours or not job.owner.session else [job.owner])]
    return {session: _permission_of(seen, session) for session in sessions}


def _permission_of(seen: Observation, session: Actor) -> Permission | None:
    id = session.session or ""
    if session.host != seen.config.host or not (found := transcript_of(seen, session.agent, id)):
        return None
    return agent_named(session.agent).permission_of(id, found[1])


def new_run(seen: Observation, plan: Plan, streak: int) -> Run:
    job, option, folder = plan.job, option_of(plan), place_of(seen, plan).folder
    return Run(
        task=job.card["id"],
        number=job.runs[-1].number + 1 if job.runs else 1,
        title=job.title,
        agent=option.agent,
        action=plan.action,
        folder=folder,
        checkout=checkout_of(seen, plan),
        stops=job.stop_names(),
        before=job.card,
        streak=streak,
        started_at=stamp(seen.config.now),
        began=time.time(),
        session=option.session and option.session.session,
    )


def described(plan: Plan, start: Start | None) -> Continuation:
    return {
        "action": plan.action,
        "ref": plan.job.ref,
        "agent": plan.option.agent if plan.option else None,
        "at": plan.at,
        "command": start.command.words if start else [],
        "reason": plan.reason,
        "cwd": start.command.folder if start else None,
        "env": start.command.env if start else {},
        "warnings": start.warnings if start else [],
    }
