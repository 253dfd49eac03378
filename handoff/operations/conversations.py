"""Gathers the conversation that a successor gets, from the sessions that have held the work."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handoff.agents import agent_named
from handoff.base.times import epoch
from handoff.operations.carry.digests import conversation_for
from handoff.operations.scan.observation import Observation
from handoff.rules.actors import Actor
from handoff.rules.budget import fitted
from handoff.rules.chain import away_since, holders
from handoff.rules.conversation import joined
from handoff.rules.conversation_text import conversation_text
from handoff.rules.custody import ENDED

if TYPE_CHECKING:
    from handoff.formats.digest import Conversation
    from handoff.formats.model import Card


def of_task(seen: Observation, card: Card) -> Conversation:
    """Returns the one conversation of all of a task's sessions. The card need not be in the index."""
    parts = [_of_session(seen, card, session) for session in _sessions(card)]
    if not any(entry["kind"] != "gap" for part in parts for entry in part):
        return []
    return _within_budget(seen, joined([*_before(seen, card), *parts]))


def _before(seen: Observation, card: Card) -> list[Conversation]:
    """Returns the other sessions of closed tasks that the task's own took part in, and went on from."""
    known = set(_sessions(card))
    parts: list[Conversation] = []
    closed = [each for each in seen.index.cards if each["status"] in ENDED and each["created_at"] <= card["created_at"]]
    for earlier in sorted(closed, key=lambda each: each["created_at"], reverse=True):
        sessions = _sessions(earlier)
        if not known.isdisjoint(sessions):
            parts = [conversation_for(seen, each, earlier) or [] for each in sessions if each not in known] + parts
            known.update(sessions)
    return parts


def missed_by(seen: Observation, card: Card, resumed: Actor) -> Conversation:
    """Returns what the task's other sessions were told and said since `resumed` last worked on it."""
    loss = next((former for former in card["former"] if former["actor"] == str(resumed)), None)
    if not loss and not card.get("note"):  # it has not changed hands, nor been handed back
        return []
    last_known, _ = away_since(card, str(resumed))
    later = {session for session, last_epoch in holders(card) if last_epoch > last_known}
    others = [session for session in _sessions(card) if session in later and not session.is_exactly(resumed)]
    own = _of_session(seen, card, resumed)
    since = max((entry["at"] for entry in own if entry["kind"] in ("reply", "call")), default=0)
    if loss:  # without hooks it may have gone on after it lost the task
        since = min(since, epoch(loss["lost_at"]))
    theirs = joined(_of_session(seen, card, session) for session in others)
    return _within_budget(seen, [entry for entry in theirs if not 0 < entry["at"] <= since])


def _within_budget(seen: Observation, conversation: Conversation) -> Conversation:
    """Each session's part is safe and fits already, but several together may not."""
    room = seen.config.conversation_room()
    return conversation if len(conversation_text(conversation)) <= room else fitted(conversation, room)


def _sessions(card: Card) -> list[Actor]:
    """Returns those that have held the task: the first, and then the others as they left it."""
    sessions = [session for session, _ in sorted(holders(card), key=lambda holder: holder[1])]
    return sorted(sessions, key=lambda session: str(session) != card["origin"]["actor"])


def _of_session(seen: Observation, card: Card, session: Actor) -> Conversation:
    """Returns a session's conversation, or a gap if there is one that cannot be had."""
    found = conversation_for(seen, session, card)
    if found is not None:
        return found
    if not agent_named(session.agent).folders:
        return []
    return [{"kind": "gap", "agent": session.agent, "at": 0, "text": ""}]
