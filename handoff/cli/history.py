"""`history`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from handoff.api import internal
from handoff.cli.output import Json, Offline
from handoff.cli.printing import note, print_json, say, warn_of
from handoff.errors import HandoffError
from handoff.formats.vocabulary import HistoryOutcome
from handoff.rules.markdown import count


def history(
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Only this agent.")] = None,
    account: Annotated[str | None, typer.Option(metavar="LABEL", help="Only this account.")] = None,
    host: Annotated[str | None, typer.Option(metavar="NAME", help="Only this machine.")] = None,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Only this project.")] = None,
    outcome: Annotated[
        HistoryOutcome | None, typer.Option(case_sensitive=False, help="Only stops that ended so.")
    ] = None,
    since: Annotated[str, typer.Option(metavar="AGE", help="How far back: a duration, a time, or all.")] = "30d",
    backfill: Annotated[bool, typer.Option("--backfill", help="First read older transcripts for past stops.")] = False,
    html: Annotated[str | None, typer.Option(metavar="FILE", help="Write one self-contained page.")] = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print a row for each stop, for a spreadsheet.")] = False,
    offline: Offline = False,
    as_json: Json = False,
) -> None:
    """Show past limits, the time that they cost, and what became of the work."""
    if csv and as_json:
        raise HandoffError("BAD_USAGE", "--csv and --json cannot be used together.", "Choose one.")
    if backfill:
        _backfill(offline)
    report = internal.history_report(
        agent=agent, account=account, host=host, project=project, outcome=outcome, since=since, offline=offline
    )
    if html is not None:
        try:
            Path(html).write_text(report.as_page(), encoding="utf-8")
        except OSError as error:
            raise HandoffError("WRITE_FAILED", f"{html} could not be written: {error.strerror}.") from None
        note(f"Wrote {html}.")
    if as_json:
        print_json(report.history)
        return
    if csv:
        sys.stdout.buffer.write(report.as_csv())
    elif html is None:
        say(report.as_text())
    if report.history["needs_backfill"]:
        note("Some transcripts are older than this history. `handoff history --backfill` reads them.")
    warn_of(report.history["problems"])


def _backfill(offline: bool) -> None:
    found = internal.backfill(
        lambda work: typer.progressbar(work, label="Reading transcripts", file=sys.stderr), offline=offline
    )
    filled = f", and filled in the details of {count(found.filled_in, 'known one')}" if found.filled_in else ""
    note(f"Added {count(found.added, 'earlier stop')}{filled}.")
    warn_of(found.problems)
