"""Turns a plan into a command: takes the task for the agent, restores carried work, and writes the prompt."""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING, NamedTuple

from handoff.agents import agent_named, project, title_of
from handoff.agents.configured import agent_for
from handoff.base.times import epoch, stamp
from handoff.errors import HandoffError
from handoff.formats.continuing import Run
from handoff.home.config import Config
from handoff.index.layout import remote_url
from handoff.operations import conversations, handover
from handoff.operations.carry import awaited, storage
from handoff.operations.continuing import candidates, importing, rights
from handoff.operations.continuing.finding import other_branch
from handoff.operations.continuing.jobs import Job
from handoff.operations.continuing.plans import Option, Plan
from handoff.operations.journal.checkout import top_of
from handoff.operations.scan.conversation import transcript_of
from handoff.operations.scan.observation import Observation
from handoff.operations.scan.presence import forget_end
from handoff.operations.scan.work_tree import changed_since
from handoff.operations.tasks import launch, prompts
from handoff.rules import chain, custody
from handoff.rules.actors import HUMAN, Actor
from handoff.rules.prompts import Prompt, launch_prompt, resume_prompt, with_missed

if TYPE_CHECKING:
    from handoff.formats.model import Card
    from handoff.formats.results import Taken
    from handoff.formats.vocabulary import Standby

_STANDBY: dict[Standby, str] = {
    "waiting": "{agent} is still open and set to go on by itself. Close it, so that two do not work at once.",
    "in_use": "Someone has typed in {agent}'s session since it stopped.",
}
_IMPORT = (
    "The conversation would be imported into {agent} as history, which a dry run does not do."
    " The command shown is the one for an import that fails."
)
_OFFLINE = (
    "The claim is made on this machine only, so another may go on with the same work. The next sync sends it."
    " If another machine has claimed the work by then, that one keeps it, and handoff tells you here."
)


class Start(NamedTuple):
    command: launch.Command
    card: Card | None  # None for a session that is resumed without a claim
    warnings: list[str]
    taken: Taken | None = None
    is_offline: bool = False  # whether the remote has yet to accept the claim
    transcript: str | None = None  # of the open session that the command wakes
    history: importing.Planned | None = None  # if that succeeds, it gives another command


def place_of(seen: Observation, plan: Plan) -> launch.Command:
    """Returns the program, its folder and its account's variables."""
    return candidates.place_of(seen, plan.job, option_of(plan))


def option_of(plan: Plan) -> Option:
    assert plan.option
    return plan.option


def prepare(seen: Observation, plan: Plan, run: Run) -> Start:
    """Claims the job, restores its carried work, and returns the command. A dry run only does the last."""
    config, job, option = seen.config, plan.job, option_of(plan)
    place = place_of(seen, plan)
    agent = agent_for(config, option.agent)
    session = option.session.session if option.session else None
    is_headless = not run.in_terminal
    launch.require_ready(config, place)
    warnings = [
        _STANDBY[state].format(agent=title_of(who.agent))
        for who, state in standbys(seen, job).items()
        if not candidates.is_fenced(seen, who)
    ]
    if run.streak and plan.advice:  # nobody reads the plan's reason
        warnings.append(plan.advice)
    changed = _changed_since_stop(seen, job, option.session, place.folder) if option.session else []
    start = _take(seen, plan, run, place)
    if start.taken and start.card and not session:
        conversation = conversations.of_task(seen, start.card)
        has_handoff = bool(launch.find_program(config, "handoff"))
        prompt = launch_prompt(start.taken, is_headless, has_handoff)._replace(conversation=conversation)
    else:
        note = start.card.get("note") if start.card else None
        missed = conversations.missed_by(seen, job.card, option.session) if option.session else []
        if note and missed and not any(entry["kind"] == "gap" for entry in missed):
            note = chain.without_requests(note)
        prompt = with_missed(resume_prompt(note, changed, _moves(seen, plan, place.folder), is_headless), missed)
    if session and option.wakes and (found := transcript_of(seen, agent.name, session)):
        command = prompts.to_open_window(config, agent, run, place, prompt)
        start = start._replace(transcript=found[1].path)
        if is_headless:
            warnings.append(f"{agent.title} goes on in its open window, and may do all that it may do there.")
    elif is_headless:  # only now, because carried work may have brought settings into the project
        confined = as_headless(seen, plan, run, prompt)
        command, start = confined.command, start._replace(history=confined.history)
        warnings += confined.warnings
    elif session and not agent.resumes_with_prompt:
        message, command = prompts.by_hand(config, agent, run, place, prompt)
        warnings.append(f"{agent.title} takes no first message when it resumes. Tell it: {message}")
    else:
        command = prompts.in_terminal(config, agent, run, place, prompt)
        start = start._replace(history=importing.planned(config, run, place, prompt))
    if start.history and config.dry_run:
        warnings.append(_IMPORT.format(agent=agent.title))
    return start._replace(command=command, warnings=[*warnings, *start.warnings])


