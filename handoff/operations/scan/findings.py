"""Finds what this machine's stops have left behind, and notes it for `list`, which must not wait for git."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from handoff.agents import project
from handoff.base.progress import shown
from handoff.base.times import epoch
from handoff.home import cache
from handoff.home.config import Config
from handoff.operations.scan.conversation import DIGESTS, with_work
from handoff.operations.scan.observation import FINDINGS, Observation
from handoff.operations.scan.work_tree import work_tree_of
from handoff.rules.listing import all_sessions, left_open, standing, stop_name
from handoff.rules.snapshots import RECENT

if TYPE_CHECKING:
    from handoff.formats.results import ListedSession, Matter

_FRESH = 300  # seconds
_LATE_WRITE = 60  # a command may still write this long after its session has stopped


@shown("Looking at the checkouts")
def note_findings(seen: Observation) -> dict[str, list[Matter]]:
    """By `stop_name`. A stop is left out if git cannot say how its work tree stands. Nothing of this is published."""
    config = seen.config
    stopped = [(agent, stop["id"]) for agent, own in seen.local.snapshots.items() for stop in own["sessions"]]
    fleet = with_work(seen, stopped).fleet()
    own = [session for session in all_sessions(fleet) if session["host"] == config.host]
    found = {stop_name(session): list(left_open(session)) for session in standing(fleet, own)}
    by_work_tree: dict[str, list[ListedSession]] = {}
    for session in sorted(own, key=lambda session: session["stopped_at"]):
        if top := project.work_tree(session["cwd"]):
            by_work_tree.setdefault(os.path.realpath(top), []).append(session)
    for top, stops in by_work_tree.items():
        names = found.keys() & map(stop_name, stops)
        if names and (tree := work_tree_of(config, top, [], config.now)):
            for name in names & set(map(stop_name, _answerable(config, stops, tree["uncommitted"]))):
                found[name].append("uncommitted")
        else:
            found = {name: matters for name, matters in found.items() if name not in names}
    seen.local.table.save()
    cache.drop_older(config, DIGESTS, RECENT)
    cache.save(config, FINDINGS, found, is_checked=True)
    return found


def note_findings_if_due(seen: Observation) -> None:
    """For a job that is repeated every few seconds."""
    fleet = seen.fleet()
    own = {stop_name(session) for session in standing(fleet, all_sessions(fleet)) if session["host"] == fleet.host}
    if own and (own - fleet.findings().keys() or cache.age_of(seen.config, FINDINGS) > _FRESH):
        note_findings(seen)


def _answerable(config: Config, stops: list[ListedSession], uncommitted: list[str]) -> Iterator[ListedSession]:
    """A file counts for the stops that edited it, else for the first after its last change, else for the latest."""
    edited = [(stop, _edited_by(config, stop)) for stop in stops]
    for path in uncommitted:
        real, changed = os.path.realpath(path), _changed_at(path)
        later = [stop for stop in stops if epoch(stop["stopped_at"]) + _LATE_WRITE >= changed]
        yield from [stop for stop, files in edited if real in files] or later[:1] or stops[-1:]


def _edited_by(config: Config, stop: ListedSession) -> set[str]:
    files = stop.get("work", {}).get("files_changed", ())
    return {os.path.realpath(os.path.join(stop["cwd"], config.expand(path))) for path in files}


def _changed_at(path: str) -> float:
    """A file that is gone may have been deleted just now."""
    try:
        return os.lstat(path).st_mtime
    except OSError:
        return math.inf
