"""Writes to the outside world. "May have happened" is recorded before the action, and stands until it is settled."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from handoff.base import programs, system
from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.index.layout import remote_url
from handoff.operations.scan.observation import look
from handoff.operations.tasks.ledger import Decision, Ledger
from handoff.rules import custody
from handoff.rules.actors import Actor
from handoff.rules.chain import effect_key
from handoff.rules.fleet import Fleet
from handoff.rules.progress import new_entry, status_of
from handoff.rules.refs import task_of

if TYPE_CHECKING:
    from handoff.formats.model import Card
    from handoff.formats.results import EffectState

Status = Literal["unknown", "done", "not_done"]


def state_of(card: Card, name: str, warnings: Sequence[str] = ()) -> EffectState:
    lookup = next((effect.get("lookup") for effect in card["effects"] if effect["name"] == name), None)
    return {
        "task": card["id"],
        "name": name,
        "status": status_of(card, name),
        "key": effect_key(card, name),
        "lookup": lookup,
        "epoch": card["epoch"],
        "warnings": list(warnings),
    }


def _decision(card: Card, actor: Actor, now: float, name: str, status: Status, lookup: str | None = None) -> Decision:
    entry = new_entry(card, "effect", actor, now)
    entry |= {"name": name, "status": status, "key": effect_key(card, name), "lookup": lookup}
    return Decision(card, f"effect {name} is {status.replace('_', ' ')}", entry)


def _already_done(name: str) -> HandoffError:
    return HandoffError("EFFECT_DONE", f"The effect {name!r} has happened.", "Do not repeat it.")


def begin(config: Config, ref: str, actor: Actor, name: str, lookup: str | None) -> EffectState:
    def decide(fleet: Fleet) -> Decision:
        custody.require_owner(card := task_of(fleet, ref), actor)
        if (status := status_of(card, name)) != "not_done":
            raise _already_done(name) if status == "done" else custody.unknown_effect(card, name)
        custody.require_settled(card)
        return _decision(card, actor, fleet.now, name, "unknown", lookup)

    ledger = Ledger(look(config), actor)
    if config.offline and remote_url(config.store):
        warning = (
            "This is recorded on this machine only. Until it syncs, whoever takes the task elsewhere may repeat it."
        )
        return state_of(ledger.note(decide, ask_remote=False), name, [warning])
    return state_of(ledger.claim(decide), name)


def settle(config: Config, ref: str, actor: Actor, name: str, status: Status) -> EffectState:
    warnings: list[str] = []

    def decide(fleet: Fleet) -> Decision:
        custody.require_owner(card := task_of(fleet, ref, by_word=actor.is_person), actor, or_person=True)
        known = [effect["name"] for effect in card["effects"]]
        warnings[:] = [] if name in known else [f"No effect {name!r} was begun. Begun: {', '.join(known) or 'none'}."]
        if status_of(card, name) == "done" and status != "done" and not actor.is_person:
            raise _already_done(name)
        if status == status_of(card, name):
            return Decision(card, "")
        return _decision(card, actor, fleet.now, name, status)

    return state_of(Ledger(look(config), actor).note(decide, ask_remote=not config.offline), name, warnings)


def run(
    config: Config,
    ref: str,
    actor: Actor,
    name: str,
    command: Sequence[str],
    *,
    lookup: str | None,
    timeout: float | None,
    quiet: bool,
) -> EffectState:
    """Only exit status 0 is `done`: a command that failed may have failed after its write went through."""
    if not command or not programs.find(command[0], config.env):
        raise HandoffError("BAD_USAGE", "The command was not found, so nothing was begun.", "Give it after `--`.")
    try:
        line = programs.command(command, config.env)
    except OSError as error:
        raise HandoffError("BAD_USAGE", f"Nothing was begun, because {error.strerror}.") from None
    begun = begin(config, ref, actor, name, lookup)
    failure = _failure(line, {**config.env, "HANDOFF_EFFECT_KEY": begun["key"]}, timeout, quiet)

    def decide(fleet: Fleet) -> Decision:
        card = task_of(fleet, begun["task"])
        if failure:
            error = custody.unknown_effect(card, name)
            raise HandoffError(error.code, f"The command {failure}. {error.message}", error.hint)
        # If the task moved meanwhile, the outcome is still worth keeping: it is then shown as late.
        decision = _decision(card, actor, fleet.now, name, "done")
        assert decision.entry
        return decision._replace(entry={**decision.entry, "epoch": begun["epoch"]})

    return state_of(Ledger(look(config.later()), actor).note(decide, ask_remote=False), name, begun["warnings"])


def _failure(command: Sequence[str], env: dict[str, str], timeout: float | None, quiet: bool) -> str | None:
    try:
        process = subprocess.Popen(
            command, env=env, stdout=sys.stderr if quiet else None, **(system.OWN_GROUP if timeout else {})
        )
    except OSError as error:
        return f"could not be started ({error.strerror})"
    with process:
        try:
            status = process.wait(timeout)
        except (subprocess.TimeoutExpired, KeyboardInterrupt) as error:
            if timeout:
                system.kill_group(process.pid)
            return "was interrupted" if isinstance(error, KeyboardInterrupt) else "timed out"
    return f"exited with status {status}" if status else None
