"""`init`, `sync` and `retire`."""

import os
import sys
from functools import partial
from typing import Annotated, NoReturn

import typer

from handoff import api
from handoff.api import internal
from handoff.base.system import is_terminal
from handoff.base.text import headline, one_line
from handoff.cli.carrying import fail_unsent
from handoff.cli.hooks import show_left
from handoff.cli.options import refuse_unused, warn_unused
from handoff.cli.output import Json, Yes, answer, confirm, warn
from handoff.cli.printing import note, with_code
from handoff.formats.leaving import Retirement
from handoff.formats.results import Synced
from handoff.rules.markdown import count


def init(
    context: typer.Context,
    remote: Annotated[str | None, typer.Option(metavar="URL", help="Join the index in this git repository.")] = None,
    with_history: Annotated[
        bool, typer.Option("--with-history", help="Also share earlier commits and events.")
    ] = False,
    with_address: Annotated[
        bool, typer.Option("--with-address", help="Put your git name and address on the commits that are pushed.")
    ] = False,
    team: Annotated[bool, typer.Option("--team", help="It is for several people: share only its projects.")] = False,
    public: Annotated[bool, typer.Option("--public", help="Join although anyone can read the repository.")] = False,
    leave: Annotated[bool, typer.Option("--leave", help="Stop sharing, and keep this machine's own entries.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be shared, and change nothing.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Create the index, or join or leave a shared one. A new remote may be empty or hold a README."""
    run = partial(
        api.init,
        remote=remote,
        with_history=with_history,
        with_address=with_address,
        team=team,
        public=public,
        leave=leave,
    )
    if remote is None:
        warn_unused(context, "without --remote", "--yes")
    else:
        result = run(dry_run=True)
        note(f"Everyone who can read {result['remote']} will see this, and what is pushed cannot be recalled:")
        for line in result["shared"]:
            note(f"  - {line}")
        if dry_run:
            answer(result, as_json, "Dry run: nothing was shared.")
            return
        confirm("Join?", yes or not is_terminal(sys.stdin))
    result = run(dry_run=dry_run)
    if leave:
        answer(result, as_json, "\n".join(result["notes"]))
        return
    if dry_run and result["created"]:
        answer(result, as_json, f"Dry run: the index would be created in {result['index']}.")
        return
    if result["remote"]:
        text = f"This machine, {result['host']}, shares its stops through {result['remote']}."
    else:
        text = f"This machine, {result['host']}, keeps its stops in {result['index']}, and shares nothing."
    answer(result, as_json, text)
    warn(result["notes"])


def sync(
    timeout: Annotated[str, typer.Option(metavar="TIME", help="How long one fetch or push may take.")] = "30s",
    as_json: Json = False,
) -> None:
    """Scan, then exchange commits with the remote now."""
    result = api.sync(timeout=timeout)
    done = " and ".join(word for word in ("received", "sent") if result[word])
    text = f"{done.capitalize()} changes." if done else "Already in step."
    if not result["remote"]:
        text = "There is no remote. `handoff init --remote URL` joins one."
    if result["unsent"]:
        _fail_carrying(result, as_json)
    answer(result, as_json, "\n".join([*result["notes"], text]))


def _fail_carrying(result: Synced, as_json: bool) -> NoReturn:
    """Names every project that could not be captured, and every capture that could not be sent."""
    text = "\n".join([*result["notes"], "All is in step but carried work."])
    projects = [each for each in result["unsent"] if os.path.isabs(each["path"])]
    lines = [with_code(each["code"], one_line(each["message"])) for each in projects]
    if captures := [each for each in result["unsent"] if each not in projects]:
        for line in lines:
            note(line)
        fail_unsent(dict(result), captures, as_json, text)
    hint = "`handoff sync` tries again."
    error = {"code": projects[0]["code"], "message": projects[0]["message"], "hint": hint}
    answer({**result, "error": error}, as_json, text)
    note("\n".join([*lines, hint]))
    raise typer.Exit(3)


def retire(
    context: typer.Context,
    host: Annotated[
        str | None, typer.Argument(metavar="HOST", help="A machine that is gone for good. By default this one.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Bring it back.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what retiring this machine would do.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Leave a machine out of every answer until it publishes again. This one also takes back its carried work."""
    own = internal.own_host()
    if undo or host not in (None, own):
        refuse_unused(context, "with --undo" if undo else "for another machine", "--dry-run")
        result = api.retire(own if host is None else host, undo=undo)
        answer(result, as_json, f"{'Brought back' if undo else 'Retired'} {result['host']}.")
        return
    if dry_run or not yes:
        plan = api.retire_self(dry_run=True)
        if dry_run:
            answer(plan, as_json, f"{_retirement(plan)}\nDry run: nothing was changed.")
            return
        note(_retirement(plan))
        confirm("Retire this machine?", yes)
    done = api.retire_self()
    answer(done, as_json, _retirement(done))
    if not as_json:
        show_left(done["left"])


def _retirement(result: Retirement) -> str:
    """Says what would be done, or was."""
    is_plan, where = result["dry_run"], result["remote"] or "the index"
    lines = [f"{'This would retire' if is_plan else 'Retired'} {result['host']}, until it publishes again."]
    for each in result["captures"]:
        amount = f"{count(each['files'], 'file')} and {count(each['commits'], 'unpushed commit')}"
        lines.append(f"Carried work, {amount}: {headline(each['title'])}")
        if each["saved_in"]:
            lines.append(f"  {'save' if is_plan else 'saved'} a copy in {each['saved_in']}")
        if each["kept_for"]:
            lines.append(f"  {'keep' if is_plan else 'kept'} it in {where} for {each['kept_for']}, who has the task")
        else:
            lines.append(f"  {'delete' if is_plan else 'deleted'} it from {where}")
    if result["remote"]:
        lines.append("What else it published, such as titles and history, stays on the remote.")
    return "\n".join([*lines, *(f"warning: {warning}" for warning in result["warnings"])])
