"""Ends the tasks that went back to their first sessions long ago, so that they can leave the index like any other."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from handoff.base.times import stamp
from handoff.home.config import Config
from handoff.index.contents import read_index
from handoff.operations.scan.refresh import observe
from handoff.operations.tasks.ledger import Decision, Ledger
from handoff.rules import expiry
from handoff.rules.actors import HUMAN, Actor
from handoff.rules.fleet import in_force
from handoff.rules.refs import task_of

if TYPE_CHECKING:
    from handoff.rules.fleet import Fleet


def end_returned_tasks(config: Config) -> None:
    """It scans only if the index has such a task."""
    index = read_index(config)
    marks, snapshots = in_force(index.marks), index.of_host(config.host)
    due = [card["id"] for card in index.cards if expiry.is_long_back(card, snapshots, marks, config.now)]
    if not due:
        return
    ledger = Ledger(observe(config), Actor(HUMAN, None, config.host))
    for id in due:
        ledger.claim(partial(_ended, id))


def _ended(id: str, fleet: Fleet) -> Decision:
    """Nobody has called the work done, so the card is marked as no more than a resume."""
    card = task_of(fleet, id)
    snapshots = [snapshot for snapshot in fleet.snapshots if snapshot["host"] == fleet.host]
    if expiry.is_long_back(card, snapshots, fleet.marks, fleet.now):
        card = {**card, "status": "done", "ended_at": stamp(fleet.now), "ended_by": card["owner"], "only_resumed": True}
    return Decision(card, "its first session has gone on")
