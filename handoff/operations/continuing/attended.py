"""`continue` as a person runs it: finds the job, waits if asked to, and gives the agent the terminal."""

from __future__ import annotations

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, TextIO

from handoff.errors import HandoffError
from handoff.home import runs
from handoff.home.config import Config
from handoff.operations import briefs, handover
from handoff.operations.continuing import jobs
from handoff.operations.continuing.deciding import Plan
from handoff.operations.continuing.endings import release
from handoff.operations.continuing.jobs import Job
from handoff.operations.continuing.starting import Start, new_run
from handoff.operations.scan.observation import Observation, look
from handoff.operations.scan.refresh import observe
from handoff.operations.tasks import files, launch, owners
from handoff.rules import custody
from handoff.rules.actors import HUMAN, Actor
from handoff.rules.launching import is_own_question
from handoff.rules.listing import all_sessions, is_waiting, standing
from handoff.rules.markdown import count

if TYPE_CHECKING:
    from handoff.formats.continuing import Continuation
    from handoff.formats.model import Card


def look_now(env: Mapping[str, str], dry_run: bool) -> Observation:
    """With the remote's latest, so that work that was carried a moment ago is found."""
    config = Config(env, dry_run=dry_run)
    return look(config, since=0) if dry_run else handover.look_for_carried(config, or_offline=True)


def job_named(seen: Observation, ref: str) -> tuple[Observation, Job]:
    seen = briefs.with_ref_read(seen, ref)
    return seen, jobs.named(seen.config, seen.fleet(), ref)


def nothing_here(seen: Observation) -> Continuation:
    """Says where else to look."""
    config, fleet = seen.config, seen.fleet()
    told = ["Nothing is stopped in this project."]
    for run in runs.every(config):
        if run.is_open and runs.active(config, run.task) and files.is_current(config, run.before["project"]):
            told.append(f"{run.agent} is working on {run.task}; see `handoff board`.")
    left = [stop for stop in standing(fleet, all_sessions(fleet)) if is_waiting(stop) and stop["state"] != "blocked"]
    if left := [stop for stop in left if files.is_current(config, files.project_of(stop))]:
        newest = max(left, key=lambda stop: stop["stopped_at"])
        told.append(f"For the last session that ended unfinished: `handoff continue {newest['ref']}`.")
    if elsewhere := jobs.waiting(config, fleet):
        told.append(f"Other projects have {count(len(elsewhere), 'stop')}; see `handoff list --all-agents`.")
    return {
        "action": "none",
        "ref": None,
        "agent": None,
        "at": None,
        "command": [],
        "reason": " ".join(told),
        "cwd": None,
        "env": {},
        "warnings": [f"{problem['path']}: {problem['message']}" for problem in fleet.problems],
    }


def settle_question(config: Config, card: Card | None) -> None:
    """Whoever runs `continue` has answered what `watch` asked. An agent's own question stays open."""
    if card and custody.is_awaiting(card) and is_own_question(card["question"]["text"]):
        owners.answer(config, card["id"], Actor(HUMAN, None, config.host), approved=True)


def run_in_terminal(seen: Observation, plan: Plan, start: Start, stdout: TextIO | None) -> int:
    """Returns the agent's exit status. The task is then free to be continued again."""
    config, status = seen.config, 1
    run = new_run(seen, plan, streak=0)._replace(state="attended", epoch=start.card["epoch"] if start.card else 0)

    def note_start(pid: int) -> None:
        with suppress(HandoffError):  # a session can be resumed without a record
            runs.begin(config, run._replace(pid=pid, pid_seen=time.time()))

    try:
        status = launch.run(config, start.command, stdout, note_start)
    finally:
        if start.card:
            release(observe(Config(config.env), since=0), run, has_failed=bool(status))
    return status
