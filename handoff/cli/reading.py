"""`list`, `show` and `check`."""

from typing import Annotated

import typer

from handoff import api
from handoff.cli.listing import note_the_unshown, print_table
from handoff.cli.output import Json, Offline, Project, Ref, answer
from handoff.cli.printing import print_json, say
from handoff.cli.verdicts import Account, Agents, First, IfUnknown, MaxAge, MaxUsed, Model, give_verdict, require_first
from handoff.errors import HandoffError
from handoff.rules.markdown import listing_markdown


def list_sessions(
    all_agents: Annotated[
        bool, typer.Option("--all-agents", help="Every agent on every machine in the index.")
    ] = False,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Only this agent.")] = None,
    project: Project = None,
    unfinished: Annotated[
        bool, typer.Option("--unfinished", help="Also sessions that stopped for other causes.")
    ] = False,
    since: Annotated[str, typer.Option(metavar="AGE", help="How far back: a duration, a time, or all.")] = "14d",
    max_age: MaxAge = "24h",
    offline: Offline = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown, to paste into a message.")] = False,
    as_json: Json = False,
) -> None:
    """List blocked sessions, with when each can go on."""
    if markdown and as_json:
        raise HandoffError("BAD_USAGE", "--markdown and --json are two different outputs.", "Give one of them.")
    listing = api.list_sessions(
        all_agents=all_agents,
        agent=agent,
        project=project,
        unfinished=unfinished,
        since=since,
        max_age=max_age,
        offline=offline,
    )
    if as_json:
        print_json(listing)
    elif markdown:
        say(listing_markdown(listing).rstrip())
        note_the_unshown(listing)
    else:
        print_table(listing, unfinished, project)


def show(
    ref: Ref,
    full: Annotated[
        bool, typer.Option("--full", help="The brief and the conversation, as a successor gets them.")
    ] = False,
    offline: Offline = False,
    as_json: Json = False,
) -> None:
    """Print the brief for whoever continues a session's work."""
    shown = api.show(ref, full=full, offline=offline)
    answer(shown, as_json, shown.get("digest", shown["brief"]).rstrip())


def check(
    agents: Agents,
    first: First = False,
    account: Account = None,
    model: Model = None,
    max_age: MaxAge = "24h",
    if_unknown: IfUnknown = "hold",
    max_used: MaxUsed = None,
    offline: Offline = False,
    as_json: Json = False,
) -> None:
    """Say whether an agent can take work now. GO exits 0 and HOLD exits 1."""
    require_first(agents, first)
    found = api.check_first(
        agents, account=account, model=model, max_age=max_age, if_unknown=if_unknown, max_used=max_used, offline=offline
    )
    give_verdict(found, first, as_json)
