"""`handoff` alone: what waits in this project, who is free, and what `continue` would do. It starts nothing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from handoff.agents.configured import startable
from handoff.base.times import stamp
from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.operations.continuing import deciding, doubts, endings, finding, plans
from handoff.operations.continuing.jobs import Job
from handoff.operations.install.first_use import agents_to_set_up, has_declined
from handoff.operations.scan.observation import Observation
from handoff.operations.scan.refresh import observe
from handoff.operations.tasks import launch
from handoff.rules.fleet import revoked
from handoff.rules.gate import Question, availability, judge
from handoff.rules.listing import short_ids

if TYPE_CHECKING:
    from handoff.formats.continuing import Availability, Status, WaitingWork


def status(config: Config) -> Status:
    endings.end_finished_turns(config)
    seen = observe(config, since=0, needs="recent")
    found, needs_setup = finding.jobs_here(seen), agents_to_set_up(config)
    reminders = []
    if needs_setup and has_declined(config):
        needs_setup, reminders = [], ["No hooks are installed. `handoff hooks install` adds them."]
    if found:
        command, reason = _way_on(seen, found[0])
        warnings = doubts.unasked_remote(seen)
    else:
        command = ["handoff", "hooks", "install"] if needs_setup else []
        reason, warnings = " ".join(doubts.why_nothing(seen, "No stop waits in this project.")), []
    problems = [f"{problem['path']}: {problem['message']}" for problem in seen.fleet().problems]
    ids = short_ids(seen.index.cards, seen.fleet().snapshots)
    return {
        "generated_at": stamp(config.now),
        "waiting": [_described(job, ids) for job in found],
        "agents": list(_installed(seen)),
        "next": command,
        "reason": reason,
        "needs_setup": needs_setup,
        "warnings": [*warnings, *problems, *reminders],
    }


def _way_on(seen: Observation, job: Job) -> tuple[list[str], str]:
    """Returns the command that goes on with the job in a terminal, if one does, and the reason."""
    try:
        plan = deciding.decide(seen, job, plans.Wishes(is_headless=False, can_ask=True))
    except HandoffError as error:
        return [], f"{error.message} {error.hint}".strip()
    if plan.action != "wait":
        return ["handoff", "continue"], plan.reason
    return ["handoff", "continue", "--wait"] if plan.at else [], plan.reason


def _described(job: Job, ids: dict[str, str]) -> WaitingWork:
    return {
        "ref": job.stop["ref"] if job.stop and not job.is_task else ids.get(job.name, job.name),
        "title": job.title,
        "agent": job.owner.agent,
        "host": job.owner.host,
        "since": job.left_at,
        "is_stopped": bool(job.stop and job.stop["state"] == "blocked"),
    }


def _installed(seen: Observation) -> Iterator[Availability]:
    fleet = seen.fleet()
    for agent in startable(seen.config):
        if launch.find_program(seen.config, agent.launch[0]) and not revoked(fleet.marks, agent.name):
            verdict = judge(fleet, Question(agent.name))
            yield {"agent": agent.name, "state": availability(verdict), "until": verdict["until"]}
