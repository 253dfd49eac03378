"""`init`, `sync` and `retire`."""

import sys
from typing import Annotated

import typer

from handoff import api
from handoff.cli.carrying import fail_unsent
from handoff.cli.options import warn_unused
from handoff.cli.output import Json, Yes, answer, confirm, note


def init(
    context: typer.Context,
    remote: Annotated[str | None, typer.Option(metavar="URL", help="Join the index in this git repository.")] = None,
    with_history: Annotated[
        bool, typer.Option("--with-history", help="Also share earlier commits and events.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be shared, and change nothing.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Create the index, or join a shared one. An empty remote is fine."""
    if remote is None:
        warn_unused(context, "without --remote", "--yes")
    else:
        result = api.init(remote=remote, with_history=with_history, dry_run=True)
        note(f"Everyone who can read {result['remote']} will see this, and what is pushed cannot be recalled:")
        for line in result["shared"]:
            note(f"  - {line}")
        if dry_run:
            answer(result, as_json, "Dry run: nothing was shared.")
            return
        confirm("Join?", yes or not sys.stdin.isatty())
    result = api.init(remote=remote, with_history=with_history, dry_run=dry_run)
    if dry_run and result["created"]:
        answer(result, as_json, f"Dry run: the index would be created in {result['index']}.")
        return
    made = "Created the index" if result["created"] else "The index is"
    joined = f" It is shared through {result['remote']}." if result["remote"] else ""
    answer(result, as_json, f"{made} in {result['index']}. This machine is {result['host']}.{joined}")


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
    if unsent := result["unsent"]:
        fail_unsent(dict(result), unsent, as_json, "\n".join([*result["notes"], "All is in step but carried work."]))
    answer(result, as_json, "\n".join([*result["notes"], text]))


def retire(
    host: Annotated[str, typer.Argument(metavar="HOST", help="A machine that is gone for good.")],
    undo: Annotated[bool, typer.Option("--undo", help="Bring it back.")] = False,
    as_json: Json = False,
) -> None:
    """Leave a machine out of every answer until it publishes again."""
    answer(api.retire(host, undo=undo), as_json, f"{'Brought back' if undo else 'Retired'} {host}.")
