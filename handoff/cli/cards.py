"""The board's text, for both the printed and the live view."""

import shutil
import zlib
from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from handoff.api import internal
from handoff.base.columns import fit
from handoff.base.text import one_line
from handoff.base.times import ago, epoch, span
from handoff.cli.output import holder
from handoff.cli.table import outlook, short_id, with_tilde
from handoff.formats.continuing import BoardRun
from handoff.formats.results import Board, BoardCard, ListedSession
from handoff.formats.verdicts import AccountVerdict, Verdict
from handoff.rules.fleet import describe_remote
from handoff.rules.gate import availability, in_words
from handoff.rules.listing import shown_account
from handoff.rules.runs import left_behind, outcome_of

_ASKING, _RUNNING, _HANDED_OVER, _HANDED_BACK = "Awaiting approval", "Running", "Handed over", "Handed back"
_STOPPED, _LEFT, _UNSEEN = "Stopped", "Left by its agent", "Ran with nobody there"
_HEADINGS = _ASKING, _RUNNING, _HANDED_OVER, _HANDED_BACK, _STOPPED, _LEFT, _UNSEEN
_HINTS = {
    _LEFT: "`handoff continue ID` goes on with one, and `handoff dismiss ID` clears it.",
    _UNSEEN: "`handoff diff ID` shows the changes, and `handoff dismiss ID` clears the entry.",
}
_MAX_RUNS = 10
# Red, yellow and green are kept for states.
_COLOURS = ("#5fafff", "#d787d7", "#00afaf", "#af87ff", "#d7875f", "#87afaf", "#ff87af", "#8787d7")


def rows(board: Board, width: int) -> Iterator[tuple[str | None, Text]]:
    """Yields headings, which have no key, and one entry for each piece of work, whose key is its kind and its REF."""
    groups: dict[str, list[tuple[str, Text]]] = {heading: [] for heading in _HEADINGS}
    for heading, key, text in _entries(board, width):
        groups[heading].append((key, text))
    for heading, entries in groups.items():
        if entries:
            yield None, Text(f"{heading} ({len(entries)})", "bold")
            yield from entries
        if entries and heading in _HINTS:
            yield None, Text(_HINTS[heading], "dim")
    if not any(groups.values()):
        yield None, Text("Nothing was found." if board["problems"] else "Nothing needs you.")


def _entries(board: Board, width: int) -> Iterator[tuple[str, str, Text]]:
    """Yields each one's heading, key and text. A task takes in its owner's stop and its runs."""
    now, stops = epoch(board["generated_at"]), list(board["blocked"])
    ids = internal.short_ids()
    runs: dict[str, list[BoardRun]] = {}
    for run in board["runs_to_review"][-_MAX_RUNS:]:
        runs.setdefault(run["task"], []).append(run)
    for heading, cards in (
        (_ASKING, board["awaiting_approval"]),
        (_RUNNING, board["running"]),
        (_HANDED_OVER, board["taken_over"]),
        (_HANDED_BACK, board["handed_back"]),
    ):
        for card in cards:
            stop = next((stop for stop in stops if stop.get("task") == card["id"]), None)
            if stop:
                stops.remove(stop)
            id = ids.get(card["id"], card["id"])
            lines = [*_card(card, id, stop, board, width), *_runs(runs.pop(card["id"], []), now)]
            own_heading = heading
            if card["has_left"] and heading in (_RUNNING, _HANDED_OVER):
                own_heading = _STOPPED if stop else _LEFT
            yield own_heading, f"task {card['id']}", _barred(card["id"], lines, width)
    for stop in stops:
        lines = [*_stop(stop, short_id(stop, ids), board, width), *_runs(runs.pop(stop.get("task", ""), []), now)]
        yield _STOPPED, f"session {stop['agent']}/{stop['host']}/{stop['id']}", _barred(stop["id"], lines, width)
    for task, own in runs.items():
        lines = [Text(one_line(f"{ids.get(task, task)}: {own[-1]['title']}")), *_runs(own, now)]
        yield _UNSEEN, f"task {task}", _barred(task, lines, width)


