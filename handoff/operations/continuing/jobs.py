"""The work that waits for someone to go on with it: stops that nobody has taken, and tasks whose agent has left."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from handoff.base.times import stamp
from handoff.errors import HandoffError
from handoff.home import runs
from handoff.home.config import Config
from handoff.operations.tasks import owners
from handoff.rules import custody
from handoff.rules.actors import Actor
from handoff.rules.fleet import Fleet, dismissals
from handoff.rules.listing import all_sessions, is_waiting, party, standing, stop_key, stop_name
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

    @property
    def is_task(self) -> bool:
        return self.name == self.card["id"]

    @property
    def owner(self) -> Actor:
        return custody.owner_of(self.card)

    @property
    def stop(self) -> ListedSession | None:
        """Its owner's."""
        return next((stop for stop in self.stops if party(stop).is_exactly(self.owner)), None)

    @property
    def ref(self) -> str:
        return self.stop["id"] if self.stop else self.card["id"]

    @property
    def title(self) -> str:
        return self.card["session"]["title"] if "session" in self.card else self.card["goal"]

    @property
    def left_at(self) -> str:
        return self.stop["stopped_at"] if self.stop else self.card["active_at"]

    def last_stop_of(self, session: Actor) -> ListedSession | StoppedSession | None:
        """The card remembers the first one, which may be over."""
        known: list[ListedSession | StoppedSession] = [*self.stops, *filter(None, [self.card.get("session")])]
        return next((stop for stop in known if party(stop).is_exactly(session)), None)

    def stop_names(self) -> list[str]:
        return [stop_name(stop) for stop in self.stops]


def waiting(config: Config, fleet: Fleet) -> list[Job]:
    """In all projects, the newest first."""
    found = [job for job in _left(config, fleet) if not _is_in_hand(config, job)]
    return sorted(found, key=lambda job: job.left_at, reverse=True)


def _left(config: Config, fleet: Fleet) -> Iterator[Job]:
    sessions, dismissed = all_sessions(fleet), dismissals(fleet.marks)
    for stop in standing(fleet, sessions):
        if "task" not in stop and stop["state"] == "blocked" and is_waiting(stop) and is_recent(stop, fleet.now):
            yield _of_stop(config, fleet, stop)
    for card in fleet.cards:
        if card["status"] not in custody.ENDED and owners.is_left(fleet, card):
            job = _of_task(config, card, sessions)
            is_over = job.stop and (stop_key(job.stop) in dismissed or job.stop.get("continued_in"))
            if not is_over and (
                job.left_at >= stamp(fleet.now - RECENT) or (job.stop and is_recent(job.stop, fleet.now))
            ):
                yield job


def _of_stop(config: Config, fleet: Fleet, stop: ListedSession) -> Job:
    card = owners.card_from(fleet, stop)
    return Job(full_name(stop), card, [stop], runs.of_task(config, card["id"]))


def _of_task(config: Config, card: Card, sessions: list[ListedSession]) -> Job:
    stops = [stop for stop in sessions if stop.get("task") == card["id"]]
    return Job(card["id"], card, stops, runs.of_task(config, card["id"]))


def _is_in_hand(config: Config, job: Job) -> bool:
    """Whether an agent that we started is still there. A resumed session is listed as stopped until its first reply."""
    last = job.runs[-1] if job.runs else None
    is_open = last and last.state == "attended" and runs.is_alive(last) and set(job.stop_names()) <= set(last.stops)
    return bool(is_open or runs.active(config, job.card["id"]))


def named(config: Config, fleet: Fleet, ref: str) -> Job:
    """Any stop or task, unless it has ended or someone is working on it."""
    stop, card = resolve(fleet, ref)
    if card and (refused := custody.refusal(card, custody.owner_of(card))) and refused.code == "TASK_ENDED":
        raise refused
    if card:
        job = _of_task(config, card, all_sessions(fleet))
    else:
        assert stop
        job = _of_stop(config, fleet, stop)
    if _is_in_hand(config, job) or (card and not job.owner.is_person and not owners.is_left(fleet, card)):
        message = f"{job.card['owner']} is working on it."
        raise HandoffError("TASK_OWNED", message, f"`handoff take {job.card['id']}` takes it away from that agent.")
    return job
