"""Renders the history as one HTML page that loads nothing and runs no script."""

from datetime import datetime
from itertools import cycle
from pathlib import Path

from handoff.base.text import one_line
from handoff.base.times import DAY, epoch, local_time, span
from handoff.operations.history import report
from handoff.operations.history.intervals import Interval, by_day, hours
from handoff.operations.history.report import Review
from handoff.operations.history.totals import Cost
from handoff.rules.markdown import count

_COLOURS = ("#d9692f", "#3b82c4", "#2f9a68", "#a463c9", "#b8941f", "#d05477", "#4a9fad")


def page(review: Review) -> str:
    from jinja2 import Environment, StrictUndefined

    environment = Environment(
        autoescape=True, finalize=_plain, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals.update(DAY=DAY, epoch=epoch, hours=hours, local_time=local_time, span=span)
    environment.globals.update(count=count, percent=_percent, report=report, spans_of=_spans_of)
    template = environment.from_string(Path(__file__).with_name("page.html.jinja").read_text("utf-8"))
    rows = report.rows(review)
    account_name = report.account_names(review)
    daily = _daily(review.cost)
    return template.render(
        review=review,
        zone=datetime.fromtimestamp(review.cost.now).astimezone().tzname() or "",
        rows=rows,
        longest=max((hours(spans) for row in rows for spans in _spans_of(row.cost).values()), default=0),
        colours=dict(zip(sorted({row.account for row in rows}), cycle(_COLOURS))),
        account_name=account_name,
        daily=daily,
        midnights={day: datetime.fromisoformat(day) for day in sorted({*daily["locked"], *daily["waited"]})},
        lanes={account: _daily(cost) for account, cost in sorted(review.cost.split(account_name).items())},
    )


def _plain(value: object) -> object:
    """Returns a text on one line and without control characters. A macro's markup is no plain `str`, and passes."""
    return one_line(value) if type(value) is str else value


def _percent(share: float) -> str:
    return f"{share:.2%}"


def _spans_of(cost: Cost) -> dict[str, list[Interval]]:
    return {"locked": cost.locked(), "waited": cost.waited()}


def _daily(cost: Cost) -> dict[str, dict[str, list[Interval]]]:
    return {kind: by_day(spans) for kind, spans in _spans_of(cost).items()}
