"""How full the usage windows are, as far as a hook can tell cheaply, and the one warning that follows."""

from __future__ import annotations

import os
import time

from handoff import wakeup
from handoff.agents.payload import Payload, parse_object
from handoff.places import Places
from handoff.system import replace_file

WARN_AT = 90
_TAIL = 1 << 18
_STATUS_WINDOWS = {"five_hour": 300, "seven_day": 10080}

# Percent used, length in minutes, and reset in epoch seconds.
Window = tuple[float, int, int]


def record_status(places: Places, agent: str, payload: Payload) -> str:
    """Keeps what Claude Code tells its status line, the only place where it says how much is used."""
    known = _stored(places, agent)
    before = dict(known.get(root := _claude_root(places)) or {})
    after = dict(before)
    given = payload.get("rate_limits") or {}
    for name, minutes in _STATUS_WINDOWS.items():
        if (window := given.get(name)) and window.get("resets_at"):
            # An idle session keeps reporting what it saw last, so the later window and the higher figure win.
            seen = [int(window["resets_at"]), int(window["used_percentage"])]
            after[str(minutes)] = max(seen, before.get(str(minutes), seen))
    if after != before:
        import json

        replace_file(places.path("state", "usage", f"{agent}.json"), json.dumps({**known, root: after}).encode())
        if [used // 5 for _, used in after.values()] != [used // 5 for _, used in before.values()]:
            wakeup.wake(places)
    return " · ".join(f"{_name(minutes)} {used:.0f}%" for used, minutes, _ in _current(places, _windows(after)))


def warning(places: Places, agent: str, payload: Payload) -> str:
    """Given once to each session for each window."""
    if agent == "codex":
        windows = _from_rollout(payload.get("transcript_path"))
    else:
        windows = _windows(_stored(places, agent).get(_claude_root(places)) or {})
    session = "".join(letter for letter in str(payload.get("session_id"))[:80] if letter.isalnum())
    for used, minutes, resets_at in _current(places, [window for window in windows if window[0] >= WARN_AT]):
        if _first_time(places, f"{session}-{minutes}", resets_at):
            wakeup.wake(places)
            reset = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(resets_at))
            return (
                f"handoff: {used:.0f}% of this account's {_name(minutes)} usage window is spent; it resets at {reset}. "
                "You may be stopped soon. At the next safe point, write down what is done and what comes next in the "
                "plan file, so that another agent can continue. Then carry on."
            )
    return ""


def _claude_root(places: Places) -> str:
    return os.path.realpath(places.expand(places.env.get("CLAUDE_CONFIG_DIR") or "~/.claude"))


def _stored(places: Places, agent: str) -> Payload:
    try:
        with open(places.path("state", "usage", f"{agent}.json"), "rb") as file:
            return parse_object(file.read()) or {}
    except FileNotFoundError:
        return {}


def _windows(stored: Payload) -> list[Window]:
    return [(used, int(minutes), resets_at) for minutes, (resets_at, used) in stored.items()]


def _from_rollout(path: object) -> list[Window]:
    if not isinstance(path, str) or not os.path.isfile(path):
        return []
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - _TAIL))
        lines = file.read().split(b"\n")
    for line in reversed(lines):
        payload = (parse_object(line) or {}).get("payload", {}) if b'"token_count"' in line else {}
        limits = payload.get("rate_limits") if payload.get("type") == "token_count" else None
        if limits and limits.get("limit_id") in (None, "codex"):
            found = (limits.get("primary") or {}, limits.get("secondary") or {})
            return [
                (w["used_percent"], w.get("window_minutes") or 0, w["resets_at"]) for w in found if w.get("resets_at")
            ]
    return []


def _current(places: Places, windows: list[Window]) -> list[Window]:
    return [window for window in windows if window[2] > places.clock()]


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
    return (
        f"{round(minutes / 1440)}-day" if minutes >= 1440 else f"{round(minutes / 60)}-hour" if minutes else "current"
    )
