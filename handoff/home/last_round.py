"""What the service met in its last round. `doctor` runs in a terminal, which may reach what the service cannot."""

import os
from typing import NamedTuple

from handoff.base import git
from handoff.home import state
from handoff.home.places import Places

_RECORD = "cache", "last-round.json"  # it may quote a title, and `forget` deletes the cache


class Trouble(NamedTuple):
    message: str
    cure: str | None = None
    is_fault: bool = False  # whether only a person can end it


class Round(NamedTuple):
    ended: float
    troubles: list[Trouble]


def is_service(places: Places) -> bool:
    return places.env.get(git.UNATTENDED) == git.SERVICE


def save(places: Places, troubles: list[Trouble]) -> None:
    state.save_cache(places.path(*_RECORD), {"ended": places.clock(), "troubles": troubles})


def load(places: Places) -> Round | None:
    stored = state.load_cache(places.path(*_RECORD))
    return Round(stored["ended"], [Trouble(*each) for each in stored["troubles"]]) if stored else None


def clear(places: Places) -> None:
    if os.path.exists(path := places.path(*_RECORD)):
        os.unlink(path)
