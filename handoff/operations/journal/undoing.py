"""Takes operations on a checkout back, from the copies that its journal keeps. It does all of it, or nothing."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from handoff.agents import title_of
from handoff.base.text import headline, some
from handoff.base.times import epoch, local_time
from handoff.errors import HandoffError
from handoff.home.runs import of_task
from handoff.operations.journal import disk, entries
from handoff.operations.journal.checkout import SCRATCH, Checkout, Standing
from handoff.operations.journal.entries import Kind, Operation, Side
from handoff.operations.journal.reversal import FileReversal
from handoff.operations.journal.rewinding import GitReversal

if TYPE_CHECKING:
    from handoff.formats.reviewing import Undone

_FORCE = "`handoff undo --force` replaces those edits, and keeps copies that `--redo` brings back."


def in_force(checkout: Checkout) -> Iterator[Operation]:
    """Yields the restores and runs that can still be undone, the newest first."""
    for operation in entries.history(checkout):
        if operation.kind in ("restore", "run") and operation.name not in checkout.standing.undone:
            yield operation


def undo(checkout: Checkout, operations: list[Operation], force: bool) -> Undone:
    """Takes back restores and runs, the newest first. With `force` it replaces later edits that cannot be merged."""
    standing = checkout.standing
    unsure = [path for each in operations if each.run for path in each.run.unsure]
    if unsure and not force:
        message = f"Nothing was changed. {unsure_notice(unsure)}"
        raise HandoffError("TREE_DIRTY", message, f"Look at `handoff diff` first. {_FORCE}")
    restores = [each for each in operations if each.kind == "restore"]
    kept = [name for name in standing.undone if os.path.isdir(entries.folder_named(checkout, name))]
    then = standing._replace(
        holdings=restores[-1].previous.holdings if restores else standing.holdings,
        unfinished=standing.unfinished and operations[0].name != standing.operation,
        undone=[*kept, *(each.name for each in operations)],
    )
    return _take_back(checkout, operations, "undo", force, lambda name: then._replace(last_undo=name))


def redo(checkout: Checkout, force: bool) -> Undone:
    """Takes back the latest undo."""
    if checkout.standing.unfinished or not (done := entries.load(checkout, checkout.standing.last_undo)):
        raise HandoffError("NOTHING_TO_UNDO", f"There is no undo to take back in {checkout.top}.")
    return _take_back(checkout, [done], "redo", force, lambda name: done.previous)


def unfinished(checkout: Checkout) -> Operation | None:
    """The operation that stopped half-way, if one did."""
    if not checkout.standing.unfinished:
        return None
    if not (done := entries.load(checkout, checkout.standing.operation)):
        checkout.save(checkout.standing._replace(unfinished=False))  # someone deleted its copies
    return done


def take_back_unfinished(checkout: Checkout) -> None:
    """Returns the checkout to where it was before whatever stopped half-way."""
    while done := unfinished(checkout):
        roll_back(checkout, done, force=False)


def roll_back(checkout: Checkout, done: Operation, force: bool) -> Undone:
    """Takes back an unfinished operation, as if it had never begun."""
    return _take_back(checkout, [done], "undo", force, lambda name: done.previous)


def unsure_notice(paths: list[str]) -> str:
    return f"handoff was killed during that run, and {some(paths)} changed afterwards, perhaps by someone else."


def _take_back(
    checkout: Checkout, operations: list[Operation], kind: Kind, force: bool, then: Callable[[str], Standing]
) -> Undone:
    """`then` gives the standing afterwards, from the name of the new operation."""
    half_done = checkout.standing.operation if checkout.standing.unfinished else None
    git = _git_reversal(checkout, operations, force or bool(half_done), force)
    with tempfile.TemporaryDirectory(dir=checkout.folder, prefix=SCRATCH, ignore_cleanup_errors=True) as scratch:
        files = FileReversal(checkout, scratch)
        for operation in operations:
            disk.remove_partial_files(checkout.top, operation.before.items)
            files.take_back(operation, was_finished=operation.name != half_done)
        wanted = Side(files.result(), git.result() if git else None)
        later = sorted(files.conflicts | (git.replaced if git else set()))
        if later and not force:
            raise _refusal(later, bool(half_done), kind)
        new = entries.prepare(checkout, wanted, files.contents, kind)
    if git:
        git.add_objects()
    entries.perform(checkout, new, then(new.name))
    return {
        "undone": True,
        "project": checkout.top,
        "taken_back": [_in_words(checkout, operation) for operation in operations],
        "files": entries.changed_files(new),
        "merged": sorted(files.merged - files.conflicts),
        "later_edits": later,
        "branch": _branch_of(new),
        "copies": os.path.join(new.folder, "before"),
        "warnings": [*(git.warnings if git else ()), *_shortcomings(checkout, operations, files.lost)],
    }


def _git_reversal(checkout: Checkout, operations: list[Operation], replaces: bool, force: bool) -> GitReversal | None:
    if not checkout.has_git:
        return None
    if (pending := checkout.git.in_progress()) and not force:
        hint = f"Run `git {pending} --abort`, or finish it, and then run this again."
        raise HandoffError("TREE_DIRTY", f"Nothing was changed, because a {pending} is in progress here.", hint)
    git = GitReversal(checkout.git, replaces)
    for operation in operations:
        git.take_back(operation)
    return git


def _refusal(paths: list[str], is_half_done: bool, kind: Kind) -> HandoffError:
    if is_half_done:
        message = f"An earlier restore or undo stopped half-way, and {some(paths)} changed since."
        return HandoffError("RESTORE_UNFINISHED", message, _FORCE)
    message = f"Nothing was changed, because later edits to {some(paths)} cannot be kept by merging."
    if kind == "redo":
        return HandoffError("TREE_DIRTY", message, "Move them away, or add --force, which keeps copies.")
    return HandoffError("TREE_DIRTY", message, _FORCE)


def _in_words(checkout: Checkout, operation: Operation) -> str:
    if run := operation.run:
        on_what = "".join(f" on “{headline(own.title, 60)}”" for own in of_task(checkout.config, run.task)[-1:])
        return f"the work{on_what} that {title_of(run.agent)} began at {local_time(epoch(run.started_at))}"
    return "the restore of carried work" if operation.kind == "restore" else f"the last {operation.kind}"


def _branch_of(operation: Operation) -> str | None:
    before, after = operation.before.position, operation.after.position
    if not before or not after or (before.head == after.head and after.head not in after.branches):
        return None
    return after.head.removeprefix("refs/heads/")


def _shortcomings(checkout: Checkout, operations: list[Operation], lost: set[str]) -> Iterator[str]:
    runs = [operation.run for operation in operations if operation.run]
    if without_copy := sorted({*lost, *(path for run in runs for path in run.not_kept)}):
        yield f"There is no copy of {some(without_copy)}, so that was not taken back."
    if not checkout.has_git and any(operation.before.position for operation in operations):
        yield "Git cannot read this repository, so the branches and what was staged were not put back."
    for run in runs:
        yield from run.warnings
    if runs:
        yield "Writes outside this folder stay done, such as a push, an upload or a change to a database."
