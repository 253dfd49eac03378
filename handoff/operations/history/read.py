"""Joins the logs to the snapshots, marks and cards, for a period and the one before it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, get_args

from handoff.base.text import scrub
from handoff.base.times import DAY, LATEST, bad_value, epoch, stamp
from handoff.base.typed_times import parse_since
from handoff.formats.vocabulary import HistoryOutcome
from handoff.home.config import Config
from handoff.operations import agent_names
from handoff.operations.history.backfill import is_due
from handoff.operations.history.blockages import episodes_of, with_task
from handoff.operations.history.limits import Traced, trace
from handoff.operations.history.log import Logged, Place, by_session, local_cards, logged
from handoff.operations.history.report import Review
from handoff.operations.history.totals import Cost, totals
from handoff.operations.project_names import project_meant
from handoff.operations.scan.events import stop_events, task_events
from handoff.operations.scan.refresh import observe
from handoff.rules.custody import ENDED
from handoff.rules.fleet import Fleet

if TYPE_CHECKING:
    from handoff.formats.model import Card, Event, Mark
    from handoff.formats.results import Blockage, History


class Filters(NamedTuple):
    agent: str | None
    account: str | None  # LABEL or AGENT@LABEL
    host: str | None
    project: str | None
    outcome: str | None

    def admit(self, blockage: Blockage) -> bool:
        named = self.account == f"{blockage['agent']}@{blockage['account']}"
        wanted = self._replace(account=None) if named else self
        return all(value in (None, blockage.get(field)) for field, value in wanted._asdict().items())


def _require_outcome(outcome: str | None) -> None:
    if outcome is not None and outcome not in get_args(HistoryOutcome):
        raise bad_value("--outcome", outcome, "is not known", f"Use one of: {', '.join(get_args(HistoryOutcome))}.")


def review(config: Config, age: str, filters: Filters) -> Review:
    """The period that `--since AGE` names, after a scan and a short fetch."""
    _require_outcome(filters.outcome)
    since, now = parse_since(age, config.now), config.now
    filters = filters._replace(project=project_meant(config, filters.project))
    seen = observe(config)
    fleet = seen.fleet()
    if filters.agent is not None:
        agent, misspelt = agent_names.filter_of(config, filters.agent)
        filters = filters._replace(agent=agent)
        fleet.problems.extend(misspelt)
    earlier = max(0, 2 * since - now)
    events, marks, problems = logged(config, _first_month(earlier))
    current = {(card["id"], card["created_at"]) for card in fleet.cards}
    left_behind = [card for card in local_cards(config) if (card["id"], card["created_at"]) not in current]

    def period(start: float, end: float) -> Cost:
        month, first, last = _first_month(start), stamp(start), stamp(end)
        traced = _traced(config, fleet, [line for line in events if line[2]["at"] >= month], marks, left_behind)
        return Cost(now, (t for t in traced if first <= t.blockage["stopped_at"] < last and filters.admit(t.blockage)))

    cost = period(since, LATEST)
    history: History = {
        "generated_at": stamp(now),
        "blockages": [blockage for blockage, _ in cost.traced],
        "totals": totals(cost),
        "needs_backfill": is_due(seen, events),
        "problems": scrub([*fleet.problems, *(problem for problem in problems if problem not in fleet.problems)]),
    }
    oldest = epoch(min((event["at"] for _, _, event in events if event["type"] == "stopped"), default=stamp(LATEST)))
    before = period(earlier, since) if oldest < since < now else None
    given = {name: value for name, value in filters._asdict().items() if value is not None}
    return Review(history, since, cost, before, oldest if oldest > earlier + DAY else None, given)


def _first_month(since: float) -> str:
    """One month more, since a stop in the period may be the retry of a blockage that began before it."""
    return stamp(max(0, since - 31 * DAY))[:7]


def _traced(
    config: Config, fleet: Fleet, events: list[Logged], marks: list[Mark], left_behind: list[Card]
) -> list[Traced]:
    """Every blockage with its limits, the newest first. Only the local history has the tasks `left_behind`."""
    of_tasks = (logged for card in [*fleet.cards, *left_behind] for logged in task_events(card))
    sessions = by_session([*events, *_current(fleet), *of_tasks])
    for place, event in _endings(marks, sessions):
        sessions[place].append(event)
    found = (e for (agent, host, _), steps in sessions.items() for e in episodes_of(agent, host, steps, config.now))
    included = (episode for episode in found if not config.excludes(episode.blockage["cwd"]))
    # One that was left open has gone on elsewhere, so its state is not known.
    cards = [*fleet.cards, *(card for card in left_behind if card["status"] in ENDED)]
    traced = trace([with_task(episode, cards, config.now) for episode in included], config.now)
    return sorted(traced, key=lambda each: each.blockage["stopped_at"], reverse=True)


def _current(fleet: Fleet) -> Iterator[Logged]:
    """A stop event for each blocked session, since a writer with only git keeps no log."""
    for snapshot in fleet.snapshots:
        yield from ((snapshot["agent"], snapshot["host"], event) for event in stop_events(snapshot["sessions"]))


def _endings(marks: list[Mark], sessions: dict[Place, list[Event]]) -> Iterator[tuple[Place, Event]]:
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
