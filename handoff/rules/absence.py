"""Pure: whether the agent that owns a task has stopped working on it."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from handoff.rules import custody, gate
from handoff.rules.actors import Actor
from handoff.rules.fleet import Fleet, revoked
from handoff.rules.listing import Stops, all_sessions
from handoff.rules.snapshots import accounts_of

if TYPE_CHECKING:
    from handoff.formats.model import Card


class Absences:
    """It reads the fleet once, so that asking about every task costs no more than there are tasks."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self._stops = fleet, Stops(all_sessions(fleet))
        self._is_revoked = functools.cache(lambda agent: revoked(fleet.marks, agent))
        self._limited_since = functools.cache(self._latest_limit)

    def is_left(self, card: Card) -> bool:
        """Returns whether an agent owns the task and has ended, stopped or let its lease run out."""
        owner, fleet = custody.owner_of(card), self._fleet
        if card["status"] in custody.ENDED or owner.is_person:
            return False
        return custody.has_lapsed(card, fleet.host, fleet.now) or self.has_stopped(card, owner)

    def has_stopped(self, card: Card, taker: Actor) -> bool:
        """Returns whether the owning agent is blocked, or its session has stopped since it last worked on the task."""
        owner = custody.owner_of(card)
        if self._is_revoked(owner.agent):
            return True
        resumed_from = custody.resumed_from(card)  # that stop is listed until the first reply, and until the next sync
        for stop in self._stops.of(owner):
            is_later = card["status"] == "handed_back" or stop["stopped_at"] >= card["active_at"]
            if stop["stopped_at"] != resumed_from and (stop["state"] == "blocked" or is_later):
                return True
        # A taker of the same agent is itself proof that an older limit does not stop that agent.
        since = card["active_at"] if taker.agent == owner.agent else resumed_from
        return self._limited_since(owner.agent, owner.host) > since

    def _latest_limit(self, agent: str, host: str | None) -> str:
        """Returns when the agent last met a limit on that host, if all its accounts there are held. Else ""."""
        fleet = self._fleet
        snapshot = next((each for each in fleet.snapshots if (each["agent"], each["host"]) == (agent, host)), None)
        if not snapshot:
            return ""
        accounts = accounts_of(snapshot, fleet.labels(agent)[0] if host == fleet.host else snapshot["host"])
        people = fleet.people()
        person = None if people.is_mine(snapshot["host"]) else people.of(snapshot["host"])
        verdicts = (gate.judge(fleet, gate.Question(agent, each["account"], person=person)) for each in accounts)
        if not all(verdict["reason"] in ("usage_limit", "billing") for verdict in verdicts):
            return ""
        # An agent that has had an answer since is at work, with another provider.
        unanswered = (
            limit["stopped_at"]
            for account in accounts
            for limit in account.get("limits", ())
            if limit["stopped_at"] >= (account.get("last_success_at") or "")
        )
        return max(unanswered, default="")
