"""`diff` and `undo`."""

import sys
from collections.abc import Iterator
from typing import Annotated

import typer

from handoff import api
from handoff.api.internal import agent_title
from handoff.base.system import is_terminal
from handoff.base.text import one_line, some, visible
from handoff.base.times import epoch, local_time
from handoff.cli.output import Json, OptionalRef, answer, warn, work_name
from handoff.cli.printing import note, print_json, say
from handoff.formats.reviewing import RunDiff, Undone
from handoff.rules.markdown import count

_MAX_NAMES = 20


def diff(
    ref: OptionalRef = None,
    stat: Annotated[bool, typer.Option("--stat", help="Name the files, and print no patch.")] = False,
    as_json: Json = False,
) -> None:
    """Show what the latest agent that handoff started changed in this checkout, or with REF each agent of a task."""
    found = api.diff(ref, stat=stat, binary=as_json or not is_terminal(sys.stdout))
    if as_json:
        print_json(found)
        return
    if not found["runs"]:
        whose = "an agent" if ref is None else "an agent on that work"
        note(f"There is nothing to show: handoff has no record of starting {whose} in {found['project']}.")
    for line in found.get("elsewhere", ()):
        note(one_line(line))
    for run in found["runs"]:
        note(_heading(run))
        for line in _commit_lines(run):
            say(f"# {one_line(line)}")
        if run["patch"] is None:
            for file in run["files"]:
                mark = " (put back)" if file["path"] in run["put_back"] else ""
                say(f"{file['change']:9}{visible(file['path'], in_one_line=True)}{mark}")
        else:
            sys.stdout.flush()
            sys.stdout.buffer.write(run["patch"].encode())  # as bytes, so that Windows leaves the line ends alone
        warn(run["warnings"])


def _heading(run: RunDiff) -> str:
    what = f"{agent_title(run['agent'])} changed {count(len(run['files']), 'file')}"
    when = (
        f"{'starting at' if run['ended_at'] else 'and has been at work since'} {local_time(epoch(run['started_at']))}"
    )
    undone = " That has been undone." if run["undone"] else ""
    return f"{work_name(run['title'], run['task'])}: {what}, {when}.{undone}"


def _commit_lines(run: RunDiff) -> Iterator[str]:
    if run["branch_before"] != run["branch_after"]:
        yield f"switched from {run['branch_before'] or 'no branch'} to {run['branch_after'] or 'no branch'}"
    yield from (f"commit {commit['id'][:12]} {commit['subject']}" for commit in run["commits"])
    yield from (f"dropped commit {commit['id'][:12]} {commit['subject']}" for commit in run["dropped_commits"])


def undo(
    ref: OptionalRef = None,
    redo: Annotated[bool, typer.Option("--redo", help="Take back the latest undo here.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace later edits that cannot be merged. Copies are kept.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Take back the latest agent's run or restore in this checkout, or with REF all of a task's."""
    show_undone(api.undo(ref, redo=redo, force=force), redo, as_json)


def show_undone(done: Undone, is_redo: bool, as_json: bool) -> None:
    answer(done, as_json, "\n".join(_undone_lines(done, is_redo)))
    warn(done["warnings"])


def _undone_lines(done: Undone, is_redo: bool) -> Iterator[str]:
    yield f"Took back {', and '.join(done['taken_back'])}."
    names = f": {one_line(some(done['files']))}" if done["files"] else ""
    yield f"Put back {count(len(done['files']), 'file')} in {done['project']}{names}."
    if done["branch"]:
        yield f"HEAD is back on {done['branch']}."
    yield from named_lines("Merged with later edits", done["merged"])
    yield from named_lines("Edited since, and now replaced", done["later_edits"])
    if done["later_edits"]:
        yield f"Copies of those edits are in {done['copies']}."
    if not is_redo:
        yield "`handoff undo --redo` takes this back, and another `handoff undo` goes further back."


def named_lines(label: str, paths: list[str]) -> Iterator[str]:
    yield from (f"{label}: {one_line(path)}" for path in paths[:_MAX_NAMES])
    if len(paths) > _MAX_NAMES:
        yield f"{label}: {len(paths) - _MAX_NAMES} more; --json has them all."
