"""Writes the survey that `survey.py` describes. The worker does after each job, and any reader if there is none."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from handoff.agents import agent_named, project, scanned_names, signs_of
from handoff.agents.scan import RAN_IN, Scan
from handoff.home import records, state_db
from handoff.home.config import Config
from handoff.index.layout import MAIN, read_ref, remote_url
from handoff.operations.scan.observation import Observation, look
from handoff.operations.scan.survey import UNSETTLED, Writer, changed_among, names_in, stamp_of
from handoff.rules.snapshots import is_recent
from handoff.rules.waiting import place, waiting_in

if TYPE_CHECKING:
    from handoff.operations.scan.survey import Group, Head, Stamp, Watched

_COARSEST_TICK = 2 * 10**9  # of a file system's clock, in nanoseconds


class _NotedVariables(dict[str, str]):
    """An environment that remembers which variables were asked for."""

    def __init__(self, env: Mapping[str, str]) -> None:
        super().__init__(env)
        self.asked: set[str] = set()

    def get(self, name: str, default: Any = None) -> Any:
        self.asked.add(name)
        return super().get(name, default)


class Surveying:
    """Begins before a look, and leaves the survey once what the look found has been committed."""

    def __init__(self, config: Config) -> None:
        self._settled = time.time_ns() - _COARSEST_TICK
        self._settings = _stamps([config.path("config.yaml")])
        self._closed = state_db.read(config, records.CLOSED_STOPS)
        vars(config)["env"] = self._env = _NotedVariables(config.env)

    def leave(self, seen: Observation) -> None:
        """Not where a text has been forgotten, since a survey names folders and titles unmasked."""
        config = seen.config
        index = _stamps(os.path.join(config.store, name) for name in (MAIN, "packed-refs", "config"))
        self._settings |= _stamps([config.path(*state_db.BACKUP)])
        if state_db.read(config, records.ORDERS) or state_db.read(config, records.CLOSED_STOPS) != self._closed:
            return
        if seen.due() or read_ref(config.store) != seen.index.head:
            return
        writer, fleet = Writer(), seen.fleet()
        agents = {name: _Surveyor(seen, name, writer, self._settled).watched() for name in scanned_names()}
        folders = {group["folder"] for watched in agents.values() for group in watched["groups"]} - {""}
        is_plain = not remote_url(config.store) and all(mark["type"] != "carry" for mark in fleet.marks)
        asked = {*self._env.asked, "HOME", "USERPROFILE", "HANDOFF_HOST"} - {"HANDOFF_NOW"}
        head: Head = {
            "at": fleet.now,
            "variables": {name: self._env.get(name) for name in asked},
            "settings": self._settings,
            "index": index,
            "waiting": [waiting for waiting, _ in waiting_in(fleet)] if is_plain else None,
            "places": {each: place(each, project.work_tree(each), project.repository(each)) for each in folders},
            "agents": agents,
        }
        if not changed_among(self._settings):  # such as by an order to forget
            with suppress(OSError):
                writer.save(config, head)


def look_and_survey(config: Config) -> Observation:
    surveying = Surveying(config)
    surveying.leave(seen := look(config))
    return seen


def _stamps(paths: Iterable[str]) -> dict[str, Stamp]:
    return {path: stamp_of(path) for path in paths}


class _Surveyor:
    """For one agent. What has changed since `settled` may have changed after the scan saw it."""

    def __init__(self, seen: Observation, name: str, writer: Writer, settled: int) -> None:
        self._seen, self._name, self._writer, self._settled = seen, name, writer, settled
        self._scans = seen.local.scans.get(name, [])

    def watched(self) -> Watched:
        stamps = {path: self._settled_stamp(path) for scan in self._scans for path in scan.uncached}
        stamps |= {path: stamp for scan in self._scans for path, stamp in scan.stamps()}
        stamps |= {path: UNSETTLED for scan in self._scans for path, _ in scan.working}
        listed = {folder: prefix for scan in self._scans for folder, prefix in scan.listed.items()}
        listings = {}
        for folder, prefix in listed.items():
            names, stamp = names_in(folder, prefix), self._settled_stamp(folder)  # in this order
            if stamp == UNSETTLED:
                names = {name for name in names if (path := os.path.join(folder, name)) in stamps or path in listed}
            listings[folder] = stamp, prefix, self._writer.add(names)
        return {"groups": self._groups(self._unmade_folders() | stamps), "listings": listings}

    def _settled_stamp(self, path: str) -> Stamp:
        return UNSETTLED if (stamp := stamp_of(path)) and stamp[1] > self._settled else stamp

    def _unmade_folders(self) -> dict[str, Stamp]:
        """Where the client would first appear."""
        config, scanned = self._seen.config, {scan.root for scan in self._scans}
        usual = [sign for sign in signs_of(self._name) if sign[0] == "~"] or agent_named(self._name).folders
        return {folder: () for folder in map(config.expand, usual) if folder not in scanned}

    def _groups(self, stamps: dict[str, Stamp]) -> list[Group]:
        grouped: dict[str, dict[str, Stamp]] = defaultdict(dict)
        folders = {file.path: file.facts.get(RAN_IN, "") for scan in self._scans for file in scan.files.values()}
        for path, stamp in stamps.items():
            grouped[folders.get(path, "")][path] = stamp
        context = {path for scan in self._scans for path in self._context(scan)}
        return [
            {"folder": folder, "files": self._writer.add((files, context & files.keys()))}
            for folder, files in grouped.items()
        ]

    def _context(self, scan: Scan) -> Iterable[str]:
        """The recent stops and their continuations, without which a new fork would be misjudged."""
        snapshot, now = self._seen.local.snapshots[self._name], self._seen.config.now
        recent = [each for each in snapshot["sessions"] if each["state"] == "blocked" and is_recent(each, now)]
        ids = {*(each["id"] for each in recent), *(each.get("continued_in") for each in recent)}
        return (file.path for id, file in scan.files.items() if id in ids)
