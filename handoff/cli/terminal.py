"""The terminal's part in an operation that asks, waits or starts an agent."""

import sys
from collections.abc import Sequence
from typing import TextIO

import typer

from handoff.api import internal
from handoff.base.naps import naps
from handoff.base.system import command_line, is_terminal
from handoff.base.text import one_line
from handoff.cli.carried_work import note_dropped_work
from handoff.cli.output import shown_id, warn
from handoff.cli.printing import note
from handoff.cli.window import continue_here
from handoff.errors import HandoffError
from handoff.formats.continuing import Ending
from handoff.formats.model import Card
from handoff.rules.custody import doubts_in_words, in_doubt, is_awaiting
from handoff.rules.runs import left_behind, outcome_of


class ThisTerminal:
    """It talks on stderr. With `--json` it asks nothing, and keeps an agent's output off stdout."""

    def __init__(self, as_json: bool) -> None:
        self.can_ask = not as_json and is_terminal(sys.stdin) and sys.stderr.isatty()
        self.agent_output: TextIO | None = sys.stderr if as_json else None

    def say(self, line: str) -> None:
        note(one_line(line))

    def warn(self, warnings: Sequence[str]) -> None:
        warn(warnings)

    def confirm(self, question: str) -> bool:
        return typer.confirm(question, default=True, err=True)

    def choose(self, question: str, choices: Sequence[str]) -> int:
        for number, choice in enumerate(choices, 1):
            self.say(f"{number}  {choice}")
        while True:
            chosen = int(typer.prompt(question, 1, err=True))
            if 1 <= chosen <= len(choices):
                return chosen - 1
            self.say(f"Type a number from 1 to {len(choices)}.")

    def wait(self, seconds: float, until_free: float | None) -> None:
        """Counts down on one line, which whatever is said next overwrites."""
        for rest in naps(seconds):
            if until_free and sys.stderr.isatty():
                left = max(0, round(until_free - seconds + rest))
                print(f"{left // 3600}:{left // 60 % 60:02}:{left % 60:02} ", end="\r", file=sys.stderr, flush=True)


def report_ending(ending: Ending, advice: str, as_json: bool = False) -> None:
    """Says how an agent ended, and exits 3 unless that was well. `advice` says how to try another."""
    run = ending.run
    if ending.then:
        warn(run["notes"])
        continue_here(ending.then)
    lines = [outcome_of(run, internal.agent_title(run["agent"])), *left_behind(run)]
    if run["log"]:
        lines.append(f"Its log: {run['log']}")
    if ending.can_try_another:
        lines.append(advice)
    note("\n".join(lines))
    if ending.has_failed:
        raise typer.Exit(3)
    if ending.card and run["outcome"] == "ended":
        _close_if_finished(ending.card, can_ask=run["in_terminal"] and ThisTerminal(as_json).can_ask)


def _close_if_finished(card: Card, can_ask: bool) -> None:
    doubts = in_doubt(card)
    if card["status"] == "done":
        note(f"{internal.agent_title(card['ended_by'])} has said that the work is finished.")
    elif doubts:
        settle = command_line(["handoff", "task", "effect", shown_id(card["id"]), doubts[0]])
        note(one_line(f"The work stays open, because this may have happened: {'; '.join(doubts_in_words(card))}"))
        note(one_line(f"Look whether it did, then run `{settle} --done` or `--not-done`."))
    elif is_awaiting(card):
        note(one_line(f"The work stays open, because it waits for your answer: {card['question']['text']}"))
    elif not can_ask:
        note(f"If the work is finished, `handoff task done {shown_id(card['id'])}` closes it.")
    elif _says_yes("Is the work finished?"):
        _close(card)
    else:
        note("It stays open, and `handoff continue` goes on with it.")


def _says_yes(question: str) -> bool:
    """Asks once. Anything but a yes is a no, and so are Ctrl-C and a closed input."""
    try:
        print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
        typed = sys.stdin.readline()
    except (KeyboardInterrupt, OSError, UnicodeError):
        typed = ""
    if not typed:
        note("")
    return typed.strip().lower() in ("y", "yes")


def _close(card: Card) -> None:
    try:
        done = internal.finish_left(card)
    except HandoffError as error:
        note(one_line(f"It was not closed. {error.message} {error.hint}"))
        return
    note("It is closed.")
    note_dropped_work(done)
