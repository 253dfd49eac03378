"""Requests to a handoff that has started a client in its terminal, to end that client and run `continue` there."""

import os
from typing import NamedTuple

from handoff.base import system
from handoff.home import state
from handoff.home.places import Places

VARIABLE = "HANDOFF_WINDOW"  # the client gets the request's path, whose name starts with that handoff's process id


class Request(NamedTuple):
    arguments: list[str]  # of `continue`
    sender: int  # the process that must end before the client does


def new_path(places: Places) -> str:
    return places.path("state", "windows", f"{os.getpid()}-{os.urandom(4).hex()}")


def parent_of(path: str) -> int | None:
    number = os.path.basename(path).partition("-")[0]
    return int(number) if number.isdecimal() else None


def send(path: str, arguments: list[str]) -> bool:
    """Returns False if the request cannot be written."""
    return state.save(path, Request(arguments, os.getpid())._asdict())


def take(path: str) -> Request | None:
    if not os.path.exists(path):
        return None
    fields = state.load(path)
    system.patiently(os.unlink, path)
    return Request(**fields) if set(fields) == set(Request._fields) else None
