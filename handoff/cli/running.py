"""`run`."""

import sys
from typing import Annotated

import typer

from handoff.api import internal
from handoff.cli.options import refuse_unused
from handoff.cli.output import Json, Offline, shown_id
from handoff.cli.printing import note, print_json, say
from handoff.cli.terminal import ThisTerminal
from handoff.cli.window import run_client
from handoff.errors import HandoffError

_STATUS = {"ended": 0, "held": 1, "failed": 3, "cancelled": 3}


def run(
    context: typer.Context,
    agent: Annotated[str | None, typer.Argument(metavar="AGENT", help="The agent to start in this terminal.")] = None,
    arguments: Annotated[list[str] | None, typer.Argument(metavar="-- ARGS", help="Its own arguments.")] = None,
    prompt: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The job, to run with nobody there. `-` reads standard input.")
    ] = None,
    agents: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="AGENT", help="Who may do the job, as AGENT[@LABEL]. Repeat it for an order."),
    ] = None,
    wait: Annotated[bool, typer.Option("--wait", help="If no agent is free, wait for the first reset.")] = False,
    offline: Offline = False,
    as_json: Json = False,
) -> None:
    """Start an agent whose terminal the next can take over. Or run one job, and hand it over at each limit."""
    if agent and prompt is None:
        refuse_unused(context, "without --prompt", "--with", "--wait", "--offline")
        run_client(agent, arguments or [])
    if prompt is None:
        hint = "`handoff run AGENT` starts that agent here, and `handoff run --prompt TEXT` runs one job."
        raise HandoffError("BAD_USAGE", "Name an agent, or give a job.", hint)
    if agent:
        hint = "Name a job's agents with --with. An agent's own options go after `--`."
        raise HandoffError("BAD_USAGE", "Give either an agent or --prompt.", hint)
    _run_job(prompt, agents or [], wait, offline, as_json)


def _run_job(prompt: str, agents: list[str], wait: bool, offline: bool, as_json: bool) -> None:
    if prompt == "-":
        prompt = sys.stdin.buffer.read().decode(errors="replace")
    result = internal.run_job(prompt, ThisTerminal(as_json), agents=agents, wait=wait, offline=offline)
    if as_json:
        print_json(result)
    elif result["last_words"]:
        say(result["last_words"])
    if result["outcome"] == "held" and result["task"]:
        note(f"`handoff continue {shown_id(result['task'])} --headless --wait` goes on with it.")
    raise typer.Exit(_STATUS[result["outcome"]])
