"""Makes text from a session or another machine inert and safe to publish."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from handoff.base.redact import MASK, names_secret, redact

MAX_TITLE = 200
MAX_TEXT = 4096

_ESCAPES = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]{0,2048}(?:\x07|\x1b\\)"
_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff\U000e0000-\U000e007f]"


def inert(text: str) -> str:
    """Without terminal escapes, control, hidden and direction characters, and lone surrogates."""
    if text.isprintable():
        return text
    return re.sub("[\ud800-\udfff]", "\ufffd", re.sub(f"{_ESCAPES}|{_CONTROLS}", "", text))


def visible(text: str, in_one_line: bool = False) -> str:
    """With an escape for each character that `inert` would remove, so that a reader sees all that is there."""
    hidden = f"{_CONTROLS}|[\ud800-\udfff]" + ("|[\t\n]" if in_one_line else "")
    return re.sub(hidden, lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    return " ".join(inert(text).split())


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def cut_start(text: str, limit: int) -> str:
    return text if len(text) <= limit else "…" + text[len(text) - limit + 1 :].lstrip()


def cut_middle(text: str, limit: int) -> str:
    """Keeps both ends: a long message often has its point, or its question, last."""
    if len(text) <= limit:
        return text
    end = limit // 3
    return f"{text[: limit - end - 3].rstrip()} … {text[len(text) - end :].lstrip()}"


def publishable(text: str, limit: int = MAX_TEXT) -> str:
    """Inert, redacted and cut to `limit`. It redacts first, so that a cut cannot hide half a secret from it."""
    return _publishable(text[: 4 * MAX_TEXT], limit)


@lru_cache(maxsize=4096)
def _publishable(text: str, limit: int) -> str:
    return cut(redact(inert(text)), limit)


def headline(text: str, limit: int = MAX_TITLE) -> str:
    return publishable(one_line(text[: 4 * MAX_TEXT]), limit)


def title_with_id(title: str, id: str) -> str:
    """Returns how text for people names a piece of work."""
    return f"“{headline(title, 60)}” ({id})"


def scrub(value: Any) -> Any:
    """A JSON value with every string in it publishable."""
    if isinstance(value, str):
        return publishable(value)
    if isinstance(value, list):
        return [scrub(item) for item in value]
    if isinstance(value, dict):
        return {
            publishable(key): MASK if isinstance(item, str) and names_secret(key) else scrub(item)
            for key, item in value.items()
        }
    return value


def some(paths: Iterable[str], most: int = 5) -> str:
    """Names the first few, and counts the rest."""
    listed = list(paths)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")
