"""Finds the jobs of the current folder, and the folder of a job."""

import os

from handoff.agents import project
from handoff.home.config import Config
from handoff.operations.continuing import jobs
from handoff.operations.continuing.jobs import Job
from handoff.operations.scan.observation import Observation
from handoff.operations.tasks import files


def jobs_here(seen: Observation) -> list[Job]:
    """The newest first."""
    return [
        job for job in jobs.waiting(seen.config, seen.fleet()) if files.is_current(seen.config, job.card["project"])
    ]


def folder_of(config: Config, job: Job) -> str:
    """Where a new agent starts: where the work was last done on this machine, else in the project's clone here."""
    known = [*filter(None, [job.stop]), *sorted(job.stops, key=lambda stop: stop["stopped_at"], reverse=True)]
    folders = [stop["cwd"] for stop in known if stop["host"] == config.host]
    folders += [run.folder for run in reversed(job.runs)]
    folders += [job.card["project"]["folder"]] if job.card["project"]["host"] == config.host else []
    return next(filter(os.path.isdir, folders), None) or files.locate(config, job.card["project"])


def other_branch(seen: Observation, job: Job, folder: str) -> str | None:
    """Says so in a sentence, if `folder` is on another branch than the one on which the work stopped."""
    stop = max(job.stops, key=lambda stop: stop["stopped_at"], default=None)
    branch = stop.get("clues", {}).get("branch") if stop else None
    if branch and project.head(folder, None) and not project.head(folder, branch):
        return f"It stopped on the branch {branch}, and {folder} is on another now."
    return None
