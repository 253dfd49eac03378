"""Pure: the events of a session become its blockages."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from handoff.base.times import epoch, stamp
from handoff.formats.vocabulary import WINDOWS
from handoff.operations.history.intervals import Interval
from handoff.operations.scan.events import DETAILS, with_details
from handoff.rules.actors import Actor, named
from handoff.rules.custody import ENDED, origin_of, owner_of
from handoff.rules.gate import LAPSE
from handoff.rules.listing import card_of
from handoff.rules.projects import project_name
from handoff.rules.snapshots import RECENT

if TYPE_CHECKING:
    from handoff.formats.model import Card, Event
    from handoff.formats.results import Blockage

ENDINGS = ("resumed", "taken_over", "dismissed", "expired")


class Episode(NamedTuple):
    """A blockage, with its first stop and those of its retries."""

    blockage: Blockage
    stops: list[Event]


def stops_of(events: list[Event]) -> dict[str, Event]:
    """The stops of one session by their time, each once and with all that later lines say of it."""
    stops: dict[str, Event] = {}
    for event in events:
        if event["type"] == "stopped":
            stops[event["at"]] = with_details(event, stops.get(event["at"], event))
    for event in events:
        if event["type"] == DETAILS and event["at"] in stops:
            stops[event["at"]] = with_details(stops[event["at"]], event)
    return stops


def episodes_of(agent: str, host: str, events: list[Event], now: float) -> Iterator[Episode]:
    """The blockages of one session. Meeting the limit again on a retry is the same blockage."""
    endings = (event for event in events if event["type"] in ENDINGS)
    stops: list[Event] = []
    for event in sorted([*stops_of(events).values(), *endings], key=lambda event: event["at"]):
        if event["type"] == "stopped":
            stops.append(event)
        elif stops:
            yield _episode(agent, host, stops, event["type"], event["at"])
            stops = []
    if stops:
        # It leaves the default listing at the same moment.
        expiry = max(stamp(epoch(stops[-1]["at"]) + RECENT), stops[-1].get("resets_at") or "")
        if expiry < stamp(now):
            yield _episode(agent, host, stops, "expired", expiry)
        else:
            yield _episode(agent, host, stops, "open", None)


def _episode(agent: str, host: str, stops: list[Event], outcome: str, ended_at: str | None) -> Episode:
    first, last = stops[0], stops[-1]
    blockage: Blockage = {
        "agent": agent,
        "host": host,
        "session_id": first["session_id"],
        "title": first["title"],
        "project": project_name(first.get("repository"), first.get("cwd", "")),
        "cwd": first.get("cwd", ""),
        "reason": last["reason"],
        "stopped_at": first["at"],
        "resets_at": last.get("resets_at"),
        "ended_at": ended_at,
        "outcome": outcome,
        "taken_by": None,
        "work": None,
        "account": last.get("account") or None,
        "window": window_of(last),
        "model": last.get("model") or None,
    }
    return Episode(blockage, stops)


def with_task(episode: Episode, cards: list[Card], now: float) -> Episode:
    """Adds to whom the work was handed over and what became of it, for as long as the index has its task."""
    blockage = episode.blockage
    session = Actor(blockage["agent"], blockage["session_id"], blockage["host"])
    if blockage["outcome"] != "taken_over":
        return episode
    made_by_then = [card for card in cards if epoch(card["created_at"]) <= end_of(blockage, now)]
    card = card_of(made_by_then, session, blockage["stopped_at"])
    if not card:
        return episode
    losses = sorted([*card.get("returned", ()), *card["former"]], key=lambda each: each["lost_in"])
    former = [named(each["actor"], each["host"]) for each in losses if each["lost_at"] >= blockage["stopped_at"]]
    takers = [actor.agent for actor in [*former, owner_of(card)] if not actor.is_exactly(session)]
    if card["status"] in ENDED and not card.get("only_resumed"):
        work: str = card["status"]
    elif owner_of(card).is_exactly(origin_of(card)) and card["status"] != "kept":
        work = "handed_back"
    else:
        work = "open"
    return episode._replace(blockage={**blockage, "taken_by": takers[0] if takers else None, "work": work})


def window_of(stop: Event) -> str | None:
    """Another writer may name a window that we do not know."""
    return window if (window := stop.get("window")) in WINDOWS else None


def end_of(blockage: Blockage, now: float) -> float:
    return epoch(blockage["ended_at"]) if blockage["ended_at"] else now


def lost(blockage: Blockage, now: float) -> Interval:
    """The time from the stop to the blockage's end or its reset, whichever came first."""
    start = epoch(blockage["stopped_at"])
    reset = epoch(blockage["resets_at"]) if blockage["resets_at"] else start + LAPSE
    return start, max(start, min(reset, end_of(blockage, now)))
