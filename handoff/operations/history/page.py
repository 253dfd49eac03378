"""The history as one HTML page that loads nothing and runs no script."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from html import escape
from typing import TYPE_CHECKING

from handoff.base.text import one_line
from handoff.base.times import DAY, HOUR, epoch, span
from handoff.operations.history.blockages import by_day, lost

if TYPE_CHECKING:
    from handoff.formats.results import Blockage, History, Tally

_COLOURS = ("#d97745", "#3b82c4", "#3a9d6e", "#a463c9", "#c9a227", "#d05477", "#5aa9b5")
_STYLE = """
:root { color-scheme: light dark; --line: #8884; --faint: #8881 }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
h2 { font-size: 1.1rem; margin: 2rem 0 .5rem }
.row { display: flex; flex-wrap: wrap; gap: 0 3rem; align-items: start }
.row > * { flex: 1 1 12rem }
.figure b { display: block; font-size: 1.8rem }
.scroll { overflow-x: auto }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; padding: .3rem .8rem .3rem 0; border-bottom: 1px solid var(--line); white-space: nowrap }
td.text { white-space: normal; overflow-wrap: anywhere; min-width: 8rem }
.day { display: grid; grid-template-columns: 8rem 1fr 4rem; gap: .6rem; align-items: center; font-size: 13px }
.day > :last-child { text-align: right }
.hours { display: flex; justify-content: space-between; opacity: .7 }
.track { background: var(--faint) linear-gradient(90deg, var(--line) 1px, transparent 0) 0 / 25%; margin: 2px 0 }
.lane { position: relative; height: var(--lane) }
.lane i { position: absolute; top: 0; bottom: 0; min-width: 2px; border-radius: 2px }
.key { display: inline-block; width: .7em; height: .7em; border-radius: 2px; margin-right: .4em }
"""


def page(history: History) -> str:
    totals, now = history["totals"], epoch(history["generated_at"])
    colours = {agent: _COLOURS[n % len(_COLOURS)] for n, agent in enumerate(sorted(totals["by_agent"]))}
    median = totals["median_wait_hours"]
    figures = {
        "stops": str(totals["stops"]),
        "hours lost": f"{totals['hours_lost']:.1f}",
        "median wait": "–" if median is None else span(median * HOUR),
    }
    legend = " &nbsp; ".join(f'<i class="key" style="background:{c}"></i>{_text(a)}' for a, c in colours.items())
    headings = "Stopped", "Agent", "Host", "Project", "Session", "Reason", "Outcome", "After"
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Blocked sessions</title><style>{_STYLE}</style></head><body>
<h1>Blocked sessions</h1>
<p>As of {_local(now)} ({_text(datetime.fromtimestamp(now).astimezone().tzname() or "")}). Time is lost from a stop
until the work goes on or the limit resets. Overlapping stops count once.</p>
<div class="row">{"".join(f'<div class="figure"><b>{value}</b>{name}</div>' for name, value in figures.items())}</div>
<h2>Timeline</h2><p>{legend}</p>{_timeline(history, colours, now)}
<div class="row">{_tallies("Agent", totals["by_agent"])}{_tallies("Project", totals["by_project"])}</div>
<h2>Blockages</h2>{_table(headings, map(_row, history["blockages"]), text=(3, 4))}
</body></html>
"""


def _text(value: str) -> str:
    return escape(one_line(value))


def _local(at: float) -> str:
    return datetime.fromtimestamp(at).strftime("%Y-%m-%d %H:%M")


def _row(b: Blockage) -> Sequence[str]:
    after = span(epoch(b["ended_at"]) - epoch(b["stopped_at"])) if b["ended_at"] else ""
    words = (b[name].replace("_", " ") for name in ("reason", "outcome"))
    return _local(epoch(b["stopped_at"])), b["agent"], b["host"], b["project"], b["title"], *words, after


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]], text: Sequence[int]) -> str:
    def cell(number: int, value: str) -> str:
        return ('<td class="text">' if number in text else "<td>") + f"{_text(value)}</td>"

    body = "\n".join(f"<tr>{''.join(cell(*pair) for pair in enumerate(row))}</tr>" for row in rows)
    return (
        f'<div class="scroll"><table><tr>{"".join(f"<th>{name}</th>" for name in headings)}</tr>\n{body}</table></div>'
    )


def _tallies(name: str, tallies: dict[str, Tally]) -> str:
    rows = ((key, str(tally["stops"]), f"{tally['hours_lost']:.1f}") for key, tally in tallies.items())
    return f"<div><h2>By {name.lower()}</h2>{_table((name, 'Stops', 'Hours lost'), rows, text=(0,))}</div>"


def _timeline(history: History, colours: dict[str, str], now: float) -> str:
    """A row for each day with a stop, and in it a lane for each agent."""
    lanes = {agent: by_day(lost(b, now) for b in history["blockages"] if b["agent"] == agent) for agent in colours}
    scale = "".join(f"<span>{hour}</span>" for hour in (0, 6, 12, 18, 24))
    rows = [f'<div class="day"><span></span><div class="hours">{scale}</div><span></span></div>']
    for day in history["totals"]["by_day"]:
        midnight = datetime.fromisoformat(day["day"]).timestamp()
        bars = (
            "".join(
                f'<i style="left:{(start - midnight) / DAY:.2%};width:{(end - start) / DAY:.2%};background:{colour}" '
                f'title="{_text(agent)}: {_local(start)}, {span(end - start)}"></i>'
                for start, end in lanes[agent].get(day["day"], ())
            )
            for agent, colour in colours.items()
        )
        track = "".join(f'<div class="lane">{lane}</div>' for lane in bars)
        rows.append(
            f'<div class="day"><span>{date.fromisoformat(day["day"]):%a %Y-%m-%d}</span>'
            f'<div class="track">{track}</div><span>{day["hours_lost"]:.1f} h</span></div>'
        )
    return f'<div style="--lane:{max(5, 18 // max(1, len(colours)))}px">{"".join(rows)}</div>'
