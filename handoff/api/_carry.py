"""The part of the API that carries uncommitted work."""

from __future__ import annotations

from collections.abc import Sequence

from handoff.agents.detection import detect
from handoff.api._common import Env, Path, config_of, texts
from handoff.errors import HandoffError
from handoff.formats.results import Carried, CarriedWork, CarrySetting, Restored
from handoff.index.contents import read_index
from handoff.operations.carry.upkeep import upkeep
from handoff.operations.scan.observation import Observation, look


def carry(ref: str, *, include: Sequence[Path] = (), env: Env = None) -> Carried:
    """Capture the uncommitted work of a session's or a task's project, and send it to the index.

    `include` names files that travel although they would be left out. Only a person may name them.
    """
    from handoff.operations.carry import sending

    config = config_of(env)
    if include and detect(config.env):
        hint = "Ask a person to run it in a terminal of their own."
        raise HandoffError("PERSON_REQUIRED", "Only a person may send a file that would be left out.", hint)
    return sending.carry(look(config, since=0), ref, texts(include))


def carry_always(on: bool = True, *, env: Env = None) -> CarrySetting:
    """Capture at every stop in the current project, or no longer."""
    from handoff.operations.carry import always

    return always.set_always(config_of(env), on)


def apply_carried(ref: str, *, with_commits: bool = False, accept: Sequence[Path] = (), env: Env = None) -> Restored:
    """Restore carried work in the current clone, without changing who owns the task."""
    from handoff.operations import handover

    return handover.apply_carried(config_of(env), ref, with_commits, texts(accept))


def carried_work(*, offline: bool = False, env: Env = None) -> CarriedWork:
    """List the captures that can be restored: those that wait, and those that were dropped and are still kept."""
    from handoff.operations.carry import inventory
    from handoff.operations.scan.refresh import observe

    config = config_of(env, offline)
    return inventory.carried_work(config, read_index(config) if offline else observe(config).index)


def tidy(seen: Observation) -> None:
    """Drops the captures that the change which was just made has left without a purpose."""
    upkeep(seen.config, seen)
