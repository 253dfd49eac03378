"""Chooses how a job goes on: in its own session, with another agent, or later. It changes nothing."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, NamedTuple

from handoff.agents import agent_named, title_of
from handoff.agents.configured import absence, agent_for, startable
from handoff.agents.roots import account_variables
from handoff.agents.terms import Obstacle
from handoff.base.system import command_line
from handoff.base.times import MINUTE, epoch, span, stamp
from handoff.errors import HandoffError
from handoff.home import runs
from handoff.home.config import Config
from handoff.home.unattended import names_in
from handoff.operations.carry.digests import conversation_for
from handoff.operations.continuing import consent, locating, rights
from handoff.operations.continuing.finding import folder_of
from handoff.operations.continuing.jobs import Job
from handoff.operations.install import successors
from handoff.operations.install.status import can_fence
from handoff.operations.install.successors import asked
from handoff.operations.scan.conversation import transcript_of
from handoff.operations.scan.observation import Observation
from handoff.operations.tasks import launch, resuming
from handoff.rules import custody
from handoff.rules.actors import Actor
from handoff.rules.fleet import Fleet, revoked
from handoff.rules.gate import Question, availability, judge
from handoff.rules.listing import shown_id

if TYPE_CHECKING:
    from handoff.formats.verdicts import Verdict

_MARGIN = MINUTE  # after a reset, because the vendor's clock is not ours


class Wishes(NamedTuple):
    agents: Sequence[str] | None = None  # as `AGENT[@LABEL]`; None leaves the order to `continue_with`
    is_unattended: bool = False
    passed_over: frozenset[str] = frozenset()  # agents, and sessions as `AGENT:SESSION`
    is_headless: bool = True
    can_ask: bool = False  # whether a person is there to confirm an agent that is new to the project
    is_latest: bool = False  # whether the job is that of the folder's newest session
    model: str | None = None
    left_at: str | None = None  # if given, the job goes on only if it still waits as it was left then
    is_elsewhere: bool = False  # whether the owner's session is to be left, even if it is free or in mid-turn
    keeps_order: bool = False  # whether an agent of which nothing is known keeps its place among `agents`

    def as_options(self, wait: bool, offline: bool) -> list[str]:
        """Returns the options that pass them on to another `continue`."""
        words = [word for agent in self.agents or () for word in ("--with", agent)]
        if self.model:
            words += ["--model", self.model]
        flags = {"--elsewhere": self.is_elsewhere, "--wait": wait, "--headless": self.is_headless, "--offline": offline}
        return [*words, *(flag for flag, is_set in flags.items() if is_set)]


class Option(NamedTuple):
    """One way to go on."""

    agent: str
    session: Actor | None  # the one to resume
    verdict: Verdict
    label: str | None = None  # the account to start a new session with
    is_open: bool = False  # whether a process has the session, so that no other may resume it
    wakes: bool = False  # whether that process can be told to go on
    needs_consent: bool = False  # whether it is neither named nor known in this project
    model: str | None = None  # the one that the person named

    @property
    def is_free(self) -> bool:
        return availability(self.verdict) == "free"


class Plan(NamedTuple):
    action: Literal["resume", "take_over", "wait"]
    job: Job
    option: Option | None  # for a wait, the one that is free first
    reason: str
    at: str | None = None
    advice: str = ""  # the end of `reason`, if an agent was passed over that a person could name or make fit
    open_window: Option | None = None  # for a wait, the session that is free but open, where the person can go on


def decide(seen: Observation, job: Job, wishes: Wishes) -> Plan:
    """Returns the plan. It passes over an agent that cannot run headless in the job's folder, and says why."""
    if wishes.model and not wishes.agents:  # a model's name means something only to one agent
        last = next((each for each in reversed(_sessions(job)) if not each.is_person), job.owner)
        wishes = wishes._replace(agents=[last.agent])
    unfit: dict[str, Obstacle] = {}
    plan = _decide(seen, job, wishes, unfit)
    obstacles = "".join(f" {obstacle}" for obstacle in unfit.values())
    return plan._replace(reason=plan.reason + obstacles, advice=(plan.advice + obstacles).strip())


