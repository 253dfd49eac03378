"""`history`."""

import sys
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from handoff import api
from handoff.base.times import HOUR, epoch, span
from handoff.cli.output import Json, Offline, note, print_json, say, warn_of
from handoff.cli.table import columns
from handoff.errors import HandoffError
from handoff.formats.results import History
from handoff.operations.history.blockages import by_day, lost
from handoff.operations.history.page import page
from handoff.operations.history.read import Outcome
from handoff.rules.markdown import count

_CELL = HOUR / 2


def history(
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Only this agent.")] = None,
    host: Annotated[str | None, typer.Option(metavar="NAME", help="Only this machine.")] = None,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Only this project.")] = None,
    outcome: Annotated[Outcome | None, typer.Option(help="Only blockages that ended so.")] = None,
    since: Annotated[str, typer.Option(metavar="AGE", help="How far back: a duration, a time, or all.")] = "30d",
    backfill: Annotated[bool, typer.Option("--backfill", help="First read older transcripts for past stops.")] = False,
    html: Annotated[str | None, typer.Option(metavar="FILE", help="Write one self-contained page.")] = None,
    offline: Offline = False,
    as_json: Json = False,
) -> None:
    """Show past blockages and the time that they cost."""
    if backfill:
        added = api.backfill(
            progress=lambda work: typer.progressbar(work, label="Reading transcripts", file=sys.stderr)
        )
        note(f"Added {count(added, 'earlier stop')}.")
    found = api.history(agent=agent, host=host, project=project, outcome=outcome, since=since, offline=offline)
    if html is not None:
        try:
            Path(html).write_text(page(found), encoding="utf-8")
        except OSError as error:
            raise HandoffError("WRITE_FAILED", f"{html} could not be written: {error.strerror}.") from None
        note(f"Wrote {html}.")
    if as_json:
        print_json(found)
        return
    if not found["blockages"]:
        advice = "" if backfill else " `--backfill` looks for earlier ones in your transcripts."
        say(f"No blockages in this period.{advice}")
    elif html is None:
        say("\n\n".join(_sections(found)))
    warn_of(found["problems"])


def _sections(found: History) -> Iterator[str]:
    totals = found["totals"]
    rows = [
        (
            f"{datetime.fromtimestamp(epoch(b['stopped_at'])):%m-%d %H:%M}",
            b["agent"],
            b["host"],
            b["title"],
            b["outcome"].replace("_", " "),
            span(epoch(b["ended_at"]) - epoch(b["stopped_at"])) if b["ended_at"] else "",
        )
        for b in reversed(found["blockages"])
    ]
    yield columns(("STOPPED", "AGENT", "HOST", "TITLE", "OUTCOME", "AFTER"), rows, shrink=(2, 3))
    yield _timeline(found)
    for name, tallies in ("AGENT", totals["by_agent"]), ("PROJECT", totals["by_project"]):
        lines = [(key, str(tally["stops"]), f"{tally['hours_lost']:.1f}") for key, tally in tallies.items()]
        yield columns((name, "STOPS", "HOURS LOST"), lines, shrink=(0,))
    summary = f"{count(totals['stops'], 'stop')} and {totals['hours_lost']:.1f} hours lost"
    if (median := totals["median_wait_hours"]) is not None:
        summary += f"; the median wait was {span(median * HOUR)}"
    yield f"{summary}."


def _timeline(found: History) -> str:
    """A cell for each half hour of the local day."""
    spans = by_day(lost(blockage, epoch(found["generated_at"])) for blockage in found["blockages"])
    lines = [" " * 12 + "".join(f"{hour:<12}" for hour in (0, 6, 12, 18)) + "24"]
    for day in found["totals"]["by_day"]:
        midnight = datetime.fromisoformat(day["day"]).timestamp()
        starts = (midnight + cell * _CELL for cell in range(48))
        cells = ("█" if any(a < at + _CELL and b > at for a, b in spans.get(day["day"], ())) else "·" for at in starts)
        lines.append(f"{day['day']}  {''.join(cells)}  {day['hours_lost']:4.1f} h")
    return "\n".join(lines)
