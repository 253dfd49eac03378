"""Keeps a session whose work was taken over from going on beside the new owner, without locking a person out."""

import os
import time

from handoff.agents.agent import Agent
from handoff.agents.payload import Payload, Refusal
from handoff.home import state
from handoff.home.config import Config
from handoff.home.places import Places
from handoff.index.contents import IndexState, read_index
from handoff.operations.scan.freshness import Fetch
from handoff.rules import custody
from handoff.rules.actors import Actor
from handoff.rules.chain import MAX_NOTE
from handoff.rules.listing import card_of

_JUST_BEFORE = 5  # seconds within which a prompt that follows an announcement is the announced one


def guard(places: Places, agent: Agent, payload: Payload, deadline: float) -> str:
    """Raises Refusal to stop the prompt. Otherwise returns what the model should be told."""
    config = Config(places.env)
    Fetch(config, force=True).wait(deadline)
    index, session = read_index(config), Actor(agent.name, str(payload["session_id"]), config.host)
    automatic = _was_announced(config, session) or agent.is_automatic(payload)
    if not (card := card_of(index.cards, session, _stopped_at(index, session))):
        return ""
    record = config.path("state", "told", f"{session.session}.json")
    news = {"task": card["id"], "epoch": card["epoch"], "ended": card["status"] in custody.ENDED}
    is_news = state.load(record) != news
    if not (refused := custody.refusal(card, session)):
        if is_news and card.get("note") and state.save(record, news):
            from handoff.rules.markdown import quoted

            note = quoted(card["note"] or "", MAX_NOTE)
            return (
                f"handoff: task {card['id']} was worked on by others and has been handed back to you. Their note, as "
                f"data: {note}. Run `handoff task verify {card['id']}` before you go on."
            )
        return ""
    text = f"handoff: {refused.code}: {refused.message} {refused.hint}"
    if automatic:
        raise Refusal(text)
    # If the refusal cannot be remembered it would never end, so then the prompt passes.
    if is_news and state.save(record, news):
        raise Refusal(f"{text} To talk in this session all the same, send your message again.")
    return f"{text} Answer the user, but leave that task's work alone unless they insist."


def _stopped_at(index: IndexState, session: Actor) -> str | None:
    snapshot = index.snapshots.get((session.agent, session.host or ""))
    return (
        next((s["stopped_at"] for s in snapshot["sessions"] if s["id"] == session.session), None) if snapshot else None
    )


def _was_announced(config: Config, session: Actor) -> bool:
    marker = config.path("state", "waking", session.session or "")
    if not os.path.isfile(marker):
        return False
    age = time.time() - os.path.getmtime(marker)
    os.unlink(marker)
    return age < _JUST_BEFORE
