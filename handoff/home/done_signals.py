"""What the hooks note when a session runs `handoff task done`, which in a sandbox cannot write to the index.

The hook before the call says that a hook is listening, and the one after it leaves the signal for the worker.
"""

import os
import re
import time
from contextlib import suppress

from handoff.base.system import touch
from handoff.home import state
from handoff.home.places import Places

_COMMAND = r"handoff task done(?: (\w[\w.-]*))?"
_FRESH = 60  # seconds. An older signal could close work that has gone on since


def note_call(places: Places, agent: str, session: str, command: str, has_run: bool) -> bool:
    """Notes a call that is exactly that command. Returns whether there is a signal for the worker."""
    match = re.fullmatch(_COMMAND, command.strip())
    if not match:
        return False
    if not has_run:
        touch(_listening(places, session))
        return False
    with suppress(FileNotFoundError):
        os.unlink(_listening(places, session))
    return state.save(_signal(places, session), {"agent": agent, "ref": match[1]})


def is_listened_to(places: Places, session: str) -> bool:
    """Returns whether a hook has just seen the session begin that command."""
    return _is_fresh(_listening(places, session))


def waiting(places: Places) -> list[tuple[str, str, str | None]]:
    """Returns the agent, the session and the REF of each signal, and removes those that are too old."""
    try:
        sessions = os.listdir(places.path("state", "done"))
    except OSError:
        return []
    found = []
    for session in sessions:
        if not _is_fresh(_signal(places, session)):
            remove(places, session)
        elif signal := state.load(_signal(places, session)):
            found.append((signal["agent"], session, signal["ref"]))
    return found


def remove(places: Places, session: str) -> None:
    with suppress(OSError):
        os.unlink(_signal(places, session))


def _is_fresh(path: str) -> bool:
    try:
        return abs(time.time() - os.path.getmtime(path)) < _FRESH
    except OSError:
        return False


def _listening(places: Places, session: str) -> str:
    return places.path("state", "saying-done", os.path.basename(session))


def _signal(places: Places, session: str) -> str:
    return places.path("state", "done", os.path.basename(session))
