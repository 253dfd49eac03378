"""Carries out unattended steps. Each run has a process of its own, so that it outlives the `watch` that began it."""

from __future__ import annotations

import os
import sys
import time
from typing import TYPE_CHECKING

from handoff.base import system
from handoff.base.text import headline
from handoff.errors import HandoffError
from handoff.home import hook_log, runs, wakeup
from handoff.home.config import Config
from handoff.home.places import Places
from handoff.operations.continuing import endings, running, starting
from handoff.operations.continuing.plans import Plan
from handoff.operations.continuing.unattended import Step, steps
from handoff.operations.scan.observation import Observation, look
from handoff.operations.tasks import owners

if TYPE_CHECKING:
    from handoff.formats.results import Notice

_TIME_TO_START = 60


def go_on(seen: Observation) -> tuple[list[str], dict[str, Notice]]:
    """Returns once what is due has started: why each stop waits, and the notices to give, by their keys."""
    troubles, notices, busy = [], {}, set[str]()
    for step in steps(seen):
        title = headline(step.job.title, 60)
        if step.kind == "cancelled":
            message = f"Cancelled: “{title}” will not go on by itself, because {step.text}. `handoff continue` goes on."
            notice: Notice = {"event": "run", "agent": step.job.owner.agent, "ref": step.job.ref, "message": message}
            notices[f"typed {step.job.ref} {runs.typed_at_stop(seen.config, step.job.ref)}"] = notice
        elif cause := _carry_out(seen, step, busy):
            troubles.append(f"“{title}” does not go on by itself for now. {cause}")
    return troubles, notices


def _carry_out(seen: Observation, step: Step, busy: set[str]) -> str | None:
    """Returns why nothing was started, if that needs saying."""
    if step.kind == "hold":
        return step.text
    if step.kind == "ask":
        try:
            owners.ask_for_owner(seen._replace(config=seen.config.with_offline(False)), step.job.name, step.text)
        except HandoffError as error:
            return f"{step.text} That could not be asked: {error.message}"
    elif step.checkout not in busy:
        busy.add(step.checkout)
        _start_runner(seen.config, step.checkout)
    return None


def _start_runner(config: Config, checkout: str) -> None:
    """Waits until an agent is running in the checkout, or the runner has gone."""
    command = [sys.executable, "-P", "-m", "handoff", "hook", wakeup.WORKER, wakeup.CONTINUE, config.home, checkout]
    lock, deadline, is_started = runs.lock_of(config, checkout), time.monotonic() + _TIME_TO_START, False
    while time.monotonic() < deadline:
        if any(run.state == "running" and run.checkout == checkout and run.streak for run in runs.every(config)):
            return
        if is_started and not system.is_locked(lock):
            return
        is_started = is_started or system.start_detached(command, config.env, lock, _TIME_TO_START)
        time.sleep(0.05)


def main(places: Places, checkout: str) -> None:
    """Carries out the checkout's step. It decides again under the lock, since another may have been quicker."""
    system.own_process()
    os.chdir(os.path.abspath(os.sep))
    if system.adopt_lock(runs.lock_of(places, checkout)) is None:
        return
    try:
        config = Config(places.env)
        endings.recover(config)
        seen = look(config.for_handing_over())
        step = next((step for step in steps(seen) if step.kind == "start" and step.checkout == checkout), None)
        if step and step.plan:
            plan = _as_retry(config, step.plan)
            run = starting.run_of(seen, plan, in_terminal=False, streak=step.streak)
            running.carry_out(config, run, lambda: starting.prepare(seen, plan, run), approved=step.approved)
    except Exception as error:
        hook_log.log(places, wakeup.WORKER, wakeup.CONTINUE, error)


def _as_retry(config: Config, plan: Plan) -> Plan:
    """Drops the record of a start that failed, so that one which keeps failing gives a single notice."""
    if not plan.job.runs or plan.job.runs[-1].state != "not_started":
        return plan
    runs.remove(config, plan.job.runs[-1])
    return plan._replace(job=plan.job._replace(runs=plan.job.runs[:-1]))
