"""`take`, `hand-back`, `stop`, `revoke` and `resume`."""

from typing import Annotated, Literal

import typer

from handoff import api
from handoff.api import internal
from handoff.base.system import command_line
from handoff.base.text import one_line
from handoff.cli.carried_work import note_dropped_work
from handoff.cli.carrying import Apply, WithCommits, carried_lines, require_apply, restored_lines
from handoff.cli.options import refuse_unused, warn_unused
from handoff.cli.output import (
    As,
    Json,
    OptionalRef,
    Ref,
    Yes,
    actor,
    answer,
    confirm,
    holder,
    named,
    shown_id,
    warn,
    work_name,
)
from handoff.cli.printing import note, verdict_lines
from handoff.cli.terminal import ThisTerminal, report_ending
from handoff.errors import HandoffError
from handoff.formats.continuing import Ending
from handoff.formats.results import Resumable, Taken
from handoff.formats.verdicts import Verdict
from handoff.rules.custody import work_title
from handoff.rules.gate import UNKNOWN_REASONS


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
    if_unknown: Annotated[
        Literal["hold", "go"], typer.Option(case_sensitive=False, help="For --launch, as in check.")
    ] = "hold",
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
    if keep:
        confirm(f"Take {ref} for good? It can never be handed back.", yes)
    else:
        warn_unused(context, "without --keep", "--yes")
    if launch is None:
        taken = api.take(ref, actor=actor(who), to=to, keep=keep, force=force, apply=apply, with_commits=with_commits)
        _show(taken, as_json)
        return
    result = internal.take_and_launch(
        ref,
        launch,
        ThisTerminal(as_json),
        lambda taken: _show(taken, as_json),
        actor=actor(who),
        go_if_unknown=if_unknown == "go",
        keep=keep,
        force=force,
        apply=apply,
        with_commits=with_commits,
    )
    if isinstance(result, Ending):
        _report(result, as_json)
    else:
        _show_hold(result, as_json)
        raise typer.Exit(1)


def _show(taken: Taken, as_json: bool) -> None:
    answer(taken, as_json, taken["brief"].rstrip())
    note(f"{work_name(taken['title'], taken['task'])} is now with {holder(taken['owner'])}.")
    if "restored" in taken:
        note("\n".join(restored_lines(taken["restored"])))
    warn(taken["warnings"])


def _show_hold(verdict: Verdict, as_json: bool) -> None:
    answer(verdict, as_json, f"{verdict_lines(verdict)[0]} Nothing was handed over.")
    for each in verdict.get("accounts", ()):
        if each["verdict"] == "GO":
            free = each["account"]
            note(one_line(f"To move the work to your account {free}, give --launch {verdict['agent']}@{free}."))
    if verdict["reason"] in UNKNOWN_REASONS:
        note("To try it all the same, add --if-unknown go.")


def _report(ending: Ending, as_json: bool) -> None:
    report_ending(ending, f"`handoff show {shown_id(ending.run['task'])}` says who has the task now.", as_json)


def hand_back(
    ref: OptionalRef = None,
    who: As = None,
    text: Annotated[
        str | None, typer.Option("--note", metavar="TEXT", help="Added to the list of what changed.")
    ] = None,
    carry: Annotated[bool, typer.Option("--carry", help="Send the uncommitted work here along.")] = False,
    as_json: Json = False,
) -> None:
    """Give the work back to the agent that began it. Repeating it is safe."""
    result = api.hand_back(ref, note=text, carry=carry, actor=actor(who))
    answer(result, as_json, f"{work_name(result['title'], result['task'])} is back with {holder(result['owner'])}.")
    if "carried" in result:
        note("\n".join(carried_lines(result["carried"])))
        warn(result["carried"]["warnings"])


def stop(ref: OptionalRef = None, who: As = None, as_json: Json = False) -> None:
    """End a task unfinished, with no need to take it first."""
    card = api.stop(named(ref), actor=actor(who), warn=warn)
    answer(card, as_json, f"{work_name(work_title(card), card['id'])} has ended unfinished.")
    note_dropped_work(card)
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
    if run:
        ending = internal.resume_and_run(ref, ThisTerminal(as_json), lambda found: _show_command(found, as_json))
        _report(ending, as_json)
    else:
        _show_command(api.resume(ref), as_json)


def _show_command(found: Resumable, as_json: bool) -> None:
    answer(found, as_json, command_line(found["command"], found["cwd"], found["env"]))
    warn(found["warnings"])