def _runs(runs: list[BoardRun], now: float) -> Iterator[Text]:
    for run in runs:
        yield from (Text(one_line(f"At its start: {warning}"), "dim") for warning in run["warnings"])
        is_well = run["outcome"] in ("running", "ended")
        if not (is_well and run["in_terminal"]):
            yield Text(one_line(outcome_of(run, holder(run["agent"]))), "" if is_well else "yellow")
        yield from map(Text, left_behind(run))
        if run["log"]:
            yield Text(one_line(f"started {ago(run['started_at'], now)}; log: {with_tilde(run['log'])}"), "dim")


def _card(card: BoardCard, id: str, stop: ListedSession | None, board: Board, width: int) -> Iterator[Text]:
    now = epoch(board["generated_at"])
    progress = f"{card['steps_done']}/{card['steps']} steps" if card["steps"] else ""
    if stop and card["has_left"]:
        yield from _stop(stop, id, board, width)
        if progress:
            yield Text(progress, "dim")
    else:
        who = f"{holder(card['owner'])} on {card['host']}" if card["host"] else holder(card["owner"])
        elsewhere = "" if card["host"] in (None, card["project_host"]) else f"{card['project_host']}:"
        place = f"{who} in {elsewhere}{with_tilde(card['project'], card['branch'])}"
        yield _line(f"{id}: {card['title']}", Text(progress), width)
        yield _line(place, Text(ago(card["active_at"], now)), width, "dim")
    # These two are never cut: a person decides on them.
    if card["question"]:
        yield Text(one_line(f"Asks: {card['question']['text']}"), "yellow")
    if card["unknown_effects"]:
        yield Text(one_line(f"May have happened: {'; '.join(card['doubts'])}"), "red")
    if "carried" in card["matters"]:
        yield Text("It has carried work.", "dim")


def _stop(stop: ListedSession, id: str, board: Board, width: int) -> Iterator[Text]:
    now = epoch(board["generated_at"])
    when, colour = outlook(stop, now)
    account = shown_account(stop, board["accounts"])
    who = f"{stop['agent']}@{account}" if account else holder(stop["agent"])
    place = f"{who} on {stop['host']} in {with_tilde(stop['cwd'], stop.get('clues', {}).get('branch'))}"
    yield _line(f"{id}: {stop['title']}", Text(when, colour or ""), width)
    yield _line(place, Text(ago(stop["stopped_at"], now)), width, "dim")


def _line(left: str, right: Text, width: int, style: str = "") -> Text:
    return Text.assemble(fit(left, max(8, width - 4 - right.cell_len)), "  ", right, style=style)


def _barred(id: str, lines: list[Text], width: int) -> Text:
    """Wraps the lines behind a bar whose colour follows from the id, and so is the same everywhere."""
    bar, console = Text("▌ ", _COLOURS[zlib.crc32(id.encode()) % len(_COLOURS)]), Console()
    return Text("\n").join(Text.assemble(bar, part) for line in lines for part in line.wrap(console, max(8, width - 2)))


def verdicts(board: Board) -> Text:
    now, lines = epoch(board["generated_at"]), []
    for verdict in board["agents"]:
        each = [_verdict(f"{verdict['agent']}@{own['account']}", own, now) for own in verdict.get("accounts", ())]
        lines += each or [_verdict(verdict["agent"], verdict, now)]
    if unsynced := describe_remote(board["remote"], now):
        lines.append(Text(unsynced, "yellow"))
    return Text("\n").join(lines or [Text("No agent has been seen yet.", "dim")])


def _verdict(name: str, verdict: Verdict | AccountVerdict, now: float) -> Text:
    if availability(verdict) == "free":
        return Text.assemble(("GO   ", "green"), one_line(name))
    until = f", resets in {span(epoch(verdict['until']) - now)}" if verdict["until"] else ""
    return Text.assemble(("HOLD ", "yellow"), f"{one_line(name)}: {in_words(verdict)}{until}")


def print_board(board: Board) -> None:
    console = Console(width=min(120, shutil.get_terminal_size((80, 24)).columns))
    for _, text in rows(board, console.width):
        console.print(text)
    console.print(Text("\n") + verdicts(board))
