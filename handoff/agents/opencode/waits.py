"""OpenCode sleeps until the reset, and tells only its plugins when that is. Ours notes it for the reader."""

from contextlib import suppress

from handoff.agents.payload import Payload
from handoff.base.times import is_epoch
from handoff.home import records, state_db
from handoff.home.places import Places
from handoff.home.records import Wait

_KEPT = 200


def path_of_waits(places: Places) -> str:
    """Returns where a case keeps its session's wait. It is a file of release 0.3.0, which any later one reads."""
    return places.path("state", "waits.json")


def note_wait(places: Places, payload: Payload) -> None:
    session = str(payload.get("session_id"))
    wait = Wait(at=places.clock(), message=str(payload.get("message"))[:500], until=payload["next"] / 1000)
    if not is_epoch(wait["until"]):
        return
    with suppress(OSError), state_db.changing(places, records.WAITS) as waits:
        waits.pop(session, None)
        waits[session] = wait
        for oldest in list(waits)[:-_KEPT]:
            del waits[oldest]


def noted_wait(places: Places, session: str) -> Wait:
    return state_db.read(places, records.WAITS).get(session, Wait(at=0, message="", until=0))
