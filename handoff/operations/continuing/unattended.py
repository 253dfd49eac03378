"""What `watch` does about each stop in a folder that is named under `unattended`. Deciding changes nothing."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from handoff.agents import title_of
from handoff.base.text import scrub
from handoff.base.times import MINUTE, epoch
from handoff.errors import HandoffError
from handoff.home import runs, unattended
from handoff.home.config import Config
from handoff.operations import intake
from handoff.operations.continuing import alarms, candidates, deciding, finding, jobs
from handoff.operations.continuing.jobs import Job
from handoff.operations.continuing.plans import Option, Plan, Wishes
from handoff.operations.continuing.starting import standbys
from handoff.operations.journal import recording
from handoff.operations.scan.conversation import transcript_of
from handoff.operations.scan.observation import Observation
from handoff.operations.scan.presence import working_in
from handoff.operations.tasks import files, resuming, verify
from handoff.rules import custody
from handoff.rules.actors import Actor
from handoff.rules.launching import is_own_question, own_question
from handoff.rules.listing import party, stop_name

if TYPE_CHECKING:
    from handoff.formats.continuing import Run
    from handoff.formats.model import Question
    from handoff.formats.results import Finding, ListedSession

MAX_STARTS = 3
_RETRY_AFTER = MINUTE
_OWN_TURN = 3 * MINUTE  # after the reset, within which a client that is set to go on by itself does so


class Step(NamedTuple):
    kind: Literal["start", "ask", "hold", "cancelled"]
    job: Job
    checkout: str
    text: str = ""  # the question, or why nothing starts
    plan: Plan | None = None
    streak: int = 0
    approved: str = ""  # the question that a person has approved


def steps(seen: Observation) -> Iterator[Step]:
    """Yields what is to be done about each stop, the newest first."""
    config = seen.config
    since = unattended.named_since(config)
    if not since:
        return
    for job in jobs.waiting(config, seen.fleet()):
        stop = _unanswered(seen, job)
        if not stop or not os.path.isdir(stop["cwd"]):
            continue
        named_at = [at for folder, at in since.items() if unattended.holds(folder, stop["cwd"])]
        if not named_at or epoch(stop["stopped_at"]) < int(min(named_at)):
            continue
        checkout = os.path.realpath(files.checkout_of(stop["cwd"]))
        try:
            step = _step(seen, job, stop, checkout)
        except HandoffError as error:
            step = Step("hold", job, checkout, f"{error.message} {error.hint}")
        if step:
            yield step


def _unanswered(seen: Observation, job: Job) -> ListedSession | None:
    """Returns the stop that no run has answered.

    Only what this machine's own scan found counts. The index could hold anything.
    """
    found = [
        stop
        for stop in job.stops
        if stop["state"] == "blocked"
        and stop["host"] == seen.config.host
        and transcript_of(seen, stop["agent"], stop["id"])
    ]
    last = next((run for run in reversed(job.runs) if run.streak or run.state != "not_started"), None)
    if last and last.state == "not_started" and abs(time.time() - last.began) < _RETRY_AFTER:
        return None
    if job.stop in found and not (last and job.stop and stop_name(job.stop) in last.stops):
        return job.stop
    is_untouched = last and job.card["epoch"] <= max(last.epoch, last.before["epoch"] + 1) + 1
    if last and last.streak and last.state in ("failed", "limit", "not_started") and is_untouched:
        return max(found, key=lambda stop: stop["stopped_at"], default=None)
    return None


def _step(seen: Observation, job: Job, stop: ListedSession, checkout: str) -> Step | None:
    answered = _answer(job)
    if custody.is_awaiting(job.card):
        return None
    if answered and answered["answer"] == "denied" and answered["asked_at"] >= stop["stopped_at"]:
        return None
    if _has_typed(seen, stop):
        return Step("cancelled", job, checkout, f"someone typed in {title_of(stop['agent'])}'s session")
    if cause := _someone_is_there(seen, job, checkout) or finding.other_branch(seen, job, checkout):
        return Step("hold", job, checkout, cause)
    plan = deciding.decide(seen, job, _wishes(seen, job, stop, checkout))
    streak = _streak(seen.config, job)
    causes = [finding["message"].partition(" Look first")[0] for finding in _findings(seen, job, checkout)]
    if alarm := alarms.unapproved(seen.config, seen.index.cards, checkout):
        causes.append(alarm)
    if streak > MAX_STARTS:
        causes.append(f"Start {job.runs[-1].number} was the last of {MAX_STARTS} in a row with nobody there.")
    is_unpaid = stop["reason"] == "billing" and plan.action == "wait" and not plan.at
    if is_unpaid:
        causes.append(
            f"{title_of(stop['agent'])} stopped over billing at {stop['stopped_at']}, and no other agent is free."
        )
    if plan.action != "wait" or is_unpaid:
        if _is_busy(seen.config, checkout):
            return None
        causes += _gaps(seen.config, job, checkout)
    approved = answered["text"] if answered and answered["answer"] == "approved" else ""
    if any(scrub(cause) not in approved for cause in causes):
        return Step("ask", job, checkout, own_question(causes))
    if is_unpaid and (own := _resumable(seen, job)):
        plan = deciding.resumption(job, own[-1])._replace(reason="A person approved it.")
    if plan.action == "wait":
        why = plan.advice if plan.at else plan.reason
        return Step("hold", job, checkout, why) if why else None
    return Step("start", job, checkout, plan=plan, streak=streak, approved=approved)


def _resumable(seen: Observation, job: Job) -> list[Option]:
    found = candidates.resumptions(seen, seen.fleet(), job, Wishes())
    return [option for option in found if option.wakes or not option.is_open]


def _is_busy(config: Config, checkout: str) -> bool:
    """Returns whether a headless run is there, behind which the job waits."""
    headless = (run for run in runs.every(config) if run.checkout == checkout and not run.in_terminal)
    return any(runs.is_at_work(config, run) or runs.is_reserved(config, run.task) for run in headless)


def _gaps(config: Config, job: Job, checkout: str) -> list[str]:
    """Returns what the journal could not keep. Some of it, such as a full disk, shows only in an attempt to record."""
    attempted = [run.detail for run in job.runs[-1:] if run.needs_approval]
    return attempted + [gap for gap in recording.gaps(config, checkout) if gap not in "".join(attempted)]


def _answer(job: Job) -> Question | None:
    question = job.card.get("question")
    return question if question and question["answer"] and is_own_question(question["text"]) else None


def _findings(seen: Observation, job: Job, checkout: str) -> list[Finding]:
    card = intake.with_stops(seen, seen.fleet(), job.card)
    return verify.verify(seen.config, card, checkout)["findings"]


def _has_typed(seen: Observation, stop: ListedSession) -> bool:
    """Returns whether a person typed at this stop, or at an earlier one with no reply since.

    Trying again meets the same limit.
    """
    at, found = runs.typed_at_stop(seen.config, stop["id"]), transcript_of(seen, stop["agent"], stop["id"])
    return bool(isinstance(at, str) and found and found[1].facts.get("replied", 0) < epoch(at) + 1)


def _someone_is_there(seen: Observation, job: Job, checkout: str) -> str | None:
    for session, state in standbys(seen, job).items():
        if state == "in_use":
            return f"Someone has typed in {title_of(session.agent)}'s session since it stopped."
        if state == "waiting" and not candidates.is_fenced(seen, session):
            hint = f"`handoff hooks install {session.agent}` lets handoff fence its next session."
            return f"{title_of(session.agent)} is waiting to go on by itself, and cannot be fenced. {hint}"
    for other in working_in(seen.local, checkout):
        if not custody.involves(job.card, other):
            return f"A session of {title_of(other.agent)} is working in {checkout}."
    return None


def _wishes(seen: Observation, job: Job, stop: ListedSession, checkout: str) -> Wishes:
    named = unattended.entry_for(seen.config, stop["cwd"])
    failed = [run for run in job.runs if run.state == "failed" and stop_name(stop) in run.stops]
    passed_over = {*(run.agent for run in failed), *_not_to_resume(seen, job, checkout)}
    return Wishes(named.agents if named else None, True, frozenset(passed_over))


def _not_to_resume(seen: Observation, job: Job, checkout: str) -> Iterator[str]:
    """Yields each session that must not be resumed, or its agent if no new session of that may start either."""
    states = standbys(seen, job)
    for session in {custody.origin_of(job.card), job.owner}:
        stop = next((stop for stop in job.stops if party(stop).is_exactly(session)), None)
        reset = stop and stop["resets_at"]
        if not reset or (states.get(session) == "waiting" and seen.config.now < epoch(reset) + _OWN_TURN):
            yield session.agent if stop else str(session)
        elif not _is_in(seen, session, checkout):
            yield str(session)


def _is_in(seen: Observation, session: Actor, checkout: str) -> bool:
    command = resuming.resume_command(seen, session.agent, session.session or "")
    return bool(command and os.path.realpath(files.checkout_of(command.folder)) == checkout)


def _streak(config: Config, job: Job) -> int:
    """Returns how many starts in a row no person will have had a hand in, with the next one."""
    last = next((run for run in reversed(job.runs) if run.state != "not_started"), None)
    return last.streak + 1 if last and not _has_had_a_person(config, job, last) else 1


def _has_had_a_person(config: Config, job: Job, last: Run) -> bool:
    answered = _answer(job)
    is_approved = bool(answered and answered["answer"] == "approved" and answered != last.before.get("question"))
    has_typed = any(runs.has_typed_since(config, stop["id"], last.began) for stop in job.stops)
    return is_approved or has_typed or last.state == "cancelled"
