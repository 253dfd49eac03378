"""Says what an error means. The client's own fields have already decided that the record is an error.

A reader calls `classify`. Its rows are tried in this order: the user's, the client's own, then `provider_errors.toml`.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from handoff.agents.facts import USERS_RULE, Failure
from handoff.base.times import MINUTE
from handoff.formats.vocabulary import BLOCKING_REASONS

if TYPE_CHECKING:
    from handoff.formats.settings import Settings

# A client's own pauses between retries last seconds. A longer one is the server's word on when a quota resets.
LONG_WAIT = 5 * MINUTE
NO_RULE = "no row and no status"
_MAX_TEXT = 8000  # Google names the quota at the end of a long body

_BY_STATUS = {401: "auth", 402: "billing", 403: "auth", 429: "rate_limit", 503: "overloaded", 529: "overloaded"}
_REFUSALS = (402, 403, 429)  # each is used both for limits and for faults that pass
_PRINTED_STATUS = (
    r'(?:API Error:? (?:Request rejected )?\(?|\b(?:status|HTTP)(?: ?code)?"?:? ?|"code": ?|^)([45]\d\d)\b'
)
_WEEK_OR_MONTH = "weekly/monthly|每周/每月"
_WINDOWS = (
    (
        "five_hour",
        r"\b(?:5|five)[ -]?h(?:ours?|rs?)?\b.{0,12}(?:limit|quota)|reached for (?:the past )?5 hour|5 ?小时的",
    ),
    ("daily", r"\bdaily\b.{0,30}(?:limit|quota|cap|budget)|per[ _-]?day|每日|今日|日限额"),
    (
        "weekly",
        r"weekly.{0,30}(?:limit|quota|cap|budget)|(?:tokens|requests)(?: per |/)week"
        r"|this week|the past 7 days|[每本]周|周限额",
    ),
    (
        "monthly",
        r"monthly.{0,30}(?:limit|quota|cap|budget|threshold)|(?:tokens|requests)(?: per |/)month"
        r"|this month|[每本]月|月限额",
    ),
)


class Row(NamedTuple):
    """One kind of error. docs/errors.md explains the fields."""

    name: str
    pattern: str
    reason: str
    window: str | None = None
    zone: str | None = None
    short_wait: str | None = None
    unsure: bool = False
    vague: bool = False
    any_period: bool = False
    or_credit: bool = False
    source: str = ""


_users_rows: ContextVar[Sequence[Row]] = ContextVar("users_rows", default=())


def rows_in(settings: "Settings") -> list[Row]:
    """A pattern that was pasted from a web page may have no-break spaces where the error has plain ones."""
    rows = (Row(f"{USERS_RULE} {number}", **row) for number, row in enumerate(settings.get("errors") or (), 1))
    return [row._replace(pattern=re.sub(r"\\?\xa0", r"\\s", row.pattern)) for row in rows]


@contextmanager
def users_rows(settings: "Settings") -> Iterator[None]:
    """Within it, the rows of `config.yaml` overrule every other rule. Readers are given only a path, not settings."""
    token = _users_rows.set(rows_in(settings))
    try:
        yield
    finally:
        _users_rows.reset(token)


@cache
def provider_rows() -> list[Row]:
    import tomllib  # only a changed file that ends in an error needs it

    with open(os.path.join(os.path.dirname(__file__), "provider_errors.toml"), "rb") as file:
        return [Row(name, **fields) for name, fields in tomllib.load(file).items()]


def classify(
    text: str,
    at: float,
    status: object = None,
    client_rows: Sequence[Row] = (),
    *,
    resets_at: float | None = None,
    zone: str | None = None,
    transient: bool = False,
) -> Failure:
    """What the error `text` means. Give the provider's code and body in it too, where the client keeps them.

    `status` is the HTTP status; without one it is looked for in the text. `resets_at` is the end of a wait that the
    client recorded apart, as from `retry-after`. `zone` is the client's, for a time that has none. `transient` is the
    client's belief that the fault will pass, which keeps vague rows from matching.
    """
    text = plain(text)
    status = status if isinstance(status, int) else _status_in(text)
    strict = transient or status >= 500
    row = _known_row(text, tuple(client_rows), strict) or _row_for_status(status)
    return failure_by(row, text, at, resets_at, zone, status)


@lru_cache(maxsize=256)  # a client gives the same words in many sessions
def _known_row(text: str, client_rows: tuple[Row, ...], is_strict: bool) -> Row | None:
    rows = (row for row in (*client_rows, *provider_rows()) if not (row.vague and is_strict))
    return _first_match(rows, text)


def failure_by(
    row: Row, text: str, at: float, resets_at: float | None = None, zone: str | None = None, status: int = 0
) -> Failure:
    """The failure that `row` makes of an error. A reader calls it where the client's own code settles the reason."""
    from handoff.agents.shared.reset_time import end_of_wait, needs_zone, reset_time  # `list` seldom needs it

    text = plain(text)
    users = _first_match(_users_rows.get(), text)
    row = users or row
    reason = row.reason
    wait_ends = resets_at or end_of_wait(text, at)
    if row.any_period and not wait_ends and (named := reset_time(text, at, zone)) and named - at >= LONG_WAIT:
        # Without a zone, a time that seems hours away may be the next minute where the provider is.
        wait_ends, row = (named, row) if not needs_zone(text, at) else (None, row._replace(unsure=True))
    is_long = bool(wait_ends and wait_ends - at >= LONG_WAIT)
    if is_long and not users and (reason == "rate_limit" or (status in (403, 429) and not row.pattern)):
        reason, row = "usage_limit", row._replace(name=f"{row.name}, with a long wait", unsure=False)
    elif wait_ends and not is_long and row.short_wait == "throttle":
        reason, row = "rate_limit", row._replace(name=f"{row.name}, with a short wait")
    elif row.or_credit and status == 402 and not (wait_ends or reset_time(text, at, zone) or _window_in(text)):
        reason, row = "billing", row._replace(name=f"{row.name}, with status 402")
    failure = Failure(reason, at, rule=row.name, said=text, unsure=row.unsure)
    if reason not in BLOCKING_REASONS:
        return failure
    resets_at = resets_at or reset_time(text, at, row.zone or zone)
    if row.short_wait == "ignore" and resets_at and resets_at - at < LONG_WAIT:
        resets_at = None
    return failure._replace(resets_at=resets_at, window=row.window or _window_in(text))


