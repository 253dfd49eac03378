"""`continue`."""

import os
import sys
from contextlib import nullcontext
from typing import Annotated

import typer

from handoff.base.naps import naps
from handoff.base.system import command_line, is_terminal
from handoff.base.text import headline, one_line
from handoff.base.times import ago, epoch
from handoff.cli.carrying import restored_lines
from handoff.cli.output import Json, Offline, OptionalRef, answer, note, warn
from handoff.errors import HandoffError
from handoff.formats.continuing import Run
from handoff.home import runs
from handoff.home.config import Config
from handoff.operations.continuing import alarms, attended, consent, deciding, doubts, finding, running, starting
from handoff.operations.continuing.deciding import Plan, Wishes
from handoff.operations.continuing.jobs import Job
from handoff.operations.journal.checkout import top_of
from handoff.operations.scan.observation import Observation
from handoff.rules.runs import left_behind, outcome_of

_LOOK_EVERY = 30
_MAX_CHOICES = 9


def continue_work(
    ref: OptionalRef = None,
    agents: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="AGENT", help="Who may take over, as AGENT[@LABEL]. Repeat it for an order."),
    ] = None,
    wait: Annotated[bool, typer.Option("--wait", help="If no agent is free, wait until one is.")] = False,
    is_headless: Annotated[bool, typer.Option("--headless", help="Run it to the end, with no terminal.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the decision and the command only.")] = False,
    offline: Offline = False,
    as_json: Json = False,
) -> None:
    """Go on with this project's newest stop: resume it, or start a free agent on it. If none is free, exit 1."""
    config = Config(os.environ, offline, dry_run)
    for agent in agents or ():
        deciding.asked(config, agent)
    seen, warnings = attended.look_now(config)
    warn(warnings)
    wishes = Wishes(agents or None, is_headless=is_headless)
    can_ask = not as_json and is_terminal(sys.stdin) and sys.stderr.isatty()
    if ref is None and not (ref := _chosen(finding.jobs_here(seen), seen.config.now, can_ask)):
        nothing = doubts.nothing_here(seen)
        answer({**nothing, "told": ""}, as_json, nothing["reason"])
        warn(nothing["warnings"])
        return
    seen, job = attended.job_named(seen, ref)
    plan = deciding.decide(seen, job, wishes._replace(can_ask=can_ask))
    while plan.option and plan.option.needs_consent and not dry_run:
        if _is_confirmed(seen, plan):
            break
        wishes = wishes._replace(passed_over=wishes.passed_over | {plan.option.agent})
        plan = deciding.decide(seen, job, wishes._replace(can_ask=True))
    if plan.action == "wait" and wait and not dry_run:
        seen, plan = _wait(plan, wishes, offline)
    if plan.action == "wait":
        hint = "" if wait or not plan.at else " `handoff continue --wait` goes on by itself."
        waiting = starting.described(plan, None)
        waiting["warnings"] = doubts.unasked_remote(seen)
        answer(waiting, as_json, one_line(plan.reason + hint))
        warn(waiting["warnings"])
        raise typer.Exit(1)
    run = starting.run_of(seen, plan, in_terminal=not is_headless)
    if is_headless:
        alarms.require_none(seen, run.checkout)
    if dry_run:
        _announce(seen, plan, starting.prepare(seen, plan, run), as_json)
    else:
        _carry_out(seen, plan, run, as_json)


def _chosen(found: list[Job], now: float, can_ask: bool) -> str | None:
    """The newest, unless a person is there to choose."""
    if len(found) < 2 or not can_ask:
        return found[0].name if found else None
    shown = found[:_MAX_CHOICES]
    for number, job in enumerate(shown, 1):
        note(one_line(f"{number}  {headline(job.title, 50)}  ({job.owner.agent}, {ago(job.left_at, now)})"))
    while not 1 <= (chosen := typer.prompt("Continue which?", 1, err=True)) <= len(shown):
        note(f"Type a number from 1 to {len(shown)}.")
    return shown[int(chosen) - 1].name