def as_headless(seen: Observation, plan: Plan, run: Run, prompt: Prompt) -> Start:
    """Returns the start, without its card, that holds the plan's agent to its rights and gives it the prompt."""
    config, option, place = seen.config, option_of(plan), place_of(seen, plan)
    agent = agent_for(config, option.agent)
    headless = rights.start_of(seen, plan.job, agent, option.session, place)
    terms = rights.terms_of(seen, agent, headless)
    options, variables = agent.for_installed_release(
        config.env, [*terms.options, *place.options], dict(terms.variables)
    )
    place = place._replace(env=place.env | variables)
    command = prompts.headless(config, agent, run, place, prompt, options)
    history = importing.planned(config, run, place, prompt, options)
    return Start(command, None, rights.warnings_about(agent, headless), history=history)


def _take(seen: Observation, plan: Plan, run: Run, place: launch.Command) -> Start:
    config, job, option, folder = seen.config, plan.job, option_of(plan), place.folder
    missing = awaited.not_applied(config, seen.fleet().marks, job.stop, job.card if job.is_task else None, folder)
    restores = bool(missing) and (not config.offline or all(mark["mark"] in storage.held(config) for mark in missing))
    apply = restores and not config.dry_run
    heir = option.session or Actor(option.agent, None, None)
    terms = handover.Terms(heir, apply=apply, branching="own" if run.streak else "own or spare", folder=folder)
    terms = terms._replace(is_headless=not run.in_terminal, variables=place.env)
    if option.session and run.in_terminal and job.is_only_a_stop and not restores:
        start = claim_to_resume(seen, job, run, place, terms)
    else:
        try:
            start = claim(seen, job, run, place, terms)
        except HandoffError as error:
            if error.code == "REMOTE_UNREACHABLE" and not run.streak:
                error.hint = f"{error.hint} `handoff continue --offline` goes on without the remote.".strip()
            raise
    if restores and config.dry_run:
        branch = missing[-1]["carried"].get("branch")
        where = f"{folder}, on the branch {branch}" if branch else folder
        told = f"Carried work would first be restored in {where}, and the brief would say so."
        return start._replace(warnings=[*start.warnings, told])
    if missing and not restores:
        told = f"The work that {missing[-1]['carried']['by']} carried cannot be fetched offline, so it is not here."
        start = start._replace(warnings=[*start.warnings, told])
    if not restores and (elsewhere := other_branch(seen, job, folder)):
        return start._replace(warnings=[*start.warnings, elsewhere])
    return start


def claim(
    seen: Observation, job: Job, run: Run, command: launch.Command, terms: handover.Terms, only_resumes: bool = False
) -> Start:
    """Takes the job, as a person, for `terms.to`. It is refused if the card has been written since the decision."""
    config, heir = seen.config, terms.to
    stop = job.last_stop_of(heir) if heir else None
    if heir and heir.session and not config.dry_run:
        forget_end(config, heir.session)
    terms = terms._replace(
        expected=job.card, claim=custody.ClaimTerms(run.id, stop and stop["stopped_at"], only_resumes)
    )
    card, taken = handover.take_seen(seen, job.name, Actor(HUMAN, None, config.host), terms)
    is_offline = config.offline and bool(remote_url(config.store))
    warnings = list(taken["warnings"])
    if is_offline:
        warnings.append(_OFFLINE)
    return Start(command, card, warnings, taken, is_offline)


