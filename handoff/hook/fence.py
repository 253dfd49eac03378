"""Keeps a session whose work was taken over from going on beside the new owner, without locking a person out."""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING, NamedTuple

from handoff.agents import title_of
from handoff.agents.agent import Agent
from handoff.agents.payload import Payload, Refusal
from handoff.base.times import stamp
from handoff.home import comebacks, records, runs, state, state_db, turns, unattended
from handoff.home.config import Config
from handoff.home.places import Places
from handoff.index.contents import IndexState, read_index
from handoff.operations.carry import awaited
from handoff.operations.scan.freshness import Fetch, await_answer
from handoff.rules import custody, fencing
from handoff.rules.actors import Actor
from handoff.rules.fleet import in_force
from handoff.rules.launching import is_own_prompt
from handoff.rules.listing import card_of, short_ids

if TYPE_CHECKING:
    from handoff.formats.continuing import Run
    from handoff.formats.model import Card, Mark

_JUST_BEFORE = 5  # seconds within which a prompt that follows an announcement is the announced one


class _Turn(NamedTuple):
    """What the fence knew when it let a prompt pass."""

    began: str = ""
    asked: float = 0  # when the remote was asked, by the real clock; 0 if its answer is not worth a wait
    stopped_at: str | None = None  # the stop that the prompt went on from
    lost: tuple[str, ...] = ()  # the tasks that were no longer the session's, in spite of which the prompt passed
    takes_back: bool = False  # whether the prompt took its task back, by a claim that may still be under way
    folder: str = ""


class _Prompt(NamedTuple):
    config: Config
    session: Actor
    payload: Payload
    deadline: float
    is_automatic: bool
    is_ours: bool  # whether handoff has started the turn
    is_typed: bool  # whether it surely comes from a person

    @property
    def id(self) -> str:
        return str(self.session.session)

    @property
    def folder(self) -> str:
        return str(self.payload.get("cwd") or os.getcwd())


class _Passed(NamedTuple):
    told: str = ""  # to the model
    notice: str = ""  # to the person
    takes_back: bool = False


def guard_prompt(places: Places, agent: Agent, payload: Payload, deadline: float) -> tuple[str, str]:
    """Raises Refusal to stop the prompt. Otherwise returns what the model should be told, and what the person."""
    config = Config(places.env)
    session = Actor(agent.name, str(payload["session_id"]), config.host)
    is_automatic = _was_announced(config, session) or agent.is_automatic(payload)
    is_ours = bool(config.env.get(runs.RUN_VARIABLE)) or is_own_prompt(str(payload.get("prompt")))
    is_typed = not is_automatic and not is_ours and agent.is_typed(payload)
    prompt = _Prompt(config, session, payload, deadline, is_automatic, is_ours, is_typed)
    index, asked = read_index(config), 0.0
    if not _may_take_back(prompt, _card_in(index, session)):  # that asks the remote itself
        fetch = Fetch(config, force=True)
        fetch.wait(deadline)
        index, asked = read_index(config), fetch.asked
    stopped_at = _stopped_at(index, session)
    passed = _judge_prompt(prompt, index, stopped_at)
    lost = () if passed.takes_back else tuple(card["id"] for card in index.cards if _has_lost(card, session))
    turn = _Turn(stamp(config.now), asked, stopped_at, lost, passed.takes_back, prompt.folder)
    turns.end(config, prompt.id)
    state.save_checked(turns.record_of(config, prompt.id), turn._asdict())
    return passed.told, passed.notice


def guard_call(places: Places, agent: Agent, id: str, deadline: float) -> None:
    """Raises Refusal if the session has lost its task, and that was not known when the turn's prompt passed."""
    config = Config(places.env)
    session = Actor(agent.name, id, config.host)
    turn = _Turn(**state.load_checked(turns.record_of(config, id)))
    if (turn.takes_back or comebacks.is_restoring(config, id)) and not comebacks.await_end(config, id, deadline):
        raise Refusal("handoff: the shared index has not yet confirmed that the work is yours. Make this call again.")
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
    if card and turn.takes_back and not refused and (missing := _carried_work(config, index, card, id, turn.folder)):
        raise Refusal(f"{missing} Tell the user this.")  # the claim has brought news of it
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


def _card_in(index: IndexState, session: Actor) -> Card | None:
    return card_of(index.cards, session, _stopped_at(index, session))


