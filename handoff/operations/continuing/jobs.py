"""The work that waits for someone to go on with it: stops that nobody has taken, and tasks whose agent has left."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from handoff.agents import title_of
from handoff.base.times import stamp
from handoff.errors import HandoffError
from handoff.formats.vocabulary import NOT_STOPPED
from handoff.home import runs
from handoff.home.config import Config
from handoff.operations.scan.presence import Turn
from handoff.operations.tasks import owners
from handoff.rules import custody
from handoff.rules.absence import Absences
from handoff.rules.actors import Actor
from handoff.rules.fleet import Fleet, dismissals
from handoff.rules.listing import (
    Clearing,
    all_sessions,
    is_named_unstopped,
    is_waiting,
    party,
    shown_id,
    standing,
    stop_key,
    stop_name,
)
from handoff.rules.people import People
from handoff.rules.refs import full_name, resolve
from handoff.rules.snapshots import RECENT, is_recent

if TYPE_CHECKING:
    from handoff.formats.continuing import Run
    from handoff.formats.model import Card, StoppedSession
    from handoff.formats.results import ListedSession


class Job(NamedTuple):
    name: str  # a REF that fits nothing else
    card: Card  # as stored, or as taking the stop would make it
    stops: list[ListedSession]  # of all its sessions
    runs: list[Run]  # on this machine, the oldest first
    is_unstopped: bool = False  # whether it was named by its owner's session, and that has not stopped
    is_new: bool = False  # whether `run` is about to give it to its first agent

    @property
    def is_task(self) -> bool:
        return self.name == self.card["id"]

    @property
    def is_only_a_stop(self) -> bool:
        """Returns whether resuming its session leaves no task to close."""
        return not self.is_task or custody.is_only_resumed(self.card)

    @property
    def owner(self) -> Actor:
        return custody.owner_of(self.card)

    @property
    def stop(self) -> ListedSession | None:
        """Returns the stop of its owner's session."""
        return next((stop for stop in self.stops if party(stop).is_exactly(self.owner)), None)

    @property
    def ref(self) -> str:
        if self.stop or not self.is_task:
            return self.owner.session or ""
        return self.card["id"]

    @property
    def title(self) -> str:
        return custody.work_title(self.card)

    @property
    def left_at(self) -> str:
        return self.stop["stopped_at"] if self.stop else self.card["active_at"]

    def last_stop_of(self, session: Actor) -> ListedSession | StoppedSession | None:
        """Returns that session's stop. That may be the first one, which the card remembers even once it is over."""
        known: list[ListedSession | StoppedSession] = [*self.stops, *filter(None, [self.card.get("session")])]
        return next((stop for stop in known if party(stop).is_exactly(session)), None)

    def stop_names(self) -> list[str]:
        return [stop_name(stop) for stop in self.stops]


def waiting(config: Config, fleet: Fleet) -> list[Job]:
    """Returns this person's, in all projects, the newest first."""
    people = fleet.people()
    own = (job for job in left(config, fleet) if not teammate_of(people, job))
    found = [job for job in own if is_offered(job, fleet.now) and not run_at_work(config, job)]
    return sorted(found, key=lambda job: job.left_at, reverse=True)


def still_waits(config: Config, fleet: Fleet, name: str, left_at: str) -> bool:
    """Returns whether nobody has gone on with the job of that name, or dismissed it, since it was left then."""
    same = (job for job in waiting(config, fleet) if name in (job.name, *map(full_name, job.stops)))
    return any(job.left_at == left_at for job in same)


def teammate_of(people: People, job: Job) -> str | None:
    """Returns whose work it is, unless it began or was last on one of the reader's machines."""
    hosts = [*filter(None, [job.owner.host]), job.card["project"]["host"]]
    return None if any(map(people.is_mine, hosts)) else people.of(hosts[0])


