"""The two questions that scripts ask most: what is blocked, and who is free. No heavy module is imported."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from handoff.base.times import bad_value, parse_duration
from handoff.base.typed_times import parse_since
from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.operations.project_names import project_meant
from handoff.operations.scan.refresh import observe
from handoff.rules.fleet import Fleet
from handoff.rules.gate import UNTRIED, Question, judge, question_about
from handoff.rules.listing import build_listing

if TYPE_CHECKING:
    from handoff.formats.results import Listing
    from handoff.formats.verdicts import Verdict


def listing(
    config: Config,
    all_agents: bool = False,
    agent: str | None = None,
    unfinished: bool = False,
    since: str = "14d",
    max_age: str = "24h",
    project: str | None = None,
) -> Listing:
    start, age = parse_since(since, config.now), parse_duration(max_age, "--max-age")
    if agent is not None:
        require_usable(config, agent)
    fleet = observe(config, start, needs="stops" if unfinished else "blocked").fleet()
    if agent is not None:
        from handoff.operations.agent_names import filter_of

        agent, problems = filter_of(config, agent)
        fleet.problems.extend(problems)
    return build_listing(
        fleet,
        all_agents=all_agents,
        agent=agent,
        unfinished=unfinished,
        since=start,
        max_age=age,
        project=project_meant(config, project),
    )


def questions(
    agents: Sequence[str], account: str | None, model: str | None, max_age: str, if_unknown: str, max_used: float | None
) -> list[Question]:
    """What the options of `check` and `wait` ask about each agent."""
    if not agents:
        raise HandoffError("BAD_USAGE", "No agent was named.")
    if if_unknown not in ("hold", "go"):
        raise bad_value("--if-unknown", str(if_unknown), "is not known", "Write hold or go.")
    if max_used is not None and not 0 <= max_used <= 100:
        raise bad_value("--max-used", str(max_used), "is not a percentage", "Write a number from 0 to 100.")
    age = parse_duration(max_age, "--max-age")
    names = [agents] if isinstance(agents, str) else agents
    asked = (question_about(name, account) for name in names)
    return [q._replace(model=model, max_age=age, go_if_unknown=if_unknown == "go", max_used=max_used) for q in asked]


def verdicts(config: Config, questions: Sequence[Question]) -> list[Verdict]:
    for question in questions:
        require_usable(config, question.agent)
    fleet = observe(config, needs="verdicts").fleet()  # first, because it may fetch the index that knows a name
    return [verdict_on(config, fleet, question) for question in questions]


def require_usable(config: Config, typed: str) -> None:
    """Refuses what cannot name an agent, before a scan commits anything."""
    from handoff.operations.agent_names import look_up

    look_up(config, typed)


def verdict_on(config: Config, fleet: Fleet, question: Question) -> Verdict:
    from handoff.operations.agent_names import look_up

    agent = look_up(config, question.agent)
    verdict = judge(fleet, question._replace(agent=agent.name))
    if agent.name in config.own_agents() and verdict["reason"] == "no_evidence":
        verdict["message"] = "handoff can start it, but cannot see its limits."
        verdict["notes"] = [note for note in verdict["notes"] if note != UNTRIED]
    if agent.meant:
        verdict["message"] += f" {agent.hint}"
    return verdict