def _may_take_back(prompt: _Prompt, card: Card | None) -> bool:
    return prompt.is_typed and card is not None and custody.is_lent_by(card, prompt.session)


def _judge_prompt(prompt: _Prompt, index: IndexState, stopped_at: str | None) -> _Passed:
    config, session = prompt.config, prompt.session
    card, cancelled = card_of(index.cards, session, stopped_at), ""
    if not prompt.is_ours and not prompt.is_automatic:
        cancelled = _note_typing(config, session, stopped_at, str(prompt.payload.get("cwd") or ""))
    if not card:
        return _Passed(cancelled)
    if not prompt.is_ours and (run := runs.active(config, card["id"])):
        _yield_to(config, run, card, session, prompt.is_automatic)
    return _take_back(prompt, card) if _may_take_back(prompt, card) else _on_task(prompt, index, card)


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
        raise Refusal(f"{title_of(run.agent)} is working on this with nobody there, so this session does not go on.")
    if not runs.cancellation(config, run):
        is_first = custody.origin_of(card).is_exactly(session)
        runs.cancel(config, run, f"someone typed in {session.agent}'s session", hand_back=is_first)
        raise Refusal(
            f"{title_of(run.agent)} was working on this with nobody there, and your message has cancelled that:"
            " send it again in a few seconds."
        )


def _take_back(prompt: _Prompt, card: Card) -> _Passed:
    """Lets the prompt pass if the borrower has left. While the claim is under way, the turn's calls wait for it."""
    config, session, name = prompt.config, prompt.session, title_of(card["owner"])
    if failure := _failed_restore(prompt, card):
        return _refuse_once(prompt, card, failure)
    insists = comebacks.has_just_met_idle_owner(config, prompt.id, comebacks.news_of(card))
    _outcome_for(prompt, card, "insist" if insists else "take")
    is_under_way, outcome = comebacks.is_under_way(config, prompt.id), comebacks.outcome_of(config, prompt.id)
    if is_under_way and outcome and outcome.lacks_work:
        raise Refusal(fencing.RESTORING)
    index = read_index(config)
    card = next((latest for latest in index.cards if latest["id"] == card["id"]), card)
    if not custody.refusal(card, session):
        passed = _on_task(prompt, index, card)
        return _Passed(passed.told, f"The work is back from {name}. {passed.notice}".strip(), takes_back=True)
    if not custody.is_lent_by(card, session):
        return _on_task(prompt, index, card)
    if outcome and outcome.told and is_under_way:
        state_db.put(config, records.TOLD_AHEAD, prompt.id, outcome.news)
        with state_db.changing(config, records.GIVEN_UP) as given_up:  # it would let the calls pass if the claim fails
            given_up.pop(card["id"], None)
        return _Passed(outcome.told, f"The work is coming back from {name}.", takes_back=True)
    if outcome and outcome.is_idle and not insists:
        raise Refusal(outcome.refusal)
    if outcome and outcome.refusal:
        return _refuse_once(prompt, card, outcome.refusal)
    return _refuse_once(prompt, card, fencing.undecided(name) if is_under_way else fencing.FAILED)


def _failed_restore(prompt: _Prompt, card: Card) -> str:
    """Returns the last refusal for carried work, while that is still missing. Another try might outlast the hook."""
    config = prompt.config
    last = None if comebacks.is_under_way(config, prompt.id) else comebacks.outcome_of(config, prompt.id)
    if not (last and last.lacks_work and last.news == comebacks.news_of(card)):
        return ""
    return last.refusal if _missing(config, read_index(config), card, prompt.folder) else ""


def _outcome_for(prompt: _Prompt, card: Card, wish: comebacks.Wish) -> comebacks.Outcome | None:
    try:
        comebacks.start(prompt.config, prompt.session.agent, prompt.id, card["id"], wish, prompt.folder)
    except OSError:  # the home cannot be written
        return None
    comebacks.await_end(prompt.config, prompt.id, prompt.deadline)
    return comebacks.outcome_of(prompt.config, prompt.id)


