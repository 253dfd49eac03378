"""Finds the ways in which a job could go on: the sessions to resume, and the agents to start anew."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from handoff.agents import agent_named, title_of
from handoff.agents.configured import agent_for, startable
from handoff.agents.roots import account_variables
from handoff.home import runs
from handoff.home.config import Config
from handoff.home.unattended import names_in
from handoff.operations.carry.digests import conversation_for
from handoff.operations.continuing import consent, locating
from handoff.operations.continuing.finding import folder_of
from handoff.operations.continuing.jobs import Job
from handoff.operations.continuing.plans import Option, Wishes
from handoff.operations.install.status import can_fence
from handoff.operations.install.successors import asked
from handoff.operations.scan.conversation import transcript_of
from handoff.operations.scan.observation import Observation
from handoff.operations.tasks import launch, resuming
from handoff.rules import custody
from handoff.rules.actors import Actor
from handoff.rules.fleet import Fleet, revoked
from handoff.rules.gate import Question, availability, judge


def resumptions(seen: Observation, fleet: Fleet, job: Job, wishes: Wishes) -> Iterator[Option]:
    for session in sessions_of(job):
        if not why_unresumable(seen, fleet, session, wishes):
            question = question_of(seen, job, session, wishes.model)
            can_wake = bool(agent_named(session.agent).wake_command("", session.session or ""))
            wakes = can_wake and not wishes.model and is_loaded(seen, session)  # a window keeps its model
            option = Option(session.agent, session, judge(fleet, question), model=wishes.model)
            if wakes and wishes.can_ask and not wishes.is_headless and _has_no_window(seen, session):
                yield option  # a new window joins the server that still has it, and the person sees the turn
                continue
            yield option._replace(is_open=is_open(seen, job, session), wakes=wakes)


def question_of(seen: Observation, job: Job, session: Actor, model: str | None = None) -> Question:
    """Returns what decides whether a session may go on. Its account is that of the folder in which it would."""
    stop, found = job.last_stop_of(session), transcript_of(seen, session.agent, session.session or "")
    account = seen.local.account_of(found[0]) if found else stop and stop.get("account")
    return Question(session.agent, account, model or (stop and stop.get("model")))


def _has_no_window(seen: Observation, session: Actor) -> bool:
    id = session.session or ""
    command = resuming.resume_command(seen, session.agent, id)
    return bool(command and locating.is_only_in_server(agent_named(session.agent), id, command.folder))


def sessions_of(job: Job) -> list[Actor]:
    """Returns the sessions that could be resumed, the first conversation before its successor's."""
    return list(dict.fromkeys([custody.origin_of(job.card), job.owner]))


def why_unresumable(seen: Observation, fleet: Fleet, session: Actor, wishes: Wishes) -> str | None:
    """Says why a session cannot be resumed here, if it cannot."""
    name, title = session.agent, title_of(session.agent)
    if session.is_person or not session.session:
        return f"{title} has no session to resume"
    if session.host != fleet.host:
        return f"{title}'s session is on {session.host}"
    if revoked(fleet.marks, name):
        return f"{title} has been shut out"
    agent = agent_named(name)
    if not agent.resume:
        return f"{title} has no command that resumes a session"
    if wishes.is_headless and not agent.resumes_headless:
        return f"{title} resumes a session only in a terminal"
    if not transcript_of(seen, name, session.session):
        return f"{title}'s transcript is not on this machine"
    if not (command := resuming.resume_command(seen, name, session.session)):
        return f"{title}'s command line cannot resume that kind of session"
    if not launch.find_program(seen.config, command.words[0]):
        return f"{title}'s program `{command.words[0]}` is not on the PATH (a shell's alias does not count)"
    if not os.path.isdir(command.folder):
        return f"{title}'s session ran in {command.folder}, which no longer exists"
    if {name, str(session)} & wishes.passed_over:
        return f"{title}'s session is not resumed with nobody there"
    return None


def is_open(seen: Observation, job: Job, session: Actor) -> bool:
    """Returns whether a process has the session, by the client's own signs or because handoff started it."""
    for run in job.runs:
        is_its_own = run.session == session.session or (session == job.owner and runs.holds(run, job.card))
        if run.agent == session.agent and is_its_own and run.is_open and runs.is_alive(run):
            return not (seen.config.dry_run and runs.is_orphan(seen.config, run))
    return is_loaded(seen, session)


