"""Finds the agent that a typed name means. A name that the index knows always means itself."""

import re
from typing import TYPE_CHECKING, NamedTuple

from handoff.agents import REGISTRY
from handoff.agents.spelling import NEARLY_SURE, nearest, registered_name, suggestion
from handoff.errors import HandoffError
from handoff.formats.vocabulary import SLUG, require_agent_name
from handoff.home.config import Config
from handoff.index.contents import read_index
from handoff.rules.actors import HUMAN

if TYPE_CHECKING:
    from handoff.formats.results import Problem


class AgentName(NamedTuple):
    name: str
    meant: str | None = None  # for a name that nobody has, the one that it resembles

    @property
    def hint(self) -> str:
        return suggestion(self.meant)


def look_up(config: Config, typed: str) -> AgentName:
    """Any slug passes, because an agent that has not published yet may have it."""
    if name := _exact(config, typed):
        return AgentName(name)
    meant = nearest(typed, _known(config))
    if meant and not re.fullmatch(SLUG, typed):
        raise HandoffError("BAD_USAGE", f"{typed[:80]!r} cannot name an agent.", suggestion(meant))
    require_agent_name(typed)
    return AgentName(typed, meant)


def filter_of(config: Config, typed: str) -> tuple[str, list["Problem"]]:
    """The name that `--agent` means, and a problem if it seems misspelt."""
    agent = look_up(config, typed)
    if not agent.meant:
        return agent.name, []
    return agent.name, [
        {"path": "--agent", "code": "UNKNOWN_AGENT", "message": f"No agent is named {typed}. {agent.hint}"}
    ]


def actor_named(config: Config, typed: str) -> str:
    """`AGENT[:SESSION]` with the agent's own name. A slip is refused, because it would be written into the index."""
    agent, colon, session = typed.partition(":")
    name = _exact(config, agent)
    if not name and (meant := nearest(agent, [HUMAN], NEARLY_SURE)):
        raise misspelt(agent, meant)
    return f"{name or agent}{colon}{session}"


def misspelt(typed: str, meant: str) -> HandoffError:
    hint = suggestion(meant)
    if re.fullmatch(SLUG, typed):
        hint += f" If it is another agent, `handoff report --agent {typed} --clear` makes it known."
    return HandoffError("BAD_USAGE", f"No agent is named {typed[:80]!r}.", hint)


def _exact(config: Config, typed: str) -> str | None:
    if typed in REGISTRY or typed == HUMAN:
        return typed
    if typed.lower() in _known(config):
        return typed.lower()
    return registered_name(typed)


def _known(config: Config) -> set[str]:
    """The agents that have published, have owned a task, are named by a mark, or have a command in config.yaml."""
    index = read_index(config)
    owners = [card["owner"] for card in index.cards] + [
        each["actor"] for card in index.cards for each in card["former"]
    ]
    return {
        *(agent for agent, _ in index.snapshots),
        *(owner.partition(":")[0] for owner in owners),
        *(mark["agent"] for mark in index.marks if "agent" in mark),
        *config.own_agents(),
    } - {HUMAN}
