"""The part of the API that carries uncommitted work."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from handoff.api._common import Env, config_of
from handoff.config import Config
from handoff.errors import HandoffError
from handoff.listing import captures_of
from handoff.refresh import observe
from handoff.results import Carried, CarrySetting
from handoff.tasks.refs import resolve


def carry(ref: str, *, env: Env = None) -> Carried:
    """Capture the uncommitted work of a session's or a task's project, and send it to the index."""
    from handoff.carry import operations

    return operations.carry(config_of(env), ref)


def carry_always(on: bool = True, *, env: Env = None) -> CarrySetting:
    """Capture at every stop in the current project, or no longer."""
    from handoff.carry import operations

    return operations.set_always(config_of(env), on)


def apply_carried(ref: str, *, with_commits: bool = False, env: Env = None) -> None:
    """Restore carried work in the current clone, without changing who owns the task."""
    with restoring(config_of(env), ref, with_commits) as restore:
        restore()


def restoring(config: Config, ref: str, with_commits: bool) -> AbstractContextManager[Callable[[], None]]:
    from handoff.carry.restore import prepared
    from handoff.sharing.sync import pull, remote_of

    if remote := remote_of(config):  # the last fetch may be from just before the work was carried
        pull(remote, [])
    picture = observe(config, since=0)
    if not (marks := captures_of(picture, *resolve(picture, ref))):
        hint = "Run `handoff carry` where the work is, or take the task without --apply."
        raise HandoffError("NOTHING_CARRIED", "No work was carried for it.", hint)
    return prepared(config, marks[-1], with_commits)


def tidy(config: Config) -> bool:
    from handoff.carry import upkeep

    return upkeep(config, unattended=False)
