"""`continue` as a person runs it: look, choose the job, decide, ask, wait, and start the agent."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING

from handoff.agents import title_of
from handoff.base.text import headline
from handoff.base.times import ago, epoch
from handoff.errors import HandoffError
from handoff.formats.continuing import Decided, Ending, Run, Terminal
from handoff.home.config import Config
from handoff.operations import briefs, unstopped
from handoff.operations.continuing import (
    alarms,
    consent,
    deciding,
    doubts,
    endings,
    finding,
    inside,
    jobs,
    models,
    opening,
    running,
    starting,
)
from handoff.operations.continuing.jobs import Job
from handoff.operations.continuing.plans import Plan, Wishes
from handoff.operations.continuing.starting import Start
from handoff.operations.install.successors import asked
from handoff.operations.journal.checkout import top_of
from handoff.operations.scan import freshness
from handoff.operations.scan.observation import Observation, look
from handoff.operations.scan.refresh import observe
from handoff.operations.sharing.mending import mend_and_tell
from handoff.operations.sharing.sync import pull, remote_of
from handoff.operations.sharing.team import news_of_team
from handoff.operations.tasks import owners
from handoff.rules import custody
from handoff.rules.actors import HUMAN, Actor
from handoff.rules.launching import is_own_question

if TYPE_CHECKING:
    from handoff.formats.continuing import Continuation
    from handoff.formats.model import Card

_SHORT_WAIT = 5
_LOOK_EVERY = 30
_MAX_CHOICES = 9


def continue_work(
    config: Config, ref: str | None, wishes: Wishes, wait: bool, terminal: Terminal, announce: Callable[[Decided], None]
) -> Decided | Ending:
    """Returns how the agent ended, or the decision if none was started. `announce` is called just before a start."""
    for agent in wishes.agents or ():
        asked(config, agent)
    if ref is not None and wishes.is_latest:
        raise HandoffError("BAD_USAGE", "REF and --latest both name a session.", "Give one of them.")
    models.require_name(wishes.model)
    seen = look_anew(config, terminal)
    if ref and wishes.left_at and not jobs.still_waits(seen.config, seen.fleet(), ref, wishes.left_at):
        return Decided(doubts.gone_on(seen))
    caller = None if config.dry_run else inside.calling_session(seen, wishes)
    if wishes.is_latest:
        ref = unstopped.latest_here(seen)
        if ref is None:
            return Decided(doubts.no_session_here(seen))
    if ref is None and caller:
        ref = inside.own_work(seen, caller)
    if ref is None:
        found = finding.jobs_here(seen)
        if not found:
            return Decided(doubts.nothing_here(seen))
        ref = _chosen(config, found, terminal).name
    seen, job = _job_named(seen, ref, wishes, caller)
    if caller:
        return _from_inside(seen, caller, job, wishes, wait)
    offer = models.offer_for(seen, job, wishes)
    if offer and offer.other and terminal.can_ask and not config.dry_run and terminal.confirm(offer.question):
        wishes = wishes._replace(agents=[offer.agent], model=offer.other)
        offer = None
    plan = deciding.decide(seen, job, wishes._replace(can_ask=terminal.can_ask))
    while plan.option and plan.option.needs_consent and not config.dry_run:
        if _is_confirmed(seen, plan, terminal):
            break
        wishes = wishes._replace(passed_over=wishes.passed_over | {plan.option.agent})
        plan = deciding.decide(seen, job, wishes._replace(can_ask=True))
    if offer and plan.action != "resume":
        plan = plan._replace(reason=f"{plan.reason} {offer.advice}")
    if plan.open_window and wishes.is_elsewhere and not config.dry_run:
        return _decided(seen, _handed_back(seen, plan, plan.open_window.agent), None)
    if plan.action == "wait" and wait and not config.dry_run:
        seen, plan = _wait(config, plan, wishes, terminal)
    if plan.action == "wait":
        return _decided(seen, plan, None)
    run = starting.run_of(seen, plan, in_terminal=not wishes.is_headless)
    if wishes.is_headless:
        alarms.require_none(seen, run.checkout)
    if config.dry_run:
        return _decided(seen, plan, starting.prepare(seen, plan, run))
    return _carry_out(seen, plan, run, terminal, announce)


def look_anew(config: Config, terminal: Terminal) -> Observation:
    """Looks with the remote's latest, after ending the runs that were cut short."""
    config = config.for_handing_over()
    if config.dry_run:
        return look(config, since=0, needs="recent")
    warnings = mend_and_tell(config, "offline" if config.offline else "online")
    is_reached = not config.offline and _has_pulled(config)
    endings.recover(config)
    seen = observe(config, since=0, needs="recent")
    if is_reached:
        warnings += endings.review_claims(seen)
    at_head = seen.at_head()
    terminal.warn([*warnings, *news_of_team(config, seen.index)])
    return at_head


def _has_pulled(config: Config) -> bool:
    """Fetches from the remote, if there is one. Returns False if that fails."""
    remote = remote_of(config, _SHORT_WAIT)
    try:
        if remote:
            pull(remote, [])
    except HandoffError as error:
        freshness.note_failure(config, error)
        return False
    return True


def _chosen(config: Config, found: list[Job], terminal: Terminal) -> Job:
    """Returns the newest job, unless a person is there to choose."""
    if len(found) == 1 or not terminal.can_ask:
        return found[0]
    return found[terminal.choose("Continue which?", [_choice(config, job) for job in found[:_MAX_CHOICES]])]


def _choice(config: Config, job: Job) -> str:
    who = f"{title_of(job.owner.agent)}, {ago(job.left_at, config.now)}"
    return f"{headline(job.title, 50)}: {who}, in {finding.whereabouts(config, job)}"


