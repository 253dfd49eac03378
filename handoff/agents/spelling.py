"""Matches a name that someone typed with the names of agents."""

import re
from collections.abc import Iterable

from handoff.agents import all_agents

LIKELY = 0.8  # as alike as one wrong letter in five
NEARLY_SURE = 0.82  # more alike than that, so that a word such as "coder" is not taken for a slip


def registered_name(typed: str) -> str | None:
    """The agent that has this name or alias, whatever the case and the separators."""
    return _spellings().get(_letters(typed))


def nearest(typed: str, others: Iterable[str] = (), likeness: float = LIKELY) -> str | None:
    """The registered agent, or the one of `others`, of which `typed` seems to be a misspelling."""
    from difflib import get_close_matches  # `check` needs it only for a name that nobody has

    spellings = {_letters(name): name for name in others} | _spellings()
    for match in get_close_matches(_letters(typed), spellings, n=1, cutoff=likeness):
        name = spellings[match]
        # A number or a suffix makes another agent's name, as for a second account.
        is_variant = typed.startswith(f"{name}-") or _without_digits(_letters(typed)) == _without_digits(match)
        if match == _letters(typed) or not is_variant:
            return name
    return None


def suggestion(name: str | None) -> str:
    return f"Did you mean {name}?" if name else ""


def _spellings() -> dict[str, str]:
    return {_letters(name): agent.name for agent in all_agents() for name in (agent.name, *agent.aliases)}


def _letters(name: str) -> str:
    return re.sub(r"[\s_-]", "", name[:100]).lower()


def _without_digits(name: str) -> str:
    return re.sub(r"\d", "", name)
