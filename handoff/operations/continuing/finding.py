"""Finds the jobs of the current folder, and the folder and the branch of a job."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from handoff.agents import project
from handoff.base.system import command_line
from handoff.base.text import publishable
from handoff.home.config import Config
from handoff.home.forgotten import masked
from handoff.operations.carry.lineage import tip
from handoff.operations.continuing import jobs
from handoff.operations.continuing.jobs import Job
from handoff.operations.scan.observation import Observation
from handoff.operations.tasks import files
from handoff.rules.listing import captures_of, place_in_words

if TYPE_CHECKING:
    from handoff.formats.model import Project, StoppedSession


def jobs_here(seen: Observation) -> list[Job]:
    """Returns this project's jobs, the newest first, but those of this machine's other checkouts last."""
    config = seen.config
    waiting = jobs.waiting(config, seen.fleet())
    found = [job for job in waiting if any(files.is_current(config, each) for each in _projects(job))]
    return sorted(found, key=lambda job: _is_of_another_checkout(config, job))


def whereabouts(config: Config, job: Job) -> str:
    """Returns its folder and its branch as they were at its last stop, and the machine if that is another."""
    stop, wanted = _last_stop(job), job.card["project"]
    host, folder = (stop["host"], stop["cwd"]) if stop else (wanted["host"], wanted["folder"])
    place = place_in_words(folder, stop.get("clues", {}).get("branch") if stop else None, config.expand("~"))
    return place if host == config.host else f"{host}:{place}"


def _is_of_another_checkout(config: Config, job: Job) -> bool:
    if own := _own_folder(config, job):
        return not files.is_same_checkout(own, os.getcwd())
    return _projects(job)[0]["host"] == config.host


def folder_of(config: Config, job: Job) -> str:
    """Returns where a new agent starts: where the work was last done on this machine, else in the clone here."""
    wanted, stop = job.card["project"], _last_stop(job)
    branch = stop.get("clues", {}).get("branch") if stop else None
    folder = _own_folder(config, job) or files.replacement(config, wanted, branch) or files.locate(config, wanted)
    if wanted["host"] == config.host and not files.is_same_checkout(folder, wanted["folder"]):
        config.require_included(folder)  # it may have been moved there to keep it out of the index
    return folder


def _own_folder(config: Config, job: Job) -> str | None:
    """Returns where the job was last worked on here, unless that folder has become another project's since."""
    *of_stops, wanted = _projects(job)
    for each in of_stops:
        if own := files.own_folder(config, each):
            return own
    for run in reversed(job.runs):
        top = project.checkout_around(run.folder)
        if top and (files.holds(config, top, wanted) or files.is_namesake_from_afar(config, top, wanted)):
            return run.folder
    return files.own_folder(config, wanted)


def _projects(job: Job) -> list[Project]:
    """Returns the project as each stop remembers it, the owner's first, and last as the task does."""
    newest_first = sorted(job.stops, key=lambda stop: (stop == job.stop, stop["stopped_at"]), reverse=True)
    return [*map(files.project_of, newest_first), job.card["project"]]


def _last_stop(job: Job) -> StoppedSession | None:
    """Returns the newest stop. That may be the first one, which the card remembers even once it is over."""
    known: list[StoppedSession] = [*job.stops, *filter(None, [job.card.get("session")])]
    return max(known, key=lambda stop: (stop["stopped_at"], stop == job.stop), default=None)


def other_branch(seen: Observation, job: Job, folder: str) -> str | None:
    """Says so in a sentence, if `folder` is on another branch than the work was last on, or holds another project."""
    config, stop = seen.config, _last_stop(job)
    if not stop:
        return None
    was_here = stop["host"] == config.host and "checkout" in stop.get("clues", {})
    if was_here and not files.holds(config, files.checkout_of(folder), files.project_of(stop)):
        return f"{folder} is not the folder in which it stopped, and may hold another project."
    branch, commit = _last_position(seen, job, stop)
    now = project.branch(folder)
    if not branch or not now:
        return None
    if branch == project.DETACHED:
        if now == branch and commit in (None, project.head(folder, None)):
            return None
        at = f" at {commit[:12]}" if commit else ""
        return f"It stopped on a detached HEAD{at}, and {folder} is on {_in_words(now, 'another commit')} now."
    if masked(config, publishable(now, 200)) == masked(config, branch):
        return None
    cure = command_line(["git", "switch", branch])
    return f"It stopped on the branch {branch}, and {folder} is on {_in_words(now, 'none')} now. `{cure}` goes back."


def _last_position(seen: Observation, job: Job, stop: StoppedSession) -> tuple[str | None, str | None]:
    """Returns the branch and the commit of the stop, or of work that another machine has carried since."""
    captures = captures_of(seen.fleet(), job.stop, job.card if job.is_task else None)
    for mark in sorted(captures, key=lambda mark: mark["at"], reverse=True):
        carried = mark["carried"]
        if mark["at"] >= stop["stopped_at"] and carried["by"] != stop["host"] and "branch" in carried:
            return carried["branch"] or project.DETACHED, tip(carried)
    clues = stop.get("clues", {})
    return clues.get("branch"), clues.get("head")


def _in_words(branch: str, if_detached: str) -> str:
    return if_detached if branch == project.DETACHED else branch