def _on_task(prompt: _Prompt, index: IndexState, card: Card) -> _Passed:
    session, name = prompt.session, title_of(card["owner"])
    if not custody.refusal(card, session):
        _require_carried_work(prompt, index, card)
        # A resume by handoff brings the note itself.
        has_missed = card.get("note") and _is_first_to_tell(prompt, card) and not prompt.is_ours
        files = _carried_work(prompt.config, index, card, prompt.id, prompt.folder)
        if not has_missed:
            return _Passed(files, files)
        files = files or _what_was_restored(prompt, card)
        return _Passed(f"{files}\n{_what_was_missed(prompt, card)}".strip(), files)
    if prompt.is_automatic:
        raise Refusal(fencing.at_a_continuation(card, session, name))
    if card["status"] not in custody.ENDED or not prompt.is_typed:
        return _refuse_once(prompt, card, fencing.at_a_message(card, session, name, _shown_id(index, card)))
    if custody.owns(card, session) or not _is_first_to_tell(prompt, card):
        return _Passed(f"handoff: task {card['id']} is {card['status']}. Do only what the user asks now.")
    return _Passed(_what_was_missed(prompt, card), f"{fencing.whereabouts(card, session, name)}.")


def _is_first_to_tell(prompt: _Prompt, card: Card) -> bool:
    """Notes that the session is told of the task as it now is. False if it has been, or if that cannot be noted."""
    news = comebacks.news_of(card)
    if state_db.read(prompt.config, records.TOLD).get(prompt.id) == news:
        return False
    return state_db.put(prompt.config, records.TOLD, prompt.id, news)


def _refuse_once(prompt: _Prompt, card: Card, sentence: str) -> _Passed:
    """Refuses until a message is sent twice. If that cannot be remembered it would never end, so the prompt passes."""
    text = str(prompt.payload.get("prompt"))
    if turns.is_refused(prompt.config, prompt.id, text, is_first=_is_first_to_tell(prompt, card)):
        raise Refusal(sentence)
    refused = custody.refusal(card, prompt.session)
    assert refused
    told = f"handoff: {refused.code}: {refused.message} {refused.hint}"
    notice = f"{fencing.whereabouts(card, prompt.session, title_of(card['owner']))}, and is not back here."
    return _Passed(f"{told} Answer the user, but leave that task's work alone unless they insist.", notice)


def _what_was_missed(prompt: _Prompt, card: Card) -> str:
    """Returns what the others did and said. If that takes too long to read, it returns the card's note."""
    news = comebacks.news_of(card)
    if state_db.read(prompt.config, records.TOLD_AHEAD).get(prompt.id) == news:
        return ""
    outcome = comebacks.outcome_of(prompt.config, prompt.id)
    if not (outcome and outcome.told and outcome.news == news):
        outcome = _outcome_for(prompt, card, "tell")
    if outcome and outcome.told and outcome.news == news:
        return outcome.told
    from handoff.rules.prompts import return_prompt

    told = return_prompt(card, card.get("note") or "").text
    return f"{told}\n\n`handoff show {card['id']} --full` has all that they were told and said."


def _what_was_restored(prompt: _Prompt, card: Card) -> str:
    outcome = comebacks.outcome_of(prompt.config, prompt.id)
    return outcome.restored if outcome and outcome.news == comebacks.news_of(card) else ""


def _require_carried_work(prompt: _Prompt, index: IndexState, card: Card) -> None:
    """Refuses a prompt during a restore, and one message if work has come back that the folder lacks."""
    config = prompt.config
    if comebacks.is_restoring(config, prompt.id) and not comebacks.await_end(config, prompt.id, prompt.deadline):
        raise Refusal(fencing.RESTORING)
    missing = _missing(config, index, card, prompt.folder) if prompt.is_typed and card.get("note") else []
    captures, record = [mark["mark"] for mark in missing], records.REFUSED_FOR_CARRIED
    is_new = captures and state_db.read(config, record).get(prompt.id) != captures
    if is_new and state_db.put(config, record, prompt.id, captures):
        raise Refusal(fencing.not_restored(_shown_id(index, card)))


def _carried_work(config: Config, index: IndexState, card: Card, session: str, folder: str) -> str:
    """Said once for each capture that the session's folder lacks."""
    missing = _missing(config, index, card, folder)
    captures = [mark["mark"] for mark in missing]
    if not missing or state_db.read(config, records.TOLD_CARRIED).get(session) == captures:
        return ""
    state_db.put(config, records.TOLD_CARRIED, session, captures)
    return f"handoff: {awaited.notice(missing, _shown_id(index, card))}"


def _missing(config: Config, index: IndexState, card: Card, folder: str) -> list[Mark]:
    return awaited.not_applied(config, in_force(index.marks), None, card, folder)


def _shown_id(index: IndexState, card: Card) -> str:
    return short_ids(index.cards, index.snapshots.values()).get(card["id"], card["id"])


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
