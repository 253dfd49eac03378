"""Pure: the one sentence that a person reads when a prompt is refused, because the work is elsewhere."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handoff.base.text import headline
from handoff.rules import custody
from handoff.rules.actors import Actor

if TYPE_CHECKING:
    from handoff.formats.model import Card

_TO_TALK = "send your message again just to talk here"
UNCONFIRMED = f"The work cannot come back until handoff reaches your shared index: try later, or {_TO_TALK}."
MOVED = "The work has just changed hands: send your message again."
RESTORING = "handoff is bringing the carried work into this folder: send your message again in a moment."
FAILED = f"handoff could not take the work back: `handoff doctor` says why, and you can {_TO_TALK}."


def working(name: str, host: str | None, has_word: bool) -> str:
    """`has_word` says that typing handoff in a client hands its work over."""
    where = f" on {headline(host, 60)}" if host else ""
    way = "type handoff in its window or quit it" if has_word else "quit it"
    return f"{name} is still working on this{where}: {way} to get the work back, or {_TO_TALK}."


def idle(name: str) -> str:
    return f"{name} has this work and is waiting for you: send your message again to take the work back here."


def in_background(name: str) -> str:
    return f"{name} is finishing a turn on this in the background: try again when that has ended, or {_TO_TALK}."


def undecided(name: str) -> str:
    return f"handoff is finding out whether {name} has left this work: send your message again in a moment."


def not_restored(ref: str, cause: str = "") -> str:
    """For a message that would go on with files which lack the carried work."""
    first = f"run `handoff carry {ref} --apply` first, or {_TO_TALK}."
    return f"{headline(cause, 300)} The work that was carried for this is not in this folder: {first}".strip()


def at_a_message(card: Card, session: Actor, name: str, ref: str) -> str:
    """For a message that takes nothing back. `name` is the owner's, and `ref` the id that people know the work by."""
    if card["status"] in custody.ENDED or _is_kept(card, session):
        return f"{whereabouts(card, session, name)}: {_TO_TALK}."
    return f"{whereabouts(card, session, name)}: `handoff hand-back {ref}` returns it, or {_TO_TALK}."


def at_a_continuation(card: Card, session: Actor, name: str) -> str:
    """For a session that would go on by itself."""
    sentence = f"{whereabouts(card, session, name)}, so this session does not go on by itself"
    if custody.is_lent_by(card, session):
        return f"{sentence}: once {name} has left, type here to take the work back."
    return f"{sentence}."


def _is_kept(card: Card, session: Actor) -> bool:
    refused = custody.refusal(card, session)
    return refused is not None and refused.code == "TASK_NOT_HAND_BACKABLE"


def whereabouts(card: Card, session: Actor, name: str) -> str:
    """Returns a clause that says what became of work which the session has lost."""
    if card["status"] in custody.ENDED:
        return "This work is finished" if card["status"] == "done" else "This work was called off"
    owner = "a person" if custody.owner_of(card).is_person else name
    handed_over = f"This work was handed over to {owner}"
    return f"{handed_over} for good" if _is_kept(card, session) else handed_over
