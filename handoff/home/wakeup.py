"""Asks the one detached worker for a refresh. Any number of requests share a single process."""

import os
import sys
import time

from handoff.base import system
from handoff.home.places import Places

WORKER, CONTINUE, COME_BACK = "worker", "continue", "come-back"
REFRESH, LINGER, FETCH = "refresh", "linger", "fetch"
_OVERDUE = 300  # seconds between refreshes while an agent is merely working


def wake(places: Places, linger: bool = False) -> None:
    """With `linger` the worker goes on looking for a while: a client's hook fires before its record is on disk."""
    system.touch(places.path("state", LINGER if linger else REFRESH))
    system.touch(places.path("state", "woken"))
    command = [sys.executable, "-P", "-m", "handoff", "hook", WORKER, "run", places.home]
    system.start_detached(command, places.env, lock=places.path("worker.lock"))


def take_request(places: Places, name: str) -> bool:
    try:
        system.patiently(os.unlink, places.path("state", name))
    except FileNotFoundError:
        return False
    return True


def has_request(places: Places) -> bool:
    return any(os.path.exists(places.path("state", name)) for name in (REFRESH, LINGER))


def is_overdue(places: Places) -> bool:
    try:
        return abs(time.time() - os.path.getmtime(places.path("state", "woken"))) > _OVERDUE
    except OSError:
        return True


def await_sessions(places: Places, ids: list[str]) -> None:
    """Names the sessions that are published as stopped, so that their first sign of life is published at once."""
    system.replace_file(places.path("state", "awaited"), "\n".join(ids).encode())


def fence_sessions(places: Places, ids: list[str]) -> None:
    system.replace_file(places.path("state", "fenced"), "\n".join(ids).encode())


def is_awaited(places: Places, session: str) -> bool:
    return _is_listed(places, "awaited", session)


def is_fenced(places: Places, session: str) -> bool:
    """Whether the session is on the fence's list. Such an id comes from the index, and is safe as a file's name."""
    return _is_listed(places, "fenced", session)


def _is_listed(places: Places, name: str, session: str) -> bool:
    try:
        return session.encode(errors="replace") in system.read_bytes(places.path("state", name)).split()
    except OSError:
        return False
