"""The only way in which handoff writes to a checkout: copy what will go, note what is meant, and only then write.

An operation is a folder with `journal.json` and plain copies of the files `before/` and `after/` it, and of the content
that was `staged/`. An undo is an operation too, so it keeps what it replaces.
"""

from __future__ import annotations

import json
import os
import shutil
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from handoff.base import system
from handoff.errors import HandoffError
from handoff.home import state
from handoff.operations.carry import disk, position
from handoff.operations.carry.checkout import KEPT_DAYS, Checkout, Standing, cause, operation_stem
from handoff.operations.carry.disk import Item, Items
from handoff.operations.carry.position import Position

if TYPE_CHECKING:
    from handoff.formats.results import Undone


class Side(NamedTuple):
    """The parts of a checkout that an operation changes, before or after it."""

    items: Items
    position: Position | None


class Operation(NamedTuple):
    folder: str
    before: Side
    after: Side
    previous: Standing

    @property
    def name(self) -> str:
        return os.path.basename(self.folder)


def prepare(checkout: Checkout, after: Side, contents: str) -> Operation:
    """Makes every copy and changes nothing. `contents` is the folder that holds the new files."""
    name = f"{operation_stem(checkout.config.now)}-{os.urandom(4).hex()}"
    folder = os.path.join(checkout.folder, "undo", name)
    items = {path: disk.look(checkout.top, path) for path in after.items}
    if special := [path for path, item in items.items() if item and item.kind == "special"]:
        raise HandoffError("TREE_DIRTY", f"{special[0]} is in the way, and is no file.", "Move it away.")
    before = Side(items, after.position and position.current(checkout.git, after.position))
    operation = Operation(folder, before, after, checkout.standing)
    try:
        _copy_files(before.items, checkout.top, os.path.join(folder, "before"))
        _copy_files(after.items, contents, os.path.join(folder, "after"))
        blobs = before.position.blobs() if before.position else []
        for id, content in zip(blobs, checkout.git.read(blobs) if blobs else (), strict=True):
            system.replace_file(os.path.join(folder, "staged", id), content, sync=True)
        journal = {"before": before, "after": after, "previous": operation.previous}
        system.replace_file(os.path.join(folder, "journal.json"), json.dumps(journal).encode(), sync=True)
    except BaseException:
        discard(operation)
        raise
    return operation


def discard(operation: Operation) -> None:
    """For an operation that has written nothing."""
    shutil.rmtree(operation.folder, ignore_errors=True)


def _copy_files(items: Items, source: str, target: str) -> None:
    for path, item in items.items():
        if item and item.kind == "file":
            os.makedirs(os.path.dirname(copy := os.path.join(target, path)), 0o700, exist_ok=True)
            disk.copy(os.path.join(source, path), copy, 0o600)


def perform(checkout: Checkout, operation: Operation, then: Standing) -> None:
    """Until `then` is saved the operation counts as unfinished, however this process ends."""
    for path, item in operation.before.items.items():
        if disk.look(checkout.top, path) != item:
            raise HandoffError("TREE_DIRTY", f"Nothing was written, because {path} changed just now.", "Run it again.")
    checkout.save(operation.previous._replace(operation=operation.name, unfinished=True))
    try:
        _write(checkout, operation.before, operation.after, os.path.join(operation.folder, "after"))
        checkout.save(then)
    except (OSError, HandoffError) as error:
        reason = cause(error) if isinstance(error, OSError) else error.message
        outcome = "The checkout is changed only in part."
        hint = "Mend the cause. Then the same command finishes it, and `handoff carry --undo` takes it back."
        with suppress(OSError, HandoffError):
            _roll_back(checkout, operation)
            outcome, hint = "The checkout is as it was.", "Mend the cause, and run this again."
        raise HandoffError("WRITE_FAILED", f"{reason.rstrip('.')}. {outcome}", hint) from None


def _write(checkout: Checkout, old: Side, new: Side, contents: str) -> None:
    disk.remove_partial_files(checkout.top, new.items)
    disk.write(checkout.top, old.items, new.items, contents)
    if old.position and new.position:
        position.move(checkout.git, old.position, new.position)


def _roll_back(checkout: Checkout, operation: Operation) -> None:
    """Needs no new copies, because it replaces only what the operation itself wrote."""
    before, after = operation.before, operation.after
    now = Side(after.items, before.position and position.current(checkout.git, before.position))
    _write(checkout, now, before, os.path.join(operation.folder, "before"))
    checkout.save(operation.previous)


def latest(checkout: Checkout) -> Operation | None:
    """The operation that an undo would take back."""
    folder = os.path.join(checkout.folder, "undo", checkout.standing.operation or "")
    if not (journal := state.load(os.path.join(folder, "journal.json"))):
        return None
    before, after = (
        Side({path: item and Item(*item) for path, item in items.items()}, place and Position.from_json(*place))
        for items, place in (journal["before"], journal["after"])
    )
    return Operation(folder, before, after, Standing.from_json(journal["previous"]))


def undo(checkout: Checkout, replace_later_edits: bool = True) -> Undone:
    """Takes the latest operation back. If that replaces later edits, the next undo brings them back."""
    if not (done := latest(checkout)):
        hint = f"Run it in the checkout where work was restored. Copies are kept for {KEPT_DAYS} days."
        raise HandoffError("NOTHING_TO_UNDO", f"There is no restore to undo in {checkout.top}.", hint)
    moved_on = _has_moved_on(checkout, done)
    disk.remove_partial_files(checkout.top, done.before.items)
    wanted = Side(disk.with_surroundings(checkout.top, done.before.items), None if moved_on else done.before.position)
    operation = prepare(checkout, wanted, os.path.join(done.folder, "before"))
    later = _later_edits(done, operation.before)
    if later and not replace_later_edits:
        discard(operation)
        message = f"An earlier restore stopped half-way, and {later[0]} was edited since."
        raise HandoffError("RESTORE_UNFINISHED", message, "Run `handoff carry --undo`, which keeps a copy of it.")
    for id in wanted.position.blobs() if wanted.position else ():
        if not checkout.git.resolve(f"{id}^{{blob}}"):  # git prunes what is staged no longer
            with open(os.path.join(done.folder, "staged", id), "rb") as file:
                position.add_blob(checkout.git, file.read())
    then = done.previous._replace(operation=operation.name, unfinished=False) if later else done.previous
    perform(checkout, operation, then)
    warnings = ["The branch and what is staged were left alone, because HEAD has moved since."] * moved_on
    if then.unfinished:
        warnings.append("That took back an undo that had stopped half-way. Run it once more.")
    return {
        "undone": True,
        "project": checkout.top,
        "files": changed_files(operation),
        "later_edits": later,
        "copies": os.path.join(operation.folder, "before"),
        "warnings": warnings,
    }


def changed_files(operation: Operation) -> list[str]:
    before, after = operation.before.items, operation.after.items
    return sorted(path for path in after if _file(before[path]) != _file(after[path]))


def _file(item: Item | None) -> Item | None:
    return None if disk.is_folder(item) else item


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
        if _file(item) and item not in (done.before.items.get(path), done.after.items.get(path))
    }
    if now.position and (before := done.before.position) and (after := done.after.position):
        staged = now.position.staged.items()
        edited |= {path for path, entry in staged if entry not in (before.staged[path], after.staged[path])}
    return sorted(edited)
