"""Reads the months that a question needs, from main and from the history that was kept local."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from handoff.base.text import scrub
from handoff.base.times import DAY, bad_value, stamp
from handoff.home.config import Config
from handoff.index.contents import load_entries
from handoff.index.layout import LOCAL, MAIN, kind_of, read_ref
from handoff.index.store import Store
from handoff.operations.history.blockages import fold, totals
from handoff.operations.scan.events import stop_events
from handoff.rules.fleet import Fleet, in_force

if TYPE_CHECKING:
    from handoff.formats.model import Event, Mark
    from handoff.formats.results import Blockage, History, Problem

Outcome = Literal["resumed", "taken_over", "dismissed", "expired", "open"]
Logged = tuple[str, str, "Event"]  # agent, host, event


class Filters(NamedTuple):
    agent: str | None
    host: str | None
    project: str | None
    outcome: str | None

    def admit(self, blockage: Blockage) -> bool:
        return all(wanted in (None, blockage.get(field)) for field, wanted in self._asdict().items())


def require_outcome(outcome: str | None) -> None:
    if outcome is not None and outcome not in get_args(Outcome):
        raise bad_value("--outcome", outcome, "is not known", f"Use one of: {', '.join(get_args(Outcome))}.")


def logged(config: Config, since: float) -> tuple[list[Logged], list[Mark], list[Problem]]:
    # One month more, since a stop in the period may be the retry of a blockage that began before it.
    first = stamp(max(0, since - 31 * DAY))[:7]
    events, marks, problems = [], [], []

    def wanted(path: str) -> bool:
        return kind_of(path) == "mark" or (kind_of(path) == "event" and os.path.basename(path) >= first)

    with Store(config) as store:
        for ref, cache in (MAIN, "history"), (LOCAL, "local-history"):
            if not (commit := read_ref(config.store, ref)):
                continue
            for path, entry in load_entries(store, commit, cache, wanted).items():
                problems += entry["problems"]
                if kind_of(path) == "mark":
                    marks += entry["values"]
                else:
                    _, agent, host, _ = path.split("/")
                    events += [(agent, host, event) for event in entry["values"]]
    return events, in_force(marks), problems


def history(config: Config, fleet: Fleet, since: float, filters: Filters) -> History:
    events, marks, problems = logged(config, since)
    sessions: dict[tuple[str, str, str], list[Event]] = {}
    for agent, host, event in [*events, *_current(fleet), *_takeovers(fleet)]:
        sessions.setdefault((agent, host, event["session_id"]), []).append(event)
    for place, event in _endings(marks, sessions):
        sessions[place].append(event)
    found = [b for (agent, host, _), steps in sessions.items() for b in fold(agent, host, steps, config.now)]
    start = stamp(since)
    found = [b for b in found if b["stopped_at"] >= start and not config.excludes(b["cwd"])]
    found = [b for b in found if filters.admit(b)]
    return {
        "generated_at": stamp(config.now),
        "blockages": sorted(found, key=lambda blockage: blockage["stopped_at"], reverse=True),
        "totals": totals(found, config.now),
        "problems": scrub([*fleet.problems, *(problem for problem in problems if problem not in fleet.problems)]),
    }


def _current(fleet: Fleet) -> Iterator[Logged]:
    """A stop event for each blocked session, since a writer with only git keeps no log."""
    for snapshot in fleet.snapshots:
        yield from ((snapshot["agent"], snapshot["host"], event) for event in stop_events(snapshot["sessions"]))


def _takeovers(fleet: Fleet) -> Iterator[Logged]:
    for card in fleet.cards:
        for former in card["former"]:
            agent, _, session = former["actor"].partition(":")
            yield agent, former["host"] or "", {"type": "taken_over", "session_id": session, "at": former["lost_at"]}
        if made := card.get("session"):
            kind = "dismissed" if card["epoch"] == 1 else "taken_over"
            if card["epoch"] > 1 or card["status"] == "stopped":
                at = max(card["created_at"], made["stopped_at"])
                yield made["agent"], made["host"], {"type": kind, "session_id": made["id"], "at": at}


def _endings(
    marks: list[Mark], sessions: dict[tuple[str, str, str], list[Event]]
) -> Iterator[tuple[tuple[str, str, str], Event]]:
    for mark in marks:
        if mark["type"] == "dismiss" and (place := (mark["agent"], mark["host"], mark["session_id"])) in sessions:
            # It names one stop, so whatever its writer's clock said, it falls between that stop and the next.
            later = [e["at"] for e in sessions[place] if e["type"] == "stopped" and e["at"] > mark["stopped_at"]]
            at = mark["at"] if all(mark["at"] < stop for stop in later) else mark["stopped_at"]
            yield place, {"type": "dismissed", "session_id": place[2], "at": max(at, mark["stopped_at"])}
        elif mark["type"] == "retire":
            for place in sessions:
                if place[1] == mark["host"]:
                    yield place, {"type": "expired", "session_id": place[2], "at": mark["through"]}