def is_fenced(seen: Observation, session: Actor) -> bool:
    """Returns whether a hook decides whether that session may go on, and takes its work back."""
    found = transcript_of(seen, session.agent, session.session or "")
    return bool(found and can_fence(seen.config, agent_named(session.agent), found[0].root))


def is_loaded(seen: Observation, session: Actor) -> bool:
    found = transcript_of(seen, session.agent, session.session or "")
    return bool(found and agent_named(session.agent).is_open(found[0], session.session or "", found[1]))


def agents_in_order(seen: Observation) -> Sequence[str]:
    """Returns those that `continue` tries if none is named, as `AGENT[@LABEL]`."""
    order = order_asked(seen.config, Wishes())
    return _by_last_use(seen) if order is None else order


def order_asked(config: Config, wishes: Wishes) -> Sequence[str] | None:
    return names_in(config.settings.get("continue_with")) if wishes.agents is None else wishes.agents


def new_sessions(seen: Observation, fleet: Fleet, job: Job, wishes: Wishes, own: list[Option]) -> Iterator[Option]:
    """Yields the agents that are installed, in the order in which they are tried."""
    config = seen.config
    order = order_asked(config, wishes)
    named = [asked(config, name) for name in order or ()]
    questions = [asked(config, name) for name in _by_last_use(seen)] if order is None else named
    if wishes.agents is None and _has_travelled(seen, job):  # it comes first, as a resume would at home
        same = [question for question in named if question.agent == job.owner.agent] or [Question(job.owner.agent)]
        questions = [*same, *(question for question in questions if question.agent != job.owner.agent)]
    for question in questions:
        agent, label = agent_for(config, question.agent), question.account
        is_resumable = not label and any(option.agent == agent.name for option in own)
        if is_resumable or agent.name in wishes.passed_over or revoked(fleet.marks, agent.name):
            continue
        if launch.find_program(config, agent.launch[0]):
            option = _successor(config, fleet, job, question._replace(model=wishes.model), is_named=question in named)
            yield option._replace(needs_consent=order is None and not consent.is_given(seen, job, agent.name))


def _has_travelled(seen: Observation, job: Job) -> bool:
    """Returns whether its session is on another of the person's machines, and has sent its conversation."""
    owner = job.owner
    if owner.is_person or not owner.host or owner.host == seen.config.host or not agent_named(owner.agent).launch:
        return False
    return seen.fleet().people().is_mine(owner.host) and bool(conversation_for(seen, owner, job.card))


def _successor(config: Config, fleet: Fleet, job: Job, question: Question, is_named: bool) -> Option:
    """Judges a new session of the agent. One that has had the task keeps its account, unless another was named."""
    stops = [stop for stop in job.stops if stop["agent"] == question.agent and not question.account]
    stops = [stop for stop in stops if fleet.people().is_mine(stop["host"])]
    verdict, label = judge(fleet, question), question.account
    for stop in stops:
        before = judge(fleet, Question(question.agent, stop.get("account"), question.model or stop.get("model")))
        if stop["host"] == fleet.host and stop.get("account") in fleet.labels(question.agent)[1:]:
            verdict, label = before, stop["account"]
        elif availability(before) == "held" and (stop["host"] == fleet.host or not is_named):
            verdict = before
    return Option(question.agent, None, verdict, label, model=question.model)


def _by_last_use(seen: Observation) -> list[str]:
    def last_use(name: str) -> float:
        return max((file.last_reply for file in seen.local.files(name).values()), default=0)

    return sorted((agent.name for agent in startable(seen.config)), key=last_use, reverse=True)


def place_of(seen: Observation, job: Job, option: Option) -> launch.Command:
    """Returns the program, its folder, its account's variables and its model."""
    agent = agent_for(seen.config, option.agent)
    command = resuming.resume_command(seen, agent.name, option.session.session or "") if option.session else None
    if not command:
        variables = account_variables(seen.config, agent, option.label)
        command = launch.Command([agent.launch[0]], folder_of(seen.config, job), variables)
    if not option.model:
        return command
    model = [agent.model_option, option.model]
    return command._replace(words=[*command.words, *model], options=[*command.options, *model])
