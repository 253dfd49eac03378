"""Times are epoch seconds inside the program and UTC text with `Z` outside it."""

import re
import time
from datetime import datetime

from handoff.errors import HandoffError

MINUTE, HOUR, DAY = 60, 3600, 86400
CLOCK_SLACK = 5 * MINUTE  # two clocks that differ by less count as agreeing
LATEST = 29_348_006_399  # the end of 2899, the last time that the index can hold


def stamp(at: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))


def stamp_or_none(at: float | None) -> str | None:
    return None if at is None else stamp(at)


def epoch(text: str) -> float:
    """A time that has already been validated."""
    return datetime.fromisoformat(text).timestamp()


def in_utc(text: str) -> str:
    """A time that matches `vocabulary.TIME`. Raises ValueError if there is no such day."""
    day, clock = text[:10], text[11:].replace(" ", "")
    return stamp(max(0, epoch(f"{day}T{clock}")))


def is_epoch(value: object) -> bool:
    return isinstance(value, (float, int)) and 0 <= value <= LATEST


def moment(value: object) -> float | None:
    """A time as clients write it: ISO text, epoch seconds or epoch milliseconds."""
    if isinstance(value, str):
        try:
            value = epoch(value)
        except (ValueError, OverflowError, OSError):
            return None
    if not isinstance(value, (float, int)) or not 1 < value < LATEST * 1000:
        return None
    return value / 1000 if value > LATEST else value


def parse_time(text: str, name: str) -> float:
    """A time typed by a user. It must carry its zone, because the index is read in others."""
    hint = "Write it like 2026-12-25T14:00:00Z or 2026-12-25T22:00+08:00."
    try:
        parsed = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise HandoffError("BAD_USAGE", f"{name}: {text!r} is not a time.", hint) from None
    if parsed.tzinfo is None:
        raise HandoffError("BAD_USAGE", f"{name}: {text!r} has no time zone.", hint)
    if not 0 < parsed.timestamp() < LATEST:
        raise HandoffError("BAD_USAGE", f"{name}: {text!r} is out of range.", hint)
    return parsed.timestamp()


def parse_duration(text: str, name: str) -> float:
    """`90s`, `45m`, `2h30m`, `14d` or `2w`."""
    part = r"(\d{1,5}(?:\.\d{1,3})?)(s|min|m|h|d|w)"
    compact = text.replace(" ", "").lower()
    if not re.fullmatch(f"(?:{part}){{1,5}}", compact):
        raise HandoffError("BAD_USAGE", f"{name}: {text!r} is not a duration.", "Write it like 45m, 2h30m or 14d.")
    seconds = {"s": 1, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}
    return sum(float(number) * seconds[unit[0]] for number, unit in re.findall(part, compact))


def parse_since(text: str, now: float) -> float:
    """The start of the period that `--since` names: `all`, a duration, or a time."""
    if text.strip().lower() == "all":
        return 0
    if "-" in text[1:]:
        return parse_time(text, "--since")
    return max(0, now - parse_duration(text, "--since"))


def span(seconds: float) -> str:
    """`2 h 10 min`: the two largest units."""
    minutes = max(0, round(seconds / MINUTE))
    days, hours = divmod(minutes // 60, 24)
    if days:
        return f"{days} d {hours} h" if hours else f"{days} d"
    if hours:
        return f"{hours} h {minutes % 60} min" if minutes % 60 else f"{hours} h"
    return f"{minutes} min" if minutes else "under 1 min"


def ago(text: str, now: float) -> str:
    seconds = now - epoch(text)
    return "just now" if seconds < MINUTE else f"{span(seconds)} ago"
