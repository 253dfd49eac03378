"""The terminals in which a turn has just failed. A hook notes them, and the worker notifies those at a limit."""

import os
import time
from contextlib import suppress
from typing import NamedTuple

from handoff.home import state
from handoff.home.places import Places

_KEPT = 60  # seconds, within which the client has recorded its failure


class Window(NamedTuple):
    agent: str
    device: str
    env: dict[str, str]  # what tmux needs to find the pane
    pid: int  # of the client
    pid_ticks: str | None
    noted_at: float


def note(places: Places, session: str, window: Window) -> None:
    state.save_checked(_path(places, session), window._asdict())


def note_menu(places: Places, session: str) -> None:
    """Notes that the client shows the offer itself, so that its terminal needs no notification."""
    state.save_checked(_path(places, f"{session}.menu"), {})


def waiting(places: Places) -> dict[str, Window]:
    """Returns the windows by their sessions, and deletes old notes."""
    names = []
    with suppress(OSError):
        for entry in os.scandir(places.path("state", "terminals")):
            if abs(time.time() - entry.stat().st_mtime) > _KEPT:
                os.unlink(entry.path)
            else:
                names.append(entry.name)
    noted = {name: state.load_checked(_path(places, name)) for name in names if f"{name}.menu" not in names}
    return {session: Window(**fields) for session, fields in noted.items() if fields}


def _path(places: Places, name: str) -> str:
    return places.path("state", "terminals", os.path.basename(name))