def _decide(seen: Observation, job: Job, wishes: Wishes, unfit: dict[str, Obstacle]) -> Plan:
    """It enters in `unfit` the agents that it passes over."""
    fleet = seen.fleet()
    margin = _MARGIN if wishes.is_unattended else 0
    judged = fleet._replace(now=fleet.now - margin)
    own = list(_fit(seen, job, wishes, resumptions(seen, judged, job, wishes), unfit))
    left = [option for option in own if _is_to_be_left(seen.config, job, option, wishes)]
    own = [option for option in own if option not in left]
    free = [option for option in own if option.is_free]
    in_the_way = [option for option in free if option.is_open and not option.wakes]
    if in_the_way and in_the_way[0] is free[0] and is_meant(seen.config, free[0], wishes):
        return _left_to_its_window(seen, job, free[0])
    if usable := [option for option in free if option not in in_the_way]:
        plan = resumption(job, usable[0])
        if wishes.can_ask and not is_meant(seen.config, usable[0], wishes):
            return plan._replace(reason=f"{plan.reason} With --elsewhere it would go to the agent that you named.")
        return plan
    if (left and job.is_unstopped) or any(availability(option.verdict) != "held" for option in left):
        why = _why_left(job, left)
    else:
        why = _why_not_resumed(seen, job, [*own, *left], wishes)
    own = [option for option in own if option not in in_the_way]
    if wishes.is_unattended:
        wishes = _with_lenders(seen.config, job, wishes, in_the_way)
    installed = list(_fit(seen, job, wishes, _successors(seen, judged, job, wishes, [*own, *left]), unfit))
    others = [option for option in installed if not option.needs_consent]
    newcomer = _first_to_try([option for option in installed if option.needs_consent])
    first = _first_to_try(others, wishes.keeps_order)
    if not first and wishes.can_ask:
        first = newcomer
    if first:
        state = "is free" if first.is_free else "has no known limit"
        return Plan("take_over", job, first, f"{why}, and {_spoken(first)} {state}.")
    if left and not (wishes.agents or installed or wishes.is_elsewhere):  # there is no other agent to hand it to
        return _decide(seen, job._replace(is_unstopped=False), wishes, unfit)._replace(job=job)
    how_to_name = _how_to_name(newcomer.agent, job, wishes) if newcomer else ""
    is_all_named = bool(wishes.agents) and all(asked(seen.config, name).agent in unfit for name in wishes.agents or ())
    if unfit and not installed and (is_all_named or not (own or in_the_way)) and not wishes.is_unattended:
        causes, cures = (" ".join(sentences) for sentences in zip(*unfit.values(), strict=True))
        raise HandoffError(rights.UNFIT, f"{causes} Nothing was started.", cures)
    if not own and not others and not in_the_way and not wishes.is_unattended:
        if newcomer:
            raise HandoffError("AGENT_UNCONFIRMED", f"{why}. Nothing was started.", how_to_name)
        raise _nobody(seen.config, job, why, wishes)
    nobody = "No agent of this project" if len(others) < len(installed) else "No agent"
    passed_by = _absences(seen.config, wishes)
    if not wishes.is_unattended:
        passed_by += _free_but_unnamed(seen, job, wishes)
    plan = _wait(job, [*own, *others], fleet.now, margin, "No other agent" if passed_by else nobody)
    if in_the_way and not plan.at:
        return _left_to_its_window(seen, job, in_the_way[0])
    reason = " ".join([*passed_by, plan.reason, how_to_name]).strip()
    if not own and not job.is_new:
        reason = f"{why}. {reason}"
    return plan._replace(reason=reason, advice=" ".join([*passed_by, how_to_name]).strip())


def _with_lenders(config: Config, job: Job, wishes: Wishes, in_the_way: list[Option]) -> Wishes:
    """Lets an agent whose open session has lent the work go on in a new one, since nobody is there to type in that."""
    order = _order(config, wishes)
    lenders = [option.agent for option in in_the_way if option.session != job.owner]
    if order is None or not lenders:
        return wishes
    return wishes._replace(agents=list(dict.fromkeys([*lenders, *order])))


def _named(config: Config, wishes: Wishes) -> list[str]:
    return list(dict.fromkeys(asked(config, name).agent for name in _order(config, wishes) or ()))


def _absences(config: Config, wishes: Wishes) -> list[str]:
    """Returns a sentence for each agent that was named, and whose program cannot be run."""
    found = (absence(config, agent_for(config, name)) for name in _named(config, wishes))
    return [each.cause for each in found if each]


