"""`forget`."""

import sys
from functools import partial
from typing import Annotated

import typer

from handoff import api
from handoff.base.system import is_terminal
from handoff.base.text import MAX_TEXT
from handoff.cli.output import Json, OptionalRef, Yes, answer, confirm, warn
from handoff.cli.printing import note
from handoff.formats.forgetting import Forgetting
from handoff.rules.markdown import count

_MAX_FILES = 10
_OUT_OF_REACH = (
    "Out of its reach: the agents' own transcripts, a forge's caches and backups, other people's clones, and a machine "
    "with an older handoff. A key that has leaked must still be rotated."
)


def forget(
    ref: OptionalRef = None,
    text: Annotated[bool, typer.Option("--text", help="Forget the text that is given on stdin.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Remove what was forgotten and has come back.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would go, and change nothing.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Remove a session, a task or a text from the index and its past, on every machine."""
    run = partial(api.forget, ref, text=_read_text() if text else None, again=again)
    if dry_run or not yes:
        plan = run(dry_run=True)
        if dry_run:
            answer(plan, as_json, f"{_described(plan, text)}\nDry run: nothing was changed.")
            warn(plan["warnings"])
            return
        note(_described(plan, text))
        warn(plan["warnings"])
        confirm("Forget it? This cannot be undone.", yes)
    done = run()
    answer(done, as_json, _described(done, text))
    warn(done["warnings"])


def _read_text() -> str:
    """Reads the text from stdin, and never from an argument, which the shell's history would keep."""
    if is_terminal(sys.stdin):
        return str(typer.prompt("The text to forget (it is not shown)", hide_input=True, err=True))
    return sys.stdin.buffer.read(8 * MAX_TEXT).decode("utf-8-sig", errors="replace").strip()


def _described(result: Forgetting, is_text: bool) -> str:
    """Says what would be done, or was."""
    is_plan, files = result["dry_run"], result["files"]
    where = f"here and on {result['remote']}" if result["remote"] else "in this machine's index"
    lines = [f"{'This would rewrite' if is_plan else 'Rewrote'} {count(result['commits'], 'commit')}, {where}."]
    lines += [f"  session  {name}" for name in result["sessions"]]
    lines += [f"  task     {id}" for id in result["tasks"]]
    lines += [f"  file     {path}" for path in files[:_MAX_FILES]]
    if len(files) > _MAX_FILES:
        lines.append(f"  and {len(files) - _MAX_FILES} more")
    lines += [f"  reads    {example}" for example in result["examples"]]
    for each in result["captures"]:
        copy = f", with a copy of the work in {each['saved_in']}" if each["saved_in"] else ""
        lines.append(f"  capture  {each['capture']}: {each['action']}{copy}")
    if not result["commits"] and not result["captures"]:
        lines.append("No commit or capture holds it.")
    if result["remote"]:
        lines.append("Every other machine follows at its next sync, and keeps its unsent work.")
    if is_text:
        lines.append(
            "Afterwards this machine, and each that held the text, masks it and carries no file that holds it, "
            "unless `carry --include` names one."
        )
    return "\n".join([*lines, _OUT_OF_REACH])
