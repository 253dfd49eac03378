"""Says what an API error record of Claude Code means."""

import re

from handoff.agents.facts import Failure
from handoff.agents.jsonl import Record, mapping, string, text_of
from handoff.agents.shared import wording
from handoff.agents.shared.wording import Row, by_field, failure_by
from handoff.base.times import DAY, HOUR, moment
from handoff.formats.vocabulary import BLOCKING_REASONS

# The client's own sentences. It passes a provider's on behind "API Error".
_OWN = r"^(?!.*API Error).*"
ROWS = (
    # Paid usage is drawn on only once a window of the plan is full, so that window's reset ends the stop.
    Row("claude-code/session-limit", _OWN + "session limit resets", "usage_limit", "five_hour"),
    Row(
        "claude-code/limit", _OWN + r"(?:weekly|opus|sonnet|haiku|fable) (?:\w+ )?limit resets", "usage_limit", "weekly"
    ),
    Row("claude-code/extra-usage", _OWN + r"out of extra usage.*\bresets?\b", "usage_limit"),
    Row("claude-code/spend-limit", _OWN + r"(?:spend(?:ing)? (?:limit|cap)|limit is set to \$0)", "billing"),
    Row(
        "claude-code/credits",
        _OWN + r"(?:(?:org|organization) is out of usage|out of (?:usage )?credits(?!.*\bresets?\b))",
        "billing",
    ),
    Row("claude-code/session-limit", _OWN + "session limit", "usage_limit", "five_hour"),
    Row(
        "claude-code/limit",
        r"^(?:you've (?:hit|reached) your|limit reached|(?:claude )?(?:opus|sonnet) .{0,12}limit)",
        "usage_limit",
    ),
    Row("claude-code/login", _OWN + "(?:run /login|oauth token)", "auth"),
)
# What it says of every 429 that comes to a subscriber without Anthropic's headers, a gateway's too.
_ITS_GUESS = re.compile(r"Server is temporarily limiting requests(?: \(not your usage limit\))?")
_SAYS_NOTHING = r"(?:API Error|Request rejected|Error|429|[\s:·().])*"
_CODES = {
    "rate_limit": "rate_limit",
    "billing_error": "billing",
    "authentication_failed": "auth",
    "oauth_org_not_allowed": "auth",
    "overloaded": "overloaded",
}
# A name that is not known to be a model's holds the whole account, unless the client offers to switch models.
_FAMILIES = ("opus", "sonnet", "haiku", "fable")


def classify(record: Record, at: float) -> Failure:
    params = mapping(record.get("apiErrorParams"))
    quota = mapping(record.get("quotaLimits") or params.get("rate_limit_info"))
    text = text_of(mapping(record.get("message")).get("content")).strip()
    message = string(params.get("server_message"))
    said = text if message in text else f"{text} {message}"
    failure = _failure(record, quota, said, at)._replace(said=wording.plain(said))
    if failure.reason != "usage_limit":
        return failure
    # A five-hour window cannot end tomorrow at this hour: the message was written just after the time it names.
    if failure.window == "five_hour" and failure.resets_at and DAY - HOUR < failure.resets_at - at < DAY:
        failure = failure._replace(resets_at=failure.resets_at - DAY)
    return failure._replace(model=_model(params, quota, text))


def _failure(record: Record, quota: Record, text: str, at: float) -> Failure:
    words, guessed = _ITS_GUESS.subn("", text)
    transient = record.get("apiErrorIsTransient") is True or bool(guessed)
    worded = wording.classify(
        words, at, record.get("apiErrorStatus") or (429 if guessed else None), ROWS, transient=transient
    )
    rejected = quota.get("status") == "rejected"
    if rejected or record.get("apiError") == "usage_limit_reached":
        resets_at = moment(quota.get("resetsAt")) if rejected else None
        is_window_full = bool(resets_at and _window(quota))
        if worded.reason == "billing" and not worded.unsure and not is_window_full:
            return worded._replace(resets_at=resets_at or worded.resets_at)
        row = by_field("claude-code/quota-rejected", "usage_limit", _window(quota) or worded.window)
        return failure_by(row, text, at, resets_at or worded.resets_at)
    if record.get("apiError") == "long_context_credits_required":
        return failure_by(by_field("claude-code/apiError=long_context_credits_required", "error"), text, at)
    if worded.rule == "anthropic/long-context":
        return worded
    code = string(record.get("error"))
    if code == "billing_error" and not (worded.reason in BLOCKING_REASONS and worded.resets_at):
        return worded if worded.reason == "billing" and not worded.unsure else _by_code(code, text, at)
    # The client words quota stops itself, so a sentence of its own that no row knows is one of them.
    unknown = worded.unsure or worded.reason == "error"
    if unknown and code == "rate_limit" and text and not transient and not text.startswith("API Error"):
        return failure_by(by_field("claude-code/its-own-sentence", "usage_limit"), text, at)
    # Its belief that a refusal will pass is only a guess, so it counts only where the server has said nothing.
    if transient and re.fullmatch(_SAYS_NOTHING, words) and worded.unsure:
        return _by_code("rate_limit", text, at)
    if worded.reason == "error" and not worded.unsure and code in _CODES:
        return _by_code(code, text, at)
    return worded


def _by_code(code: str, text: str, at: float) -> Failure:
    return failure_by(by_field(f"claude-code/error={code}", _CODES[code]), text, at)


def _window(quota: Record) -> str | None:
    kind = string(quota.get("rateLimitType"))
    return "weekly" if kind.startswith("seven_day") else kind if kind == "five_hour" else None


def _model(params: Record, quota: Record, text: str) -> str | None:
    if given := string(params.get("limit_model")):
        return given.lower()
    window = re.fullmatch("seven_day_([a-z]+)", string(quota.get("rateLimitType")))
    worded = re.search(r"(?:your|^|^Claude) ?([A-Z][a-z]+)(?: [\d.]+)?(?: weekly)? limit", text)
    name = found[1].lower() if (found := window or worded) else ""
    return name if name in _FAMILIES or (name and "switch models" in text) else None
