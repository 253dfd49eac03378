"""`hooks`, `doctor`, `skill` and `mcp`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from handoff import api
from handoff.api import internal
from handoff.base.text import one_line
from handoff.cli.output import As, Json, answer, fail_after, needs
from handoff.cli.printing import note, print_json, say
from handoff.cli.table import with_tilde
from handoff.errors import HandoffError
from handoff.formats.leaving import Leftover
from handoff.formats.results import Diagnosis, HooksChanged, HookState, Problem
from handoff.rules.markdown import count

_WORST_FIRST = ("fault", "note", "ok")

hooks = typer.Typer(help="Install the hooks that publish stops and brief new sessions.", no_args_is_help=True)

Agents = Annotated[
    list[str] | None, typer.Argument(metavar="AGENT", help="Agents by name, or git for the current repository.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")]


@hooks.command()
def install(
    agents: Agents = None,
    status_line: Annotated[
        bool,
        typer.Option("--status-line", help="Read an older Claude Code's usage from its status line. Yours stays."),
    ] = False,
    skill: Annotated[
        bool, typer.Option("--skill", help="Also install the skill that teaches an agent the commands.")
    ] = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Install hooks for the agents named, else for those found."""
    result = api.install_hooks(agents or (), status_line=status_line, skill=skill, dry_run=dry_run)
    if dry_run or not result["files"]:
        show_changes(result, as_json)
        return
    lines = [*_by_agent("Installed for", result), *result["notes"]]
    if any(file["agent"] != "git" for file in result["files"]):
        lines.append("It works in sessions that start from now on. `handoff hooks uninstall` takes it away.")
    answer(result, as_json, "\n".join(lines))


def _by_agent(done: str, result: HooksChanged) -> list[str]:
    """Returns a line for each agent, with the places that were changed."""
    paths: dict[str, list[str]] = {}
    for file in result["files"]:
        paths.setdefault(file["agent"], []).append(with_tilde(file["path"]))
    return [one_line(f"{done} {internal.agent_title(agent)}: {', '.join(each)}") for agent, each in paths.items()]


@hooks.command()
def uninstall(
    agents: Agents = None,
    everything: Annotated[
        bool, typer.Option("--all", help="All that this machine installed: also the service, and every git hook.")
    ] = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Remove our hooks and nothing else, and say what is left."""
    result = api.uninstall_hooks(agents or (), everything=everything, dry_run=dry_run)
    if not as_json:
        if dry_run or not result["files"]:
            show_changes(result, as_json)
        else:
            say("\n".join([*_by_agent("Removed for", result), *result["notes"]]))
        show_left(result["left"])
    if problems := result["problems"]:
        message = " ".join(map(_with_path, problems))
        error = HandoffError(problems[0]["code"], message, "All else is done. Mend that, and run this again.")
        fail_after(dict(result), error, as_json)
    if as_json:
        print_json(result)


def _with_path(problem: Problem) -> str:
    return problem["message"] if problem["path"] in problem["message"] else f"{problem['path']}: {problem['message']}"


def show_left(left: list[Leftover]) -> None:
    if left:
        say("\nLeft, and how to remove it:")
    for each in left:
        say(f"  {each['what']}: {one_line(each['path'])}\n    -> {each['remedy']}")


def show_changes(result: HooksChanged, as_json: bool) -> None:
    lines = []
    for file in result["files"]:
        lines.append(file["path"])
        lines += [f"  {change}" for change in file["changes"]]
    answer(result, as_json, "\n".join([*(lines or ["Nothing was changed."]), *result["notes"]]))
    if result["dry_run"] and lines:
        note("Dry run: nothing was changed.")


@hooks.command()
def status(agents: Agents = None, as_json: Json = False) -> None:
    """Say whether the hooks are installed, and when they last ran."""
    result = api.hooks_status(agents or ())
    answer(result, as_json, "\n".join(one_line(f"{state['agent']}: {_describe(state)}") for state in result["agents"]))


def _describe(state: HookState) -> str:
    if state["problem"]:
        return state["problem"]
    if not state["installed"]:
        return "not installed" if state["found"] else "not found"
    facts = [f"installed in {state['path']}"]
    if not state["up_to_date"]:
        facts.append(f"out of date (run `handoff hooks install {state['agent']}`)")
    if state["trusted"] is not None:
        facts.append("trusted" if state["trusted"] else "not trusted")
    facts.append(f"last ran at {state['last_run']}" if state["last_run"] else "never ran")
    return ", ".join(facts)


def doctor(as_json: Json = False) -> None:
    """Check the agents, their hooks and the index. Exits 1 if something needs mending."""
    result = api.doctor()
    answer(result, as_json, "\n".join(_diagnosis(result)))
    raise typer.Exit(not result["ok"])


def _diagnosis(result: Diagnosis) -> Iterator[str]:
    """Yields the verdict, then the faults, the notes and what is in order, and last the agents that are not here."""
    titles = {state["agent"]: internal.agent_title(state["agent"]) for state in result["agents"]}
    absent = dict.fromkeys(state["agent"] for state in result["agents"] if not state["found"])
    faults = sum(check["status"] == "fault" for check in result["checks"])
    yield f"{count(faults, 'thing')} to mend." if faults else "Nothing needs mending."
    for check in sorted(result["checks"], key=lambda check: _WORST_FIRST.index(check["status"])):
        subject = check["subject"]
        if subject in absent and check["status"] == "note" and not check["fix"]:
            continue
        yield f"{check['status']:<5}  {titles.get(subject, subject)}: {one_line(check['message'])}"
        if check["fix"]:
            yield f"       -> {one_line(check['fix'])}"
    if absent:
        yield f"Not on this machine: {', '.join(titles[agent] for agent in absent)}."


def skill(as_json: Json = False) -> None:
    """Print SKILL.md, to import into any agent that supports skills."""
    text = api.skill()
    answer({"skill": text}, as_json, text.rstrip())


def mcp(who: As = None, as_json: Json = False) -> None:
    """Serve MCP tools to an agent in a sandbox. It uses standard input and output."""
    needs("mcp", "mcp")
    from handoff.cli.mcp_server import build_server

    build_server(who).run()
