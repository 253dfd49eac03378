"""Pure: how far another host's times may be from ours, judged by when its snapshots arrived here.

A snapshot cannot arrive before it was made. So one that arrives early shows a clock that is ahead, and the delay of one
that arrives late is the most that its clock can be behind.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypedDict

from handoff.base.times import MINUTE, epoch, stamp

if TYPE_CHECKING:
    from handoff.formats.model import Limit, Snapshot

_USUAL_DRIFT = 15 * MINUTE  # of a delay that may only mean that this machine has not looked
_SYNC = MINUTE  # a sync commits here first, and fetches within this time


class Clock(TypedDict):
    """What the arrivals of one snapshot show, in seconds. It is cached, and never published."""

    ahead: float  # at least, when it noted `success`
    success: str  # its latest
    behind: dict[str, float]  # at most, by the time of each limit


class Received(dict[str, Any]):
    """A snapshot of the index, which carries its `Clock` outside of its fields."""

    clock: Clock


def on_arrival(snapshot: Snapshot, now: float, before: Clock | None, looks: Iterable[float]) -> Clock:
    """`before` is what its earlier versions showed, and `looks` are the times at which other files arrived."""
    made, accounts = epoch(snapshot["generated_at"]), snapshot.get("accounts", ())
    delay = max(0, int(now) - made)
    # Had its time been right, it would have been there when this machine last looked.
    was_missing = any(made < look < now - _SYNC for look in looks)
    known = before["behind"] if before else {}
    stops = [limit["stopped_at"] for account in accounts for limit in account.get("limits", ())]
    first_guess = delay if was_missing else min(delay, _USUAL_DRIFT)
    success = max((account.get("last_success_at") or "" for account in accounts), default="")
    was_ahead = before["ahead"] if before and before["success"] == success else 0
    return {
        "ahead": max(made - int(now), was_ahead),
        "success": success,
        "behind": {at: min(delay, known.get(at, first_guess)) for at in stops},
    }


def ahead_by(snapshot: object) -> float:
    """Returns the least by which its successes look later than they were."""
    return snapshot.clock["ahead"] if isinstance(snapshot, Received) else 0


def met_by(snapshot: object, limit: Limit) -> str:
    """Returns the latest time, by our clock, at which a limit of that snapshot may have been met."""
    at = limit["stopped_at"]
    behind = snapshot.clock["behind"].get(at) if isinstance(snapshot, Received) else None
    return stamp(epoch(at) + behind) if behind else at
