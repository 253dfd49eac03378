"""What only the command line, the board and the MCP server call. None of it is public, and it may change."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from handoff.api import Env, acting, config_of

if TYPE_CHECKING:
    from handoff.formats.continuing import Decided, Ending, Terminal
    from handoff.formats.results import Resumable, Taken
    from handoff.formats.verdicts import Verdict


def continue_work(
    ref: str | None,
    terminal: Terminal,
    announce: Callable[[Decided], None],
    *,
    agents: Sequence[str] = (),
    wait: bool = False,
    headless: bool = False,
    dry_run: bool = False,
    offline: bool = False,
    env: Env = None,
) -> Decided | Ending:
    """Goes on with stopped work. Returns how the agent ended, or the decision if none was started."""
    from handoff.operations.continuing import attended, deciding

    wishes = deciding.Wishes(agents or None, is_headless=headless)
    return attended.continue_work(config_of(env, offline, dry_run), ref, wishes, wait, terminal, announce)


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
