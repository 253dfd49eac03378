"""The two questions that scripts ask most: what is blocked, and who is free. No heavy module is imported."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from handoff.config import Config
from handoff.gate import Question, judge
from handoff.listing import build_listing
from handoff.refresh import observe
from handoff.times import parse_duration, parse_since
from handoff.vocabulary import require_agent_name

if TYPE_CHECKING:
    from handoff.results import Listing, Verdict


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
        require_agent_name(agent)
    picture = observe(config, start if unfinished else None)
    return build_listing(picture, all_agents=all_agents, agent=agent, unfinished=unfinished, since=start, max_age=age)


def verdicts(config: Config, questions: Sequence[Question]) -> list[Verdict]:
    for question in questions:
        require_agent_name(question.agent)
    picture = observe(config)
    return [judge(picture, question) for question in questions]