def left(config: Config, fleet: Fleet) -> Iterator[Job]:
    """Yields the blocked sessions and the tasks that their agents have left, however long ago."""
    sessions, dismissed, absences = all_sessions(fleet), dismissals(fleet.marks), Absences(fleet)
    for stop in standing(fleet, sessions):
        if "task" not in stop and stop["state"] == "blocked" and is_waiting(stop):
            yield _of_stop(config, fleet, stop)
    clearing = Clearing(fleet)
    stops: dict[str, list[ListedSession]] = {}
    for stop in sessions:
        stops.setdefault(stop.get("task", ""), []).append(stop)
    for card in fleet.cards:
        if card["status"] in custody.ENDED:
            continue
        job = _of_task(config, card, stops.get(card["id"], []))
        is_over = job.stop and (stop_key(job.stop) in dismissed or job.stop.get("continued_in"))
        is_cleared = clearing.dismissals_of(card) or _has_gone_on(clearing, job)
        if not is_over and not is_cleared and _is_left(absences, job):
            yield job


def _has_gone_on(clearing: Clearing, job: Job) -> bool:
    """Returns whether the first session has the work and has had its turn to the end, which leaves nothing to offer."""
    if not custody.is_only_resumed(job.card) and not clearing.is_ordinary_again(job.card):
        return False
    if job.stop:
        return job.stop["reason"] == "open_tasks"
    return not any(run.is_in_mid_turn and runs.holds(run, job.card) for run in job.runs[-1:])


def is_offered(job: Job, now: float) -> bool:
    """Returns whether it is recent enough to go on without being named."""
    return job.left_at >= stamp(now - RECENT) or any(is_recent(stop, now) for stop in job.stops)


def _is_left(absences: Absences, job: Job) -> bool:
    """Returns whether its agent has left.

    A run that was cut short could not tell its task, so its record counts before the card.
    """
    last = job.runs[-1] if job.runs else None
    if last and runs.holds(last, job.card) and runs.lacks_ending(last, job.card) and not _is_turn_going_on(last):
        return True
    return absences.is_left(job.card)


def _is_turn_going_on(run: Run) -> bool:
    """Returns whether it is a turn in the client's own process, and has no end yet."""
    return run.is_woken and not (os.path.isfile(run.transcript) and Turn(run).has_ended())


def _of_stop(config: Config, fleet: Fleet, stop: ListedSession) -> Job:
    card = owners.card_from(fleet, stop)
    stops = [] if stop["reason"] == NOT_STOPPED else [stop]
    return Job(full_name(stop), card, stops, runs.of_task(config, card["id"]))


def _of_task(config: Config, card: Card, sessions: list[ListedSession]) -> Job:
    stops = [stop for stop in sessions if stop.get("task") == card["id"]]
    return Job(card["id"], card, stops, runs.of_task(config, card["id"]))


def run_at_work(config: Config, job: Job) -> Run | None:
    """Returns the run that has the job in hand.

    One in a terminal that has met a new limit has not, though it is still open.
    """
    if job.runs and runs.is_reserved(config, job.card["id"]):
        return job.runs[-1]
    for run in job.runs:
        if runs.is_at_work(config, run) and not (config.dry_run and runs.is_orphan(config, run)):
            if not run.in_terminal or run.is_woken:
                return run
            is_limited = any(stop["state"] == "blocked" and stop_name(stop) not in run.stops for stop in job.stops)
            if run is job.runs[-1] and not is_limited:
                return run
    return None


def of_ref(config: Config, fleet: Fleet, ref: str) -> Job:
    """Returns any stop or task, whoever has it."""
    stop, card = resolve(fleet, ref)
    if card:
        return _of_task(config, card, all_sessions(fleet))
    assert stop
    return _of_stop(config, fleet, stop)


def named(config: Config, fleet: Fleet, ref: str) -> Job:
    """Returns any stop or task, unless it has ended or someone is working on it.

    A session that has not stopped gives up its own task if REF names it, unless it runs with nobody there.
    """
    job = of_ref(config, fleet, ref)
    if (refused := custody.refusal(job.card, job.owner)) and refused.code == "TASK_ENDED":
        raise refused
    if runs.is_reserved(config, job.card["id"]):
        raise HandoffError("TASK_OWNED", "`handoff run` is going on with it.", "End that command first.")
    run = run_at_work(config, job)
    if is_named_unstopped(fleet, job.owner) and (not run or (run.in_terminal and not run.is_woken)):
        return job._replace(is_unstopped=True)
    if run or not (job.owner.is_person or _is_left(Absences(fleet), job)):
        message = f"{title_of(job.owner.agent)} is working on it."
        hint = f"`handoff take {shown_id(fleet, job.card['id'])}` takes it away from that agent."
        raise HandoffError("TASK_OWNED", message, hint)
    return job
