"""The only way in which handoff writes to a checkout: copy what will go, note what is meant, and only then write.

An operation is a folder with `journal.json` and plain copies of the files `before/` and `after/` it, and of the content
that was `staged/`. An undo is an operation too, so it keeps what it replaces.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress
from typing import NamedTuple

from handoff.base import deleting, system
from handoff.errors import HandoffError
from handoff.home import state
from handoff.operations.journal import disk, position
from handoff.operations.journal.checkout import Checkout, Standing, cause, operation_stem
from handoff.operations.journal.disk import Item, Items
from handoff.operations.journal.position import Position


class Side(NamedTuple):
    """The parts of a checkout that an operation changes, before or after it."""

    items: Items
    position: Position | None


class Operation(NamedTuple):
    folder: str
    before: Side
    after: Side
    previous: Standing
    heads: list[str]  # the branch and the commit that were checked out
    is_undo: bool

    @property
    def name(self) -> str:
        return os.path.basename(self.folder)


def prepare(checkout: Checkout, after: Side, contents: str, is_undo: bool = False) -> Operation:
    """Makes every copy and changes nothing. `contents` is the folder that holds the new files."""
    name = f"{operation_stem(checkout.config.now)}-{os.urandom(4).hex()}"
    folder = os.path.join(checkout.folder, "undo", name)
    items = {path: disk.look(checkout.top, path) for path in after.items}
    if special := [path for path, item in items.items() if item and item.kind == "special"]:
        raise HandoffError("TREE_DIRTY", f"{special[0]} is in the way, and is no file.", "Move it away.")
    before = Side(items, after.position and position.current(checkout.git, after.position))
    operation = Operation(folder, before, after, checkout.standing, position.heads(checkout.git), is_undo)
    try:
        _copy_files(before.items, checkout.top, os.path.join(folder, "before"))
        _copy_files(after.items, contents, os.path.join(folder, "after"))
        blobs = before.position.blobs() if before.position else []
        for id, content in zip(blobs, checkout.git.read(blobs) if blobs else (), strict=True):
            system.replace_file(os.path.join(folder, "staged", id), content, sync=True)
        journal = operation._asdict()
        system.replace_file(os.path.join(folder, "journal.json"), json.dumps(journal).encode(), sync=True)
    except BaseException:
        discard(operation)
        raise
    return operation


def discard(operation: Operation) -> None:
    """For an operation that has written nothing."""
    deleting.remove_tree(operation.folder)


def _copy_files(items: Items, source: str, target: str) -> None:
    for path, item in items.items():
        if item and item.kind == "file":
            os.makedirs(os.path.dirname(copy := disk.at(target, path)), 0o700, exist_ok=True)
            disk.copy(disk.at(source, path), copy, 0o600)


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


def load(checkout: Checkout, name: str | None) -> Operation | None:
    """None once it has expired."""
    folder = os.path.join(checkout.folder, "undo", name or "")
    if not (journal := state.load(os.path.join(folder, "journal.json"))):
        return None
    before, after = (
        Side({path: item and Item(*item) for path, item in items.items()}, place and Position.from_json(*place))
        for items, place in (journal["before"], journal["after"])
    )
    return Operation(
        folder, before, after, Standing.from_json(journal["previous"]), journal["heads"], journal["is_undo"]
    )


def changed_files(operation: Operation) -> list[str]:
    before, after = operation.before.items, operation.after.items
    return sorted(path for path in after if disk.unless_folder(before[path]) != disk.unless_folder(after[path]))
