"""What only the command line, the board and the MCP server call. None of it is public, and it may change."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from handoff.api import Env, acting, config_of, environment
from handoff.home.identity import host_of
from handoff.home.places import Places

if TYPE_CHECKING:
    from handoff.formats.continuing import AllContinued, Decided, Ending, JobResult, Terminal
    from handoff.formats.model import Card
    from handoff.formats.results import History, Notice, Resumable, Taken
    from handoff.formats.verdicts import Verdict
    from handoff.operations.history.backfill import Backfilled, Progress


def continue_work(
    ref: str | None,
    terminal: Terminal,
    announce: Callable[[Decided], None],
    *,
    agents: Sequence[str] = (),
    latest: bool = False,
    elsewhere: bool = False,
    model: str | None = None,
    left_at: str | None = None,
    wait: bool = False,
    headless: bool = False,
    dry_run: bool = False,
    offline: bool = False,
    env: Env = None,
) -> Decided | Ending:
    """Goes on with stopped work. Returns how the agent ended, or the decision if none was started."""
    from handoff.operations.continuing import attended, plans

    wishes = plans.Wishes(agents or None, is_headless=headless, is_latest=latest, model=model)
    wishes = wishes._replace(left_at=left_at, is_elsewhere=elsewhere)
    return attended.continue_work(config_of(env, offline, dry_run), ref, wishes, wait, terminal, announce)


def continue_all(
    terminal: Terminal,
    *,
    agents: Sequence[str],
    model: str | None,
    wait: bool,
    headless: bool,
    dry_run: bool,
    offline: bool,
    env: Env = None,
) -> AllContinued:
    """Does what `api.continue_all` does, but unless `headless` in tmux panes or in this terminal."""
    from handoff.operations.continuing import plans, several

    wishes = plans.Wishes(agents or None, is_headless=headless, model=model)
    return several.continue_all(config_of(env, offline, dry_run), wishes, wait, terminal)


def run_job(
    prompt: str, terminal: Terminal, *, agents: Sequence[str], wait: bool, offline: bool, env: Env = None
) -> JobResult:
    """Does what `api.run` does, and says each step."""
    from handoff.operations.continuing import scripted

    return scripted.run_job(config_of(env, offline), prompt, agents, wait, terminal)


def run_client(
    agent: str, arguments: Sequence[str], say: Callable[[str], None], *, env: Env = None
) -> tuple[int, list[str]]:
    """Runs a client in this terminal. Returns its status, and the arguments of `continue` if the person handed over."""
    from handoff.operations.continuing import window

    return window.run_client(config_of(env), agent, arguments, say)


def take_and_launch(
    ref: str,
    agent: str,
    terminal: Terminal,
    announce: Callable[[Taken], None],
    *,
    actor: str | None = None,
    go_if_unknown: bool = False,
    keep: bool = False,
    force: bool = False,
    apply: bool = False,
    with_commits: bool = False,
    env: Env = None,
) -> Verdict | Ending:
    """Takes the work for `agent` and starts it. Returns how it ended, or the verdict unless that is GO."""
    from handoff.operations import handover
    from handoff.operations.continuing import direct
    from handoff.rules.gate import question_about

    question = question_about(agent)._replace(go_if_unknown=go_if_unknown)
    terms = handover.Terms(None, keep, force, apply, handover.branching_for(with_commits))
    config, who = acting(actor, env)
    return direct.take_and_launch(config, ref, who, question, terms, terminal, announce)


def resume_and_run(ref: str, terminal: Terminal, announce: Callable[[Resumable], None], *, env: Env = None) -> Ending:
    """Resumes a session in its own client, and returns how that ended."""
    from handoff.operations.continuing import direct

    return direct.resume_and_run(config_of(env), ref, terminal, announce)


def finish_left(card: Card, *, env: Env = None) -> Card:
    """Calls the task of an `Ending` done, unless an agent has gone on with it since."""
    from handoff.operations.carry.after_scan import carry_after_scan
    from handoff.operations.continuing import endings

    config = config_of(env)
    done = endings.finish(config, card)
    carry_after_scan(config, None)
    return done


def is_done_left_to_hook(ref: str | None, *, actor: str | None = None, env: Env = None) -> bool:
    """Returns whether a hook passes on a `task done` that could not write. Raises if it would then be refused."""
    from handoff.operations.scan.observation import look
    from handoff.operations.tasks.finishing import is_left_to_hook

    config, who = acting(actor, env)
    return is_left_to_hook(look(config), ref, who)


def watch(
    terminal: Terminal, show: Callable[[Notice], None], *, interval: str = "30s", once: bool = False, env: Env = None
) -> None:
    """Keeps syncing, gives each notice to `show`, and goes on with unattended work. Only with `once` does it return."""
    from handoff.operations import watching

    watching.watch(environment(env), interval, once, terminal, show)


class HistoryReport(NamedTuple):
    """A period's history, and the functions that lay it out."""

    history: History
    as_text: Callable[[], str]
    as_page: Callable[[], str]
    as_csv: Callable[[], bytes]


