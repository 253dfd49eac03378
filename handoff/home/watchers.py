"""Tells whether a `handoff watch` is at work on this machine, however it was started."""

from contextlib import suppress

from handoff.base import system
from handoff.base.times import HOUR, ago, stamp
from handoff.home import records, state_db
from handoff.home.places import Places

_LOCK = "watch.lock"


def note_running(places: Places) -> None:
    """Takes the watchers' lock until this process ends, unless one of them has it."""
    with suppress(OSError):
        if not system.is_locked(places.path(_LOCK)):
            system.try_lock(places.path(_LOCK))


def note_single_round(places: Places) -> None:
    state_db.put(places, records.WATCHED, "once", places.clock())


def sign_of_one(places: Places) -> str | None:
    """Says what shows a watcher. A single round in the last hour counts, since cron may have started it."""
    if system.is_locked(places.path(_LOCK)):
        return "`handoff watch` is running."
    last, now = state_db.read(places, records.WATCHED).get("once"), places.clock()
    if last is not None and abs(now - last) <= HOUR:
        return f"`handoff watch --once` ran {ago(stamp(last), now)}."
    return None
