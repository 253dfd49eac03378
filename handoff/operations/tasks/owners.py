"""Taking a task over, handing it back, ending it, and shutting an agent out."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Container
from functools import partial
from typing import TYPE_CHECKING, cast

from handoff.base.text import headline
from handoff.base.times import epoch, stamp
from handoff.errors import HandoffError
from handoff.formats.vocabulary import require_agent_name
from handoff.home import runs
from handoff.home.config import Config
from handoff.index.contents import IndexState
from handoff.index.layout import Change
from handoff.index.store import Store
from handoff.operations import intake
from handoff.operations.entries import mark_change, new_mark
from handoff.operations.scan.observation import Observation, look
from handoff.operations.scan.refresh import record
from handoff.operations.tasks.files import project_of
from handoff.operations.tasks.ledger import Decision, Ledger, require_welcome
from handoff.rules import custody
from handoff.rules.absence import Absences
from handoff.rules.actors import HUMAN, Actor
from handoff.rules.chain import hand_back_note
from handoff.rules.fleet import Fleet, in_force, revoked
from handoff.rules.listing import captures_of, party, restorable, shown_id
from handoff.rules.progress import new_entry
from handoff.rules.refs import resolve, task_of

if TYPE_CHECKING:
    from handoff.formats.continuing import Run
    from handoff.formats.model import Card, StoppedSession
    from handoff.formats.results import HandedBack, ListedSession, Restored, Revoked, Taken

    BriefWriter = Callable[[Observation, StoppedSession | None, Card, Restored | None], str]

_READERS_OWN = ("ref", "task", "owner", "owner_left", "reset_passed")


def _moved(seen: Observation, fleet: Fleet, card: Card, actor: Actor, move: Callable[[Fleet, Card], Card]) -> Card:
    """Every change of owner goes through here. It starts from a card that has taken in what the owner leaves."""
    trial = move(fleet, card)  # a refusal comes before any conversation is read
    if trial["epoch"] == card["epoch"] and trial["status"] not in custody.ENDED:
        return move(fleet, intake.with_stops(seen, fleet, card))
    return move(fleet, intake.with_leaver(seen, fleet, card, actor))


def take(
    seen: Observation,
    ref: str,
    actor: Actor,
    *,
    to: Actor | None,
    keep: bool,
    force: bool,
    restored: Restored | None,
    write_brief: BriefWriter,
    expected: Card | None = None,
    present: Container[str] = (),
    claim: custody.ClaimTerms | None = None,
) -> tuple[Card, Taken]:
    """With `expected`, only if the card has not been written since it was that. A dry run writes nothing.

    `present` are the captures that the taker's checkout has already.
    """

    def move(fleet: Fleet, card: Card) -> Card:
        stopped = Absences(fleet).has_stopped(card, actor)
        taken = custody.take(card, actor, fleet.now, to=to, keep=keep, force=force, owner_stopped=stopped)
        had_it = any(former["actor"] == taken["owner"] for former in card["former"])
        if had_it and custody.owner_of(taken).session and taken["epoch"] != card["epoch"]:
            taken["note"] = hand_back_note(card, taken["owner"], captures_of(fleet, None, card), None)
        return custody.with_claim(taken, claim) if claim else taken

    def decide(fleet: Fleet) -> Decision:
        if to:
            require_welcome(fleet, to)
        card = card_for(fleet, ref)
        if expected and _version(card) != _version(expected):
            raise HandoffError("TASK_OWNED", f"Task {card['id']} has just gone to {card['owner']}.", "Look again.")
        card = _moved(seen, fleet, card, actor, move)
        return Decision(card, f"{'kept' if keep else 'taken'} by {card['owner']}")

    ledger = Ledger(seen, actor)
    card = decide(seen.fleet()).card if seen.config.dry_run else ledger.claim(decide)
    fleet = ledger.seen.fleet()
    session = resolve(fleet, ref if seen.config.dry_run else card["id"])[0] or card.get("session")
    return card, {
        "task": card["id"],
        "title": custody.work_title(card),
        "owner": card["owner"],
        "epoch": card["epoch"],
        "brief": write_brief(ledger.seen, session, card, restored),
        "warnings": [*_whose(fleet, card), *([] if restored else _waiting_work(fleet, card, present))],
    }


def _whose(fleet: Fleet, card: Card) -> list[str]:
    people, host = fleet.people(), card["project"]["host"]
    return [] if people.is_mine(host) else [f"This is the work of {headline(people.of(host) or '')}, on {host}."]


def _version(card: Card) -> tuple[str, int, str | None]:
    """Tells two writings of a card apart. One that was made offline has kept its revision."""
    return card["id"], card["revision"], card.get("nonce")


def _waiting_work(fleet: Fleet, card: Card, present: Container[str]) -> list[str]:
    command = f"handoff carry {shown_id(fleet, card['id'])} --apply"
    return [
        f"Carried work from {mark['carried']['by']} is waiting. Unless you have it already, run `{command}` in a clone."
        for mark in restorable(fleet.marks, captures_of(fleet, None, card))
        if mark["mark"] not in present
    ]


def undo_unused_take(seen: Observation, before: Card, actor: Actor) -> Card:
    """For an agent that was given the task and then failed to start."""

    def decide(fleet: Fleet) -> Decision:
        card = custody.without_unused_take(card_for(fleet, before["id"]), before)
        return Decision(card, f"back with {card['owner']}, because the launch failed")

    return Ledger(seen, actor).claim(decide)


def note_end(seen: Observation, run: Run) -> Card:
    """Logs that an agent which handoff started has exited, and what it changed, if the task is still its own."""
    changes = intake.changes_of(seen, run)

    def decide(fleet: Fleet) -> Decision:
        card = task_of(fleet, run.task)
        is_news = runs.holds(run, card) and card["status"] not in custody.ENDED and not card.get("owner_ended")
        owner = custody.owner_of(card)
        # If the clock was set back, a reply that seems later than the end would count as a new sign of life.
        at = max(fleet.now, _last_reply(seen, owner))
        entry = new_entry(card, "ended", owner, at)
        if changes and not custody.is_only_resumed(card):
            entry["changes"] = changes
        return Decision(card, f"{card['owner']} has exited", entry if is_news else None)

    return Ledger(seen, Actor(HUMAN, None, seen.config.host)).note(decide, ask_remote=False)


def close_job(seen: Observation, run: Run) -> None:
    """Ends a job of `run --prompt` whose headless agent has ended by itself. A write in doubt refuses that.

    A job whose first agent left no session is stopped, since nothing else has its whole prompt.
    """
    person = Actor(HUMAN, None, seen.config.host)
    has_ended = run.state == "ended" and not run.in_terminal
    if not has_ended and (run.action != "start" or run.session or run.alarm):
        return

    def decide(fleet: Fleet) -> Decision:
        card = task_of(fleet, run.task)
        if not runs.holds(run, card):
            return Decision(card, "it has gone on")
        if has_ended:
            return Decision(
                custody.finish(intake.with_stops(seen, fleet, card), person, fleet.now), "its job has ended"
            )
        return Decision(custody.stop(card, person, fleet.now, owner_stopped=True), "its first agent left no session")

    Ledger(seen, person).claim(decide)


def _last_reply(seen: Observation, session: Actor) -> float:
    file = seen.local.file_of(session.agent, session.session) if session.session else None
    return file.facts.get("replied", 0) if file else 0


def is_in_mid_turn(seen: Observation, session: Actor) -> bool:
    """Whether its last turn has no end. Such a session is listed as stopped only once it is known to be dead."""
    file = seen.local.file_of(session.agent, session.session) if session.session else None
    return bool(file and file.facts.get("open"))


def close_spent_claims(seen: Observation) -> Observation:
    """Ends the claims of this machine's resumed sessions that have been left, and are stopped no longer."""

    def close(id: str, fleet: Fleet) -> Decision:
        card = task_of(fleet, id)
        if card in _spent_claims(seen, fleet):
            # An ended task covers its session's earlier stops, so this time is the session's own and not the clock's.
            at = stamp(_last_reply(seen, custody.owner_of(card)) - 1)
            card = {**card, "status": "done", "ended_at": at, "ended_by": card["owner"], "effects": []}
        return Decision(card, "its session has gone on")

    for card in _spent_claims(seen, seen.fleet()):
        ledger = Ledger(seen, Actor(HUMAN, None, seen.config.host))
        ledger.claim(partial(close, card["id"]))
        seen = ledger.seen
    return seen


