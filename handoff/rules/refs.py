"""Pure: finds the task, the session or both that a REF names."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from typing import TYPE_CHECKING

from handoff.base.text import headline, some, title_with_id
from handoff.errors import HandoffError
from handoff.formats.vocabulary import HOST
from handoff.rules.actors import Actor
from handoff.rules.custody import ENDED, involves, is_open_task, owner_of, owns, work_title
from handoff.rules.fleet import Fleet, dismissals
from handoff.rules.listing import all_sessions, card_of, party, short_ids, stop_key, unstopped_sessions

if TYPE_CHECKING:
    from handoff.formats.model import Card, Mark
    from handoff.formats.results import ListedSession

_MAX_NAMED = 8


def resolve(fleet: Fleet, ref: str) -> tuple[ListedSession | None, Card | None]:
    """At least one of the two."""
    return _resolved(fleet, ref)[1:]


def _resolved(fleet: Fleet, ref: str) -> tuple[str, ListedSession | None, Card | None]:
    """Also the REF as an id. Only one that fits no id is taken for words from a title."""
    try:
        return ref, *resolve_id(fleet, ref)
    except HandoffError as error:
        if error.code != "REF_NOT_FOUND":
            raise
        if not (id := _by_title(fleet, ref)):
            if near := _nearly_titled(fleet, ref):
                error.hint = f"Did you mean {some(near, _MAX_NAMED)}?"
            raise
    return id, *resolve_id(fleet, id)


def _by_title(fleet: Fleet, words: str) -> str | None:
    """What is still listed or open comes first. A task and its sessions count as one."""
    sessions, dismissed = all_sessions(fleet), dismissals(fleet.marks)
    tasks = {card["id"]: card for card in fleet.cards if card["status"] not in ENDED}
    listed = [s for s in sessions if "task" not in s and stop_key(s) not in dismissed]
    current = [
        *((full_name(session), session["title"]) for session in listed),
        *((session["task"], session["title"]) for session in sessions if session.get("task") in tasks),
        *((id, card["session"]["title"]) for id, card in tasks.items() if "session" in card),
        *((id, card["goal"]) for id, card in tasks.items()),
    ]
    short = {full_name(session): session["ref"] for session in sessions} | short_ids(fleet.cards, fleet.snapshots)
    return titled(current, words, short) or titled([(full_name(s), s["title"]) for s in sessions], words, short)


def _nearly_titled(fleet: Fleet, words: str) -> list[str]:
    """Names the work whose title has, for each of the words, one that is spelt much like it."""
    from difflib import get_close_matches

    titles = {session["ref"]: session["title"] for session in all_sessions(fleet) if "task" not in session}
    ids = short_ids(fleet.cards, fleet.snapshots)
    titles |= {ids[card["id"]]: work_title(card) for card in fleet.cards}
    wanted = _words(words)
    return [
        title_with_id(title, name)
        for name, title in titles.items()
        if wanted and all(get_close_matches(word, _words(title), cutoff=0.8) for word in wanted)
    ]


def only_one_titled(fleet: Fleet, words: str) -> tuple[str, str] | None:
    """Returns the name and the title of what the words fit. Unlike `resolve`, it does not prefer what is current."""
    titles = {session.get("task") or full_name(session): session["title"] for session in all_sessions(fleet)}
    titles |= {card["id"]: work_title(card) for card in fleet.cards}
    name = titled(list(titles.items()), words)
    return (name, titles[name]) if name else None


def titled(titles: list[tuple[str, str]], words: str, short: Mapping[str, str] | None = None) -> str | None:
    """Of pairs of a name and a title, the one name whose title has all the words. A whole title wins.

    Where several fit, the error lists them, each by its `short` name if it has one.
    """
    wanted = _words(words)
    fitting = [pair for pair in titles if _fits(pair[1], wanted)]
    found = dict([pair for pair in fitting if _words(pair[1]) == wanted] or fitting)
    if len(found) > 1:
        raise _ambiguous(words, [title_with_id(title, (short or {}).get(name, name)) for name, title in found.items()])
    return next(iter(found), None)


def _words(text: str) -> list[str]:
    """Without case, full-width forms, and the punctuation around each."""
    return re.findall(r"\w(?:\S*\w)?", unicodedata.normalize("NFKC", text).casefold())


def _fits(title: str, words: list[str]) -> bool:
    return bool(words) and all(_has(title, word) for word in words)


def _has(title: str, word: str) -> bool:
    """Four letters may stand for a longer word. Chinese has no spaces, so there any part will do."""
    start = r"(?<![a-z0-9])" if word[0].isascii() else ""
    end = r"(?![a-z0-9])" if word.isascii() and (len(word) < 4 or word.isdigit()) else ""
    return re.search(start + re.escape(word) + end, " ".join(_words(title))) is not None


def full_name(session: ListedSession) -> str:
    return f"{session['agent']}/{session['host']}/{session['id']}"


def find(sessions: list[ListedSession], ref: str) -> ListedSession:
    """By its id. A whole one wins over a longer one that begins with it."""
    *place, id = ref.strip().split("/")
    placed = [s for s in sessions if id and place in ([], [s["agent"], s["host"]])]
    found = [s for s in placed if s["id"] == id] or [s for s in placed if s["id"].startswith(id)]
    if not found:
        hint = "See `handoff list --all-agents`."
        raise HandoffError("REF_NOT_FOUND", f"No stop has {headline(ref)!r} as its id or in its title.", hint)
    if len(found) > 1:
        raise _ambiguous(ref, [title_with_id(session["title"], session["ref"]) for session in found])
    return found[0]


def resolve_id(fleet: Fleet, ref: str) -> tuple[ListedSession | None, Card | None]:
    """A whole id wins over a prefix."""
    ref, sessions = ref.strip(), all_sessions(fleet)
    cards = [card for card in fleet.cards if card["id"] == ref]
    unstopped = [session for session in unstopped_sessions(fleet) if party(session) not in map(party, sessions)]
    if not cards:
        try:
            session = find([*sessions, *unstopped], ref)
        except HandoffError as error:
            cards = _by_prefix(fleet, ref)
            if error.code != "REF_NOT_FOUND" or not cards:
                raise
        else:
            card = card_of(fleet.cards, party(session), session["stopped_at"])
            whole = ref.rpartition("/")[2] == session["id"]
            cards = [] if whole else [c for c in fleet.cards if c["id"].startswith(ref) and c is not card]
            if cards:
                raise _ambiguous(ref, [session["id"], *(card["id"] for card in cards)])
            if not card or session not in unstopped:
                return session, card
            cards = [card]
    if len(cards) > 1:
        raise _ambiguous(ref, [card["id"] for card in cards])
    stops = [s for s in sessions if involves(cards[0], party(s)) and s.get("task") == cards[0]["id"]]
    return max(stops, key=lambda session: session["stopped_at"], default=None), cards[0]


def captures_named(marks: list[Mark], ref: str) -> list[Mark]:
    """Returns a capture by its whole id, or those of one session or task, as their marks name it. There may be none.

    It needs neither the stop nor the card, which a capture can outlast.
    """
    ref, captures = ref.strip(), [mark for mark in marks if mark["type"] == "carry"]
    if whole := [mark for mark in captures if mark["mark"] == ref]:
        return whole
    *place, id = ref.split("/")
    names: dict[str, list[Mark]] = {}
    for mark in captures:
        if place in ([], [mark.get("agent"), mark.get("host")]):
            name = mark.get("task") or f"{mark.get('agent')}/{mark.get('host')}/{mark.get('session_id')}"
            names.setdefault(name, []).append(mark)
    ids = {name: name.rpartition("/")[2] for name in names}
    found = [name for name in ids if ids[name] == id] or [name for name in ids if id and ids[name].startswith(id)]
    if len(found) > 1:
        raise _ambiguous(ref, found)
    titles = [(name, own[-1].get("title", "")) for name, own in names.items() if "/" in name]
    return names.get(found[0] if found else titled(titles, ref) or "", [])


def session_to_resume(fleet: Fleet, ref: str) -> tuple[Actor | None, Card | None]:
    """A task stands for its owner's session, stopped or not. Where the owner has none, for its latest stop."""
    ref, listed, card = _resolved(fleet, ref)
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
        "REF_AMBIGUOUS",
        f"{headline(ref)!r} matches {len(names)} stops or tasks.",
        f"Name one: {some(names, _MAX_NAMED)}",
    )


