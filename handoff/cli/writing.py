"""`refresh`, `publish`, `report`, `dismiss` and `validate`."""

from typing import Annotated

import typer

from handoff import api
from handoff.api import internal
from handoff.base.text import one_line
from handoff.cli.carried_work import still_kept
from handoff.cli.options import refuse_unused
from handoff.cli.output import Json, Project, answer, warn
from handoff.cli.printing import note, print_json, say, warn_of
from handoff.errors import HandoffError
from handoff.formats.results import Dismissals
from handoff.rules.listing import one_for_each_work
from handoff.rules.markdown import count


def refresh(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print what would be committed, and commit nothing.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Scan this machine and commit what changed."""
    result = api.refresh(dry_run=dry_run)
    if as_json:
        print_json(result)
        return
    for path, content in result["files"].items():
        say(f"==> {path} <==\n{content}" if dry_run else path)
    if result["commit"]:
        note(f"Committed {result['commit'][:10]}.")
    else:
        note("Dry run: nothing was committed." if result["files"] else "Nothing changed.")
    warn_of(result["problems"])


def publish(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A snapshot in JSON or YAML; - reads standard input.")],
    as_json: Json = False,
) -> None:
    """Validate and commit a snapshot that another program wrote."""
    result = api.publish(file)
    blocked = count(result["snapshot"]["blocked_count"], "blocked session")
    answer(
        result, as_json, f"{'Published' if result['commit'] else 'Already published:'} {result['path']} ({blocked})."
    )
    warn(result["warnings"])


def report(
    context: typer.Context,
    agent: Annotated[str, typer.Option(metavar="NAME", help="The agent that stopped.")],
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="What it was doing.")] = None,
    reason: Annotated[str, typer.Option(metavar="NAME", help="Why it stopped.")] = "usage_limit",
    resets_at: Annotated[
        str | None, typer.Option(metavar="TIME", help="A time with its zone, or a duration from now such as 2h30m.")
    ] = None,
    cwd: Annotated[str, typer.Option(metavar="DIR", help="The folder that it worked in.")] = ".",
    spec: Annotated[list[str] | None, typer.Option(metavar="PATH", help="A file to read first. Repeatable.")] = None,
    transcript: Annotated[str | None, typer.Option(metavar="PATH", help="Where its conversation is.")] = None,
    next_action: Annotated[str | None, typer.Option("--next", metavar="TEXT", help="What to do next.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Record instead that the agent works.")] = False,
    as_json: Json = False,
) -> None:
    """Add one stop by hand, for an agent with no scanner."""
    if clear and title is None:
        refuse_unused(context, "with --clear", "--reason", "--resets-at", "--cwd", "--spec", "--transcript", "--next")
        cleared = api.report_clear(agent)
        answer(cleared, as_json, f"Recorded that {cleared['agent']} works.")
    elif title is not None and not clear:
        result = api.report(
            agent,
            title,
            reason=reason,
            resets_at=resets_at,
            cwd=cwd,
            specs=spec or (),
            transcript=transcript,
            next_action=next_action,
        )
        answer(result, as_json, result["id"] or "")
    else:
        raise HandoffError("BAD_USAGE", "report needs either --title or --clear.", "See `handoff report --help`.")


def dismiss(
    context: typer.Context,
    refs: Annotated[
        list[str] | None,
        typer.Argument(metavar="REF", help="Quoted words of a title, ids of stops or tasks, or one capture."),
    ] = None,
    project: Project = None,
    older_than: Annotated[
        str | None, typer.Option(metavar="AGE", help="The stops from before this: a duration or a time.")
    ] = None,
    all_agents: Annotated[bool, typer.Option("--all-agents", help="Also those of other machines.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Of several, also those that left work behind.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="List them again. Alone, it undoes the last dismissal.")] = False,
    as_json: Json = False,
) -> None:
    """Clear stops, and work whose agent has left, on every machine. A later stop of such a session shows again."""
    is_filtered = project is not None or older_than is not None
    if refs or not is_filtered:
        refuse_unused(context, "with a REF" if refs else "without --project or --older-than", "--all-agents")
    if undo:
        refuse_unused(context, "with --undo", "--force")
    verb = "Restored" if undo else "Dismissed"
    if refs and len(refs) == 1 and not is_filtered:
        one = api.dismiss(refs[0], undo=undo)
        answer(one, as_json, one_line(f"{verb} “{one['title']}”."))
        if not undo and not as_json and not one["captures"]:
            note("To undo: handoff dismiss --undo")
        _note_captures(one["captures"], undo)
        return
    result = api.dismiss_many(
        refs or (), project=project, older_than=older_than, all_agents=all_agents, force=force, undo=undo
    )
    if as_json:
        print_json(result)
    else:
        _print_dismissals(result, verb, undo)
    _note_captures(result["captures"], undo)
    warn(result["warnings"])


def _note_captures(ids: list[str], undo: bool) -> None:
    if ids and undo:
        note(f"Carried work waits again: {', '.join(ids)}.")
    elif ids:
        note(f"Carried work is dropped, and `handoff dismiss --undo` takes that back. {still_kept(ids)}")


def _print_dismissals(result: Dismissals, verb: str, undo: bool) -> None:
    from handoff.cli.table import work_lines

    tasks, kept_tasks = result["tasks"], result["passed_over_tasks"]
    with_a_line = {task["id"] for task in (*tasks, *kept_tasks)}
    stops = one_for_each_work([stop for stop in result["stops"] if stop.get("task") not in with_a_line])
    kept = one_for_each_work([stop for stop in result["passed_over"] if stop.get("task") not in with_a_line])
    ids = internal.short_ids()
    changed, passed_over = len(stops) + len(tasks), len(kept) + len(kept_tasks)
    if changed:
        say(f"{verb} {count(changed, 'stop')}:\n{work_lines(stops, tasks, ids)}")
    elif not result["captures"] and not result["stops"]:
        say(f"Nothing was {verb.lower()}.")
    if passed_over:
        say(f"\nPassed over {count(passed_over, 'stop')} with work left behind:\n{work_lines(kept, kept_tasks, ids)}")
    hints = []
    if passed_over:
        hints.append("--force dismisses those too.")
    if changed or result["stops"]:
        hints.append("To undo: handoff dismiss --undo")
    if hints and not undo:
        note("\n" + " ".join(hints))


def validate(
    paths: Annotated[list[str] | None, typer.Argument(metavar="PATH", help="Files or folders.")] = None,
    as_json: Json = False,
) -> None:
    """Check files, or the whole index, against the schema. Exits 1 if any is invalid."""
    result = api.validate(paths or ())
    lines = [
        ": ".join(filter(None, (error["file"], error["field"], f"{error['message']} {error['fix']}")))
        for error in result["errors"]
    ]
    answer(result, as_json, "\n".join(lines) or f"Valid: {count(len(result['files']), 'file')}.")
    raise typer.Exit(not result["valid"])
