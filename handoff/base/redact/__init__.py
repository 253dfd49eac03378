"""The one judge of secrets, for titles, commands and carried files.

A secret is found by its shape (`vendors`), by the name before it (`named`) or by its place in a command, URL or header
(`forms`). Each search looks for cheap cues first and compiles its patterns only then, so most text costs no pattern.
"""

import re
from collections.abc import Iterator

from handoff.base.redact import forms, named, vendors
from handoff.base.redact.names import names_secret
from handoff.base.redact.source import PUBLISHED, Source, Span, place_of
from handoff.base.redact.values import MASK

__all__ = ["MASK", "holds_secret", "names_secret", "redact", "searched_text", "secrets_in", "without_credentials"]


def redact(text: str) -> str:
    """The text with a mask in place of each secret. Redacting the result changes nothing."""
    if _is_plain(text):
        return text
    while spans := list(_secrets(Source(text, PUBLISHED))):
        masked = _masked(text, spans)
        if masked == text:
            break
        text = masked
    return text


def holds_secret(content: bytes, path: str) -> bool:
    """Whether a file holds a literal secret. `path` is its path in the project, or empty for a commit message."""
    return any(secrets_in(content, path))


def secrets_in(content: bytes, path: str) -> Iterator[str]:
    """Yields each literal secret in a file, as it stands in the file's `searched_text`."""
    text = searched_text(content)
    return (text[start:end] for start, end in _secrets(Source(text, place_of(path))))


def searched_text(content: bytes) -> str:
    """Returns a file as the rules read it. Without its NULs, ASCII in UTF-16 is plain ASCII."""
    return content.replace(b"\0", b"").decode(errors="replace")


def without_credentials(url: str) -> str:
    """A remote URL without its password or token. An ssh user name is part of the address and stays."""
    found = re.fullmatch(r"([a-z][a-z0-9+.-]*)://(?:([^/]*)@)?([^?#]*).*", url, re.IGNORECASE | re.DOTALL)
    if not found:
        return url
    scheme, login, rest = found.groups()
    user = f"{login.partition(':')[0]}@" if login and "ssh" in scheme else ""
    return f"{scheme}://{user}{rest}"


def _is_plain(text: str) -> bool:
    """Whether it is too short for a secret, or only ordinary words that name no password. Most published text is."""
    if len(text) < 8:
        return True
    letters = text[1:].replace(" ", "").replace(",", "").replace(".", "")
    if not (letters.isascii() and letters.isalpha() and letters.islower()):
        return False
    return max(map(len, text.split())) < 16 and not any(word in text.lower() for word in ("pass", "secret", "key"))


def _secrets(source: Source) -> Iterator[Span]:
    yield from vendors.find(source)
    yield from named.find(source)
    yield from forms.find(source)


def _masked(text: str, spans: list[Span]) -> str:
    """Spans that overlap, or that overlap an earlier mask, become one mask."""
    masks = [found.span() for found in re.finditer(re.escape(MASK), text)]
    pieces, done = [], 0
    for start, end in sorted(spans + masks):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join(pieces) + text[done:]
