"""Chooses how a job goes on, and says why: in its own session, with another agent, or later. It changes nothing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from handoff.agents import agent_named, title_of
from handoff.agents.configured import absence, agent_for, startable
from handoff.agents.terms import Obstacle
from handoff.base.system import command_line
from handoff.base.times import MINUTE, epoch, span, stamp
from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.operations.continuing import rights
from handoff.operations.continuing.candidates import (
    is_fenced,
    new_sessions,
    order_asked,
    place_of,
    resumptions,
    sessions_of,
    why_unresumable,
)
from handoff.operations.continuing.jobs import Job
from handoff.operations.continuing.plans import Option, Plan, Wishes
from handoff.operations.install import successors
from handoff.operations.install.successors import asked
from handoff.operations.scan.observation import Observation
from handoff.rules import custody
from handoff.rules.fleet import revoked
from handoff.rules.gate import Question, availability, judge
from handoff.rules.listing import shown_id

_MARGIN = MINUTE  # after a reset, because the vendor's clock is not ours


def decide(seen: Observation, job: Job, wishes: Wishes) -> Plan:
    """Returns the plan. It passes over an agent that cannot run headless in the job's folder, and says why."""
    if wishes.model and not wishes.agents:  # a model's name means something only to one agent
        last = next((each for each in reversed(sessions_of(job)) if not each.is_person), job.owner)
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
    installed = list(_fit(seen, job, wishes, new_sessions(seen, judged, job, wishes, [*own, *left]), unfit))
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
        passed_by += _free_but_unnamed(seen, own, wishes)
    if passed_by or any(option.is_free for option in left):
        nobody = "No other agent"
    plan = _wait(job, [*own, *others], fleet.now, margin, nobody)
    if in_the_way and not plan.at:
        return _left_to_its_window(seen, job, in_the_way[0])
    reason = " ".join([*passed_by, plan.reason, how_to_name]).strip()
    if not own and not job.is_new:
        reason = f"{why}. {reason}"
    return plan._replace(reason=reason, advice=" ".join([*passed_by, how_to_name]).strip())


def _with_lenders(config: Config, job: Job, wishes: Wishes, in_the_way: list[Option]) -> Wishes:
    """Lets an agent whose open session has lent the work go on in a new one, since nobody is there to type in that."""
    order = order_asked(config, wishes)
    lenders = [option.agent for option in in_the_way if option.session != job.owner]
    if order is None or not lenders:
        return wishes
    return wishes._replace(agents=list(dict.fromkeys([*lenders, *order])))


def _named(config: Config, wishes: Wishes) -> list[str]:
    return list(dict.fromkeys(asked(config, name).agent for name in order_asked(config, wishes) or ()))


def _absences(config: Config, wishes: Wishes) -> list[str]:
    """Returns a sentence for each agent that was named, and whose program cannot be run."""
    found = (absence(config, agent_for(config, name)) for name in _named(config, wishes))
    return [each.cause for each in found if each]


def _free_but_unnamed(seen: Observation, own: list[Option], wishes: Wishes) -> list[str]:
    """Returns a sentence for each agent that `handoff` alone calls free, and that the order leaves out."""
    config, fleet = seen.config, seen.fleet()
    if order_asked(config, wishes) is None:
        return []
    considered = {*_named(config, wishes), *wishes.passed_over, *(option.agent for option in own)}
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
    with_session = [session for session in sessions_of(job) if session.session and not session.is_person]
    for session in with_session or [job.owner]:
        if not (option := options.get(session)):
            obstacle = why_unresumable(seen, fleet, session, wishes)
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
    order = order_asked(config, wishes)
    if order is None:
        order = [agent.name for agent in startable(config)]
    tried = ", ".join(order) or "none"
    causes = " ".join([f"Tried: {tried}.", *_absences(config, wishes)])
    if job.is_new:
        return HandoffError("PROGRAM_NOT_FOUND", f"No agent is on the PATH and allowed. {causes}", "Install one.")
    message = f"{why}, and no other agent is on the PATH and allowed. {causes}"
    return HandoffError("PROGRAM_NOT_FOUND", message, "Install one, or read the brief with `handoff take`.")
