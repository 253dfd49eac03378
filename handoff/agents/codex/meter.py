"""The usage windows at the end of a rollout. Hooks read them here, because the scanner is slow to import."""

import os

from handoff.agents.agent import UsageWindow
from handoff.agents.payload import parse_object

_TAIL = 1 << 18


def latest_windows(path: object) -> list[UsageWindow]:
    """The account's own, not those of one model."""
    if not isinstance(path, str) or not os.path.isfile(path):
        return []
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - _TAIL))
        lines = file.read().split(b"\n")
    for line in reversed(lines):
        payload = (parse_object(line) or {}).get("payload", {}) if b'"token_count"' in line else {}
        limits = payload.get("rate_limits") if payload.get("type") == "token_count" else None
        if limits and limits.get("limit_id") in (None, "codex"):
            found = (limits.get("primary") or {}, limits.get("secondary") or {})
            dated = [window for window in found if window.get("resets_at")]
            return [UsageWindow(w["used_percent"], w.get("window_minutes") or 0, w["resets_at"]) for w in dated]
    return []
