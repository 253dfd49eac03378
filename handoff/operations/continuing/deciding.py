"""Chooses how a job goes on: in its own session, with another agent, or later. It changes nothing."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from handoff.agents import agent_named, all_agents
from handoff.agents.roots import account_variables
from handoff.base.times import MINUTE, epoch, span, stamp
from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.home.unattended import names_in
from handoff.operations import agent_names
from handoff.operations.continuing.jobs import Job
from handoff.operations.queries import question_about
from handoff.operations.scan.observation import Observation
from handoff.operations.tasks import launch, resuming
from handoff.rules import custody
from handoff.rules.actors import Actor
from handoff.rules.fleet import Fleet, revoked
from handoff.rules.gate import Question, judge

if TYPE_CHECKING:
    from handoff.formats.results import Verdict

_NOTHING_KNOWN = ("no_evidence", "stale")
_MARGIN = MINUTE  # after a reset, because the vendor's clock is not ours


class Wishes(NamedTuple):
    agents: Sequence[str] | None = None  # as `AGENT[@LABEL]`; None leaves the order to `continue_with`
    is_unattended: bool = False
    passed_over: frozenset[str] = frozenset()  # agents, and sessions as `AGENT:SESSION`
    is_headless: bool = True


class Option(NamedTuple):
    """One way to go on."""

    agent: str
    session: Actor | None  # the one to resume
    verdict: Verdict
    label: str | None = None  # the account to start a new session with

    @property
    def is_free(self) -> bool:
        return self.verdict["verdict"] == "GO"


class Plan(NamedTuple):
    action: Literal["resume", "take_over", "wait"]
    job: Job
    option: Option | None  # for a wait, the one that is free first
    reason: str
    at: str | None = None


def decide(seen: Observation, job: Job, wishes: Wishes) -> Plan:
    fleet = seen.fleet()
    judged = fleet._replace(now=fleet.now - _MARGIN) if wishes.is_unattended else fleet
    own = list(resumptions(seen, judged, job, wishes))
    if free := next((option for option in own if option.is_free), None):
        return resumption(job, free)
    others = list(_successors(seen, judged, job, wishes, own))
    if free := _first_to_try(others):
        state = "is free" if free.is_free else "has no limit on record"
        return Plan("take_over", job, free, f"{_why_not_resumed(job, own, fleet)}, and {_spoken(free)} {state}.")
    if not own and not others and not wishes.is_unattended:
        raise _nobody(seen.config, wishes)
    return _wait(job, [*own, *others], fleet.now, _MARGIN if wishes.is_unattended else 0)


def resumption(job: Job, option: Option) -> Plan:
    is_back = option.session != job.owner
    why = f"{job.owner.agent} has left the task, so it goes back" if is_back else "the session is on this machine"
    return Plan("resume", job, option, f"{option.agent} is free, and {why}.")


def resumptions(seen: Observation, fleet: Fleet, job: Job, wishes: Wishes) -> Iterator[Option]:
    """The first conversation comes before its successor's."""
    for session in dict.fromkeys([custody.origin_of(job.card), job.owner]):
        if (
            session.is_person
            or not session.session
            or session.host != fleet.host
            or revoked(fleet.marks, session.agent)
        ):
            continue
        if wishes.is_headless and not agent_named(session.agent).resumes_headless:
            continue
        command = resuming.resume_command(seen, session.agent, session.session)
        if not command or {session.agent, str(session)} & wishes.passed_over:
            continue
        if launch.find_program(seen.config, command.words[0]) and os.path.isdir(command.folder):
            stop = job.last_stop_of(session)
            question = Question(session.agent, stop and stop.get("account"), stop and stop.get("model"))
            yield Option(session.agent, session, judge(fleet, question))


def _order(config: Config, wishes: Wishes) -> Sequence[str] | None:
    return names_in(config.settings.get("continue_with")) if wishes.agents is None else wishes.agents


