"""Keeps what Claude Code tells its status line and our mod, the only places where it says how much is used."""

import os

from handoff.agents.agent import UsageWindow
from handoff.agents.payload import Payload, parse_object
from handoff.base.system import replace_file
from handoff.home import wakeup
from handoff.home.places import Places

_MINUTES = {"five_hour": 300, "seven_day": 10080}
_MAX_NUMBER = 10**10

# By a window's length in minutes: its reset and the percent used.
_Readings = dict[str, list[int]]


def record_path(places: Places) -> str:
    return places.path("state", "usage", "claude-code.json")


def recorded(places: Places, folder: str) -> list[UsageWindow]:
    """For the account of one of the client's folders."""
    return _windows(_by_folder(places).get(os.path.realpath(folder)) or {})


def save(places: Places, folder: str, payload: Payload) -> list[UsageWindow]:
    known, folder = _by_folder(places), os.path.realpath(folder)
    before = known.get(folder) or {}
    after = dict(before)
    given = payload.get("rate_limits") or {}
    for name, minutes in _MINUTES.items():
        if (window := given.get(name)) and window.get("resets_at"):
            # An idle session keeps reporting what it saw last, so the later window and the higher figure win.
            seen = [int(window["resets_at"]), int(window["used_percentage"])]
            after[str(minutes)] = max(seen, before.get(str(minutes), seen))
    if after != before:
        import json  # an unchanged status line must not pay for it

        replace_file(record_path(places), json.dumps({**known, folder: after}).encode())
        if [used // 5 for _, used in after.values()] != [used // 5 for _, used in before.values()]:
            wakeup.wake(places)
    return _windows(after)


def _by_folder(places: Places) -> dict[str, _Readings]:
    try:
        with open(record_path(places), "rb") as file:
            stored = parse_object(file.read()) or {}
    except OSError:
        return {}
    return {folder: _sound(readings) for folder, readings in stored.items() if isinstance(readings, dict)}


def _sound(readings: dict[str, object]) -> _Readings:
    sound = {}
    for minutes in map(str, _MINUTES.values()):
        match readings.get(minutes):
            case [int(resets_at), int(used)] if 0 < resets_at < _MAX_NUMBER and 0 <= used < _MAX_NUMBER:
                sound[minutes] = [resets_at, used]
    return sound


def _windows(readings: _Readings) -> list[UsageWindow]:
    return [UsageWindow(used, int(minutes), resets_at) for minutes, (resets_at, used) in readings.items()]
