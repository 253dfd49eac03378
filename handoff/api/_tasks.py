"""The part of the API that concerns tasks. `actor` is what `--as` takes; by default it is read from `env`."""

from collections.abc import Sequence
from typing import Literal

from handoff.agents import detection
from handoff.api._carry import tidy
from handoff.api._common import Env, Path, config_of, texts
from handoff.base.text import scrub
from handoff.base.times import parse_timeout
from handoff.errors import HandoffError
from handoff.formats.model import Card
from handoff.formats.results import (
    Checkpointed,
    EffectState,
    HandedBack,
    Resumable,
    Revoked,
    Taken,
    Tasks,
    Verification,
)
from handoff.home.config import Config
from handoff.operations import agent_names
from handoff.operations.scan.observation import look
from handoff.operations.scan.refresh import observe
from handoff.rules import actors
from handoff.rules.actors import Actor
from handoff.rules.custody import is_open_task


def acting(actor: str | None, env: Env, offline: bool = False) -> tuple[Config, Actor]:
    config = config_of(env, offline)
    return config, _actor(config, actor)


def _actor(config: Config, typed: str | None) -> Actor:
    return detection.acting(typed and agent_names.actor_named(config, typed), config.env, config.host)


def take(
    ref: str,
    *,
    actor: str | None = None,
    to: str | None = None,
    keep: bool = False,
    force: bool = False,
    apply: bool = False,
    with_commits: bool = False,
    env: Env = None,
) -> Taken:
    """Borrow a task, or with `keep` take it for good. On a session it makes the card.

    `apply` restores its carried work in the current clone. A refusal of either changes neither.
    """
    from handoff.operations import handover

    if with_commits and not apply:
        raise HandoffError("BAD_USAGE", "--with-commits says how to restore, so it needs --apply.")
    config, who = acting(actor, env)
    new = None if to is None else actors.parse(agent_names.actor_named(config, to), None, "--to")
    return handover.take(
        config, ref, who, handover.Terms(new, keep, force, apply, handover.branching_for(with_commits))
    )


def hand_back(
    ref: str | None = None, *, note: str | None = None, carry: bool = False, actor: str | None = None, env: Env = None
) -> HandedBack:
    """Return a borrowed task, with a note of what changed. `carry` sends the newer work along."""
    from handoff.operations import handover

    config, who = acting(actor, env)
    return handover.hand_back(config, ref, who, note, with_work=carry)


def stop(ref: str, *, actor: str | None = None, env: Env = None) -> Card:
    """End a task unfinished, with no need to take it first."""
    from handoff.operations.tasks import owners

    config, who = acting(actor, env)
    card = owners.stop(seen := look(config, since=0), ref, who)
    tidy(seen)
    return card


def revoke(agent: str, *, undo: bool = False, actor: str | None = None, env: Env = None) -> Revoked:
    """Shut an agent out of all tasks, or let it back in."""
    from handoff.operations.tasks import owners

    config, who = acting(actor, env)
    return owners.revoke(config, agent_names.actor_named(config, agent), who, undo)


def resume(ref: str, *, env: Env = None) -> Resumable:
    """The original client's command that continues a session. It is not run."""
    from handoff.operations import handover

    return handover.resume(config_of(env), ref)


def task_new(
    id: str,
    goal: str,
    *,
    constraints: Sequence[str] = (),
    inputs: Sequence[Path] = (),
    steps: Sequence[str] = (),
    expects: Sequence[str] = (),
    checks: Sequence[str] = (),
    actor: str | None = None,
    env: Env = None,
) -> Card:
    """Plan long work in the current project. Each of `expects` is `STEP=PATH`."""
    from handoff.operations.tasks.steps import create

    config, who = acting(actor, env)
    paths = texts(inputs)
    return create(
        config, id, who, goal=goal, constraints=constraints, inputs=paths, steps=steps, expects=expects, checks=checks
    )


