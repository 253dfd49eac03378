"""Reads the monthly logs, from main and from the history that was kept local."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from handoff.home.config import Config
from handoff.index.contents import load_entries
from handoff.index.layout import LOCAL, MAIN, kind_of, read_ref
from handoff.index.store import Store
from handoff.rules.fleet import in_force

if TYPE_CHECKING:
    from handoff.formats.model import Card, Event, Mark
    from handoff.formats.results import Problem

Logged = tuple[str, str, "Event"]  # agent, host, event
Place = tuple[str, str, str]  # agent, host, session


def logged(config: Config, first_month: str = "") -> tuple[list[Logged], list[Mark], list[Problem]]:
    events, marks, problems = [], [], []

    def wanted(path: str) -> bool:
        return kind_of(path) == "mark" or (kind_of(path) == "event" and os.path.basename(path) >= first_month)

    with Store(config) as store:
        for ref, cache in (MAIN, "history"), (LOCAL, "local-history"):
            if not (commit := read_ref(config.store, ref)):
                continue
            for path, entry in load_entries(store, commit, cache, wanted).items():
                problems += entry["problems"]
                if kind_of(path) == "mark":
                    marks += entry["values"]
                else:
                    _, agent, host, _ = path.split("/")
                    events += [(agent, host, event) for event in entry["values"]]
    return events, in_force(marks), problems


def local_cards(config: Config) -> list[Card]:
    """Returns the tasks as they were when this machine joined a remote or left one."""
    if not (commit := read_ref(config.store, LOCAL)):
        return []
    with Store(config) as store:
        entries = load_entries(store, commit, "local-cards", lambda path: kind_of(path) == "card")
    return [card for entry in entries.values() for card in entry["values"]]


def by_session(events: Iterable[Logged]) -> dict[Place, list[Event]]:
    sessions: dict[Place, list[Event]] = {}
    for agent, host, event in events:
        sessions.setdefault((agent, host, event["session_id"]), []).append(event)
    return sessions
