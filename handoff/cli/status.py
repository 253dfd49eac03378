"""`handoff` alone."""

from collections.abc import Iterator

from handoff import api
from handoff.api import internal
from handoff.base.system import command_line
from handoff.base.text import one_line, title_with_id
from handoff.base.times import ago, epoch, span
from handoff.cli.hooks import install
from handoff.cli.output import answer, warn
from handoff.cli.printing import note
from handoff.cli.terminal import ThisTerminal
from handoff.formats.continuing import Availability, Status, WaitingWork

_MAX_SHOWN = 5


def show_status(offline: bool, as_json: bool) -> None:
    status = api.status(offline=offline)
    answer(status, as_json, "\n".join(_lines(status)))
    warn(status["warnings"])
    if status["needs_setup"] and not as_json:
        _offer_setup(status["needs_setup"])


def _lines(status: Status) -> Iterator[str]:
    now, waiting = epoch(status["generated_at"]), status["waiting"]
    own_host = internal.own_host()
    for work in waiting[:_MAX_SHOWN]:
        yield _work_line(work, now, own_host)
    if len(waiting) > _MAX_SHOWN:
        yield f"And {len(waiting) - _MAX_SHOWN} more: `handoff list --all-agents` has them."
    if not waiting:
        yield one_line(status["reason"])
    yield _agents_line(status["agents"], now)
    if waiting and status["next"]:
        yield f"\nNext: {command_line(status['next'])}\n      {one_line(status['reason'])}"
    elif waiting:
        yield f"\n{one_line(status['reason'])}"
    if status["next"] and sum(work["is_stopped"] for work in waiting) > 1:
        yield "      With --all it goes on with every stop."
    if waiting and not waiting[0]["is_stopped"]:
        yield f"If that work is finished, `handoff dismiss {waiting[0]['ref']}` clears it."


def _work_line(work: WaitingWork, now: float, own_host: str) -> str:
    place = "" if work["host"] in (None, own_host) else f" on {work['host']}"
    verb = "stopped" if work["is_stopped"] else "left it"
    what = f"{internal.agent_title(work['agent'])}{place} {verb} {ago(work['since'], now)}"
    return one_line(f"{title_with_id(work['title'], work['ref'])}: {what}.")


def _agents_line(agents: list[Availability], now: float) -> str:
    sentences = []
    for state, label in ("free", "Free"), ("held", "Held"), ("untried", "Not tried lately"):
        if names := [_agent_name(agent, now) for agent in agents if agent["state"] == state]:
            sentences.append(f"{label}: {', '.join(names)}.")
    return " ".join(sentences) or "No agent is on the PATH. `handoff demo` shows what handoff does."


def _agent_name(agent: Availability, now: float) -> str:
    title = internal.agent_title(agent["agent"])
    if agent["until"]:
        return f"{title} for {span(epoch(agent['until']) - now)}"
    if agent["state"] == "held":
        return f"{title} (`handoff check {agent['agent']}` says why)"
    return title


def _offer_setup(agents: list[str]) -> None:
    terminal, titles = ThisTerminal(as_json=False), ", ".join(map(internal.agent_title, agents))
    note("\nhandoff is not set up on this machine yet.")
    if not terminal.can_ask or internal.is_run_by_agent():
        note(f"`handoff hooks install` adds its hooks to {titles}.")
    elif terminal.confirm(f"Add its hooks to {titles}?"):
        install()
    else:
        internal.decline_setup()
        note("Nothing was changed. `handoff hooks install` does it whenever you like.")