def task_checkpoint(
    ref: str,
    step: str,
    *,
    artifacts: Sequence[Path] = (),
    inputs: Sequence[Path] = (),
    checks: Sequence[str] = (),
    next_step: str | None = None,
    offline: bool = False,
    actor: str | None = None,
    env: Env = None,
) -> Checkpointed:
    """Record a step with the digests of its artifacts and of its inputs, by default all of the task's."""
    from handoff.operations.tasks.steps import checkpoint

    config, who = acting(actor, env, offline)
    made, used = texts(artifacts), texts(inputs)
    return checkpoint(config, ref, who, step, artifacts=made, inputs=used, checks=checks, next_step=next_step)


def task_effect(
    ref: str,
    name: str,
    action: Literal["begin", "done", "not_done"],
    *,
    lookup: str | None = None,
    offline: bool = False,
    actor: str | None = None,
    env: Env = None,
) -> EffectState:
    """Record that an outside write is about to happen, or settle whether it did."""
    from handoff.operations.tasks import effects
    from handoff.operations.tasks.steps import required

    config, who = acting(actor, env, offline)
    if action == "begin":
        return effects.begin(config, ref, who, required(name, "effect's name"), lookup)
    if action not in ("done", "not_done"):
        raise HandoffError("BAD_USAGE", f"{action!r} is not begin, done or not_done.")
    if lookup is not None:
        raise HandoffError("BAD_USAGE", "--lookup has no effect without --begin.", "Leave it out.")
    return effects.settle(config, ref, who, required(name, "effect's name"), action)


def task_run(
    ref: str,
    name: str,
    command: Sequence[str],
    *,
    lookup: str | None = None,
    timeout: str | None = None,
    quiet: bool = False,
    offline: bool = False,
    actor: str | None = None,
    env: Env = None,
) -> EffectState:
    """Run a command as an effect. Raises EFFECT_UNKNOWN unless it exits 0. `quiet` sends its output to stderr."""
    from handoff.operations.tasks import effects
    from handoff.operations.tasks.steps import required

    config, who = acting(actor, env, offline)
    seconds = None if timeout is None else parse_timeout(timeout)
    return effects.run(
        config, ref, who, required(name, "effect's name"), command, lookup=lookup, timeout=seconds, quiet=quiet
    )


def task_verify(
    ref: str | None = None, *, run: Sequence[str] = (), actor: str | None = None, env: Env = None
) -> Verification:
    """Compare the card with the files. Of the card's `commands`, only those that are also in `run` are run."""
    from handoff.operations import handover

    config = config_of(env)
    is_known = actor is not None or (ref is None and len(detection.detect(config.env)) == 1)
    return handover.verify_task(config, ref, _actor(config, actor) if is_known else None, run)


def task_ask(ref: str, question: str, *, actor: str | None = None, env: Env = None) -> Card:
    """Leave the task awaiting a person's answer. Returns at once."""
    from handoff.operations.tasks import owners
    from handoff.operations.tasks.steps import required

    config, who = acting(actor, env)
    return owners.ask(config, ref, who, required(question, "question", 1000))


def task_answer(ref: str, approved: bool, *, actor: str | None = None, env: Env = None) -> Card:
    """Approve or deny what a task asked. Only a person may."""
    from handoff.operations.tasks import owners

    config, who = acting(actor, env)
    return owners.answer(config, ref, who, approved)


def task_done(ref: str | None = None, *, actor: str | None = None, env: Env = None) -> Card:
    """Finish a task. It is refused while an effect is unknown."""
    from handoff.operations.tasks import owners

    config, who = acting(actor, env)
    card = owners.finish(seen := look(config), ref, who)
    tidy(seen)
    return card


def task_list(*, ended: bool = False, offline: bool = False, env: Env = None) -> Tasks:
    """The open tasks, or with `ended` all of them, the most recently active first."""
    from handoff.operations.intake import catch_up

    fleet = catch_up(observe(config_of(env, offline))).fleet()
    cards = [card for card in fleet.cards if ended or is_open_task(card)]
    return {
        "tasks": sorted(cards, key=lambda card: card["active_at"], reverse=True),
        "problems": scrub(fleet.problems),
    }
