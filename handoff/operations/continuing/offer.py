"""The offer inside a client: the ways in which a session's work can go on, and what choosing one does.

A choice claims nothing. It opens `continue` where the person is, which decides once more and takes the work.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from handoff.agents import title_of
from handoff.agents.configured import absence, agent_for
from handoff.agents.spelling import registered_name
from handoff.base.text import headline
from handoff.base.times import DAY, epoch, span
from handoff.errors import HandoffError
from handoff.operations import unstopped
from handoff.operations.continuing import candidates, deciding, jobs, models, opening, starting
from handoff.operations.continuing.jobs import Job
from handoff.operations.continuing.plans import Option, Plan, Wishes
from handoff.operations.install.successors import asked
from handoff.operations.scan.observation import Observation
from handoff.rules.actors import Actor
from handoff.rules.custody import origin_of
from handoff.rules.gate import availability, judge

WAIT, MODEL = "wait", "model"


class Choice(NamedTuple):
    label: str
    word: str  # what `answer` takes


class Menu(NamedTuple):
    question: str
    choices: list[Choice]


class Answer(NamedTuple):
    text: str
    model: str | None = None  # with which the session is to go on in its own window
    goes_on: bool = False  # whether it can simply go on there


def job_of(seen: Observation, session: Actor) -> tuple[Observation, Job]:
    """Returns the session's work. It raises if another agent is working on it, or if there is none yet."""
    seen = unstopped.with_named(seen, session.full_name)
    try:
        return seen, jobs.named(seen.config, seen.fleet(), session.full_name)
    except HandoffError as error:
        if error.code != "REF_NOT_FOUND":
            raise
        earlier = "`!handoff continue` goes on with an earlier stop of this project."
        raise HandoffError(error.code, "This session has no work to hand over yet.", earlier) from None


def menu(seen: Observation, job: Job, session: Actor) -> Menu:
    """Returns the choices, those that are known to be free first."""
    own = _own_option(seen, job, session)
    choices = [Choice(_label(plan), word) for word, plan in _plans(seen, job, session)]
    other_model = models.offer_for(seen, job, Wishes(is_headless=False))
    if other_model and other_model.other and job.owner == session:
        choices.append(Choice(f"Go on here with {other_model.other}", f"{MODEL} {other_model.other}"))
    if not choices:
        return Menu(_nobody_is_free(seen, job, session), [])
    if not _is_held(own):
        return Menu("Who goes on with this work?", choices)
    until = own.verdict["until"]
    waiting = f"Wait for the reset {_when(until, seen.config.now)}" if until else "Stay here"
    return Menu(f"{title_of(session.agent)} has stopped at its limit. What now?", [*choices, Choice(waiting, WAIT)])


def answer(seen: Observation, job: Job, session: Actor, word: str, folder: str) -> Answer:
    """Does what the word asks for, if that is still possible. An empty one leaves the choice to `continue`."""
    own = _own_option(seen, job, session)
    is_free_again = own.is_free and (job.stop or job.owner != session)
    name, _, label = word.partition("@")
    is_itself = registered_name(name) == session.agent and label in ("", own.verdict["account"])
    is_staying = word in ("", WAIT) or is_itself
    if is_free_again and is_staying:
        return Answer(f"{title_of(session.agent)} is free again, so the work can go on here.", goes_on=True)
    if word == WAIT or (word and is_staying):
        return Answer(_waiting(seen, job, session, own))
    if word.startswith(f"{MODEL} "):
        return _with_model(seen, job, word.removeprefix(f"{MODEL} "))
    seen, caller = opening.locate(seen, session, folder)
    plan = _plan(seen, job, session, word)
    if not plan:
        return Answer(_refusal(seen, job, session, word))
    option = _heir(plan)
    arguments = [unstopped.short_ref(seen, session)]
    if word:
        account = asked(seen.config, word).account
        arguments += ["--with", f"{option.agent}@{account}" if account else option.agent]
    is_plain_stop = job.is_only_a_stop and job.stop and _is_held(own)
    if _wishes(job, session, word).is_elsewhere and not is_plain_stop:
        arguments.append("--elsewhere")
    opened = opening.open_beside(seen.config, caller, arguments)
    return Answer(f"Handing {'back' if option.session else 'over'} to {_name(option)}{opened.where}")


def is_limit_over(seen: Observation, job: Job, session: Actor) -> bool:
    return job.is_unstopped or _own_option(seen, job, session).is_free


def _is_held(option: Option) -> bool:
    return availability(option.verdict) == "held"


def _wishes(job: Job, session: Actor, word: str) -> Wishes:
    is_elsewhere = bool(word) or job.owner == session
    return Wishes([word] if word else None, is_headless=False, can_ask=True, is_elsewhere=is_elsewhere)


