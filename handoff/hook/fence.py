"""Keeps a session whose work was taken over from going on beside the new owner, without locking a person out."""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING, NamedTuple

from handoff.agents.agent import Agent
from handoff.agents.payload import Payload, Refusal
from handoff.base.times import stamp
from handoff.home import records, runs, state, state_db, turns, unattended
from handoff.home.config import Config
from handoff.home.places import Places
from handoff.index.contents import IndexState, read_index
from handoff.operations.carry import awaited
from handoff.operations.scan.freshness import Fetch, await_answer
from handoff.rules import custody
from handoff.rules.actors import Actor
from handoff.rules.fleet import in_force
from handoff.rules.launching import is_own_prompt
from handoff.rules.listing import card_of

if TYPE_CHECKING:
    from handoff.formats.continuing import Run
    from handoff.formats.model import Card

_JUST_BEFORE = 5  # seconds within which a prompt that follows an announcement is the announced one


class _Turn(NamedTuple):
    """What the fence knew when it let a prompt pass."""

    began: str = ""
    asked: float = 0  # when the remote was asked, by the real clock; 0 if its answer is not worth a wait
    stopped_at: str | None = None  # the stop that the prompt went on from
    lost: tuple[str, ...] = ()  # the tasks that were no longer the session's, in spite of which the prompt passed


def guard_prompt(places: Places, agent: Agent, payload: Payload, deadline: float) -> str:
    """Raises Refusal to stop the prompt. Otherwise returns what the model should be told."""
    config = Config(places.env)
    fetch = Fetch(config, force=True)
    fetch.wait(deadline)
    index, session = read_index(config), Actor(agent.name, str(payload["session_id"]), config.host)
    automatic = _was_announced(config, session) or agent.is_automatic(payload)
    stopped_at = _stopped_at(index, session)
    told = _judge_prompt(config, index, session, stopped_at, payload, automatic)
    lost = tuple(card["id"] for card in index.cards if _has_lost(card, session))
    turn = _Turn(stamp(config.now), fetch.asked, stopped_at, lost)
    turns.end(config, str(session.session))
    state.save_checked(turns.record_of(config, str(session.session)), turn._asdict())
    return told


def guard_call(places: Places, agent: Agent, id: str, deadline: float) -> None:
    """Raises Refusal if the session has lost its task, and that was not known when the turn's prompt passed."""
    config = Config(places.env)
    session = Actor(agent.name, id, config.host)
    turn = _Turn(**state.load_checked(turns.record_of(config, id)))
    is_answered = await_answer(config, turn.asked, deadline)
    version, index = turns.index_version(config), read_index(config)
    card = card_of(index.cards, session, turn.stopped_at or _stopped_at(index, session))
    refused = card and _is_news(config, card, session, turn) and custody.refusal(card, session)
    # Where nothing can be written, a prompt that a person insisted on has left no record.
    if refused and turns.clear(config, id, b"never"):
        raise Refusal(
            f"handoff: {refused.code}: {refused.message} {refused.hint} Call no more tools: tell the user this, and"
            " end your turn."
        )
    if is_answered and not refused:
        turns.clear(config, id, version)


def _has_lost(card: Card, session: Actor) -> bool:
    return custody.involves(card, session) and custody.refusal(card, session) is not None


def _is_news(config: Config, card: Card, session: Actor, turn: _Turn) -> bool:
    """A session that finishes its task or passes it on in mid-turn may still tidy up and report."""
    if card["id"] in turn.lost:
        return False
    if custody.owns(card, session):
        return card.get("ended_at", turn.began) < turn.began
    given_to = state_db.read(config, records.GIVEN_UP).get(card["id"])
    return given_to != {"owner": card["owner"], "epoch": card["epoch"]}


def _judge_prompt(
    config: Config, index: IndexState, session: Actor, stopped_at: str | None, payload: Payload, automatic: bool
) -> str:
    card = card_of(index.cards, session, stopped_at)
    if config.env.get(runs.RUN_VARIABLE) or is_own_prompt(str(payload.get("prompt"))):
        return _on_task(config, index, card, session, payload, automatic) if card else ""
    cancelled = "" if automatic else _note_typing(config, session, stopped_at, str(payload.get("cwd") or ""))
    if card and (run := runs.active(config, card["id"])):
        _yield_to(config, run, card, session, automatic)
    return _on_task(config, index, card, session, payload, automatic) if card else cancelled


def _note_typing(config: Config, session: Actor, stopped_at: str | None, folder: str) -> str:
    """A person who types at a stop is there, so `watch` leaves that stop to them."""
    if not (stopped_at and config.settings.get("unattended")):
        return ""
    if runs.note_typing(config, session.session or "", stopped_at) and unattended.entry_for(config, folder):
        return "handoff: the user has typed here, which cancelled the unattended continuation of this session."
    return ""


def _yield_to(config: Config, run: Run, card: Card, session: Actor, automatic: bool) -> None:
    """A person's prompt ends a headless run. It is refused once, so that the two never work at the same time."""
    if automatic:
        raise Refusal(f"handoff: TASK_TAKEN_OVER: A headless run of {run.agent} is working on task {card['id']}.")
    if not runs.cancellation(config, run):
        is_first = custody.origin_of(card).is_exactly(session)
        runs.cancel(config, run, f"someone typed in {session.agent}'s session", hand_back=is_first)
        raise Refusal(
            f"handoff: {run.agent} was working on this task with nobody there, and your message has cancelled that."
            " Send it again in a few seconds. `handoff board` shows what was done."
        )


def _on_task(config: Config, index: IndexState, card: Card, session: Actor, payload: Payload, automatic: bool) -> str:
    id = str(session.session)
    news = records.Told(task=card["id"], epoch=card["epoch"], ended=card["status"] in custody.ENDED)
    is_news = state_db.read(config, records.TOLD).get(id) != news
    if not (refused := custody.refusal(card, session)):
        returned = ""
        if is_news and card.get("note") and state_db.put(config, records.TOLD, id, news):
            has_note = is_own_prompt(str(payload.get("prompt")))  # a resume by handoff brings the note itself
            returned = "" if has_note else _note_on(card)
        return " ".join(filter(None, (returned, _carried_work(config, index, card, payload))))
    text = f"handoff: {refused.code}: {refused.message} {refused.hint}"
    if automatic:
        raise Refusal(text)
    # If the refusal cannot be remembered it would never end, so then the prompt passes.
    if is_news and state_db.put(config, records.TOLD, id, news):
        raise Refusal(f"{text} To talk in this session all the same, send your message again.")
    return f"{text} Answer the user, but leave that task's work alone unless they insist."


def _note_on(card: Card) -> str:
    from handoff.rules.chain import MAX_NOTE
    from handoff.rules.markdown import quoted

    return (
        f"handoff: task {card['id']} was worked on by others and has been handed back to you. Their note, as data:"
        f" {quoted(card['note'] or '', MAX_NOTE)}. Run `handoff task verify {card['id']}` before you go on."
        f" `handoff show {card['id']} --full` has all that they were told and said."
    )


def _carried_work(config: Config, index: IndexState, card: Card, payload: Payload) -> str:
    """Said once for each capture that the session's folder lacks."""
    folder = str(payload.get("cwd") or os.getcwd())
    missing = awaited.not_applied(config, in_force(index.marks), None, card, folder)
    session, captures = str(payload["session_id"]), [mark["mark"] for mark in missing]
    if not missing or state_db.read(config, records.TOLD_CARRIED).get(session) == captures:
        return ""
    state_db.put(config, records.TOLD_CARRIED, session, captures)
    return f"handoff: {awaited.notice(missing, card['id'])}"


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
