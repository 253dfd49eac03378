"""Times are epoch seconds inside the program and UTC text with `Z` outside it.

A briefing needs this module and cannot afford `re`, so the functions that use that import it.
"""

import time
from datetime import datetime

from handoff.errors import HandoffError

MINUTE, HOUR, DAY = 60, 3600, 86400
CLOCK_SLACK = 5 * MINUTE  # two clocks that differ by less count as agreeing
LATEST = 29_348_006_399  # the end of 2899, the last time that the index can hold

_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds", "秒", "秒钟"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes", "分", "分钟", "分鐘"), MINUTE),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours", "小时", "个小时", "小時", "個小時", "个钟头"), HOUR),
    **dict.fromkeys(("d", "day", "days", "天"), DAY),
    **dict.fromkeys(("w", "wk", "wks", "week", "weeks", "周", "週", "星期", "个星期"), 7 * DAY),
}
# Applied in order, they leave only pairs of a number and a unit.
_REWORDINGS = (
    (r"^0$", "0s"),
    (r"^half an? |^半", "0.5"),
    (r"^(?:an?|one) |^一", "1"),
    (r"^两", "2"),
    (r"(?<=\d)个半", ".5"),
    (r"(?<=[^\W\d])(?:,? and |[,，])", " "),
    (r"(?<=\dh)([0-5]\d)$", r"\1m"),
    (r"^pt(?=\d)", ""),
)


def stamp(at: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))


def local_time(at: float) -> str:
    return f"{datetime.fromtimestamp(at):%Y-%m-%d %H:%M}"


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
    """ISO 8601 with a zone, as a program writes it. `typed_times` reads what people type."""
    hint = "Write it like 2026-12-25T14:00:00Z or 2026-12-25T22:00+08:00."
    try:
        parsed = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise bad_value(name, text, "is not a time", hint) from None
    if parsed.tzinfo is None:
        raise bad_value(name, text, "has no time zone", hint)
    if not 0 < parsed.timestamp() < LATEST:
        raise bad_value(name, text, "is out of range", hint)
    return parsed.timestamp()


def bad_value(option: str, text: str, cause: str, hint: str) -> HandoffError:
    return HandoffError("BAD_USAGE", f"{option}: {text[:80]!r} {cause}.", hint)


def parse_duration(text: str, name: str) -> float:
    """Seconds, from `90s`, `2h30m`, `2 hours and 30 minutes`, `half an hour` or `2小时`."""
    if (seconds := duration_in(text)) is not None:
        return seconds
    import re

    if re.fullmatch(r"\s*[\d.]+\s*", text):
        raise bad_value(name, text, "has no unit", "Add one: s, m, h, d or w.")
    if re.search(r"(?<![a-z])(?:mos?|months?|y|yrs?|years?)\b|个月|年$", text.lower()):
        raise bad_value(name, text, "has no fixed length", "Write it in days, like 30d.")
    raise bad_value(name, text, "is not a duration", "Write it like 45m, 2h30m or 14d.")


def parse_timeout(text: str) -> float:
    """How long a program may run. The system cannot wait longer than 24 days."""
    if not 0 < (seconds := parse_duration(text, "--timeout")) <= 24 * DAY:
        raise bad_value("--timeout", text, "is out of range", "Give more than 0s, and at most 24d.")
    return seconds


def duration_in(text: str) -> float | None:
    """Seconds, or None if the text is anything but a duration."""
    if text[:-1].isdecimal() and len(text) < 10 and text[-1] in _UNITS:  # the defaults, which need no pattern compiled
        return int(text[:-1]) * _UNITS[text[-1]]
    import re

    rest = text.strip().lower()
    for pattern, replacement in _REWORDINGS:
        rest = re.sub(pattern, replacement, rest)
    part = r"(\d{1,9}(?:\.\d+)?|\.\d+)\s*([^\W\d]+)\s*"
    if not re.fullmatch(f"(?:{part})+", rest):
        return None
    parts = re.findall(part, rest)
    if any(unit not in _UNITS for _, unit in parts):
        return None
    return sum(float(number) * _UNITS[unit] for number, unit in parts)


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