def _own_option(seen: Observation, job: Job, session: Actor) -> Option:
    """Returns the way on in the session's own window, which needs no command that resumes it."""
    return Option(session.agent, session, judge(seen.fleet(), candidates.question_of(seen, job, session)))


def _plans(seen: Observation, job: Job, session: Actor) -> Iterator[tuple[str, Plan]]:
    """Yields each agent and account that could go on now, once, with the word that names it."""
    found = set()
    plans = [(word, plan) for word in _candidates(seen, job) if (plan := _plan(seen, job, session, word))]
    for word, plan in sorted(plans, key=lambda pair: not _heir(pair[1]).is_free):
        if (heir := (_heir(plan).agent, _account(_heir(plan)))) not in found:
            found.add(heir)
            yield word, plan


def _candidates(seen: Observation, job: Job) -> list[str]:
    """Returns the agents that are installed, then their other accounts. The one that began the work comes first."""
    config, fleet = seen.config, seen.fleet()
    words, accounts = [], []
    for typed in origin_of(job.card).agent, *candidates.agents_in_order(seen):
        with suppress(HandoffError):  # such as a person, who began the work
            question = asked(config, typed)
            name = question.agent
            if not absence(config, agent_for(config, name)):
                words.append(f"{name}@{question.account}" if question.account else name)
                accounts += [f"{name}@{label}" for label in fleet.labels(name)[1:]]
    return list(dict.fromkeys([*words, *accounts]))


def _plan(seen: Observation, job: Job, session: Actor, word: str) -> Plan | None:
    """Returns the plan if it goes on now, with the agent that was named, and not in `session`."""
    try:
        plan = deciding.decide(seen, job, _wishes(job, session, word))
    except HandoffError as error:
        if error.code in ("BAD_USAGE", "ACCOUNT_NOT_FOUND"):
            raise
        return None
    if plan.action == "wait" and not plan.open_window:
        return None
    option = _heir(plan)
    is_named = not word or option.agent == asked(seen.config, word).agent
    return plan if is_named and option.session != session else None


def _heir(plan: Plan) -> Option:
    return plan.open_window or starting.option_of(plan)


def _account(option: Option) -> str | None:
    """Returns the account that was named for it, or that of its session unless this shell would use the same."""
    own, every = option.verdict["account"], option.verdict.get("accounts")
    return own if option.session and every and own != every[0]["account"] else option.label


def _name(option: Option) -> str:
    account = f" ({headline(label, 40)})" if (label := _account(option)) else ""
    return f"{title_of(option.agent)}{account}"


def _label(plan: Plan) -> str:
    option = _heir(plan)
    return f"Hand {'back' if option.session else 'over'} to {_name(option)}"


def _with_model(seen: Observation, job: Job, model: str) -> Answer:
    models.require_name(model)
    wishes = Wishes(is_headless=False, model=model)
    if any(option.is_free for option in candidates.resumptions(seen, seen.fleet(), job, wishes)):
        return Answer(f"Going on here with {model}.", model=model)
    return Answer(f"{model} is at its limit too.")


def _waiting(seen: Observation, job: Job, session: Actor, own: Option) -> str:
    title = title_of(session.agent)
    if not _is_held(own):
        return f"{title} has not stopped, so the work can go on here."
    if not own.verdict["until"]:
        return f"{title} has not said when its limit resets. Type handoff to hand the work over."
    when = _when(own.verdict["until"], seen.config.now)
    if starting.standbys(seen, job).get(session) == "waiting":
        return f"{title} goes on by itself {when}."
    return f"{title} is free again {when}. Type here then to go on."


def _refusal(seen: Observation, job: Job, session: Actor, word: str) -> str:
    if not word:
        return _nobody_is_free(seen, job, session)
    agent = agent_for(seen.config, asked(seen.config, word).agent)
    absent = absence(seen.config, agent)
    cause = absent.cause if absent else f"{agent.title} is not free."
    others = [f"`handoff {other}`" for other, _ in _plans(seen, job, session)]
    instead = f"Type {' or '.join(others)} instead." if others else _nobody_is_free(seen, job, session)
    return f"{cause} {instead}"


def _nobody_is_free(seen: Observation, job: Job, session: Actor) -> str:
    with suppress(HandoffError):
        plan = deciding.decide(seen, job, _wishes(job, session, ""))
        nobody = f"{plan.advice} No other agent is free".lstrip()
        if plan.at and plan.option:
            return f"{nobody}. {_name(plan.option)} is the first, {_when(plan.at, seen.config.now)}."
        return f"{nobody}, and no reset is known."
    return "No other agent is installed to hand over to."


def _when(at: str, now: float) -> str:
    """Returns such as `at 14:30, in 2 h 10 min`."""
    left = epoch(at) - now
    clock = time.strftime("at %H:%M" if left < DAY else "on %a %d %b at %H:%M", time.localtime(epoch(at)))
    return f"{clock}, in {span(left)}"