def _is_confirmed(seen: Observation, plan: Plan) -> bool:
    """Asks the person, and keeps a yes for this project."""
    agent, checkout = starting.option_of(plan).agent, top_of(starting.place_of(seen, plan).folder)
    note(one_line(f"{plan.reason} It has not worked in this project."))
    if is_yes := typer.confirm(
        f"Give {agent} the conversations of this project, now and later?", default=True, err=True
    ):
        consent.confirm(seen.config, agent, checkout)
    return is_yes


def _wait(plan: Plan, wishes: Wishes, offline: bool) -> tuple[Observation, Plan]:
    note(one_line(f"{plan.reason} Waiting; Ctrl-C ends that."))
    while True:
        left = epoch(plan.at) - Config(os.environ).clock() if plan.at else None
        pause = max(1, min(_LOOK_EVERY, left or _LOOK_EVERY))
        for rest in naps(pause):
            if left and sys.stderr.isatty():
                seconds = max(0, round(left - pause + rest))
                print(f"\r{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02} ", end="", file=sys.stderr)
        seen, job = _still_waiting(plan.job, offline)
        if (plan := deciding.decide(seen, job, wishes)).action != "wait":
            if sys.stderr.isatty():
                print(end="\r", file=sys.stderr)
            return seen, plan


def _still_waiting(before: Job, offline: bool) -> tuple[Observation, Job]:
    seen, warnings = attended.look_now(Config(os.environ, offline))
    warn(warnings)
    try:
        seen, job = attended.job_named(seen, before.name)
    except HandoffError as error:
        if error.code != "REF_NOT_FOUND":
            raise
        raise _gone_on() from None
    if job.is_only_a_stop and before.stop and not job.stop:
        raise _gone_on()
    if job.owner.is_person and job.card["epoch"] != before.card["epoch"]:
        raise HandoffError("TASK_OWNED", f"{job.card['owner']} has taken it meanwhile, so nothing was started.")
    return seen, job


def _gone_on() -> HandoffError:
    return HandoffError("REF_NOT_FOUND", "The session has gone on meanwhile, so nothing was started.")


def _announce(seen: Observation, plan: Plan, start: starting.Start, as_json: bool) -> None:
    dry_run, start = seen.config.dry_run, start._replace(warnings=[*doubts.unasked_remote(seen), *start.warnings])
    agent, title, command = starting.option_of(plan).agent, headline(plan.job.title, 60), start.command
    if plan.action == "resume":
        what = f"{'Would resume' if dry_run else 'Resuming'} “{title}”"
    else:
        what = f"{'Would hand' if dry_run else 'Handing'} “{title}” to {agent}"
    if dry_run and starting.option_of(plan).needs_consent:
        what += ", if you confirm that"
    exact = f"\n{command_line(command.words, command.folder, command.env)}\n\n{command.told}" if dry_run else ""
    answer(starting.described(plan, start), as_json, one_line(f"{what}: {plan.reason}") + exact)
    if start.taken and "restored" in start.taken:
        note("\n".join(restored_lines(start.taken["restored"])))
    warn(start.warnings)


def _carry_out(seen: Observation, plan: Plan, run: Run, as_json: bool) -> None:
    config = seen.config

    def announce(start: starting.Start) -> None:
        attended.settle_question(config, start.card)
        _announce(seen, plan, start, as_json)

    with nullcontext() if run.in_terminal else running.checkout_held(config, run.checkout):
        stdout = sys.stderr if as_json else None
        ended = running.carry_out(config, run, lambda: starting.prepare(seen, plan, run), announce, stdout)
    report(config, ended, "`handoff continue --with AGENT` tries another.")


def report(config: Config, run: Run, advice: str = "") -> None:
    """Says how a run ended, and exits 3 unless that was well. In a terminal the agent's own status decides."""
    shown, has_terminal = runs.shown(config, run._replace(warnings=())), run.in_terminal and not run.is_woken
    if has_terminal:
        shown["last_words"] = ""  # the person has just read them
    lines = [outcome_of(shown), *left_behind(shown), shown["log"] and f"Its log: {shown['log']}"]
    note("\n".join(filter(None, [*lines, advice if run.state == "failed" and not run.alarm else ""])))
    has_failed = bool(run.status) if has_terminal else run.state != "ended"
    if has_failed:
        raise typer.Exit(3)
