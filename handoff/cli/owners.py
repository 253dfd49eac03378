"""`take`, `hand-back`, `stop`, `revoke` and `resume`."""

import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from handoff import api
from handoff.api import acting
from handoff.base.system import command_line
from handoff.base.text import one_line
from handoff.cli.carried_work import note_dropped_work
from handoff.cli.carrying import Apply, WithCommits, carried_lines, require_apply, restored_lines
from handoff.cli.options import refuse_unused, warn_unused
from handoff.cli.output import As, Json, OptionalRef, Ref, Yes, actor, answer, confirm, named, note, warn
from handoff.errors import HandoffError
from handoff.formats.results import Resumable, Taken
from handoff.home import runs
from handoff.home.config import Config
from handoff.home.places import Places
from handoff.operations import handover
from handoff.rules.gate import UNKNOWN_REASONS, Question, question_about, whose

if TYPE_CHECKING:
    from handoff.operations.continuing.direct import Launch
    from handoff.operations.continuing.starting import Start


def take(
    context: typer.Context,
    ref: Ref,
    who: As = None,
    keep: Annotated[bool, typer.Option("--keep", help="For good: it can never be handed back.")] = False,
    yes: Yes = False,
    force: Annotated[bool, typer.Option("--force", help="Even from an agent that is still working.")] = False,
    to: Annotated[str | None, typer.Option(metavar="AGENT", help="Make this agent the owner instead of you.")] = None,
    launch: Annotated[
        str | None, typer.Option(metavar="AGENT", help="Start this agent or AGENT@LABEL on it, if it is GO.")
    ] = None,
    if_unknown: Annotated[Literal["hold", "go"], typer.Option(help="For --launch, as in check.")] = "hold",
    apply: Apply = False,
    with_commits: WithCommits = False,
    as_json: Json = False,
) -> None:
    """Take a task or a stopped session over, and print its brief."""
    if to is not None and launch is not None:
        raise HandoffError("BAD_USAGE", "--to and --launch each name the new owner.", "Give one of them.")
    require_apply(apply, with_commits)
    if launch is None:
        refuse_unused(context, "without --launch", "--if-unknown")
    if not keep:
        warn_unused(context, "without --keep", "--yes")
    else:
        confirm(f"Take {ref} for good? Its former owner can never have it back.", yes)
    if launch is not None:
        question = question_about(launch)._replace(go_if_unknown=if_unknown == "go")
        terms = handover.Terms(None, keep, force, apply, handover.branching_for(with_commits))
        _take_and_launch(ref, who, question, terms, as_json)
    else:
        _show(
            api.take(ref, actor=actor(who), to=to, keep=keep, force=force, apply=apply, with_commits=with_commits),
            as_json,
        )


def _show(taken: Taken, as_json: bool) -> None:
    answer(taken, as_json, taken["brief"].rstrip())
    note(f"Task {taken['task']} is owned by {taken['owner']} (epoch {taken['epoch']}).")
    if "restored" in taken:
        note("\n".join(restored_lines(taken["restored"])))
    warn(taken["warnings"])


def _take_and_launch(ref: str, who: str | None, question: Question, terms: handover.Terms, as_json: bool) -> None:
    from handoff.operations.continuing import direct

    config, taker = acting(actor(who), None)
    found = direct.to_take(config, ref, taker, question, terms)
    if not isinstance(found, direct.Launch):
        held = f"HOLD {whose(found)}: {found['message']} [{found['reason']}] Nothing was taken."
        answer(found, as_json, one_line(held))
        for free in (each["account"] for each in found.get("accounts", ()) if each["verdict"] == "GO"):
            note(one_line(f"To move the work to your account {free}, give --launch {found['agent']}@{free}."))
        if found["reason"] in UNKNOWN_REASONS:
            note("To try it all the same, add --if-unknown go.")
        raise typer.Exit(1)

    def announce(start: "Start") -> None:
        assert start.taken
        _show({**start.taken, "warnings": start.warnings}, as_json)

    _carry_out(config, found, announce, as_json)


def _carry_out(config: Config, launch: "Launch", announce: Callable[["Start"], None], as_json: bool) -> None:
    from handoff.cli.continuing import report  # the commands that start nothing do not load all this
    from handoff.operations.continuing import running

    run = running.carry_out(config, launch.run, launch.prepare, announce, sys.stderr if as_json else None)
    report(config, run, f"`handoff show {run.task}` says who has the task now.")


def hand_back(
    ref: OptionalRef = None,
    who: As = None,
    text: Annotated[
        str | None, typer.Option("--note", metavar="TEXT", help="Added to the list of what changed.")
    ] = None,
    carry: Annotated[bool, typer.Option("--carry", help="Send the uncommitted work here along.")] = False,
    as_json: Json = False,
) -> None:
    """Return a borrowed task. Repeating it is safe."""
    result = api.hand_back(ref, note=text, carry=carry, actor=actor(who))
    answer(result, as_json, f"Task {result['task']} is with {result['owner']}. {result['note'] or ''}".strip())
    if "carried" in result:
        note("\n".join(carried_lines(result["carried"])))
        warn(result["carried"]["warnings"])


def stop(ref: OptionalRef = None, who: As = None, as_json: Json = False) -> None:
    """End a task unfinished, with no need to take it first."""
    card = api.stop(named(ref), actor=actor(who))
    answer(card, as_json, f"Task {card['id']} is stopped.")
    note_dropped_work(card)
    warn(runs.end_outdated(Places(os.environ), card))
    warn([f"The effect {e['name']!r} may have happened." for e in card["effects"] if e["status"] == "unknown"])


def revoke(
    agent: Annotated[str, typer.Argument(metavar="AGENT")],
    undo: Annotated[bool, typer.Option("--undo", help="Let it back in.")] = False,
    who: As = None,
    as_json: Json = False,
) -> None:
    """Shut one agent out of all tasks. Only a person may."""
    result = api.revoke(agent, undo=undo, actor=actor(who))
    answer(result, as_json, f"{result['agent']} is {'let back in' if undo else 'shut out'}.")


def resume(
    ref: Ref,
    run: Annotated[bool, typer.Option("--run", help="Run the command instead of only printing it.")] = False,
    as_json: Json = False,
) -> None:
    """Print the command that continues a session in its own client. It works only on the session's own host."""
    if not run:
        _show_command(api.resume(ref), as_json)
        return
    from handoff.operations.continuing import direct

    config = Config(os.environ)
    found, launch = direct.to_resume(config, ref)
    _carry_out(config, launch, lambda start: _show_command({**found, "warnings": start.warnings}, as_json), as_json)


def _show_command(found: Resumable, as_json: bool) -> None:
    answer(found, as_json, command_line(found["command"], found["cwd"], found["env"]))
    warn(found["warnings"])
