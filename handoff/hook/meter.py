"""What the hooks say about the usage windows: the status line, and the one warning."""

import os
import time

from handoff.agents.agent import Agent, UsageWindow
from handoff.agents.payload import Payload
from handoff.base.system import replace_file
from handoff.home import wakeup
from handoff.home.places import Places

WARN_AT = 90


def status_line(places: Places, agent: Agent, payload: Payload) -> str:
    windows = _current(places, agent.note_status(places, payload))
    return " · ".join(f"{_name(window.minutes)} {window.used:.0f}%" for window in windows)


def warning(places: Places, agent: Agent, payload: Payload) -> str:
    """Given once to each session for each window."""
    session = "".join(letter for letter in str(payload.get("session_id"))[:80] if letter.isalnum())
    for window in _current(places, [window for window in agent.usage(places, payload) if window.used >= WARN_AT]):
        if _first_time(places, f"{session}-{window.minutes}", window.resets_at):
            wakeup.wake(places)
            reset = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(window.resets_at))
            return (
                f"handoff: {window.used:.0f}% of this account's {_name(window.minutes)} usage window is spent; it "
                f"resets at {reset}. You may be stopped soon. At the next safe point, write down what is done and what "
                "comes next in the plan file, so that another agent can continue. Then carry on."
            )
    return ""


def _current(places: Places, windows: list[UsageWindow]) -> list[UsageWindow]:
    return [window for window in windows if window.resets_at > places.clock()]


def _first_time(places: Places, name: str, until: int) -> bool:
    """The marker's modification time is the end of the window that it was made for."""
    marker = places.path("state", "warned", name)
    if os.path.exists(marker) and os.path.getmtime(marker) > places.clock():
        return False
    os.makedirs(os.path.dirname(marker), 0o700, exist_ok=True)
    for entry in os.scandir(os.path.dirname(marker)):
        if entry.stat().st_mtime <= places.clock():
            os.unlink(entry.path)
    replace_file(marker, b"")
    os.utime(marker, (until, until))
    return True


def _name(minutes: int) -> str:
    if minutes >= 1440:
        return f"{round(minutes / 1440)}-day"
    return f"{round(minutes / 60)}-hour" if minutes else "current"
