"""Pure: the lines that a session's transcript adds to its log. A logged line is never rewritten."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from handoff.base.text import scrub
from handoff.base.times import CLOCK_SLACK, epoch
from handoff.operations.history.blockages import episodes_of, stops_of
from handoff.operations.scan.events import DETAILS, details_of, key, with_details

if TYPE_CHECKING:
    from handoff.formats.model import Event


def additions(found: list[Event], known: list[Event], account: str) -> Iterator[Event]:
    """The events that are missing, and what the logged stops lack. `account` is that of the session's folder."""
    keys = set(map(key, known))
    # Of two stops in one second the log has only the last.
    events = {key(event): event for event in _aligned(found, known)}
    yield from (event for name, event in events.items() if name not in keys)
    for stop in stops_of(known).values():
        line: Event = {"type": DETAILS, "session_id": stop["session_id"], "at": stop["at"], "account": account}
        line = with_details(line, events.get(key(stop), stop))
        if not scrub(details_of(line)).items() <= details_of(stop).items():
            yield line


def _aligned(found: list[Event], known: list[Event]) -> Iterator[Event]:
    """A scan may have dated a stop by slightly earlier evidence, which is gone now. That stop keeps its logged time."""
    logged = sorted((event for event in known if event["type"] != DETAILS), key=lambda event: event["at"])
    previous = ""
    for event in found:
        last = next((earlier for earlier in reversed(logged) if previous < earlier["at"] <= event["at"]), event)
        is_near = epoch(event["at"]) - epoch(last["at"]) < CLOCK_SLACK
        is_same = is_near and last["type"] == event["type"] == "stopped"
        yield {**event, "at": last["at"]} if is_same else event
        previous = event["at"]


def new_blockages(known: list[Event], added: list[Event]) -> int:
    before, after = (len(list(episodes_of("", "", events, now=0))) for events in (known, known + added))
    return max(0, after - before)
