"""The only way in which handoff writes to a checkout: copy what will go, note what is meant, and only then write.

An operation is a folder with `journal.json` and plain copies of the files `before/` and `after/` it, and of the content
that was `staged/`. An undo is an operation too, so it keeps what it replaces. So is an agent's run, which handoff does
not perform but only records.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, NamedTuple

from handoff.base import deleting, system
from handoff.errors import HandoffError
from handoff.home import state, upgrading
from handoff.home.config import Config
from handoff.operations.journal import disk, position
from handoff.operations.journal.checkout import Checkout, Standing, cause
from handoff.operations.journal.disk import Item, Items
from handoff.operations.journal.position import Position

if TYPE_CHECKING:
    from handoff.formats.reviewing import Change, Commit

ENTRIES = "undo"
COMMITS = "commits.pack"  # in the folder of a run that moved branches: the commits that were unpushed before it
Kind = Literal["restore", "run", "undo", "redo"]


class Side(NamedTuple):
    """The parts of a checkout that an operation changes, before or after it."""

    items: Items
    position: Position | None


class AgentRun(NamedTuple):
    """What the entry of a run says besides its two sides."""

    task: str
    agent: str
    started_at: str
    ended_at: str | None
    not_kept: dict[str, Change]  # the files that changed, and of which there is no copy
    ignored: list[str]  # the changed files that git ignores
    commits: list[Commit]
    dropped_commits: list[Commit]
    dropped_stashes: dict[str, str]
    unsure: list[str]  # what changed after its handoff was killed, and so may not be the agent's doing
    warnings: list[str]


class Operation(NamedTuple):
    folder: str
    before: Side
    after: Side
    previous: Standing
    heads: list[str]  # the branch and the commit that were checked out
    kind: Kind
    captures: Sequence[str] = ()  # those that a restore brought
    unpushed: Sequence[str] = ()  # the commits onto which handoff itself moved a branch, and that no remote had then
    run: AgentRun | None = None

    @property
    def name(self) -> str:
        return os.path.basename(self.folder)


def name_stem(moment: float) -> str:
    """Operations are named so that they sort by age."""
    return f"{moment:012.0f}"


def new_name(config: Config) -> str:
    return f"{name_stem(config.now)}-{time.time_ns():016x}{os.urandom(2).hex()}"


def folder_named(checkout: Checkout, name: str) -> str:
    return os.path.join(checkout.folder, ENTRIES, name)


def prepare(checkout: Checkout, after: Side, contents: str, kind: Kind, captures: Sequence[str] = ()) -> Operation:
    """Makes every copy and changes nothing. `contents` is the folder that holds the new files."""
    folder = folder_named(checkout, new_name(checkout.config))
    items = {path: disk.item_at(checkout.top, path) for path in after.items}
    if special := [path for path, item in items.items() if item and item.kind == "special"]:
        raise HandoffError("TREE_DIRTY", f"{special[0]} is in the way, and is no file.", "Move it away.")
    before = Side(items, after.position and position.current(checkout.git, after.position))
    heads = position.heads(checkout.git) if checkout.has_git else []
    tips = [*filter(None, after.position.branches.values())] if after.position else []
    unpushed = checkout.git.attempt("rev-list", "--max-count=1000", *tips, "--not", "--remotes").text if tips else ""
    operation = Operation(folder, before, after, checkout.standing, heads, kind, captures, unpushed.split())
    try:
        _copy_files(before.items, checkout.top, os.path.join(folder, "before"))
        _copy_files(after.items, contents, os.path.join(folder, "after"))
        blobs = position.blobs_in(before.position.staged) if before.position else []
        for id, content in zip(blobs, checkout.git.read(blobs) if blobs else (), strict=True):
            system.replace_file(os.path.join(folder, "staged", id), content, sync=True)
        save(operation)
    except BaseException:
        discard(operation)
        raise
    return operation


def save(operation: Operation) -> None:
    system.replace_file(
        os.path.join(operation.folder, "journal.json"), json.dumps(operation._asdict()).encode(), sync=True
    )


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
        if disk.item_at(checkout.top, path) != item:
            raise HandoffError("TREE_DIRTY", f"Nothing was written, because {path} changed just now.", "Run it again.")
    checkout.save(operation.previous._replace(operation=operation.name, unfinished=True))
    try:
        _write(checkout, operation.before, operation.after, os.path.join(operation.folder, "after"))
        checkout.save(then)
    except (OSError, HandoffError) as error:
        reason = cause(error) if isinstance(error, OSError) else error.message
        outcome = "The checkout is changed only in part."
        hint = "Mend the cause. Then the same command finishes it, and `handoff undo` takes it back."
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
    folder = folder_named(checkout, name or "")
    if not (saved := state.load(os.path.join(folder, "journal.json"))):
        return None
    saved = upgrading.journal_entry(saved)
    before, after = (
        Side({path: item and Item(*item) for path, item in items.items()}, place and Position.from_json(*place))
        for items, place in (saved["before"], saved["after"])
    )
    previous = Standing.from_json(saved["previous"])
    run = saved["run"] and AgentRun(*saved["run"])
    return Operation(
        folder, before, after, previous, saved["heads"], saved["kind"], saved["captures"], saved["unpushed"], run
    )


def history(checkout: Checkout) -> Iterator[Operation]:
    """Yields the restores and runs that have not expired, the newest first, also those that were undone."""
    operation = load(checkout, checkout.standing.operation)
    while operation:
        yield operation
        operation = load(checkout, operation.previous.operation)


def change_between(old: Item | None, new: Item | None) -> Change:
    if disk.unless_folder(old) and disk.unless_folder(new):
        return "modified"
    return "deleted" if disk.unless_folder(old) else "added"


def changed_files(operation: Operation) -> list[str]:
    before, after = operation.before.items, operation.after.items
    return sorted(path for path in after if disk.unless_folder(before[path]) != disk.unless_folder(after[path]))


def changes(operation: Operation) -> dict[str, Change]:
    """Returns what happened to each file, with the ignored ones last."""
    before, after, run = operation.before.items, operation.after.items, operation.run
    found = {path: change_between(before[path], after[path]) for path in changed_files(operation)}
    found |= run.not_kept if run else {}
    ignored = set(run.ignored if run else ())
    return {path: found[path] for path in sorted(found, key=lambda path: (path in ignored, path))}
