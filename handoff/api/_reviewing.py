"""The part of the API that shows what agents changed in a checkout, and takes it back."""

from __future__ import annotations

from handoff.api._common import Env, config_of
from handoff.errors import HandoffError
from handoff.formats.reviewing import Diff, Undone


def diff(ref: str | None = None, *, stat: bool = False, binary: bool = True, env: Env = None) -> Diff:
    """What the latest agent that handoff started changed in the current checkout, or each agent of a task.

    `stat` leaves the patches out. Without `binary` they are for reading, not for `git apply`.
    """
    from handoff.operations import reviewing

    return reviewing.diff(config_of(env), ref, with_patch=not stat, binary=binary)


def undo(ref: str | None = None, *, redo: bool = False, force: bool = False, env: Env = None) -> Undone:
    """Take back the latest run or restore in the current checkout, or all of a task's. `redo` takes an undo back.

    `force` replaces later edits that cannot be merged, and keeps copies of them.
    """
    from handoff.operations import reviewing

    if redo and ref is not None:
        raise HandoffError("BAD_USAGE", "--redo takes back the latest undo, whatever that was for.", "Leave REF out.")
    config = config_of(env)
    return reviewing.redo(config, force) if redo else reviewing.undo(config, ref, force)


def undo_restore(*, redo: bool = False, env: Env = None) -> Undone:
    """Put back what the latest restore in the current clone replaced or deleted. `redo` takes an undo back."""
    from handoff.operations import reviewing

    config = config_of(env)
    return reviewing.redo(config, force=False) if redo else reviewing.undo(config, None, True, only_restores=True)
