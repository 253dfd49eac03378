"""Tells whether to offer the set-up on this machine."""

from handoff.home import installs, records, state_db
from handoff.home.config import Config
from handoff.operations.install.status import status
from handoff.operations.install.targets import GIT


def agents_to_set_up(config: Config) -> list[str]:
    """Returns the agents that are here. There are none once hooks were installed."""
    if any(agent != GIT for agent, _ in installs.noted(config)):
        return []
    states = [state for state in status(config, ())["agents"] if state["agent"] != GIT]
    if any(state["installed"] for state in states):
        return []
    return list(dict.fromkeys(state["agent"] for state in states if state["found"]))


def has_declined(config: Config) -> bool:
    return bool(state_db.read(config, records.DECLINED))


def decline(config: Config) -> None:
    state_db.put(config, records.DECLINED, "set-up", True)
