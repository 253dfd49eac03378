"""`continue`."""

from typing import Annotated

import typer

from handoff.api import internal
from handoff.base.system import command_line
from handoff.base.text import headline, one_line
from handoff.cli.carrying import restored_lines
from handoff.cli.output import Json, Offline, OptionalRef, answer, warn
from handoff.cli.printing import note
from handoff.cli.terminal import ThisTerminal, report_ending
from handoff.errors import HandoffError
from handoff.formats.continuing import AllContinued, Decided, Ending

# What became of a stop under --all, in words and as an exit status.
_OUTCOMES = {
    "planned": ("would go on", 0),
    "opened": ("goes on in this checkout's pane", 0),
    "ended": ("has gone on", 0),
    "skipped": ("was passed over", 0),
    "held": ("waits", 1),
    "limit": ("has stopped again", 3),
    "failed": ("has failed", 3),
    "cancelled": ("was cancelled", 3),
}


def continue_work(
    ref: OptionalRef = None,
    agents: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="AGENT", help="Who may take over, as AGENT[@LABEL]. Repeat it for an order."),
    ] = None,
    every: Annotated[
        bool, typer.Option("--all", help="Every stop of this project: in tmux panes, in turn here, or --headless.")
    ] = False,
    left_at: Annotated[str | None, typer.Option("--if-left-at", hidden=True)] = None,
    latest: Annotated[
        bool, typer.Option("--latest", help="Take the newest session in this folder, stopped or not.")
    ] = False,
    elsewhere: Annotated[
        bool,
        typer.Option(
            "--elsewhere", help="Leave the work's session, even if it is free or in mid-turn, unless --with names it."
        ),
    ] = False,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="Go on with this model of the same agent, or of --with.")
    ] = None,
    wait: Annotated[bool, typer.Option("--wait", help="If no agent is free, wait until one is.")] = False,
    is_headless: Annotated[bool, typer.Option("--headless", help="Run it to the end, with no terminal.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the decision and the command only.")] = False,
    offline: Offline = False,
    as_json: Json = False,
) -> None:
    """Go on with this project's newest stop: resume it, or start a free agent on it. If none is free, exit 1."""
    if every:
        if ref is not None or latest or elsewhere:
            raise HandoffError("BAD_USAGE", "--all takes no REF, --latest or --elsewhere.", "Leave that out.")
        continued = internal.continue_all(
            ThisTerminal(as_json),
            agents=agents or (),
            model=model,
            wait=wait,
            headless=is_headless,
            dry_run=dry_run,
            offline=offline,
        )
        _report_all(continued, as_json)
        return
    result = internal.continue_work(
        ref,
        ThisTerminal(as_json),
        lambda decided: _announce(decided, as_json),
        agents=agents or (),
        latest=latest,
        left_at=left_at,
        elsewhere=elsewhere,
        model=model,
        wait=wait,
        headless=is_headless,
        dry_run=dry_run,
        offline=offline,
    )
    if isinstance(result, Ending):
        report_ending(result, "`handoff continue --with AGENT` tries another.", as_json)
        return
    found = result.continuation
    if found["action"] == "none":
        text = found["reason"]
    elif found["action"] == "wait" or not dry_run:
        hint = " `handoff continue --wait` goes on by itself." if found["at"] and not wait else ""
        text = one_line(found["reason"] + hint)
    else:
        text = _dry_run_text(result)
    answer(found, as_json, text)
    warn(found["warnings"])
    if found["action"] == "wait":
        raise typer.Exit(1)


def _report_all(continued: AllContinued, as_json: bool) -> None:
    """Lists the stops by checkout, and exits as the worst of them would have."""
    by_checkout: dict[str, list[str]] = {}
    for stop in continued["stops"]:
        words, _ = _OUTCOMES[stop["outcome"]]
        line = one_line(f"“{headline(stop['title'], 60)}” {words}. {stop['reason']}")
        by_checkout.setdefault(one_line(stop["checkout"] or "No checkout"), []).append(f"  {line}")
    text = "\n".join(line for checkout, lines in by_checkout.items() for line in (checkout, *lines))
    answer(continued, as_json, text or continued["reason"])
    raise typer.Exit(max((_OUTCOMES[stop["outcome"]][1] for stop in continued["stops"]), default=0))


def _announce(decided: Decided, as_json: bool) -> None:
    found = decided.continuation
    title = headline(decided.title, 60)
    agent = internal.agent_title(found["agent"] or "")
    what = f"Resuming “{title}”" if found["action"] == "resume" else f"Handing “{title}” to {agent}"
    answer(found, as_json, one_line(f"{what}: {found['reason']}"))
    if decided.restored:
        note("\n".join(restored_lines(decided.restored)))
    warn(found["warnings"])


def _dry_run_text(decided: Decided) -> str:
    found = decided.continuation
    title = headline(decided.title, 60)
    agent = internal.agent_title(found["agent"] or "")
    what = f"Would resume “{title}”" if found["action"] == "resume" else f"Would hand “{title}” to {agent}"
    if decided.needs_consent:
        what += ", if you confirm that"
    decision = one_line(f"{what}: {found['reason']}")
    return f"{decision}\n{command_line(found['command'], found['cwd'], found['env'])}\n\n{found['told']}"
