"""Data goes to stdout and everything else to stderr."""

import sys
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Annotated, NoReturn

import typer

from handoff.api import internal
from handoff.base.system import is_terminal
from handoff.base.text import inert, one_line, publishable, title_with_id
from handoff.cli.printing import note, print_json, say, with_code
from handoff.errors import HandoffError
from handoff.rules.actors import HUMAN

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Offline = Annotated[bool, typer.Option("--offline", help="Do not ask the remote.")]
_REF = typer.Argument(
    metavar="REF", help="Words of a title, or the id of a stop or a task. The start of an id will do."
)
Ref = Annotated[str, _REF]
OptionalRef = Annotated[str | None, _REF]
As = Annotated[
    str | None, typer.Option("--as", metavar="WHO", help="AGENT[:SESSION] or human[:NAME]. Usually detected.")
]
Project = Annotated[
    str | None, typer.Option(metavar="NAME", help="Only this project: the last part of its remote, else of its folder.")
]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]

_STATUS = {"INVALID": 1, "BAD_USAGE": 2}


def answer(value: object, as_json: bool, text: str) -> None:
    if as_json:
        print_json(value)
    else:
        say(text)


def actor(given: str | None) -> str | None:
    """Returns `given`, or a person if this is a terminal outside any agent. None leaves it to detection."""
    if given is None and is_terminal(sys.stdin) and not internal.is_run_by_agent():
        return HUMAN
    return given


def holder(owner: str) -> str:
    """Returns who has a task, in words: the agent's title, or a person."""
    agent, _, name = owner.partition(":")
    if agent == HUMAN:
        return name or "a person"
    return internal.agent_title(agent)


def shown_id(task: str) -> str:
    """Returns the one id that people know a task's work by."""
    return internal.short_ids().get(task, task)


def work_name(title: str, task: str) -> str:
    return title_with_id(title, shown_id(task))


def needs(module: str, extra: str) -> None:
    if not find_spec(module):
        hint = f"Install handoff with it: in a clone, pipx install --force '.[{extra}]'"
        raise HandoffError("EXTRA_MISSING", f"This needs the `{extra}` extra.", hint)


def named(ref: str | None) -> str:
    """Returns the REF of a command that never implies its task. Raises TASK_REQUIRED without one."""
    if ref is None:
        raise HandoffError("TASK_REQUIRED", "No task was named.", "See `handoff task list`.")
    return ref


def confirm(question: str, yes: bool) -> None:
    if not yes and not (is_terminal(sys.stdin) and typer.confirm(inert(question), err=True)):
        raise HandoffError("NOT_CONFIRMED", "It was not confirmed, and nothing was changed.", "Add --yes to confirm.")


def warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        note(f"warning: {one_line(warning)}")


def fail(error: HandoffError, as_json: bool) -> int:
    """Reports an error, and returns its exit status."""
    message, hint = publishable(error.message), publishable(error.hint)
    if as_json:
        print_json({"error": {"code": error.code, "message": message, "hint": hint}})
    note(with_code(error.code, message) + (f"\n{hint}" if hint else ""))
    return _STATUS.get(error.code, 3)


def fail_after(result: dict[str, object], error: HandoffError, as_json: bool) -> NoReturn:
    """Fails a job that was done in part. Its JSON has the result beside the error."""
    if as_json:
        print_json(result | {"error": {"code": error.code, "message": error.message, "hint": error.hint}})
    raise typer.Exit(fail(error, as_json=False))
