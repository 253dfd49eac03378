"""The options and the output that `check` and `wait` share."""

from collections.abc import Sequence
from typing import Annotated, Literal, NoReturn

import typer

from handoff.cli.output import answer
from handoff.cli.printing import note, verdict_lines
from handoff.errors import HandoffError
from handoff.formats.verdicts import FirstFree

Agents = Annotated[list[str], typer.Argument(metavar="AGENT...", help="Such as codex, or codex@LABEL for one account.")]
First = Annotated[bool, typer.Option("--first", help="Print only the name of the first that is GO.")]
Account = Annotated[str | None, typer.Option(metavar="LABEL", help="Judge this account instead of yours.")]
Model = Annotated[str | None, typer.Option(metavar="NAME", help="Also hold on a limit of this model.")]
MaxAge = Annotated[str, typer.Option(metavar="AGE", help="News of an agent that is older than this is stale.")]
IfUnknown = Annotated[
    Literal["hold", "go"], typer.Option(case_sensitive=False, help="The answer when evidence is lacking.")
]
MaxUsed = Annotated[
    float | None,
    typer.Option(metavar="PERCENT", min=0, max=100, help="Also hold once this much of a window is spent."),
]


def require_first(agents: Sequence[str], first: bool) -> None:
    if len(agents) > 1 and not first:
        raise HandoffError("BAD_USAGE", "One verdict is for one agent.", "Add --first to choose among several.")


def give_verdict(found: FirstFree, first: bool, as_json: bool) -> NoReturn:
    if not first:
        [verdict] = found["verdicts"]
        answer(verdict, as_json, "\n".join(verdict_lines(verdict)))
    elif as_json or found["agent"]:
        answer(found, as_json, found["agent"] or "")
    else:
        note("\n".join(verdict_lines(verdict)[0] for verdict in found["verdicts"]))
    raise typer.Exit(not found["agent"])
