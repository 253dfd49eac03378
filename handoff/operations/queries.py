"""The two questions that scripts ask most: what is blocked, and who is free. No heavy module is imported."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from handoff.base.times import parse_duration
from handoff.base.typed_times import parse_since
from handoff.home.config import Config
from handoff.operations.scan.refresh import observe
from handoff.rules.fleet import Fleet
from handoff.rules.gate import Question, judge
from handoff.rules.listing import build_listing

if TYPE_CHECKING:
    from handoff.formats.results import Listing, Verdict


def listing(
    config: Config,
    all_agents: bool = False,
    agent: str | None = None,
    unfinished: bool = False,
    since: str = "14d",
    max_age: str = "24h",
) -> Listing:
    start, age = parse_since(since, config.now), parse_duration(max_age, "--max-age")
    if agent is not None:
        require_usable(config, agent)
    fleet = observe(config, start if unfinished else None).fleet()
    if agent is not None:
        from handoff.operations.agent_names import filter_of

        agent, problems = filter_of(config, agent)
        fleet.problems.extend(problems)
    return build_listing(fleet, all_agents=all_agents, agent=agent, unfinished=unfinished, since=start, max_age=age)


def verdicts(config: Config, questions: Sequence[Question]) -> list[Verdict]:
    for question in questions:
        require_usable(config, question.agent)
    fleet = observe(config).fleet()  # before the verdicts, because it may fetch the index that knows a name
    return [verdict_on(config, fleet, question) for question in questions]


def require_usable(config: Config, typed: str) -> None:
    """Refuses what cannot name an agent, before a scan commits anything."""
    from handoff.operations.agent_names import look_up

    look_up(config, typed)


def verdict_on(config: Config, fleet: Fleet, question: Question) -> Verdict:
    from handoff.operations.agent_names import look_up

    agent = look_up(config, question.agent)
    verdict = judge(fleet, question._replace(agent=agent.name))
    if agent.meant:
        verdict["message"] += f" {agent.hint}"
    return verdict
