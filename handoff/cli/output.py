"""Data goes to stdout and everything else to stderr."""

import json
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from handoff.errors import HandoffError
from handoff.results import Problem
from handoff.text import inert, one_line, publishable

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Offline = Annotated[bool, typer.Option("--offline", help="Do not ask the remote.")]
Ref = Annotated[str, typer.Argument(metavar="REF", help="A session id, a unique prefix of one, or agent/host/id.")]

_STATUS = {"INVALID": 1, "BAD_USAGE": 2}
_MAX_PROBLEMS = 10


def print_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2 if sys.stdout.isatty() else None))


def say(text: str) -> None:
    print(inert(text))


def note(text: str) -> None:
    sys.stdout.flush()
    print(inert(text), file=sys.stderr)


def answer(value: object, as_json: bool, text: str) -> None:
    if as_json:
        print_json(value)
    else:
        say(text)


def warn_of(problems: Sequence[Problem]) -> None:
    for problem in problems[:_MAX_PROBLEMS]:
        note(one_line(f"problem: {problem['path']}: {problem['message']} [{problem['code']}]"))
    if len(problems) > _MAX_PROBLEMS:
        note(f"{len(problems) - _MAX_PROBLEMS} more problems; --json has them all.")


def fail(error: HandoffError, as_json: bool) -> int:
    """Reports an error, and returns its exit status."""
    message, hint = publishable(error.message), publishable(error.hint)
    if as_json:
        print_json({"error": {"code": error.code, "message": message, "hint": hint}})
    note(f"{error.code}: {message}" + (f"\n{hint}" if hint else ""))
    return _STATUS.get(error.code, 3)
