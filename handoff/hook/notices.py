"""The hooks' part in the notices to a person: at a limit, and when the first agent is free again."""

from __future__ import annotations

import os
import time

from handoff.agents.agent import Agent
from handoff.agents.payload import Payload
from handoff.base import system
from handoff.home import comebacks, records, state_db, terminals, turns
from handoff.home.config import Config
from handoff.home.places import Places
from handoff.index.contents import read_index
from handoff.operations.continuing import notices
from handoff.rules.actors import Actor
from handoff.rules.custody import owns
from handoff.rules.listing import card_of

_FOR_TMUX = ("TMUX", "TMUX_PANE", "PATH")


def at_failure(places: Places, agent: Agent, payload: Payload) -> None:
    """Says what to type if the client shows that now. Otherwise it notes the terminal, for the worker."""
    from handoff.operations.continuing import locating

    config, session = Config(places.env), str(payload.get("session_id"))
    if payload.get("agent_id") or not notices.is_wanted(config, agent.name):
        return
    if agent.shows_limit(payload, config.now):
        if locating.is_attended(agent) and turns.is_first_at_limit(config, session):
            os.write(2, f"{notices.at_limit(agent.name)}\n".encode())
    elif window := locating.own_window(agent):
        env = {name: window.env[name] for name in _FOR_TMUX if name in window.env}
        ticks = system.start_ticks(window.pid)
        noted = terminals.Window(agent.name, window.terminal, env, window.pid, ticks, time.time())
        terminals.note(config, session, noted)


def free_again(places: Places, agent: Agent, id: str, deadline: float) -> str:
    """Returns the notice for a session that has borrowed a task, once."""
    config = Config(places.env)
    turns.look_again_at(config, id, config.now + notices.LOOK_EVERY)  # first, in case this hook runs out of time
    session = Actor(agent.name, id, config.host)
    card = card_of(read_index(config).cards, session, None)
    if not card or not owns(card, session) or not notices.is_wanted(config, agent.name):
        return ""
    news = comebacks.news_of(card)
    if state_db.read(config, records.TOLD_FREE).get(id) == news:
        return ""
    lender = notices.lender_of(config, card, deadline)
    turns.look_again_at(config, id, lender.next_look)
    if lender.notice and state_db.put(config, records.TOLD_FREE, id, news):
        return lender.notice
    return ""