def by_field(name: str, reason: str, window: str | None = None) -> Row:
    """A row for `failure_by`, where a field of the client's gives the reason and no words are searched for."""
    return Row(name, "", reason, window)


def _first_match(rows: Iterable[Row], text: str) -> Row | None:
    return next((row for row in rows if re.search(row.pattern, text, re.IGNORECASE)), None)


def _row_for_status(status: int) -> Row:
    name = f"status {status} alone" if status else NO_RULE
    return Row(name, "", _BY_STATUS.get(status, "error"), unsure=status in _REFUSALS, any_period=status in (403, 429))


@lru_cache(maxsize=256)
def plain(text: str) -> str:
    """As the provider wrote it, however many gateways have quoted it in JSON since."""
    text = re.sub(r"\\+u(?!d[89a-f])([0-9a-f]{4})", lambda m: chr(int(m[1], 16)), text[:_MAX_TEXT], flags=re.IGNORECASE)
    text = re.sub(r'\\+(["/])', r"\1", re.sub(r"\\+n", " ", text))
    return " ".join(text.replace("’", "'").split())


def _status_in(text: str) -> int:
    printed = re.search(_PRINTED_STATUS, text)
    return int(printed[1]) if printed else 0


def longest_window(failure: Failure) -> str | None:
    """Returns the window of a limit, or `monthly` where its words leave open whether it is a week or a month."""
    is_week_or_month = re.search(f"(?i){_WEEK_OR_MONTH}|billing (?:cycle|period)", failure.said)
    return failure.window or ("monthly" if is_week_or_month else None)


@lru_cache(maxsize=256)
def _window_in(text: str) -> str | None:
    """The first window that `text` names. "Weekly/monthly" names none."""
    if re.search(f"(?i){_WEEK_OR_MONTH}", text):
        return None
    named = [(found.start(), name) for name, pattern in _WINDOWS if (found := re.search(pattern, text, re.IGNORECASE))]
    return min(named)[1] if named else None