def _spent_claims(seen: Observation, fleet: Fleet) -> list[Card]:
    stopped = {session["id"] for snapshot in seen.local.snapshots.values() for session in snapshot["sessions"]}
    spent = []
    for card in filter(custody.is_only_resumed, fleet.cards):
        owner = custody.owner_of(card)
        is_left_here = card["status"] not in custody.ENDED and card.get("owner_ended") and owner.host == fleet.host
        if not is_left_here or owner.session in stopped or is_in_mid_turn(seen, owner):
            continue
        if _last_reply(seen, owner) > epoch(custody.resumed_from(card)):
            spent.append(card)
    return spent


def card_for(fleet: Fleet, ref: str) -> Card:
    """The task that a REF names, or the card that taking its session would start from."""
    session, card = resolve(fleet, ref)
    if card:
        return card
    assert session
    return card_from(fleet, session)


def card_from(fleet: Fleet, session: ListedSession) -> Card:
    """For a stop that has no task."""
    # The same on every machine, so that two who take one session contend for one card.
    stem = "t-" + hashlib.sha256("/".join((session["agent"], session["host"], session["id"])).encode()).hexdigest()[:10]
    earlier = sum(card["id"].startswith(stem) for card in fleet.cards)
    id, work = f"{stem}-{earlier + 1}" if earlier else stem, session.get("work", {})
    card = custody.new_card(id, work.get("goal") or session["title"], party(session), project_of(session), fleet.now)
    card["session"] = cast("StoppedSession", {key: value for key, value in session.items() if key not in _READERS_OWN})
    card["owner_ended"] = True
    return card


