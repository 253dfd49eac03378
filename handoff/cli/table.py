"""The tables of stops that `list` and `dismiss` print."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len

from handoff.base.columns import GAP, columns, fit
from handoff.base.system import is_terminal
from handoff.base.text import one_line
from handoff.base.times import ago, epoch, span
from handoff.rules.actors import HUMAN
from handoff.rules.listing import is_taken, place_in_words, project_of, shown_account, what_matters
from handoff.rules.projects import project_name

if TYPE_CHECKING:
    from handoff.formats.results import BoardCard, ListedSession

_COLOURS = {"red": 31, "green": 32, "yellow": 33, "magenta": 35}


def style(text: str, colour: str | None = None, dim: bool = False) -> str:
    if not (colour or dim) or os.environ.get("NO_COLOR") or not is_terminal(sys.stdout, for_escapes=True):
        return text
    return f"\x1b[{_COLOURS[colour] if colour else 2}m{text}\x1b[0m"


def with_tilde(path: str, branch: str | None = None) -> str:
    return place_in_words(path, branch, os.path.expanduser("~"))


def short_id(session: ListedSession, ids: Mapping[str, str]) -> str:
    """Returns the id of a stop's work. `ids` has those of the tasks."""
    if task := session.get("task"):
        return ids.get(task, task)
    return session["ref"].rpartition("/")[2]


def outlook(session: ListedSession, now: float) -> tuple[str, str | None]:
    """Returns when the session can go on, and the colour for it."""
    if is_taken(session):
        owner = session["owner"].partition(":")[0]
        if session["owner_left"]:
            return f"{owner} has left", "yellow"
        return f"handed to {'a person' if owner == HUMAN else owner}", None
    if session.get("continued_in"):
        return "continued in a fork", None
    if session["state"] != "blocked":
        return session["reason"].replace("_", " "), None
    if session["reset_passed"]:
        return "can resume now", "green"
    if session["resets_at"]:
        return f"resets in {span(epoch(session['resets_at']) - now)}", "yellow"
    return ("needs credit", "red") if session["reason"] == "billing" else ("reset time unknown", "yellow")


def work_lines(sessions: Sequence[ListedSession], tasks: Sequence[BoardCard], ids: Mapping[str, str]) -> str:
    """Returns a line for each, and one more for what matters."""
    entries = [(short_id(stop, ids), project_of(stop), stop["title"], what_matters(stop)) for stop in sessions]
    for task in tasks:
        id = ids.get(task["id"], task["id"])
        entries.append((id, project_name(None, task["project"]), task["title"], what_matters(task)))
    rows = []
    for id, project, title, matters in entries:
        rows.append((id, project, title))
        if matters:
            rows.append(("", "", f"! {matters}"))
    return columns(rows[0], rows[1:], shrink=(1, 2))


def session_table(
    sessions: Sequence[ListedSession], now: float, accounts: dict[str, list[str]], ids: Mapping[str, str]
) -> str:
    """Gives each session two lines, so that seven facts fit in 80 columns. Its account and what matters add more."""
    rows: list[tuple[tuple[str, str, str, str], tuple[str, str, str, str], str | None]] = []
    for session in sessions:
        when, colour = outlook(session, now)
        folder = with_tilde(session["cwd"], session.get("clues", {}).get("branch"))
        first = short_id(session, ids)[:16], session["agent"], session["title"], when
        rows.append((first, ("", session["host"], folder, ago(session["stopped_at"], now)), colour))
    header = "ID", "AGENT/HOST", "TITLE/FOLDER", "STATUS/STOPPED"
    lines = [header, *(line for row in rows for line in row[:2])]
    widths = [min(most, max(cell_len(line[n]) for line in lines)) for n, most in enumerate((16, 32, 100, 22))]
    room = shutil.get_terminal_size((80, 24)).columns - 3 * len(GAP) - widths[0] - widths[3]
    widths[1] = min(widths[1], max(11, room // 3))
    widths[2] = min(widths[2], max(12, room - widths[1]))
    out = [style(GAP.join(map(fit, header, widths)).rstrip(), dim=True)]
    for session, (first, second, colour) in zip(sessions, rows, strict=True):
        out.append(GAP.join([*map(fit, first[:3], widths), style(fit(first[3], widths[3]).rstrip(), colour)]))
        out.append(style(GAP.join(map(fit, second, widths, (False, False, True, False))).rstrip(), dim=True))
        if account := shown_account(session, accounts):
            out.append(" " * (widths[0] + len(GAP)) + one_line(f"{session['agent']}@{account}"))
        if matters := what_matters(session):
            out.append(" " * (widths[0] + len(GAP)) + style(f"! {matters}", "magenta"))
    return "\n".join(out)
