"""Turns what a person wants forgotten into an order."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, NamedTuple

from handoff.base.fingerprint import SHORTEST, essence
from handoff.base.text import MAX_TEXT, headline
from handoff.base.times import stamp
from handoff.errors import HandoffError
from handoff.formats.load import load
from handoff.formats.orders import Order, session_name
from handoff.formats.vocabulary import HOST
from handoff.home.config import Config
from handoff.home.forgotten import forgotten_here
from handoff.index.layout import MAIN, card_path
from handoff.index.remote import in_store
from handoff.index.store import Store, template
from handoff.operations.history.log import by_session, logged
from handoff.operations.scan.observation import look
from handoff.rules.custody import ENDED
from handoff.rules.refs import only_one_titled, resolve_id

if TYPE_CHECKING:
    from handoff.formats.model import Card
    from handoff.operations.history.log import Place
    from handoff.rules.fleet import Fleet


class Subject(NamedTuple):
    order: Order
    sessions: list[str]
    tasks: list[str]
    warnings: list[str]


def require_usable(text: str) -> None:
    if len(essence(text)) < SHORTEST or len(text) > MAX_TEXT:
        message = f"The text must have at least {SHORTEST} letters or digits, and at most {MAX_TEXT:,} characters."
        raise HandoffError("BAD_USAGE", message, "Give it on stdin, one text at a time.")
    own_words = (essence(data.decode()) for path, data in template().items() if path.endswith(".md"))
    if any(b" %s " % essence(text) in words for words in own_words):
        message = "That text is so common that the index's own instructions hold it. Nothing was forgotten."
        raise HandoffError("BAD_USAGE", message, "Give it with the words around it, or forget the session.")


def subject_of(config: Config, ref: str | None, text: str | None) -> Subject:
    order = Order(os.urandom(8).hex(), stamp(config.now), config.host)
    if text is not None:
        return Subject(order.with_text(text), [], [], [])
    if ref is None:
        if not (forgotten := forgotten_here(config)):
            raise HandoffError("REF_NOT_FOUND", "Nothing was forgotten in this index.", "Give a REF, or --text.")
        unknown = sorted({each.by for each in forgotten.orders if each.lacks_text()})
        warning = "This machine cannot look for a text that it never held. Run this on {} too."
        return Subject(order, [], [], list(map(warning.format, unknown)))
    fleet, warnings = look(config, since=0).fleet(), []
    try:
        place, cards = _named(config, fleet, ref)
    except HandoffError as error:
        if error.code != "REF_NOT_FOUND" or not (found := only_one_titled(fleet, ref)):
            raise
        name, title = found
        place, cards = _named(config, fleet, name)
        warnings.append(f"Those words name “{headline(title)}”.")
    tasks = [card["id"] for card in cards]
    warnings += [
        f"Task {card['id']} is open, and {card['owner']} loses its steps and effects."
        for card in cards
        if card["status"] not in ENDED
    ]
    order = order.with_names([session_name(*place)] if place else [], tasks)
    return Subject(order, ["/".join(place)] if place else [], tasks, warnings)


def _named(config: Config, fleet: Fleet, ref: str) -> tuple[Place | None, list[Card]]:
    """By an id. A session and the tasks that were made from it go together, since they quote each other."""
    try:
        session, card = resolve_id(fleet, ref)
    except HandoffError as error:
        if error.code != "REF_NOT_FOUND":
            raise
        if expired := _expired_task(config, ref.strip()):
            return _origin(expired), [expired]
        if not (place := _in_history(config, ref)):
            raise
    else:
        if card and (not session or card["id"].startswith(ref.strip())):
            if not (place := _origin(card)):
                return None, [card]
        elif session:
            place = session["agent"], session["host"], session["id"]
    return place, [card for card in fleet.cards if _origin(card) == place]


def _origin(card: Card) -> Place | None:
    return (origin["agent"], origin["host"], origin["id"]) if (origin := card.get("session")) else None


def _expired_task(config: Config, id: str) -> Card | None:
    """A task that has left the tree, by its whole id."""
    if not re.fullmatch(HOST, id):
        return None
    search = "log", "-1", "--format=%H", "--diff-filter=AM", MAIN, "--", (path := card_path(id))
    if not (commit := in_store(config, *search).text):
        return None
    with Store(config) as store:
        card: Card = load("card", store.read(commit, path), path)
    return card


def _in_history(config: Config, ref: str) -> Place | None:
    """A session that is no longer stopped, by its id."""
    *where, id = ref.strip().split("/")
    placed = [place for place in by_session(logged(config)[0]) if id and where in ([], list(place[:2]))]
    found = [place for place in placed if place[2] == id] or [place for place in placed if place[2].startswith(id)]
    if len(found) > 1:
        names = ", ".join("/".join(place) for place in found[:5])
        raise HandoffError("REF_AMBIGUOUS", f"{len(found)} earlier sessions match.", f"Name one: {names}")
    return next(iter(found), None)
