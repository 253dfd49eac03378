"""Pure: the tables and sentences that the terminal and the page both show."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from handoff.agents import title_of
from handoff.base.times import DAY, epoch, span
from handoff.operations.history.intervals import hours
from handoff.operations.history.limits import Limit
from handoff.operations.history.totals import Cost
from handoff.rules.actors import HUMAN
from handoff.rules.markdown import count

if TYPE_CHECKING:
    from handoff.formats.results import Blockage, History

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_SEQUELS = {"handed_back": ", and back", "done": ", done", "stopped": ", given up"}
_WINDOW_NAMES = {"five_hour": "5-hour"}


class Review(NamedTuple):
    """A period, and the one of the same length before it."""

    history: History
    since: float  # 0 for all time
    cost: Cost
    before: Cost | None  # None if nothing is recorded from before `since`
    recorded_from: float | None  # the first record, if the period before began earlier than that
    filters: dict[str, str]  # those that were given


class Row(NamedTuple):
    """What one kind of limit on one account cost."""

    account: str
    kind: str
    cost: Cost
    before: Cost | None


def account_names(review: Review) -> Callable[[Limit], str]:
    """Names a limit's account by its agent's title, or as `AGENT@LABEL` where that agent has limits on several."""
    locks = [*review.cost.locks, *(review.before.locks if review.before else ())]
    accounts = Counter(agent for agent, _ in {(lock.limit.quota.agent, lock.limit.quota.account) for lock in locks})

    def name(limit: Limit) -> str:
        agent, account = limit.quota.agent, limit.quota.account
        return f"{agent}@{account}" if account and accounts[agent] > 1 else title_of(agent)

    return name


def kind_name(limit: Limit) -> str:
    """`5-hour`, `weekly opus` or `billing`."""
    window = _WINDOW_NAMES.get(limit.window or "", limit.window)
    words = window, limit.quota.model, "billing" if limit.quota.reason == "billing" else None
    return " ".join(filter(None, words)) or "unnamed"


def rows(review: Review) -> list[Row]:
    """The longest locked first, and last those that were met only in the period before."""
    account_name = account_names(review)

    def names(limit: Limit) -> tuple[str, str]:
        return account_name(limit), kind_name(limit)

    nothing = Cost(review.cost.now)
    current, earlier = review.cost.split(names), (review.before or nothing).split(names)
    return [
        Row(*key, current.get(key, nothing), earlier.get(key, nothing) if review.before else None)
        for key in {**current, **earlier}
    ]


def figures(cost: Cost) -> tuple[str, ...]:
    """Limits, stops, and the hours locked, waited and saved."""
    tally = cost.tally()
    spent = tally["hours_locked"], tally["hours_lost"], cost.hours_saved()
    return str(tally["limits"]), str(tally["stops"]), *map(in_hours, spent)


def in_hours(amount: float) -> str:
    return f"{amount:,.1f} h"


def outcome(blockage: Blockage) -> str:
    """Says what became of the work, such as `resumed` or `to Codex, done`."""
    if blockage["outcome"] != "taken_over":
        return "still stopped" if blockage["outcome"] == "open" else blockage["outcome"]
    taker = blockage["taken_by"]
    if not taker:
        return "handed over"
    name = "a person" if taker == HUMAN else title_of(taker)
    return f"to {name}{_SEQUELS.get(blockage['work'] or '', '')}"


def duration(blockage: Blockage) -> str:
    """From the stop to its outcome."""
    return span(epoch(blockage["ended_at"]) - epoch(blockage["stopped_at"])) if blockage["ended_at"] else ""


def hours_of_week(cost: Cost) -> list[list[int]]:
    """For each weekday from Monday, how many limits hit in each local hour."""
    hits = Counter((when.weekday(), when.hour) for when in (datetime.fromtimestamp(x.at) for x in cost.limits()))
    return [[hits[day, hour] for hour in range(24)] for day in range(len(WEEKDAYS))]


def findings(review: Review) -> Iterator[str]:
    """What the period cost, how that compares with the one before, and which limit cost most."""
    if review.filters:
        yield f"Counting only: {', '.join(f'{name} {value}' for name, value in review.filters.items())}."
    length = _length(review.cost.now - review.since)
    period = f"In the last {length}" if review.since else "In all"
    yield f"{period}, {_summary(review.cost)}"
    if review.before:
        start = review.recorded_from
        partly = f" (recorded only from {datetime.fromtimestamp(start):%Y-%m-%d})" if start else ""
        yield f"In the {length} before{partly}, {_summary(review.before)}"
    if len(met := [row for row in rows(review) if row.cost.locks]) > 1:
        yield _worst(met)


def _length(seconds: float) -> str:
    return count(round(seconds / DAY), "day") if seconds >= 2 * DAY else span(seconds)


def _summary(cost: Cost) -> str:
    if not cost.traced:
        return "no limit was hit."
    tally, saved = cost.tally(), cost.hours_saved()
    causes = f"{count(tally['limits'], 'limit')} caused {count(tally['stops'], 'stop')}"
    sentence = f"{causes}, and work waited {in_hours(tally['hours_lost'])}."
    return f"{sentence} Handing over saved {in_hours(saved)}." if saved else sentence


def _worst(met: list[Row]) -> str:
    row = max(met, key=lambda row: hours(row.cost.waited()))
    return f"Work waited longest for the {row.kind} limit of {row.account}."
