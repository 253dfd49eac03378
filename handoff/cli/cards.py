"""The board's text, for both the printed and the live view."""

import shutil
import zlib
from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from handoff.base.columns import fit
from handoff.base.text import one_line
from handoff.base.times import ago, epoch, span
from handoff.cli.table import outlook, with_tilde
from handoff.formats.continuing import BoardRun
from handoff.formats.results import Board, BoardCard, ListedSession
from handoff.formats.verdicts import AccountVerdict, Verdict
from handoff.rules.fleet import describe_remote
from handoff.rules.gate import availability, in_words
from handoff.rules.listing import shown_account
from handoff.rules.runs import left_behind, outcome_of

_MAX_RUNS = 10
# Red, yellow and green are kept for states.
_COLOURS = ("#5fafff", "#d787d7", "#00afaf", "#af87ff", "#d7875f", "#87afaf", "#ff87af", "#8787d7")


def rows(board: Board, width: int) -> Iterator[tuple[str | None, Text]]:
    """Yields headings, which have no key, and entries, whose key is their kind and their REF."""
    now = epoch(board["generated_at"])
    for title, cards in (
        ("Awaiting approval", board["awaiting_approval"]),
        ("Running", board["running"]),
        ("Taken over, to hand back", board["taken_over"]),
        ("Handed back, can resume", board["handed_back"]),
    ):
        yield None, Text(f"{title} ({len(cards)})", "bold" if cards else "dim")
        yield from ((f"task {card['id']}", _card(card, now, width)) for card in cards)
    yield None, Text(f"Blocked, not taken ({len(board['blocked'])})", "bold" if board["blocked"] else "dim")
    for session in board["blocked"]:
        text = _session(session, shown_account(session, board["accounts"]), now, width)
        yield f"session {session['agent']}/{session['host']}/{session['id']}", text
    if board["runs"]:
        yield None, Text(f"Runs on this machine ({len(board['runs'])})", "bold")
        yield from ((f"run-{run['number']} {run['task']}", _run(run, now, width)) for run in board["runs"][-_MAX_RUNS:])


def _run(run: BoardRun, now: float, width: int) -> Text:
    when = f"started {ago(run['started_at'], now)}" + (f"; log: {with_tilde(run['log'])}" if run["log"] else "")
    head = Text(one_line(outcome_of(run)), "" if run["outcome"] in ("running", "ended") else "yellow")
    return _barred(run["task"], [head, *map(Text, left_behind(run)), Text(one_line(when), "dim")], width)


def _card(card: BoardCard, now: float, width: int) -> Text:
    progress = f"{card['steps_done']}/{card['steps']} steps" if card["steps"] else "no steps"
    agent, _, session = card["owner"].partition(":")
    who = card["owner"] if agent == "human" and session else agent
    if card["host"]:
        who += f" on {card['host']}"
    elsewhere = "" if card["host"] in (None, card["project_host"]) else f"{card['project_host']}:"
    lines = [
        _line(f"{card['id']}: {card['goal']}", Text(progress), width),
        _line(f"{who} in {elsewhere}{with_tilde(card['project'])}", Text(ago(card["active_at"], now)), width, "dim"),
    ]
    if card["owner_ended"] and not card["question"]:
        ways = f"`handoff continue {card['id']}` goes on, and `handoff task done {card['id']}` closes it"
        lines.append(Text(f"Its agent has left. {ways}.", "dim"))
    # These two are never cut: a person decides on them.
    if card["question"]:
        lines.append(Text(one_line(f"Asks: {card['question']['text']}"), "yellow"))
    if card["unknown_effects"]:
        lines.append(Text(one_line(f"May have happened: {', '.join(card['unknown_effects'])}"), "red"))
    return _barred(card["id"], lines, width)


def _session(session: ListedSession, account: str | None, now: float, width: int) -> Text:
    when, colour = outlook(session, now)
    who = f"{session['agent']}@{account}" if account else session["agent"]
    place = f"{who} on {session['host']} in {with_tilde(session['cwd'])}"
    lines = [
        _line(f"{session['ref'].rpartition('/')[2]}: {session['title']}", Text(when, colour or ""), width),
        _line(place, Text(ago(session["stopped_at"], now)), width, "dim"),
    ]
    return _barred(session["id"], lines, width)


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
