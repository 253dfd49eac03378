"""Takes an operation on a checkout back, from the copies that its journal keeps."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from handoff.errors import HandoffError
from handoff.operations.journal import disk, entries, position
from handoff.operations.journal.checkout import KEPT_DAYS, Checkout
from handoff.operations.journal.entries import Operation, Side

if TYPE_CHECKING:
    from handoff.formats.results import Undone


def undo(checkout: Checkout, replace_later_edits: bool = True) -> Undone:
    """Takes back the latest restore, or whatever has stopped half-way."""
    if not (done := entries.load(checkout, checkout.standing.operation)):
        hint = f"Run it in the checkout where work was restored. Copies are kept for {KEPT_DAYS} days."
        raise HandoffError("NOTHING_TO_UNDO", f"There is no restore to undo in {checkout.top}.", hint)
    operation, result = _prepare(checkout, done)
    if (later := result["later_edits"]) and not replace_later_edits:
        entries.discard(operation)
        message = f"An earlier restore stopped half-way, and {later[0]} was edited since."
        raise HandoffError("RESTORE_UNFINISHED", message, "Run `handoff carry --undo`, which keeps a copy of it.")
    if checkout.standing.unfinished and done.is_undo:
        result["warnings"].append("That took back an undo or a redo that had stopped half-way. Run it again.")
    entries.perform(checkout, operation, done.previous._replace(last_undo=operation.name))
    return result


def redo(checkout: Checkout) -> Undone:
    """Takes back the latest undo. It replaces nothing that was written since."""
    if checkout.standing.unfinished or not (done := entries.load(checkout, checkout.standing.last_undo)):
        raise HandoffError("NOTHING_TO_UNDO", f"There is no finished undo to take back in {checkout.top}.")
    operation, result = _prepare(checkout, done)
    if later := result["later_edits"]:
        entries.discard(operation)
        hint = f"Move it away, or take what the undo replaced from {os.path.join(done.folder, 'before')}."
        raise HandoffError("TREE_DIRTY", f"Nothing was changed, because {later[0]} was edited since the undo.", hint)
    entries.perform(checkout, operation, done.previous)
    return result


def _prepare(checkout: Checkout, done: Operation) -> tuple[Operation, Undone]:
    """The operation that takes `done` back, and what it will have done."""
    _require_same_branch(checkout, done)
    moved_on = _has_moved_on(checkout, done)
    disk.remove_partial_files(checkout.top, done.before.items)
    wanted = Side(disk.with_surroundings(checkout.top, done.before.items), None if moved_on else done.before.position)
    for id in wanted.position.blobs() if wanted.position else ():
        if not checkout.git.resolve(f"{id}^{{blob}}"):  # git prunes what is staged no longer
            with open(os.path.join(done.folder, "staged", id), "rb") as file:
                position.add_blob(checkout.git, file.read())
    operation = entries.prepare(checkout, wanted, os.path.join(done.folder, "before"), is_undo=True)
    left_alone = "The branch and what is staged were left alone, because HEAD has moved since."
    return operation, {
        "undone": True,
        "project": checkout.top,
        "files": entries.changed_files(operation),
        "later_edits": _later_edits(done, operation.before),
        "copies": os.path.join(operation.folder, "before"),
        "warnings": [left_alone] if moved_on else [],
    }


def _require_same_branch(checkout: Checkout, done: Operation) -> None:
    """On another branch the copies would revert that branch's own files."""
    landed = [place.head, *place.branches.values()] if (place := done.after.position) else []
    if {*done.heads, *landed}.isdisjoint(position.heads(checkout.git)):
        name = (landed[0] if landed else None) or done.heads[0]
        hint = f"Switch back to {name.removeprefix('refs/heads/')} first. The copies are in {done.folder}."
        raise HandoffError("TREE_DIRTY", "Nothing was changed, because another branch is checked out now.", hint)


def _has_moved_on(checkout: Checkout, done: Operation) -> bool:
    """Whether HEAD or the branch is now somewhere that the operation neither found nor put it."""
    if not (before := done.before.position) or not (after := done.after.position):
        return False
    now = position.current(checkout.git, before)
    return now.head not in (before.head, after.head) or now.branches not in (before.branches, after.branches)


def _later_edits(done: Operation, now: Side) -> list[str]:
    """The paths whose content, on disk or staged, is neither what the operation found nor what it left."""
    edited = {
        path
        for path, item in now.items.items()
        if disk.unless_folder(item) and item not in (done.before.items.get(path), done.after.items.get(path))
    }
    if now.position and (before := done.before.position) and (after := done.after.position):
        staged = now.position.staged.items()
        edited |= {path for path, entry in staged if entry not in (before.staged[path], after.staged[path])}
    return sorted(edited)
