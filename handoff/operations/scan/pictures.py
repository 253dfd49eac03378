"""Gives the pictures of a conversation their bytes, their type and the name of a file."""

from __future__ import annotations

import base64
import hashlib
import os
from typing import TYPE_CHECKING

from handoff.home.config import Config

if TYPE_CHECKING:
    from handoff.formats.digest import Entry

_MAX_BYTES = 5 << 20  # providers refuse a request with a larger picture
_SIGNATURES = {b"\x89PNG\r\n\x1a\n": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif"}


def named(config: Config, picture: Entry) -> Entry:
    """Returns the entry with all three, or with none if the picture is excluded, gone, too large or no picture."""
    bare: Entry = {"kind": "picture", "agent": picture["agent"], "at": picture["at"], "text": ""}
    if config.excludes(picture["text"]):
        return bare
    content = _content(picture)
    ending = _ending(content)
    if not ending or len(content) > _MAX_BYTES:
        return bare
    name = f"picture-{hashlib.sha256(content).hexdigest()[:8]}.{ending}"
    return {**bare, "text": name, "media_type": f"image/{ending}", "data": base64.b64encode(content).decode()}


def _content(picture: Entry) -> bytes:
    path = picture["text"]
    try:
        if picture.get("data"):
            return base64.b64decode(picture["data"])
        if os.path.isabs(path) and os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(_MAX_BYTES + 1)
    except (OSError, ValueError):
        pass
    return b""


def _ending(content: bytes) -> str:
    if content.startswith(b"RIFF") and content[8:12] == b"WEBP":
        return "webp"
    return next((ending for signature, ending in _SIGNATURES.items() if content.startswith(signature)), "")
