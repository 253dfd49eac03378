"""Finishes a task on the word of an agent that cannot write to the index, which its hook has passed on."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handoff.errors import HandoffError
from handoff.home import done_signals, hook_log, runs
from handoff.operations.scan.observation import Observation
from handoff.operations.tasks import owners
from handoff.rules import custody
from handoff.rules.actors import Actor
from handoff.rules.refs import task_of

if TYPE_CHECKING:
    from handoff.formats.model import Card


def is_left_to_hook(seen: Observation, ref: str | None, actor: Actor) -> bool:
    """Returns whether the actor's hook is about to pass this `task done` on. Raises if it would then be refused."""
    if not actor.session or not done_signals.is_listened_to(seen.config, actor.session):
        return False
    fleet = seen.fleet()
    owners.as_finished(seen, fleet, task_of(fleet, ref, actor), actor)
    return True


def take_signals(seen: Observation) -> Observation:
    """Acts once on each signal from a task's owner. A new session's signal waits until a scan has tied it."""
    config = seen.config
    for agent, session, ref in done_signals.waiting(config):
        actor = Actor(agent, session, config.host)
        card = _own_task(seen, ref, actor)
        if not card:
            continue
        try:
            if all(run.in_terminal for run in runs.of_task(config, card["id"]) if runs.holds(run, card)):
                owners.finish(seen, card["id"], actor)
        except HandoffError as error:
            if error.code not in ("TASK_ENDED", "EFFECT_UNKNOWN", "APPROVAL_PENDING"):  # the command has said these
                hook_log.log(config, agent, "done", error)
        done_signals.remove(config, session)
        seen = seen.at_head()
    return seen


def _own_task(seen: Observation, ref: str | None, actor: Actor) -> Card | None:
    try:
        card = task_of(seen.fleet(), ref, actor)
    except HandoffError:
        return None
    return card if custody.owner_of(card) == actor else None
