"""The hooks of the offer: the word `handoff` typed as a prompt, and the two calls of a client's own menu."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress

from handoff.agents import title_of
from handoff.agents.agent import Agent
from handoff.agents.payload import Payload, Refusal
from handoff.agents.spelling import nearest
from handoff.base.text import one_line
from handoff.errors import HandoffError
from handoff.home import terminals
from handoff.home.config import Config
from handoff.home.places import Places
from handoff.operations.continuing import offer
from handoff.operations.continuing.jobs import Job
from handoff.operations.continuing.notices import is_offer_on
from handoff.operations.scan.observation import look
from handoff.operations.tasks import owners
from handoff.rules.actors import Actor

_MEAN_THE_FIRST = ("continue", "back", "over")
_TIME_TO_RECORD = 3  # a client tells of its failure before that is on the disk


def at_word(places: Places, agent: Agent, payload: Payload, word: str) -> None:
    """Raises Refusal with the answer, unless the prompt is meant for the model after all."""
    try:
        config = Config(places.env)
    except HandoffError as error:
        if _is_ours(word, ()):
            raise Refusal(_in_words(error)) from None
        raise
    if is_offer_on(config) and _is_ours(word, config.own_agents()):
        raise Refusal(_answer(config, agent, payload, word, is_typed=True).text)


def at_menu(places: Places, agent: Agent, event: str, payload: Payload) -> str:
    """Answers the events `menu` and `choose` with JSON. A flaw in the settings is told to the person."""
    try:
        config = Config(places.env)
    except HandoffError as error:
        return json.dumps({"text": _in_words(error)})
    return _menu(config, agent, payload) if event == "menu" else _choose(config, agent, payload)


def _choose(config: Config, agent: Agent, payload: Payload) -> str:
    """Acts on the menu's answer or on the argument of `/handoff`."""
    answer = _answer(config, agent, payload, str(payload.get("word") or "").strip(), is_typed=False)
    return json.dumps({name: value for name, value in answer._asdict().items() if value})


def _menu(config: Config, agent: Agent, payload: Payload) -> str:
    """Returns the question and its choices as JSON, or a text, or nothing."""
    is_at_limit = bool(payload.get("at_limit"))
    if is_at_limit:
        terminals.note_menu(config, str(payload.get("session_id")))
    if is_at_limit and not (is_offer_on(config) and _has_stopped(config, _session(config, agent, payload))):
        return ""
    session = _session(config, agent, payload)
    try:
        found = offer.menu(*offer.job_of(look(config.later()), session), session)
    except HandoffError as error:
        return "" if is_at_limit else json.dumps({"text": _in_words(error)})
    if not found.choices:
        return json.dumps({"text": found.question})
    return json.dumps({"question": found.question, "choices": [choice._asdict() for choice in found.choices]})


def _is_ours(word: str, own_agents: Iterable[str]) -> bool:
    """Returns whether the word after `handoff` names a choice, or is a slip for one."""
    agent = nearest(word.partition("@")[0], own_agents)
    return word.lower() in ("", offer.WAIT, *_MEAN_THE_FIRST) or bool(agent)


def _session(config: Config, agent: Agent, payload: Payload) -> Actor:
    return Actor(agent.name, str(payload.get("session_id")), config.host)


def _has_stopped(config: Config, session: Actor) -> bool:
    deadline = time.monotonic() + _TIME_TO_RECORD
    while time.monotonic() < deadline:
        with suppress(HandoffError):
            if stop := offer.job_of(look(config.later()), session)[1].stop:
                return stop["state"] == "blocked"
        time.sleep(0.1)
    return False


def _answer(config: Config, agent: Agent, payload: Payload, word: str, is_typed: bool) -> offer.Answer:
    """A typed word has itself begun a turn. A menu stays open while the session goes on, and takes the next key."""
    session, folder = _session(config, agent, payload), str(payload.get("cwd") or os.getcwd())
    if word.lower() in (offer.WAIT, *_MEAN_THE_FIRST):
        word = offer.WAIT if word.lower() == offer.WAIT else ""
    try:
        seen, job = offer.job_of(look(config), session)
        if not is_typed and job.is_unstopped and owners.is_in_mid_turn(seen, session):
            return offer.Answer(f"{agent.title} is working again, so nothing was handed over.")
        if payload.get("at_limit") and word != offer.WAIT and offer.is_limit_over(seen, job, session):
            return offer.Answer(_about_an_old_menu(job, session))
        return offer.answer(seen, job, session, word, folder)
    except HandoffError as error:
        return offer.Answer(_in_words(error))


def _about_an_old_menu(job: Job, session: Actor) -> str:
    if job.owner != session and not job.owner.is_person:
        return f"{title_of(job.owner.agent)} has had this work since, and has left. Type here to take it back."
    return f"{title_of(session.agent)}'s limit is over, so nothing was handed over. `/handoff` does that all the same."


def _in_words(error: HandoffError) -> str:
    if error.code == "TASK_OWNED":  # its hint is a command for the shell
        return one_line(f"{error.message} Nothing was handed over.")
    return one_line(f"{error.message} {error.hint}")
