"""Pure: finds the task, the session or both that a REF names."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handoff.base.text import headline
from handoff.errors import HandoffError
from handoff.rules.actors import Actor
from handoff.rules.custody import ENDED, involves, owner_of, owns
from handoff.rules.fleet import Fleet
from handoff.rules.listing import all_sessions, card_of, find, party

if TYPE_CHECKING:
    from handoff.formats.model import Card
    from handoff.formats.results import ListedSession


def resolve(fleet: Fleet, ref: str) -> tuple[ListedSession | None, Card | None]:
    """At least one of the two. A whole id wins over a prefix."""
    ref, sessions = ref.strip(), all_sessions(fleet)
    cards = [card for card in fleet.cards if card["id"] == ref]
    if not cards:
        try:
            session = find(sessions, ref)
        except HandoffError as error:
            cards = _by_prefix(fleet, ref)
            if error.code != "REF_NOT_FOUND" or not cards:
                raise
        else:
            card = card_of(fleet.cards, party(session), session["stopped_at"])
            whole = ref.rpartition("/")[2] == session["id"]
            cards = [] if whole else [c for c in fleet.cards if c["id"].startswith(ref) and c is not card]
            if not cards:
                return session, card
            raise _ambiguous(ref, [session["id"], *(card["id"] for card in cards)])
    if len(cards) > 1:
        raise _ambiguous(ref, [card["id"] for card in cards])
    stops = [s for s in sessions if involves(cards[0], party(s)) and s.get("task") == cards[0]["id"]]
    return max(stops, key=lambda session: session["stopped_at"], default=None), cards[0]


def session_to_resume(fleet: Fleet, ref: str) -> tuple[Actor | None, Card | None]:
    """A task stands for its owner's session, stopped or not. Where the owner has none, for its latest stop."""
    listed, card = resolve(fleet, ref)
    stops = [stop for stop in (listed, card.get("session") if card else None) if stop]
    if card and card["id"].startswith(ref.strip()):
        if (owner := owner_of(card)).session and not owner.is_person:
            return owner, card
    else:
        stops = [stop for stop in stops if stop["id"].startswith(ref.strip().rpartition("/")[2])]
    return party(stops[0]) if stops else None, card


def _by_prefix(fleet: Fleet, ref: str) -> list[Card]:
    """Also by the session that a card was made from, which may no longer be stopped."""
    tail = ref.rpartition("/")[2]
    found = [
        c
        for c in fleet.cards
        if tail and (c["id"].startswith(ref) or ("session" in c and c["session"]["id"].startswith(tail)))
    ]
    return [card for card in found if card["status"] not in ENDED] or found


def _ambiguous(ref: str, names: list[str]) -> HandoffError:
    return HandoffError(
        "REF_AMBIGUOUS", f"{headline(ref)!r} matches more than one.", f"Name one: {', '.join(names[:5])}"
    )


def task_of(fleet: Fleet, ref: str | None, actor: Actor | None = None) -> Card:
    """With no REF, the one open task that the actor owns."""
    if ref is None:
        own = [card for card in fleet.cards if actor and card["status"] not in ENDED and owns(card, actor)]
        if len(own) != 1:
            raise HandoffError("TASK_REQUIRED", "No task was named, and none is implied.", "See `handoff task list`.")
        return own[0]
    try:
        card = resolve(fleet, ref)[1]
    except HandoffError as error:
        if error.code != "REF_NOT_FOUND":
            raise
        card = None
    if not card:
        hint = "See `handoff task list`. `handoff take` makes the task for a session."
        raise HandoffError("TASK_NOT_FOUND", f"There is no task {headline(ref)!r}.", hint)
    return card