def hand_back(seen: Observation, ref: str | None, actor: Actor, note: str | None) -> HandedBack:
    def move(fleet: Fleet, card: Card) -> Card:
        if card["status"] in custody.ENDED:
            custody.require_owner(card, actor)
        told = hand_back_note(card, card["origin"]["actor"], captures_of(fleet, None, card), note)
        return custody.hand_back(card, actor, fleet.now, told)

    def decide(fleet: Fleet) -> Decision:
        card = _moved(seen, fleet, task_of(fleet, ref, actor, by_word=True), actor, move)
        return Decision(card, f"handed back to {card['owner']}")

    card = Ledger(seen, actor).claim(decide)
    return {
        "task": card["id"],
        "title": custody.work_title(card),
        "owner": card["owner"],
        "epoch": card["epoch"],
        "note": card.get("note"),
    }


def stop(seen: Observation, ref: str, actor: Actor) -> Card:
    def move(fleet: Fleet, card: Card) -> Card:
        return custody.stop(card, actor, fleet.now, Absences(fleet).has_stopped(card, actor))

    def decide(fleet: Fleet) -> Decision:
        return Decision(_moved(seen, fleet, card_for(fleet, ref), actor, move), f"stopped by {actor}")

    return Ledger(seen, actor).claim(decide)


def finish(seen: Observation, ref: str | None, actor: Actor, unchanged_since: Card | None = None) -> Card:
    def decide(fleet: Fleet) -> Decision:
        card = task_of(fleet, ref, actor, by_word=actor.is_person)
        if unchanged_since and _has_gone_on(card, unchanged_since):
            raise HandoffError("TASK_OWNED", "The work has gone on meanwhile.")
        return Decision(as_finished(seen, fleet, card, actor), "done")

    return Ledger(intake.catch_up(seen), actor).claim(decide)


def _has_gone_on(card: Card, before: Card) -> bool:
    return (card["epoch"], card["active_at"]) != (before["epoch"], before["active_at"])


def as_finished(seen: Observation, fleet: Fleet, card: Card, actor: Actor) -> Card:
    """Returns the card as done, or raises why it cannot be. It writes nothing."""
    headless = (run for run in runs.of_task(seen.config, card["id"]) if not run.in_terminal)
    is_headless = not actor.is_person and any(runs.is_at_work(seen.config, run) for run in headless)
    if seen.config.env.get(runs.RUN_VARIABLE) or is_headless:
        raise HandoffError("PERSON_REQUIRED", "Only a person may call a headless run's work done.", "Just end.")
    return custody.finish(intake.with_stops(seen, fleet, card), actor, fleet.now)


def ask(config: Config, ref: str, actor: Actor, question: str) -> Card:
    return Ledger(look(config), actor).claim(
        lambda p: Decision(custody.ask(task_of(p, ref), actor, p.now, question), f"{actor} asks for approval")
    )


def ask_for_owner(seen: Observation, ref: str, question: str) -> Card:
    """For an agent that has stopped, and so cannot ask. A stop that has no task gets one."""

    def decide(fleet: Fleet) -> Decision:
        card = intake.with_stops(seen, fleet, card_for(fleet, ref))
        asked = custody.ask(card, custody.owner_of(card), fleet.now, question)
        return Decision({**asked, "active_at": card["active_at"]}, "handoff asks for approval")

    return Ledger(seen, Actor(HUMAN, None, seen.config.host)).claim(decide)


def answer(config: Config, ref: str, actor: Actor, approved: bool) -> Card:
    verb = "approved" if approved else "denied"

    def decide(fleet: Fleet) -> Decision:
        card = task_of(fleet, ref, by_word=True)
        return Decision(custody.answer(card, actor, fleet.now, approved), f"{verb} by {actor}")

    return Ledger(look(config), actor).claim(decide)


def revoke(config: Config, agent: str, actor: Actor, undo: bool) -> Revoked:
    custody.require_person(actor, "shut an agent out, or let it back in")
    require_agent_name(agent)
    if agent == HUMAN and not undo:  # the first release accepted it, so it can still be undone
        raise HandoffError("BAD_USAGE", "A person cannot be shut out.", "Name an agent.")

    def edit(store: Store, index: IndexState) -> Change | None:
        marks = revoked(in_force(index.marks), agent)
        if bool(marks) != undo:
            return None
        mark = new_mark(config, "undo" if undo else "revoke")
        mark |= {"undoes": [cancelled["mark"] for cancelled in marks]} if undo else {"agent": agent}
        return mark_change(store, index, mark, f"{'Let in' if undo else 'Revoke'} {agent}")

    record(look(config), edit)
    return {"agent": agent, "revoked": not undo}
