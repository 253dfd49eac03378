"""Refines a record that is already an error. Each agent keeps its own table of wordings."""

import re

Wordings = tuple[tuple[str, str], ...]

# For clients that pass on the words of whichever provider they were pointed at. The first row that matches wins.
PROVIDERS: Wordings = (
    ("billing", r"exceeded your current quota|insufficient[ _](?:balance|credits?|funds|quota)|credit balance"),
    ("billing", r"spend(?:ing)? (?:limit|cap)|余额不足|欠费"),
    ("rate_limit", r"not your usage limit|per[ _-](?:min|second)|过于频繁"),
    ("usage_limit", r"usage[ _]limit|(?:hour|daily|weekly|monthly) (?:quota|limit)|使用上限|将在.{1,40}重置"),
    ("overloaded", r"overloaded"),
    ("auth", r"(?:incorrect|invalid) api key|api key not valid|unauthenticated"),
    ("rate_limit", r"rate[ _]limit|too many requests"),
)

_BY_STATUS = {401: "auth", 402: "billing", 403: "auth", 429: "rate_limit", 503: "overloaded", 529: "overloaded"}


def reason_by_wording(table: Wordings, text: str) -> str | None:
    """The reason in the first row whose pattern is in `text`."""
    text = text[:2000].lower()
    return next((reason for reason, pattern in table if re.search(pattern, text)), None)


def reason_by_status(status: object) -> str | None:
    return _BY_STATUS.get(status) if isinstance(status, int) else None
