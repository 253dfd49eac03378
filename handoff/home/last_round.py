"""What the service met in its last round. `doctor` runs in a terminal, which may reach what the service cannot."""

import os
from typing import NamedTuple

from handoff.base import git
from handoff.home import cache
from handoff.home.places import Places

_NAME = "last-round"  # it is a cache because it may quote a title, which `forget` then removes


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
    cache.save(places, _NAME, {"ended": places.clock(), "troubles": list(map(tuple, troubles))})


def load(places: Places) -> Round | None:
    stored = cache.load(places, _NAME)
    return Round(stored["ended"], [Trouble(*each) for each in stored["troubles"]]) if stored else None


def clear(places: Places) -> None:
    if os.path.exists(path := places.path("cache", _NAME)):
        os.unlink(path)
