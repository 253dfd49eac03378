"""Writes to the two streams, so that nothing from a session can steer the terminal. It does without typer."""

from __future__ import annotations

import io
import json
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from handoff.base.text import inert, one_line

if TYPE_CHECKING:
    from handoff.formats.results import Problem
    from handoff.formats.verdicts import Verdict

_MAX_PROBLEMS = 10


def use_utf8() -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


def drop_output() -> int:
    """Discards what is left to print once the reader has gone, as after `| head`. Returns the exit status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 3


def print_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2 if sys.stdout.isatty() else None))


def say(text: str) -> None:
    print(inert(text))


def note(text: str) -> None:
    sys.stdout.flush()
    print(inert(text), file=sys.stderr)


def verdict_lines(verdict: Verdict) -> list[str]:
    """Returns a verdict as text. A terminal gets the agents' titles, and anything else their names and the reason."""
    from handoff.rules.gate import spoken, spoken_to_person

    if not sys.stdout.isatty():
        return spoken(verdict)
    from handoff.api.internal import agent_title

    return spoken_to_person(verdict, agent_title)


def with_code(code: str, message: str) -> str:
    """Returns a line for stderr. Its code is for scripts and agents, so a terminal does not get it."""
    return message if sys.stderr.isatty() else f"{code}: {message}"


def warn_of(problems: Sequence[Problem]) -> None:
    for problem in problems[:_MAX_PROBLEMS]:
        code = "" if sys.stderr.isatty() else f" [{problem['code']}]"
        note(one_line(f"problem: {problem['path']}: {problem['message']}{code}"))
    if len(problems) > _MAX_PROBLEMS:
        note(f"{len(problems) - _MAX_PROBLEMS} more problems; --json has them all.")
