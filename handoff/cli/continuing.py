"""`continue`."""

import os
import sys
import time
from typing import Annotated

import typer

from handoff.base.system import command_line, is_terminal
from handoff.base.text import headline, one_line
from handoff.base.times import ago, epoch
from handoff.cli.carrying import restored_lines
from handoff.cli.output import Json, OptionalRef, answer, note, warn
from handoff.errors import HandoffError
from handoff.home import runs
from handoff.home.config import Config
from handoff.operations.continuing import attended, deciding, endings, finding, headless, starting
from handoff.operations.continuing.deciding import Plan, Wishes
from handoff.operations.continuing.jobs import Job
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
    as_json: Json = False,
) -> None:
    """Go on with this project's newest stop: resume it, or start a free agent on it. If none is free, exit 1."""
    config = Config(os.environ, dry_run=dry_run)
    for agent in agents or ():
        deciding.asked(config, agent)
    if not dry_run:
        endings.recover(config)
    seen, wishes = attended.look_now(os.environ, dry_run), Wishes(agents or None, is_headless=is_headless)
    if ref is None and not (ref := _chosen(finding.jobs_here(seen), seen.config.now, as_json)):
        nothing = attended.nothing_here(seen)
        answer(nothing, as_json, nothing["reason"])
        warn(nothing["warnings"])
        return
    seen, job = attended.job_named(seen, ref)
    plan = deciding.decide(seen, job, wishes)
    if plan.action == "wait" and wait and not dry_run:
        seen, plan = _wait(plan, wishes)
    if plan.action == "wait":
        hint = "" if wait else " `handoff continue --wait` goes on by itself."
        answer(starting.described(plan, None), as_json, one_line(plan.reason + hint))
        raise typer.Exit(1)
    if dry_run:
        _announce(plan, starting.prepare(seen, plan, is_headless), as_json, dry_run)
    elif is_headless:
        _run_headless(seen, plan, as_json)
    else:
        _run_in_terminal(seen, plan, as_json)


def _chosen(found: list[Job], now: float, as_json: bool) -> str | None:
    """The newest, unless a person is there to choose."""
    if len(found) < 2 or as_json or not (is_terminal(sys.stdin) and sys.stderr.isatty()):
        return found[0].name if found else None
    shown = found[:_MAX_CHOICES]
    for number, job in enumerate(shown, 1):
        note(one_line(f"{number}  {headline(job.title, 50)}  ({job.owner.agent}, {ago(job.left_at, now)})"))
    while not 1 <= (chosen := typer.prompt("Continue which?", 1, err=True)) <= len(shown):
        note(f"Type a number from 1 to {len(shown)}.")
    return shown[int(chosen) - 1].name


def _wait(plan: Plan, wishes: Wishes) -> tuple[Observation, Plan]:
    """By the wall clock and in short naps, because a long sleep stops counting while a laptop is closed."""
    note(one_line(f"{plan.reason} Waiting; Ctrl-C ends that."))
    while True:
        left = epoch(plan.at) - Config(os.environ).clock() if plan.at else None
        began = time.time()
        while (passed := time.time() - began) < max(1, min(_LOOK_EVERY, left or _LOOK_EVERY)):
            if left and sys.stderr.isatty():
                seconds = max(0, round(left - passed))
                print(f"\r{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02} ", end="", file=sys.stderr)
            time.sleep(0.5)
        seen, job = _still_waiting(plan.job)
        if (plan := deciding.decide(seen, job, wishes)).action != "wait":
            if sys.stderr.isatty():
                print(end="\r", file=sys.stderr)
            return seen, plan


def _still_waiting(before: Job) -> tuple[Observation, Job]:
    try:
        seen, job = attended.job_named(attended.look_now(os.environ, dry_run=False), before.name)
    except HandoffError as error:
        if error.code != "REF_NOT_FOUND":
            raise
        raise HandoffError(error.code, "The session has gone on meanwhile, so nothing was started.") from None
    if job.owner.is_person and job.card["epoch"] != before.card["epoch"]:
        raise HandoffError("TASK_OWNED", f"{job.card['owner']} has taken it meanwhile, so nothing was started.")
    return seen, job


def _announce(plan: Plan, start: starting.Start, as_json: bool, dry_run: bool = False) -> None:
    agent, title, command = starting.option_of(plan).agent, headline(plan.job.title, 60), start.command
    if plan.action == "resume":
        what = f"{'Would resume' if dry_run else 'Resuming'} “{title}”"
    else:
        what = f"{'Would hand' if dry_run else 'Handing'} “{title}” to {agent}"
    exact = f"\n{command_line(command.words, command.folder, command.env)}" if dry_run else ""
    answer(starting.described(plan, start), as_json, one_line(f"{what}: {plan.reason}") + exact)
    if start.restored:
        note("\n".join(restored_lines(start.restored)))
    warn(start.warnings)
    sys.stdout.flush()


def _run_in_terminal(seen: Observation, plan: Plan, as_json: bool) -> None:
    start = starting.prepare(seen, plan, is_headless=False)
    attended.settle_question(seen.config, start.card)
    _announce(plan, start, as_json)
    if status := attended.run_in_terminal(seen, plan, start, sys.stderr if as_json else None):
        note(f"{start.command.words[0]} exited with status {status}. `handoff continue --with AGENT` tries another.")
        raise typer.Exit(3)


def _run_headless(seen: Observation, plan: Plan, as_json: bool) -> None:
    def announce(start: starting.Start) -> None:
        attended.settle_question(seen.config, start.card)
        _announce(plan, start, as_json)

    with headless.checkout_held(seen.config, starting.checkout_of(seen, plan)):
        run = headless.run_to_end(seen, plan, 0, announce)
    shown = runs.shown(seen.config, run)
    note("\n".join([outcome_of(shown), *left_behind(shown), f"Its log: {shown['log']}"]))
    if run.state != "ended":
        raise typer.Exit(3)
