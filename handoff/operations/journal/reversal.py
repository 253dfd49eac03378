"""Works out what the files of a checkout become when operations are taken back. It writes nothing there."""

import os

from handoff.base import git as program
from handoff.base import system
from handoff.operations.journal import disk
from handoff.operations.journal.checkout import Checkout
from handoff.operations.journal.disk import Item, Items
from handoff.operations.journal.entries import Operation


class FileReversal:
    """Takes operations back one after another, the newest first. The new files are put in the folder `contents`."""

    def __init__(self, checkout: Checkout, scratch: str) -> None:
        self._checkout, self._top, self._scratch = checkout, checkout.top, scratch
        self.contents = os.path.join(scratch, "contents")
        self._wanted: Items = {}
        self._sources: dict[str, str] = {}  # for each wanted file, where its content lies
        self.merged: set[str] = set()
        self.conflicts: set[str] = set()  # later edits that the result does not keep
        self.lost: set[str] = set()  # files whose copy is missing or damaged

    def take_back(self, operation: Operation, was_finished: bool) -> None:
        """Where a later edit cannot be merged, the earlier file wins and the path is noted in `conflicts`."""
        for path, before in operation.before.items.items():
            after, now = operation.after.items[path], self._now(path)
            if _same(now, before) or (_same(before, after) and now):
                continue
            copy = os.path.join(operation.folder, "before")
            if before and before.kind == "file" and not _holds(copy, path, before):
                self.lost.add(path)
            elif _same(now, after) or (not now and not (was_finished and disk.unless_folder(after))):
                self._want(path, before, disk.at(copy, path))
            elif not self._merge(operation, path, now):
                self._want(path, before, disk.at(copy, path))
                if not disk.is_folder(now):  # what lies in a folder is judged in `result`
                    self.conflicts.add(path)

    def result(self) -> Items:
        """Returns what each path is to become, with the folders that it needs and all that stands in its way."""
        whole = disk.with_surroundings(self._top, self._wanted)
        for path, item in whole.items():
            there = disk.unless_folder(disk.item_at(self._top, path))
            if path not in self._wanted and there:
                self.conflicts.add(path)
            if item and item.kind == "file":
                os.makedirs(os.path.dirname(target := disk.at(self.contents, path)), 0o700, exist_ok=True)
                disk.link(self._sources[path], target)
        return whole

    def _now(self, path: str) -> Item | None:
        return self._wanted[path] if path in self._wanted else disk.item_at(self._top, path)

    def _want(self, path: str, item: Item | None, source: str) -> None:
        self._wanted[path], self._sources[path] = item, source

    def _merge(self, operation: Operation, path: str, now: Item | None) -> bool:
        """Keeps what was changed since the operation. Returns False if that overlaps with what the operation did."""
        before, after = operation.before.items[path], operation.after.items[path]
        if not (now and before and after and now.kind == before.kind == after.kind == "file"):
            return False
        ours = self._sources.get(path, disk.at(self._top, path))
        base, theirs = (disk.at(os.path.join(operation.folder, side), path) for side in ("after", "before"))
        if now.content == after.content:
            content = system.read_bytes(theirs)
        elif before.content in (after.content, now.content):
            content = system.read_bytes(ours)
        else:
            done = program.run(
                ["merge-file", "--stdout", ours, base, theirs], self._checkout.config.env, cwd=self._scratch, timeout=60
            )
            if done.status:
                return False
            content = done.output
        name = f"merged-{os.urandom(8).hex()}"
        permissions = before.permissions if now.permissions == after.permissions else now.permissions
        system.replace_file(source := os.path.join(self._scratch, name), content)
        merged = disk.item_at(self._scratch, name)
        assert merged
        self._want(path, merged._replace(permissions=permissions), source)
        self.merged.add(path)
        return True


def _same(one: Item | None, other: Item | None) -> bool:
    return one == other or (disk.is_folder(one) and disk.is_folder(other))


def _holds(folder: str, path: str, item: Item) -> bool:
    copy = disk.item_at(folder, path)
    return copy is not None and copy.content == item.content
