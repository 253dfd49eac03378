"""The terminal's part in an operation that asks, waits or starts an agent."""

import sys
from collections.abc import Sequence
from typing import TextIO

import typer

from handoff.base.naps import naps
from handoff.base.system import is_terminal
from handoff.base.text import one_line
from handoff.cli.output import warn
from handoff.cli.printing import note
from handoff.formats.continuing import Ending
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


def report_ending(ending: Ending, advice: str) -> None:
    """Says how an agent ended, and exits 3 unless that was well. `advice` says how to try another."""
    lines = [outcome_of(ending.run), *left_behind(ending.run)]
    if ending.run["log"]:
        lines.append(f"Its log: {ending.run['log']}")
    if (ending.run["action"], ending.run["outcome"]) == ("take_over", "ended"):
        lines.append(f"If the work is finished, `handoff task done {ending.run['task']}` closes its task.")
    if ending.can_try_another:
        lines.append(advice)
    note("\n".join(lines))
    if ending.has_failed:
        raise typer.Exit(3)
