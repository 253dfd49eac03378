"""`board`, `wait` and `watch`."""

import json
import sys
from importlib.util import find_spec
from typing import Annotated

import typer

from handoff import api
from handoff.api import internal
from handoff.base.system import is_terminal
from handoff.base.text import one_line
from handoff.cli.continuing import continue_work
from handoff.cli.options import refuse_unused, warn_unused
from handoff.cli.output import As, Json, Offline, actor, answer
from handoff.cli.printing import note, print_json, say, warn_of
from handoff.cli.terminal import ThisTerminal
from handoff.cli.verdicts import Account, Agents, First, IfUnknown, MaxAge, MaxUsed, Model, give_verdict, require_first
from handoff.formats.results import HooksChanged, Notice
from handoff.formats.verdicts import FirstFree
from handoff.rules.gate import whose

Interval = Annotated[str, typer.Option(metavar="TIME", help="How often to look.")]


def board(
    context: typer.Context,
    once: Annotated[bool, typer.Option("--once", help="Print it, also in a terminal.")] = False,
    who: As = None,
    offline: Offline = False,
    as_json: Json = False,
) -> None:
    """Show what needs you now. In a terminal it stays open, with keys to act."""
    live = not (once or as_json) and is_terminal(sys.stdin) and sys.stdout.isatty()
    if not live:
        warn_unused(context, "outside the live view", "--as")
    found = api.board(offline=offline)
    if as_json:
        print_json(found)
    elif live and find_spec("textual"):
        from handoff.cli.live import LiveBoard

        if ref := LiveBoard(found, actor(who), offline).run():
            continue_work(ref)
    else:
        from handoff.cli.cards import print_board

        print_board(found)
        warn_of(found["problems"])
        if live:
            note("For the live view, install the `board` extra: in a clone, pipx install --force '.[board]'")


def wait(
    agents: Agents,
    timeout: Annotated[str | None, typer.Option(metavar="TIME", help="Give up after this long.")] = None,
    interval: Interval = "30s",
    first: First = False,
    account: Account = None,
    model: Model = None,
    max_age: MaxAge = "24h",
    if_unknown: IfUnknown = "hold",
    max_used: MaxUsed = None,
    offline: Offline = False,
    as_json: Json = False,
) -> None:
    """Wait until an agent can take work. GO exits 0, and HOLD at the timeout exits 1."""
    require_first(agents, first)
    found = api.wait_first(
        agents,
        timeout=timeout,
        interval=interval,
        account=account,
        model=model,
        max_age=max_age,
        if_unknown=if_unknown,
        max_used=max_used,
        offline=offline,
        on_hold=_note_waiting,
    )
    give_verdict(found, first, as_json)


def _note_waiting(found: FirstFree) -> None:
    for verdict in found["verdicts"]:
        note(one_line(f"Waiting for {whose(verdict)}: {verdict['message']}"))


def watch(
    context: typer.Context,
    interval: Interval = "30s",
    once: Annotated[bool, typer.Option("--once", help="Look once and return, as from cron.")] = False,
    install: Annotated[
        bool, typer.Option("--install", help="Set up and start a user service that keeps this running.")
    ] = False,
    uninstall: Annotated[bool, typer.Option("--uninstall", help="Stop and remove that service.")] = False,
    as_json: Json = False,
) -> None:
    """Keep syncing, notify you, and go on with stops in the folders that config.yaml names under `unattended`."""
    if install:
        refuse_unused(context, "with --install", "--once", "--uninstall")
        _show_service("Wrote", api.install_service(interval=interval), as_json)
    elif uninstall:
        refuse_unused(context, "with --uninstall", "--once", "--interval")
        _show_service("Removed", api.uninstall_service(), as_json)
    else:
        if once:
            refuse_unused(context, "with --once", "--interval")
        internal.watch(ThisTerminal(as_json), lambda notice: _show(notice, as_json), interval=interval, once=once)


def _show_service(done: str, result: HooksChanged, as_json: bool) -> None:
    lines = [*(f"{done} {file['path']}." for file in result["files"]), *result["notes"]]
    answer(result, as_json, "\n".join(lines) or "No service is installed.")


def _show(notice: Notice, as_json: bool) -> None:
    say(json.dumps(notice) if as_json else notice["message"])
    sys.stdout.flush()