def claim_to_resume(seen: Observation, job: Job, run: Run, command: launch.Command, terms: handover.Terms) -> Start:
    """Claims the job if it can.

    A person's own session does not wait for the remote or for room on the disk. Only another owner stops it.
    """
    try:
        return claim(seen, job, run, command, terms, job.is_only_a_stop)
    except HandoffError as error:
        if error.code.startswith("TASK_"):
            raise
        if not error.code.startswith("REMOTE_") or seen.config.offline:
            return Start(command, None, [f"The work is not claimed, so another agent could be started on it. {error}"])
        seen = seen.at_head()._replace(config=seen.config.with_offline(True))
        start = claim_to_resume(seen, job, run, command, terms)
        return start._replace(warnings=[error.message, *start.warnings])


def _changed_since_stop(seen: Observation, job: Job, session: Actor, folder: str) -> list[str]:
    """A session that went on after that stop knows what changed until then, unless it had lost the task."""
    stop = job.last_stop_of(session)
    if not stop:
        return []
    file = seen.local.file_of(session.agent, stop["id"])
    replied = file.facts.get("replied", 0) if file else 0
    losses = [epoch(each["lost_at"]) for each in job.card["former"] if each["actor"] == str(session)]
    since = max(epoch(stop["stopped_at"]), min([replied, *losses]))
    return changed_since(seen.config, folder, since + 1) or []


def _moves(seen: Observation, plan: Plan, folder: str) -> list[str]:
    """Returns what a resumed session would otherwise not notice: that its folder or its branch is another now."""
    session = option_of(plan).session
    stop = plan.job.last_stop_of(session) if session else None
    if not stop:
        return []
    moves = []
    if stop["cwd"] and not os.path.isdir(stop["cwd"]):
        moves.append(f"It stopped in {stop['cwd']}, and goes on in {folder}.")
    before, now = stop.get("clues", {}).get("branch"), project.branch(folder)
    if before and now and before != now:
        moves.append(f"It stopped on the branch {before}, and {now} is checked out now.")
    return moves


def standbys(seen: Observation, job: Job) -> dict[Actor, Standby]:
    """Returns the job's stopped sessions that their clients have not let go of."""
    states: dict[Actor, Standby] = {}
    for stop in job.stops:
        if stop["host"] != seen.config.host:
            continue
        found = transcript_of(seen, stop["agent"], stop["id"])
        if found and (state := agent_named(stop["agent"]).standby(found[0], stop["id"], found[1])):
            states[Actor(stop["agent"], stop["id"], stop["host"])] = state
    return states


def run_of(seen: Observation, plan: Plan, in_terminal: bool, streak: int = 0) -> Run:
    option = option_of(plan)
    who = option.session or Actor(option.agent, None, None)
    run = new_run(seen.config, plan.job, who, place_of(seen, plan).folder)
    return run._replace(in_terminal=in_terminal, streak=streak, is_woken=option.wakes)


def new_run(config: Config, job: Job, who: Actor, folder: str) -> Run:
    """Returns a run in a terminal, which resumes `who` if that names a session."""
    return Run(
        task=job.card["id"],
        number=job.runs[-1].number + 1 if job.runs else 1,
        title=job.title,
        agent=who.agent,
        action="resume" if who.session else "take_over",
        folder=folder,
        checkout=top_of(folder),
        stops=job.stop_names(),
        before=job.card,
        streak=0,
        started_at=stamp(config.now),
        began=time.time(),
        session=who.session,
        id=os.urandom(8).hex(),
        in_terminal=True,
    )
