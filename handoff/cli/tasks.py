"""`task`: cards, checkpoints, effects and approvals."""

from collections.abc import Iterator
from typing import Annotated, Literal

import typer

from handoff import api
from handoff.api import internal
from handoff.base.text import one_line
from handoff.base.times import ago, epoch
from handoff.cli.carried_work import note_dropped_work
from handoff.cli.options import warn_unused
from handoff.cli.output import (
    As,
    Json,
    Offline,
    OptionalRef,
    Yes,
    actor,
    answer,
    confirm,
    holder,
    named,
    warn,
    work_name,
)
from handoff.cli.printing import note, print_json, say, warn_of
from handoff.errors import HandoffError
from handoff.formats.results import EffectState, Tasks, Verification
from handoff.rules.custody import is_awaiting, status_in_words, work_title

task = typer.Typer(help="Plan long work, record its progress, and verify it.", no_args_is_help=True)

Id = Annotated[str, typer.Argument(metavar="ID")]
Name = Annotated[str, typer.Argument(metavar="NAME", help="The effect, such as upload-report.")]
Lookup = Annotated[str | None, typer.Option(metavar="COMMAND", help="How to find out later whether it happened.")]
Many = list[str] | None


@task.command()
def new(
    id: Id,
    goal: Annotated[str, typer.Option(metavar="TEXT", help="What the task is for.")],
    constraint: Annotated[Many, typer.Option(metavar="TEXT", help="Repeatable, like those below.")] = None,
    input: Annotated[Many, typer.Option(metavar="PATH", help="A file or folder that the work rests on.")] = None,
    step: Annotated[Many, typer.Option(metavar="NAME", help="The steps, in order.")] = None,
    expect: Annotated[Many, typer.Option(metavar="STEP=PATH", help="An artifact that a step will make.")] = None,
    check: Annotated[Many, typer.Option(metavar="COMMAND", help="How to verify the work.")] = None,
    who: As = None,
    as_json: Json = False,
) -> None:
    """Start a card for planned work in this project. You own it."""
    card = api.task_new(
        id,
        goal,
        constraints=constraint or (),
        inputs=input or (),
        steps=step or (),
        expects=expect or (),
        checks=check or (),
        actor=actor(who),
    )
    answer(card, as_json, f"{work_name(card['goal'], card['id'])} is with {holder(card['owner'])}.")


@task.command()
def checkpoint(
    id: Id,
    step: Annotated[str, typer.Argument(metavar="STEP")],
    artifact: Annotated[Many, typer.Option(metavar="PATH", help="A file or folder that the step made.")] = None,
    input: Annotated[
        Many, typer.Option(metavar="PATH", help="What it rests on, if not all of the task's inputs.")
    ] = None,
    check: Annotated[Many, typer.Option(metavar="TEXT", help="A check that passed.")] = None,
    next_step: Annotated[str | None, typer.Option("--next", metavar="TEXT", help="What to do next.")] = None,
    offline: Offline = False,
    who: As = None,
    as_json: Json = False,
) -> None:
    """Record a finished step, with the digests of its inputs and artifacts."""
    result = api.task_checkpoint(
        id,
        step,
        artifacts=artifact or (),
        inputs=input or (),
        checks=check or (),
        next_step=next_step,
        offline=offline,
        actor=actor(who),
    )
    answer(result, as_json, f"Recorded {result['step']}.")
    warn(result["warnings"])


@task.command()
def effect(
    id: Id,
    name: Name,
    begin: Annotated[bool, typer.Option("--begin", help="It is about to happen. From now on it is unknown.")] = False,
    done: Annotated[bool, typer.Option("--done", help="It happened.")] = False,
    not_done: Annotated[bool, typer.Option("--not-done", help="It did not happen, and may be tried again.")] = False,
    lookup: Lookup = None,
    offline: Offline = False,
    who: As = None,
    as_json: Json = False,
) -> None:
    """Record a write to the outside world, before and after it."""
    flags: dict[Literal["begin", "done", "not_done"], bool] = {"begin": begin, "done": done, "not_done": not_done}
    actions = [action for action, given in flags.items() if given]
    if len(actions) != 1:
        raise HandoffError("BAD_USAGE", "Give one of --begin, --done and --not-done.")
    _show_effect(api.task_effect(id, name, actions[0], lookup=lookup, offline=offline, actor=actor(who)), as_json)


def _show_effect(state: EffectState, as_json: bool) -> None:
    answer(state, as_json, f"{state['name']}: {state['status']}; key {state['key']}")
    warn(state["warnings"])


