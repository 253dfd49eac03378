"""Joins a sync tool's conflict copy of a transcript to the session that it is a copy of.

Such tools add to the file's name: `ID.sync-conflict-DATE`, `ID (conflicted copy)`, `ID 2`, `ID-HOST`.
"""

import os
import re

from handoff.agents.scan import File

_UUID_LENGTH = 36
_uuid_with_addition = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?![0-9A-Za-z])").match


def session_in(name: str) -> str:
    """Returns the id in a transcript's name, without what has been added after it."""
    return name[:_UUID_LENGTH] if len(name) > _UUID_LENGTH and _uuid_with_addition(name) else name


def last_event(file: File) -> float:
    return float(file.facts["stop"][1] if "stop" in file.facts else file.facts.get("replied", 0))


def _preference(file: File) -> tuple[float, int]:
    """Where both end alike it is the original, whose name is shorter."""
    return last_event(file), -len(os.path.splitext(file.path)[0])


def keep_latest(sessions: dict[str, File], session: str, file: File) -> None:
    """Adds a session's file. Of two it keeps the one that went further."""
    twin = sessions.setdefault(session, file)
    if twin is not file:
        sessions[session] = max(file, twin, key=_preference)
