"""Pure: adds up what the blockages of a period cost, as a whole and in groups."""

from __future__ import annotations

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING, TypeVar

from handoff.base.times import HOUR, epoch
from handoff.operations.history.blockages import end_of, lost
from handoff.operations.history.intervals import Interval, by_day, hours, hours_outside, seconds
from handoff.operations.history.limits import Limit, Traced, limits_of

if TYPE_CHECKING:
    from handoff.formats.results import Blockage, Day, LimitTally, Tally, Totals

UNKNOWN = "(unknown)"
_Key = TypeVar("_Key")


class Cost:
    """Some blockages, and the locks on their limits."""

    def __init__(self, now: float, traced: Iterable[Traced] = ()) -> None:
        self.now = now
        self.traced = list(traced)
        self.locks = [lock for each in self.traced for lock in each.locks]

    def limits(self) -> list[Limit]:
        return limits_of(self.locks)

    def locked(self) -> list[Interval]:
        return [lock.interval for lock in self.locks]

    def waited(self) -> list[Interval]:
        return [lost(blockage, self.now) for blockage, _ in self.traced]

    def hours_saved(self) -> float:
        """The locked time after work had been taken over, in which no other work waited."""
        return hours_outside(self._handed_over(), self.waited())

    def _handed_over(self) -> Iterator[Interval]:
        for blockage, locks in self.traced:
            if blockage["outcome"] == "taken_over":
                taken, unlocked = end_of(blockage, self.now), locks[-1].interval[1]
                yield taken, max(taken, unlocked)

    def tally(self) -> LimitTally:
        return {
            "stops": len(self.traced),
            "hours_lost": hours(self.waited()),
            "limits": len(self.limits()),
            "hours_locked": hours(self.locked()),
        }

    def split(self, key: Callable[[Limit], _Key]) -> dict[_Key, Cost]:
        """By a property of the limits, the longest locked first. A blockage goes with the last limit that it met."""
        groups: dict[_Key, Cost] = defaultdict(lambda: Cost(self.now))
        for lock in self.locks:
            groups[key(lock.limit)].locks.append(lock)
        for each in self.traced:
            groups[key(each.locks[-1].limit)].traced.append(each)
        return dict(sorted(groups.items(), key=lambda item: (-seconds(item[1].locked()), str(item[0]))))


def totals(cost: Cost) -> Totals:
    blockages = [blockage for blockage, _ in cost.traced]
    continued = [b for b in blockages if b["outcome"] in ("resumed", "taken_over")]
    waits = [end_of(b, cost.now) - epoch(b["stopped_at"]) for b in continued]
    accounts = cost.split(lambda limit: limit.quota.account or UNKNOWN)
    windows = cost.split(lambda limit: limit.window or UNKNOWN)
    return {
        **cost.tally(),
        "median_wait_hours": round(statistics.median(waits) / HOUR, 2) if waits else None,
        "by_agent": _grouped(blockages, cost.now, lambda blockage: blockage["agent"]),
        "by_project": _grouped(blockages, cost.now, lambda blockage: blockage["project"]),
        "by_day": _days(blockages, cost.waited()),
        "by_account": {account: part.tally() for account, part in accounts.items()},
        "by_window": {window: part.tally() for window, part in windows.items()},
    }


def _grouped(blockages: list[Blockage], now: float, name: Callable[[Blockage], str]) -> dict[str, Tally]:
    groups: dict[str, list[Interval]] = {}
    for blockage in blockages:
        groups.setdefault(name(blockage), []).append(lost(blockage, now))
    tallies: dict[str, Tally] = {key: {"stops": len(g), "hours_lost": hours(g)} for key, g in groups.items()}
    return dict(sorted(tallies.items(), key=lambda item: (-item[1]["hours_lost"], item[0])))


def _days(blockages: list[Blockage], waited: list[Interval]) -> list[Day]:
    stops = Counter(datetime.fromtimestamp(epoch(b["stopped_at"])).date().isoformat() for b in blockages)
    spans = by_day(waited)
    return [
        {"day": day, "stops": stops[day], "hours_lost": hours(spans.get(day, []))} for day in sorted({*stops, *spans})
    ]