def history_report(
    *,
    agent: str | None,
    account: str | None,
    host: str | None,
    project: str | None,
    outcome: str | None,
    since: str,
    offline: bool,
    env: Env = None,
) -> HistoryReport:
    """Returns what `api.history` does, with the forms that also compare it with the period before."""
    from handoff.operations.history import page, read, spreadsheet, text

    review = read.review(config_of(env, offline), since, read.Filters(agent, account, host, project, outcome))
    return HistoryReport(
        review.history,
        as_text=lambda: "\n\n".join(text.sections(review)),
        as_page=lambda: page.page(review),
        as_csv=lambda: spreadsheet.as_csv(review.cost),
    )


def backfill(progress: Progress, *, offline: bool = False, env: Env = None) -> Backfilled:
    """Does what `api.backfill` does, and also returns what was filled in and what could not be read."""
    from handoff.operations.history.backfill import backfill as read

    return read(config_of(env, offline), progress)


def decline_setup(*, env: Env = None) -> None:
    """Remembers that the person does not want to be offered the set-up."""
    from handoff.operations.install.first_use import decline

    decline(config_of(env))


def own_host(*, env: Env = None) -> str:
    """Returns this machine's name in the index, and writes nothing."""
    return host_of(Places(environment(env), dry_run=True))


def has_remote(*, env: Env = None) -> bool:
    """Returns whether the index is shared."""
    from handoff.index.layout import remote_url

    return bool(remote_url(config_of(env).store))


def short_ids(*, env: Env = None) -> dict[str, str]:
    """Returns, by task, the id that people know its work by. It scans nothing, and writes nothing."""
    from handoff.index.contents import read_index
    from handoff.rules import listing

    index = read_index(config_of(env, dry_run=True))
    return listing.short_ids(index.cards, index.snapshots.values())


def agent_title(actor: str) -> str:
    """Returns the name that people know an agent by, given `AGENT` or `AGENT:SESSION`."""
    from handoff.agents import title_of

    return title_of(actor)


def is_run_by_agent(*, env: Env = None) -> bool:
    from handoff.agents.detection import detect

    return bool(detect(environment(env)))


def mcp_actor_named(typed: str, *, env: Env = None) -> str:
    """Returns the agent that `mcp --as` means, and refuses a person."""
    from handoff.operations.acting import agent_only
    from handoff.operations.agent_names import actor_named

    return agent_only(actor_named(config_of(env), typed))


def mcp_caller(client_name: str, meta: Mapping[str, object], *, env: Env = None) -> str:
    """Returns the agent that calls an MCP tool, and refuses a person."""
    from handoff.operations.acting import agent_only, mcp_client

    return agent_only(mcp_client(Places(environment(env)), client_name, meta))
