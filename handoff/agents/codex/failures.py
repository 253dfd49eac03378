"""Says what an error of Codex means, and reads the usage windows that come with each reply."""

import re
from collections.abc import Callable

from handoff.agents.facts import Failure, Window
from handoff.agents.jsonl import Record, mapping, string
from handoff.agents.shared import wording
from handoff.agents.shared.wording import Row, by_field, failure_by
from handoff.base.times import MINUTE, moment
from handoff.formats.vocabulary import ANY_PROVIDER, BLOCKING_REASONS

# The client's own sentences. An ordinary limit also offers to "purchase more credits", so that is not billing.
ROWS = (
    Row(
        "codex/credits", r"^quota exceeded\. check|(?:workspace is|you're) out of credits|to use codex with", "billing"
    ),
    Row("codex/busy", "high demand|at capacity", "overloaded"),
    Row("codex/login", "refresh token|sign in again", "auth"),
)
# Without underscores and in lower case: rollouts and the app server spell the same code differently.
_CODES = {
    "usagelimitexceeded": "usage_limit",
    "apikeyspendlimitexceeded": "billing",
    "projectspendlimitexceeded": "billing",
    "organizationspendlimitexceeded": "billing",
    "ratelimitexceeded": "rate_limit",
    "serveroverloaded": "overloaded",
    "unauthorized": "auth",
    "contextwindowexceeded": "error",
    "sessionbudgetexceeded": "error",  # a cap on this session, which says nothing about the account
}
_BARE_500 = r"(?:.*: )?We're currently experiencing high demand|exceeded retry limit, last status: 500"
_MAX_AMOUNT = 1e9
_WINDOWS_BY_HOURS = {5: "five_hour", 24: "daily", 7 * 24: "weekly", 30 * 24: "monthly"}


def bucket(limits: Record) -> str:
    """The model that a `rate_limits` record is about, or "" for the account's own windows."""
    if limits.get("limit_id") in (None, "codex"):
        return ""
    return string(limits.get("limit_name") or limits["limit_id"]).lower()


def windows(limits: Record, at: float) -> list[Window]:
    found = []
    for window in mapping(limits.get("primary")), mapping(limits.get("secondary")):
        used, minutes, wait = (_amount(window.get(k)) for k in ("used_percent", "window_minutes", "resets_in_seconds"))
        resets_at = moment(window.get("resets_at") if wait is None else at + wait)
        if used is not None and (resets_at is None or resets_at > at - MINUTE):
            found.append(Window(used, minutes if isinstance(minutes, int) else None, resets_at, at))
    return found


def _amount(value: object) -> float | None:
    """None for what cannot be one: JSON parsers also let NaN, infinity and numbers of any size through."""
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < _MAX_AMOUNT:
        return value
    return None


def reset_of(spent: list[Window], at: float, used: float = 100) -> float | None:
    """Work can go on only when every full window has reset."""
    return max(
        (w.resets_at for w in spent if w.used >= used and w.resets_at and w.resets_at > at - MINUTE), default=None
    )


def window_of(spent: list[Window]) -> str | None:
    """The full window that resets last. Some versions give its length a minute short."""
    full = max((w for w in spent if w.used >= 100), key=lambda w: w.resets_at or 0, default=None)
    return _WINDOWS_BY_HOURS.get(round(full.minutes / 60)) if full and full.minutes else None


def classify(
    error: Record, at: float, windows_of: Callable[[str], list[Window]], zone: Callable[[], str | None]
) -> Failure:
    text, info = string(error.get("message")), error.get("codex_error_info")
    name, details = next(iter(info.items()), ("", None)) if isinstance(info, dict) else (info, None)
    failure = wording.classify(
        text, at, mapping(details).get("http_status_code"), ROWS, zone=zone(), transient=name == "rate_limit_exceeded"
    )
    coded = _CODES.get(string(name).replace("_", "").lower())
    if coded and not _says_more(failure, coded):
        failure = failure_by(by_field(f"codex/codex_error_info={name}", coded), text, at, zone=zone())
    if failure.reason not in BLOCKING_REASONS:
        return failure
    named = re.search(r"usage limit for (?!this )(\S+?)\.?(?:\s|$)", text)
    model = named[1].lower() if named and named[1].lower() != "codex" else None
    spent = windows_of(model or "")
    if failure.reason == "billing":
        # Credits are drawn on only once a window is full, so its reset lets the work go on without them.
        if coded != "usage_limit" or failure.is_by_users_rule or not reset_of(spent, at):
            return failure
        failure = failure._replace(reason="usage_limit", rule="codex/full-window")
    # The last reply before the stop can leave a window at 99%.
    resets_at = reset_of(spent, at) or failure.resets_at or reset_of(spent, at, 99)
    return failure._replace(resets_at=resets_at, model=model, window=window_of(spent) or failure.window)


def given_by(provider: Callable[[], str], failure: Failure) -> Failure:
    """The client drops the body of every 500, and of a 429 that it does not know.

    It knows OpenAI's limits, so from there these are passing faults. A gateway may report a spent balance with either.
    """
    if failure.is_by_users_rule:
        return failure
    if failure.unsure and failure.said.startswith("exceeded retry limit, last status: 429") and provider() == "openai":
        return failure._replace(rule="codex/bare-429-from-openai", unsure=False)
    is_bare_500 = failure.reason in ("overloaded", "error") and re.match(_BARE_500, failure.said)
    if is_bare_500 and provider() not in ("openai", ANY_PROVIDER):
        return failure._replace(rule="codex/bare-500-from-a-gateway", unsure=True)
    return failure


def _says_more(worded: Failure, coded: str) -> bool:
    """The client has one code for a window and for credit, and takes a provider's code for a throttle on trust."""
    if coded in ("usage_limit", "rate_limit"):
        return worded.reason in BLOCKING_REASONS and not worded.unsure
    return coded == "auth" and worded.reason == "billing"  # one-api answers a spent key with 401