def _free_but_unnamed(seen: Observation, job: Job, wishes: Wishes) -> list[str]:
    """Returns a sentence for each agent that `handoff` alone calls free, and that the order leaves out."""
    config, fleet = seen.config, seen.fleet()
    if _order(config, wishes) is None:
        return []
    considered = {*_named(config, wishes), *wishes.passed_over, *(session.agent for session in _sessions(job))}
    where = "under `continue_with`" if wishes.agents is None else "among those named"
    return [
        f"{agent.title} is free, but is not {where}."
        for agent in startable(config)
        if agent.name not in considered
        and not absence(config, agent)
        and not revoked(fleet.marks, agent.name)
        and availability(judge(fleet, Question(agent.name))) == "free"
    ]


def _is_to_be_left(config: Config, job: Job, option: Option, wishes: Wishes) -> bool:
    """Returns whether the person wants the work elsewhere than in that session, even if its agent is free."""
    is_leaving = job.is_unstopped or wishes.is_elsewhere
    if not wishes.agents:
        return is_leaving and option.session == job.owner
    is_successor = option.session != custody.origin_of(job.card) and not wishes.is_unattended
    return bool(is_leaving or is_successor or wishes.is_latest or wishes.model) and not is_meant(config, option, wishes)


def _why_left(job: Job, left: list[Option]) -> str:
    if not job.is_unstopped:
        return "You asked for another agent"
    is_open = any(option.is_open for option in left if option.session == job.owner)
    caution = " (it is still open, so type no more there)" if is_open else ""
    return f"{title_of(job.owner.agent)}'s session has not stopped{caution}"


def _fit(
    seen: Observation, job: Job, wishes: Wishes, options: Iterator[Option], unfit: dict[str, Obstacle]
) -> Iterator[Option]:
    """Yields the options that can be started, and enters the others in `unfit`."""
    for option in options:
        agent, obstacle = agent_for(seen.config, option.agent), None
        if option.model and not agent.takes_model(seen.config.env, not wishes.is_headless, bool(option.session)):
            which = "a resumed session" if option.session else "a session"
            obstacle = Obstacle(f"{agent.title} takes no model for {which} there.", "Choose it in the client itself.")
        elif wishes.is_headless and not option.wakes and (wishes.can_ask or not option.needs_consent):
            with suppress(HandoffError):  # a project that is not here matters only once an agent is to start
                start = rights.start_of(seen, job, agent, option.session, place_of(seen, job, option))
                obstacle = successors.obstacle(seen, agent, start)
        if obstacle:
            unfit[agent.name] = obstacle
        else:
            yield option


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


def _how_to_name(agent: str, job: Job, wishes: Wishes) -> str:
    if job.is_new:
        return f"{title_of(agent)} has not worked in this project. To give it the job, add `--with {agent}`."
    ref = [job.ref] if job.is_unstopped else []  # a bare `continue` finds only stops
    command = command_line(["handoff", "continue", *ref, "--with", agent])
    way = "name it under `with` in `unattended`" if wishes.is_unattended else f"run `{command}`"
    return f"{title_of(agent)} has not worked in this project. To give it the conversation, {way}."


def is_meant(config: Config, option: Option, wishes: Wishes) -> bool:
    """Returns whether a person is there, and has not asked for another agent or account than this."""
    named = [asked(config, name) for name in wishes.agents or ()]
    is_named = any(each.agent == option.agent and each.account in (None, option.verdict["account"]) for each in named)
    return not wishes.is_unattended and (is_named or not named)


def _left_to_its_window(seen: Observation, job: Job, option: Option) -> Plan:
    model = f" Choose {option.model} there first." if option.model else ""
    is_simple = option.session and (option.session == job.owner or is_fenced(seen, option.session))
    first = "Go" if is_simple else f"Run `handoff hand-back {shown_id(seen.fleet(), job.card['id'])}` and go"
    reason = (
        f"{_spoken(option)} is free, but its session is still open, and two processes must not share one."
        f" {first} on in that window, or close it and run `handoff continue` again.{model}"
    )
    return Plan("wait", job, None, reason, open_window=option)


