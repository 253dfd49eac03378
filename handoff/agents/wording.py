"""Refines a record that is already an error. Each agent keeps its own table of wordings."""

import re

Wordings = tuple[tuple[str, str], ...]

_BY_STATUS = {401: "auth", 402: "billing", 403: "auth", 429: "rate_limit", 503: "overloaded", 529: "overloaded"}


def reason_by_wording(table: Wordings, text: str) -> str | None:
    """The reason in the first row whose pattern is in `text`."""
    text = text[:2000].lower()
    return next((reason for reason, pattern in table if re.search(pattern, text)), None)


def reason_by_status(status: object) -> str | None:
    return _BY_STATUS.get(status) if isinstance(status, int) else None