def _successors(seen: Observation, fleet: Fleet, job: Job, wishes: Wishes, own: list[Option]) -> Iterator[Option]:
    """Those that are installed, in the order in which they are tried."""
    config, order = seen.config, _order(seen.config, wishes)
    for question in [asked(config, name) for name in (_by_last_use(seen) if order is None else order)]:
        agent, label = agent_named(question.agent), question.account
        is_resumable = not label and any(option.agent == agent.name for option in own)
        if is_resumable or agent.name in wishes.passed_over or revoked(fleet.marks, agent.name):
            continue
        if launch.find_program(config, agent.launch[0]):
            yield _successor(config, fleet, job, question, is_named=order is not None)


def _successor(config: Config, fleet: Fleet, job: Job, question: Question, is_named: bool) -> Option:
    """An agent that has had the task keeps to the account that it had, unless the person named another."""
    stops = [stop for stop in job.stops if stop["agent"] == question.agent and not question.account]
    verdict, label = judge(fleet, question), question.account
    for stop in stops:
        before = judge(fleet, Question(question.agent, stop.get("account"), stop.get("model")))
        if stop["host"] == fleet.host and stop.get("account") in fleet.labels(question.agent)[1:]:
            verdict, label = before, stop["account"]
        elif before["reason"] not in ("clear", *_NOTHING_KNOWN) and (stop["host"] == fleet.host or not is_named):
            verdict = before
    if not label and verdict["account"] not in fleet.labels(question.agent) and not stops:
        verdict = judge(fleet, question._replace(account=fleet.labels(question.agent)[0]))  # that was someone else's
    return Option(question.agent, None, verdict, label)


def asked(config: Config, typed: str) -> Question:
    """Refuses an agent that cannot be started, and an account that has no folder here."""
    question = question_about(typed)
    launch.require_startable(name := agent_names.look_up(config, question.agent).name)
    account_variables(config, agent_named(name), question.account)
    return question._replace(agent=name)


def _by_last_use(seen: Observation) -> list[str]:
    def last_use(name: str) -> float:
        return max((file.facts.get("replied") or 0 for file in seen.local.files(name).values()), default=0)

    return sorted((agent.name for agent in all_agents() if agent.launch), key=last_use, reverse=True)


def _first_to_try(options: list[Option]) -> Option | None:
    """One of which nothing is known comes last."""
    worth_trying = [option for option in options if option.is_free or option.verdict["reason"] in _NOTHING_KNOWN]
    return min(worth_trying, key=lambda option: not option.is_free, default=None)


def _spoken(option: Option) -> str:
    return f"{option.agent}@{option.label}" if option.label else option.agent


def _why_not_resumed(job: Job, own: list[Option], fleet: Fleet) -> str:
    if own:
        until = own[-1].verdict["until"]
        return f"{own[-1].agent} is held" + (f" for {span(epoch(until) - fleet.now)}" if until else "")
    if job.owner.host not in (None, fleet.host) and not job.owner.is_person:
        return f"{job.owner.agent}'s session is on {job.owner.host}"
    return f"{job.owner.agent} has no session that can be resumed here"


def _wait(job: Job, held: list[Option], now: float, margin: float) -> Plan:
    dated = [(epoch(until) + margin, option) for option in held if (until := option.verdict["until"])]
    if not dated:
        causes = " ".join(dict.fromkeys(f"{_spoken(option)}: {option.verdict['message']}" for option in held))
        return Plan("wait", job, None, f"No agent is free, and no reset is known. {causes}".strip())
    at, first = min(dated, key=lambda pair: pair[0])
    return Plan("wait", job, first, f"No agent is free. The first is {_spoken(first)}, in {span(at - now)}.", stamp(at))


def _nobody(config: Config, wishes: Wishes) -> HandoffError:
    order = _order(config, wishes)
    tried = ", ".join([agent.name for agent in all_agents() if agent.launch] if order is None else order) or "none"
    message = f"Its session cannot be resumed here, and no other agent is on the PATH and allowed. Tried: {tried}."
    return HandoffError("PROGRAM_NOT_FOUND", message, "Install one, or read the brief with `handoff take`.")
