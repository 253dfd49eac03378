"""Which agents may be given a project's conversation without being named. Being on the PATH is not enough."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from handoff.agents import agent_named
from handoff.home import records, state_db
from handoff.home.places import Places
from handoff.home.unattended import holds
from handoff.operations.continuing.jobs import Job
from handoff.operations.scan.observation import Observation
from handoff.operations.tasks import files
from handoff.rules import chain, custody
from handoff.rules.fleet import Fleet
from handoff.rules.listing import all_sessions

if TYPE_CHECKING:
    from handoff.formats.model import Project

_MAX_OPENED = 200  # of an agent's latest sessions, where only opening one tells its folder


def is_given(seen: Observation, job: Job, agent: str) -> bool:
    """Returns whether the agent has had this job, has worked in its project for this person, or was confirmed."""
    config, fleet, wanted = seen.config, seen.fleet(), job.card["project"]
    if any(holder.agent == agent for holder, _ in chain.holders(job.card)):
        return True
    if any(_is_same(project, wanted) for project in _projects_in_index(fleet, agent)):
        return True
    looked_at, old_top = {""}, wanted["checkout"]["top"] if "checkout" in wanted else wanted["folder"]
    for folder in _folders_of(seen, agent):
        if folder not in looked_at:
            looked_at.add(folder)
            if wanted["host"] == config.host and not os.path.isdir(folder) and holds(old_top, folder):
                return True  # the project has been moved since
            top = files.checkout_of(folder)
            if files.holds(config, top, wanted) or files.is_namesake_from_afar(config, top, wanted):
                return True
    return False


def _projects_in_index(fleet: Fleet, agent: str) -> Iterator[Project]:
    """Yields the projects in which the agent has stopped, or has had a task, on one of this person's machines."""
    people = fleet.people()
    for stop in all_sessions(fleet):
        if stop["agent"] == agent and people.is_mine(stop["host"]):
            yield files.project_of(stop)
    for card in fleet.cards:
        owners = [custody.owner_of(card), *(holder for holder, _ in chain.holders(card))]
        if any(each.agent == agent and each.host and people.is_mine(each.host) for each in owners):
            yield card["project"]


def _is_same(one: Project, other: Project) -> bool:
    if one["repository"] or other["repository"]:
        return one["repository"] == other["repository"]
    return (one["host"], one["folder"]) == (other["host"], other["folder"])


def _folders_of(seen: Observation, agent: str) -> Iterator[str]:
    """Yields the folders on this machine for which the agent was confirmed, and those of its sessions.

    A session in which nothing was asked does not count. Codex leaves one when it is only opened.
    """
    yield from state_db.read(seen.config, records.CONFIRMED).get(agent, ())
    for scan in seen.local.scans.get(agent, ()):
        used = [(id, file) for id, file in scan.files.items() if file.last_reply or "stop" in file.known]
        newest_first = sorted(used, key=lambda item: -item[1].modified)
        for number, (id, file) in enumerate(newest_first):
            if file.folder:
                yield file.folder
            elif number < _MAX_OPENED and (about := agent_named(agent).reader().about(scan, id, file)):
                yield from about.folders


def confirm(places: Places, agent: str, checkout: str) -> None:
    with suppress(OSError), state_db.changing(places, records.CONFIRMED) as confirmed:
        confirmed.setdefault(agent, []).append(checkout)