def task_of(fleet: Fleet, ref: str | None, actor: Actor | None = None, by_word: bool = False) -> Card:
    """With no REF, the one open task that the actor owns.

    A word that could be a task's id is looked for in titles only `by_word`: scripts ask whether such a task exists.
    """
    if ref is None:
        own = [card for card in fleet.cards if actor and card["status"] not in ENDED and owns(card, actor)]
        if len(own) != 1:
            still_open = [card for card in fleet.cards if is_open_task(card)]
            hint = f"Name one: {_listed(fleet, still_open)}" if still_open else "See `handoff task list`."
            raise HandoffError("TASK_REQUIRED", "No task was named, and none is implied.", hint)
        return own[0]
    try:
        card = (resolve if by_word or not re.fullmatch(HOST, ref.strip()) else resolve_id)(fleet, ref)[1]
    except HandoffError as error:
        if error.code != "REF_NOT_FOUND":
            raise
        card = None
    if not card:
        hint = "See `handoff task list`. `handoff take` makes the task for a session."
        if alike := [card for card in fleet.cards if is_open_task(card) and _fits(work_title(card), _words(ref))]:
            hint = f"Here one word alone must be an id. Did you mean {_listed(fleet, alike)}?"
        raise HandoffError("TASK_NOT_FOUND", f"There is no task {headline(ref)!r}.", hint)
    return card


def _listed(fleet: Fleet, cards: list[Card]) -> str:
    ids = short_ids(fleet.cards, fleet.snapshots)
    return some([title_with_id(work_title(card), ids[card["id"]]) for card in cards], _MAX_NAMED)
