"""What stands in for the terminal when a program calls the API."""

from collections.abc import Sequence
from typing import TextIO

from handoff.base.naps import naps


class NoTerminal:
    """It shows nothing, and agrees to nothing."""

    can_ask = False
    agent_output: TextIO | None = None

    def say(self, line: str) -> None:
        return

    def warn(self, warnings: Sequence[str]) -> None:
        return

    def confirm(self, question: str) -> bool:
        return False

    def choose(self, question: str, choices: Sequence[str]) -> int:
        return 0

    def wait(self, seconds: float, until_free: float | None) -> None:
        for _ in naps(seconds):
            pass