def _job_named(seen: Observation, ref: str, wishes: Wishes, caller: Actor | None = None) -> tuple[Observation, Job]:
    seen = briefs.with_ref_read(seen, ref)
    job = jobs.named(seen.config, seen.fleet(), ref)
    if not wishes.is_elsewhere:
        unstopped.require_between_turns(seen, job.card, caller or Actor(HUMAN, None, seen.config.host))
    return seen, job


def _from_inside(seen: Observation, caller: Actor, job: Job, wishes: Wishes, wait: bool) -> Decided:
    """Decides only whether there is anything to open. An agent that is new to the project is confirmed there."""
    if job.owner == caller and (job.is_unstopped or wishes.is_latest):
        wishes = wishes._replace(is_elsewhere=True)
    seen, located = opening.locate(seen, caller, os.getcwd())
    plan = deciding.decide(seen, job, wishes._replace(can_ask=True))
    if plan.action != "wait" or wait or (plan.open_window and wishes.is_elsewhere):
        plan = inside.pass_on(seen, located, plan, wishes, wait)
    return _decided(seen, plan, None)


def _handed_back(seen: Observation, plan: Plan, agent: str) -> Plan:
    """Returns the work to a first session that is still open, where only the person can make it go on."""
    if plan.job.card["status"] != "taken_over":
        return plan
    owners.hand_back(seen, plan.job.card["id"], Actor(HUMAN, None, seen.config.host), None)
    return plan._replace(reason=f"Handed back to {title_of(agent)}, which is still open. Type there to go on.")


def _is_confirmed(seen: Observation, plan: Plan, terminal: Terminal) -> bool:
    """Asks the person whether the plan's agent may have the project's conversations, and keeps a yes."""
    agent = starting.option_of(plan).agent
    checkout = top_of(starting.place_of(seen, plan).folder)
    terminal.say(f"{plan.reason} It has not worked in this project.")
    if not terminal.confirm(f"Give {title_of(agent)} the conversations of this project, now and later?"):
        return False
    consent.confirm(seen.config, agent, checkout)
    return True


def _wait(config: Config, plan: Plan, wishes: Wishes, terminal: Terminal) -> tuple[Observation, Plan]:
    """Looks again after each pause, and returns the first plan that starts an agent."""
    terminal.say(f"{plan.reason} Waiting; Ctrl-C ends that.")
    while True:
        until_free = epoch(plan.at) - config.clock() if plan.at else None
        terminal.wait(max(1, min(_LOOK_EVERY, until_free or _LOOK_EVERY)), until_free)
        seen, job = _still_waiting(look_anew(config.later(), terminal), plan.job, wishes)
        plan = deciding.decide(seen, job, wishes)
        if plan.action != "wait":
            return seen, plan


def _still_waiting(seen: Observation, before: Job, wishes: Wishes) -> tuple[Observation, Job]:
    """Returns the job as it is now. It refuses one that has gone on, or that a person has taken."""
    gone_on = HandoffError("REF_NOT_FOUND", "The session has gone on meanwhile, so nothing was started.")
    if wishes.left_at and not jobs.still_waits(seen.config, seen.fleet(), before.name, wishes.left_at):
        raise gone_on
    try:
        if before.is_unstopped:
            seen, job = _job_named(seen, before.owner.full_name, wishes)
        else:
            job = jobs.named(seen.config, seen.fleet(), before.name)
    except HandoffError as error:
        if error.code != "REF_NOT_FOUND":
            raise
        raise gone_on from None
    if job.is_only_a_stop and before.stop and not job.stop:
        raise gone_on
    if job.owner.is_person and job.card["epoch"] != before.card["epoch"]:
        raise HandoffError("TASK_OWNED", "A person has taken it meanwhile, so nothing was started.")
    return seen, job


def _decided(seen: Observation, plan: Plan, start: Start | None) -> Decided:
    continuation: Continuation = {
        "action": plan.action,
        "ref": plan.job.ref,
        "agent": plan.option.agent if plan.option else None,
        "at": plan.at,
        "command": [],
        "reason": plan.reason,
        "cwd": None,
        "env": {},
        "warnings": doubts.unasked_remote(seen),
        "told": "",
    }
    if not start:
        return Decided(continuation, plan.job.title)
    command = start.command
    continuation.update({"command": command.words, "cwd": command.folder, "env": command.env, "told": command.told})
    continuation["warnings"] += start.warnings
    if start.history and continuation["agent"] == plan.job.owner.agent:
        continuation["reason"] += " It goes on in a copy of the conversation, slimmed and redacted."
    restored = start.taken.get("restored") if start.taken else None
    return Decided(continuation, plan.job.title, starting.option_of(plan).needs_consent, restored)


def _carry_out(
    seen: Observation, plan: Plan, run: Run, terminal: Terminal, announce: Callable[[Decided], None]
) -> Ending:
    config = seen.config

    def prepare() -> Start:
        return starting.prepare(seen, plan, run)

    def before_start(start: Start) -> None:
        _settle_question(config, start.card)
        announce(_decided(seen, plan, start))

    with nullcontext() if run.in_terminal else running.checkout_held(config, run.checkout):
        ended = running.carry_out(config, run, prepare, before_start, terminal.agent_output, warn=terminal.warn)
    return endings.reported(config, ended)


def _settle_question(config: Config, card: Card | None) -> None:
    """Approves what `watch` asked, since running `continue` answers that. An agent's own question stays open."""
    if card and custody.is_awaiting(card) and is_own_question(card["question"]["text"]):
        owners.answer(config, card["id"], Actor(HUMAN, None, config.host), approved=True)
