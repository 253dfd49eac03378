"""The history as text for a terminal. The conclusions come last, where they stay on the screen."""

import shutil
import textwrap
from collections.abc import Iterator
from datetime import date, datetime

from handoff.base.columns import columns
from handoff.base.text import one_line
from handoff.base.times import HOUR, epoch, local_time
from handoff.operations.history import report
from handoff.operations.history.intervals import Interval, by_day, hours
from handoff.operations.history.report import Review, in_hours
from handoff.operations.history.totals import Cost

_CELL = HOUR / 2
_ENOUGH_FOR_A_WEEK = 5  # limits; fewer show no pattern


def sections(review: Review) -> Iterator[str]:
    """A table that would only repeat the conclusion's figures is left out."""
    projects = review.history["totals"]["by_project"]
    if review.cost.traced:
        yield _stops(review)
        yield _timeline(review.cost)
    if len(projects) > 1:
        lines = [(name, str(tally["stops"]), in_hours(tally["hours_lost"])) for name, tally in projects.items()]
        yield columns(("PROJECT", "STOPS", "WAITED"), lines, shrink=(0,), numbers=(1, 2))
    if len(review.cost.limits()) >= _ENOUGH_FOR_A_WEEK:
        yield _week(review.cost)
    if review.cost.traced and len(report.rows(review)) > 1:
        yield _limits(review)
    width = min(100, shutil.get_terminal_size((80, 24)).columns)
    yield "\n".join(textwrap.fill(one_line(line), width, break_on_hyphens=False) for line in report.findings(review))


def _stops(review: Review) -> str:
    cost, account_name = review.cost, report.account_names(review)
    rows = [
        (
            local_time(epoch(b["stopped_at"]))[5:],
            account_name(locks[-1].limit),
            report.kind_name(locks[-1].limit),
            b["host"],
            b["title"],
            report.outcome(b),
        )
        for b, locks in reversed(cost.traced)
    ]
    header = "STOPPED", "AGENT", "LIMIT", "HOST", "TITLE", "THEN"
    if len({blockage["host"] for blockage, _ in cost.traced}) > 1:
        return columns(header, rows, shrink=(1, 2, 3, 4))
    return columns(header[:3] + header[4:], [row[:3] + row[4:] for row in rows], shrink=(1, 2, 3))


def _timeline(cost: Cost) -> str:
    """A cell for each half hour of the local day."""
    locked, waited = by_day(cost.locked()), by_day(cost.waited())
    lines = [" " * 11 + "".join(f"{hour:<12}" for hour in (0, 6, 12, 18)) + "  █ WAITED  ░ LOCKED"]
    for day in sorted({*locked, *waited}):
        midnight, spans = datetime.fromisoformat(day).timestamp(), (locked.get(day, []), waited.get(day, []))
        cells = "".join(_cell(midnight + number * _CELL, *spans) for number in range(48))
        lines.append(f"{date.fromisoformat(day):%a} {day[5:]}  {cells}{in_hours(hours(waited.get(day, []))):>10}")
    return "\n".join(lines)


def _cell(at: float, locked: list[Interval], waited: list[Interval]) -> str:
    for mark, spans in ("█", waited), ("░", locked):
        if any(start < at + _CELL and end > at for start, end in spans):
            return mark
    return "·"


def _week(cost: Cost) -> str:
    lines = ["LIMITS HIT " + "".join(f"{hour:<12}" for hour in (0, 6, 12, 18)).rstrip()]
    for day, hits in zip(report.WEEKDAYS, report.hours_of_week(cost), strict=True):
        lines.append(f"{day:<11}" + " ".join("+" if number > 9 else str(number or "·") for number in hits))
    return "\n".join(lines)


def _limits(review: Review) -> str:
    """With a period before, a second line under each limit has its figures then."""
    lines = []
    for row in report.rows(review):
        lines.append((row.account, row.kind, *report.figures(row.cost)))
        if row.before:
            lines.append(("", "before:", *report.figures(row.before)))
    header = "AGENT", "LIMIT", "HIT", "STOPS", "LOCKED", "WAITED", "SAVED"
    return columns(header, lines, shrink=(0, 1), numbers=range(2, 7))