def resumption(job: Job, option: Option) -> Plan:
    is_back = option.session != job.owner
    why = f"{title_of(job.owner.agent)} has left, so it is handed back" if is_back else "the session is on this machine"
    reason = f"{_spoken(option)} is free, and {why}."
    if option.wakes:
        reason += " It is still loaded, so it goes on in its own window, or with no window in the background."
    return Plan("resume", job, option, reason)


def resumptions(seen: Observation, fleet: Fleet, job: Job, wishes: Wishes) -> Iterator[Option]:
    for session in _sessions(job):
        if not _obstacle(seen, fleet, session, wishes):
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


def _sessions(job: Job) -> list[Actor]:
    """Returns the sessions that could be resumed, the first conversation before its successor's."""
    return list(dict.fromkeys([custody.origin_of(job.card), job.owner]))


def _obstacle(seen: Observation, fleet: Fleet, session: Actor, wishes: Wishes) -> str | None:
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
    order = _order(seen.config, Wishes())
    return _by_last_use(seen) if order is None else order


def _order(config: Config, wishes: Wishes) -> Sequence[str] | None:
    return names_in(config.settings.get("continue_with")) if wishes.agents is None else wishes.agents


def _successors(seen: Observation, fleet: Fleet, job: Job, wishes: Wishes, own: list[Option]) -> Iterator[Option]:
    """Yields the agents that are installed, in the order in which they are tried."""
    config = seen.config
    order = _order(config, wishes)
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


def _first_to_try(options: list[Option], keeps_order: bool = False) -> Option | None:
    """Returns the first option that is free, else the first of which nothing is known.

    An agent that is not scanned can never be seen to be free, so it keeps its place in the order.
    """
    worth_trying = [option for option in options if availability(option.verdict) != "held"]
    likely = [option for option in worth_trying if option.is_free or not agent_named(option.agent).folders]
    return next(iter(likely if likely and not keeps_order else worth_trying), None)


def _spoken(option: Option) -> str:
    name = f"{option.agent}@{option.label}" if option.label else title_of(option.agent)
    return f"{name} with {option.model}" if option.model else name


def _why_not_resumed(seen: Observation, job: Job, own: list[Option], wishes: Wishes) -> str:
    if job.is_new:
        return "The job is new"
    fleet, causes = seen.fleet(), []
    options = {option.session: option for option in own}
    with_session = [session for session in _sessions(job) if session.session and not session.is_person]
    for session in with_session or [job.owner]:
        if not (option := options.get(session)):
            obstacle = _obstacle(seen, fleet, session, wishes)
            causes.append(obstacle or f"{title_of(session.agent)} cannot be started in that way")
        elif option.is_free:
            causes.append(f"{title_of(option.agent)}'s session is still open")
        elif until := option.verdict["until"]:
            causes.append(f"{_spoken(option)} is held for {span(epoch(until) - fleet.now)}")
        else:
            causes.append(f"{_spoken(option)} is held")
    return ", ".join(dict.fromkeys(causes))


def _wait(job: Job, held: list[Option], now: float, margin: float, nobody: str) -> Plan:
    dated = [(epoch(option.verdict["until"]) + margin, option) for option in held if option.verdict["until"]]
    undated = [option for option in held if not option.verdict["until"]]
    causes = " ".join(dict.fromkeys(f"{_spoken(option)}: {option.verdict['message']}" for option in undated))
    if not dated:
        return Plan("wait", job, None, f"{nobody} is free, and no reset is known. {causes}".strip())
    at, first = min(dated, key=lambda pair: pair[0])
    reason = f"{nobody} is free. The first is {_spoken(first)}, in {span(at - now)}. {causes}"
    return Plan("wait", job, first, reason.strip(), stamp(at))


def _nobody(config: Config, job: Job, why: str, wishes: Wishes) -> HandoffError:
    order = _order(config, wishes)
    if order is None:
        order = [agent.name for agent in startable(config)]
    tried = ", ".join(order) or "none"
    causes = " ".join([f"Tried: {tried}.", *_absences(config, wishes)])
    if job.is_new:
        return HandoffError("PROGRAM_NOT_FOUND", f"No agent is on the PATH and allowed. {causes}", "Install one.")
    message = f"{why}, and no other agent is on the PATH and allowed. {causes}"
    return HandoffError("PROGRAM_NOT_FOUND", message, "Install one, or read the brief with `handoff take`.")
