"""The part of the API that drops stops from the list."""

from collections.abc import Sequence

from handoff.api._carry import tidy
from handoff.api._common import Env, config_of, texts
from handoff.base.typed_times import parse_since
from handoff.formats.results import Dismissals, Dismissed
from handoff.operations.queries import project_meant
from handoff.operations.scan.observation import look


def dismiss(ref: str, *, undo: bool = False, env: Env = None) -> Dismissed:
    """Retire one stop of a session with its carried work, or one capture, or bring it back."""
    from handoff.operations import dismissing

    result = dismissing.dismiss(seen := look(config_of(env), since=0), ref, undo)
    tidy(seen)
    return result


def dismiss_many(
    refs: Sequence[str] = (),
    *,
    project: str | None = None,
    older_than: str | None = None,
    all_agents: bool = False,
    force: bool = False,
    undo: bool = False,
    env: Env = None,
) -> Dismissals:
    """Retire several stops in one commit, but without `force` none that matters. `undo` alone takes the last back."""
    from handoff.operations import dismissing

    config = config_of(env)
    before = None if older_than is None else parse_since(older_than, config.now, "--older-than")
    choice = dismissing.Choice(texts(refs), project_meant(config, project), before, all_agents)
    seen = look(config, since=0)
    result = dismissing.restore_many(seen, choice) if undo else dismissing.dismiss_many(seen, choice, force)
    tidy(seen)
    return result
