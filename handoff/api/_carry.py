"""The part of the API that carries uncommitted work."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from handoff.agents.detection import detect
from handoff.api._common import Env, Path, config_of, texts
from handoff.errors import HandoffError
from handoff.formats.results import Carried, CarrySetting, Problem, Restored, Undone
from handoff.home.config import Config
from handoff.operations.scan.refresh import observed

if TYPE_CHECKING:
    from handoff.operations.carry.restore import Restoration


def carry(ref: str, *, include: Sequence[Path] = (), env: Env = None) -> Carried:
    """Capture the uncommitted work of a session's or a task's project, and send it to the index.

    `include` names files that travel although they would be left out. Only a person may name them.
    """
    from handoff.operations.carry import operations

    config = config_of(env)
    if include and detect(config.env):
        hint = "Ask a person to run it in a terminal of their own."
        raise HandoffError("PERSON_REQUIRED", "Only a person may send a file that would be left out.", hint)
    return operations.carry(config, ref, texts(include))


def carry_always(on: bool = True, *, env: Env = None) -> CarrySetting:
    """Capture at every stop in the current project, or no longer."""
    from handoff.operations.carry import operations

    return operations.set_always(config_of(env), on)


def apply_carried(ref: str, *, with_commits: bool = False, env: Env = None) -> Restored:
    """Restore carried work in the current clone, without changing who owns the task."""
    with restoring(config_of(env), ref, with_commits) as restoration:
        restoration.write()
    return restoration.result


def undo_restore(*, env: Env = None) -> Undone:
    """Put back what the latest restore in the current clone replaced or deleted."""
    from handoff.operations.carry import restore

    return restore.undo(config_of(env))


def restoring(config: Config, ref: str, with_commits: bool) -> AbstractContextManager[Restoration]:
    from handoff.operations.carry.restore import prepared, wanted_for
    from handoff.operations.sharing.sync import pull, remote_of

    if remote := remote_of(config):  # the last fetch may be from just before the work was carried
        pull(remote, [])
    return prepared(config, wanted_for(observed(config, since=0)[0], ref), with_commits)


def tidy(config: Config) -> tuple[bool, list[Problem]]:
    from handoff.operations.carry.upkeep import upkeep

    return upkeep(config, unattended=False)