@task.command()
def run(
    id: Id,
    name: Name,
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND", help="It gets the key as HANDOFF_EFFECT_KEY.")],
    lookup: Lookup = None,
    timeout: Annotated[str | None, typer.Option(metavar="TIME", help="Such as 90s.")] = None,
    offline: Offline = False,
    who: As = None,
    as_json: Json = False,
) -> None:
    """Run a command as an effect. Exit 0 makes it done; anything else leaves it unknown."""
    state = api.task_run(
        id, name, command, lookup=lookup, timeout=timeout, quiet=as_json, offline=offline, actor=actor(who)
    )
    if as_json:
        _show_effect(state, as_json)
    else:
        warn(state["warnings"])
        note(f"{state['name']}: {state['status']}")


@task.command()
def verify(
    context: typer.Context,
    id: OptionalRef = None,
    run_checks: Annotated[bool, typer.Option("--run-checks", help="Also run the card's checks and lookups.")] = False,
    yes: Yes = False,
    who: As = None,
    as_json: Json = False,
) -> None:
    """Compare the card with the files, and say where to resume. Exits 1 if they disagree."""
    if not run_checks:
        warn_unused(context, "without --run-checks", "--yes")
    result = api.task_verify(id, actor=who if id is None else actor(who))
    if run_checks and result["commands"]:
        for command in result["commands"]:
            note(f"$ {one_line(command)}")
        confirm("These come from the card, which anyone who shares the index can change. Run them?", yes)
        result = api.task_verify(result["task"], run=result["commands"])
    answer(result, as_json, "\n".join(map(one_line, _verified_lines(result, run_checks))))
    warn(result["warnings"])
    raise typer.Exit(not result["ok"])


def _verified_lines(result: Verification, has_run_checks: bool) -> Iterator[str]:
    for finding in result["findings"]:
        yield f"{finding['code']}: {finding['message']}"
    for path in result["unrecorded"]:
        yield f"Exists but was never recorded; look at it before you redo it: {path}"
    for entry in result["late"]:
        yield f"Late, from {entry['actor']}, who no longer owned it: {entry['name']} {entry.get('status', 'done')}"
    if not has_run_checks:
        for command in result["commands"]:
            yield f"Stored, not run (--run-checks): {command}"
    if not result["skip"] and not result["resume_from"]:
        yield "It has no steps, so this does not say whether the work is finished."
        return
    yield f"Can be skipped: {', '.join(result['skip']) or 'nothing'}"
    yield f"Resume from: {result['resume_from']}" if result["resume_from"] else "No recorded step is left to do."


@task.command()
def ask(
    id: Id, question: Annotated[str, typer.Argument(metavar="QUESTION")], who: As = None, as_json: Json = False
) -> None:
    """Ask a person for approval. It returns at once; `show` has the answer later."""
    card = api.task_ask(id, question, actor=actor(who))
    answer(card, as_json, f"Task {card['id']} awaits `handoff task approve {card['id']}` or `deny`.")


@task.command()
def approve(id: OptionalRef = None, who: As = None, as_json: Json = False) -> None:
    """Say yes to a task's question. Only a person may."""
    card = api.task_answer(named(id), True, actor=actor(who))
    answer(card, as_json, f"Approved, for {work_name(work_title(card), card['id'])}.")


@task.command()
def deny(id: OptionalRef = None, who: As = None, as_json: Json = False) -> None:
    """Say no to a task's question. Only a person may."""
    card = api.task_answer(named(id), False, actor=actor(who))
    answer(card, as_json, f"Denied, for {work_name(work_title(card), card['id'])}.")


@task.command()
def done(id: OptionalRef = None, who: As = None, as_json: Json = False) -> None:
    """Finish a task. It is refused while an effect is unknown."""
    try:
        card = api.task_done(id, actor=actor(who))
    except HandoffError as error:
        if error.code != "INDEX_READ_ONLY" or as_json or not internal.is_done_left_to_hook(id, actor=who):
            raise
        say("Noted. handoff's hook passes this on from outside the sandbox, so there is nothing more to run.")
        return
    answer(card, as_json, f"{work_name(work_title(card), card['id'])} is done.")
    note_dropped_work(card)


@task.command("list")
def list_tasks(
    ended: Annotated[bool, typer.Option("--all", help="Also those that have ended.")] = False,
    offline: Offline = False,
    as_json: Json = False,
) -> None:
    """List the open tasks."""
    result = api.task_list(ended=ended, offline=offline)
    if as_json:
        print_json(result)
    else:
        say(_task_table(result))
        warn_of(result["problems"])


def _task_table(result: Tasks) -> str:
    from handoff.base.columns import columns  # the other commands do without rich

    if not result["tasks"]:
        return "No tasks."
    now = epoch(result["generated_at"])
    rows, ids = [], internal.short_ids()
    for card in result["tasks"]:
        status = "agent has left" if card["id"] in result["left"] else status_in_words(card)
        if is_awaiting(card):
            status = "awaiting approval"
        id = ids.get(card["id"], card["id"])
        rows.append((id, status, holder(card["owner"]), card["goal"], ago(card["active_at"], now)))
    return columns(("TASK", "STATUS", "WITH", "GOAL", "ACTIVE"), rows, shrink=(2, 3))
