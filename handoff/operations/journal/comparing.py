"""Turns the records from before and after an agent's run into an entry of the journal."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from handoff.base import deleting, system
from handoff.base.text import some
from handoff.errors import HandoffError
from handoff.operations.journal import disk, entries, position
from handoff.operations.journal.checkout import Checkout
from handoff.operations.journal.disk import Items
from handoff.operations.journal.entries import AgentRun, Operation, Side
from handoff.operations.journal.position import Position
from handoff.operations.journal.records import Contents, File, Record
from handoff.operations.journal.repository import Repository
from handoff.operations.journal.scratch import Files, Scratch, differing, edited, terminated
from handoff.operations.journal.walking import LARGE_IGNORED, UNREADABLE

if TYPE_CHECKING:
    from handoff.formats.reviewing import Commit

_MAX_COMMITS = 200


def changed_paths(before: Record, after: Record) -> list[str]:
    """What lay in a folder that was not entered is not known, so nothing there counts as added."""
    unseen = tuple(f"{folder}/" for folder in before.skipped)
    paths = {path for path, _ in before.rows.items() ^ after.rows.items()}
    paths -= before.skipped.keys() - after.rows.keys()  # an empty folder in its place would only mislead
    changed = (path for path in paths if _differ(before.file(path), after.file(path)))
    return sorted(path for path in changed if not path.startswith(unseen))


def _differ(old: File | None, new: File | None) -> bool:
    if not old or not new or old.kind != new.kind:
        return old != new
    if old.kind == "folder":
        return False
    if not old.is_kept or not new.is_kept:
        return old.stamp != new.stamp
    return (old.permissions, old.content) != (new.permissions, new.content)


def entry_for(
    checkout: Checkout, contents: Contents, before: Record, after: Record, run: AgentRun, folder: str
) -> Operation:
    """Writes the entry to `folder`, with its own copies of all that changed."""
    deleting.remove_tree(folder)  # what a killed process began
    old: Items = {}
    new: Items = {}
    not_kept, changed = {}, changed_paths(before, after)
    from_git = _from_git(checkout, contents, before, changed)
    for path in changed:
        was, now = from_git.get(path) or before.file(path), after.file(path)
        if all(file.is_kept for file in (was, now) if file) or (was and was.is_kept):
            old[path], new[path] = was and was.item(), now and now.item()
        else:
            not_kept[path] = entries.change_between(was and was.item(), now and now.item())
    for name, items in ("before", old), ("after", new):
        for path, item in items.items():
            if item and item.kind == "file" and item.content:
                _link(contents, item.content, disk.at(os.path.join(folder, name), path))
    ignored = sorted({*before.ignored, *after.ignored}.intersection(changed))
    run = run._replace(not_kept=not_kept, ignored=ignored, warnings=list(_lost_folders(before, after)))
    first, last = before.repository, after.repository
    places: tuple[Position | None, Position | None] = None, None
    if first and last:
        try:
            places, run = _in_git(checkout.git, contents, first, last, run, folder)
        except HandoffError as error:
            run.warnings.append(f"What it did in git is not known: {error.message}")
    elif first:
        run.warnings.append("It deleted or damaged the git repository, and handoff cannot put that back.")
    if first and first.pack and not set(first.tips()) <= set(last.tips() if last else ()):
        _link(contents, first.pack, os.path.join(folder, entries.COMMITS))
    heads = [first.head, *filter(None, [first.commit])] if first and last else []
    operation = Operation(folder, Side(old, places[0]), Side(new, places[1]), checkout.standing, heads, "run", run=run)
    entries.save(operation)
    return operation


def _link(contents: Contents, name: str, target: str) -> None:
    """A content that someone has deleted is passed over. An undo checks each copy that it needs."""
    if name in contents.names:
        os.makedirs(os.path.dirname(target), 0o700, exist_ok=True)
        disk.link(contents.path_of(name), target)


def _from_git(checkout: Checkout, contents: Contents, before: Record, changed: list[str]) -> dict[str, File]:
    """Returns the earlier state of the changed files that were left to git, now with their content."""
    wanted, found = {path: before.in_git[path] for path in changed if path in before.in_git}, {}
    if wanted and checkout.has_git:
        folder = os.path.join(checkout.git.folder, "unchanged")
        with suppress(HandoffError):
            checkout.git.with_index_of(wanted).run("checkout-index", "--all", "--force", f"--prefix={folder}/")
            for path in wanted:
                if file := before.file(path):
                    with open(disk.at(folder, path), "rb") as source:
                        found[path] = file._replace(content=contents.add(source))
    return found


def _lost_folders(before: Record, after: Record) -> Iterator[str]:
    gone = [f"{path}/" for path, why in before.skipped.items() if why in (LARGE_IGNORED, UNREADABLE)]
    if gone := sorted(path for path in gone if path[:-1] not in after.rows):
        yield f"It deleted {some(gone)}, of which there is no copy."


def _in_git(
    git: Scratch, contents: Contents, first: Repository, last: Repository, run: AgentRun, folder: str
) -> tuple[tuple[Position | None, Position | None], AgentRun]:
    """Of the branches that moved, only those that were checked out here count. Other work trees share the rest."""
    if first.pack in contents.names and not all(git.resolve(f"{tip}^{{commit}}") for tip in first.tips()):
        git.load(system.read_bytes(contents.path_of(first.pack)))
    names = {head for head in (first.head, last.head) if head.startswith("refs/")}
    names |= first.branches.keys() - last.branches.keys()
    old_index: Files = {}
    new_index: Files = {}
    if (first.commit, first.staged) != (last.commit, last.staged):
        old_index, new_index = (edited(git.files(each.commit), each.staged) for each in (first, last))
    paths = differing(old_index, new_index)
    old, new = (
        Position(each.head, {name: each.branches.get(name) for name in names}, {p: index.get(p) for p in paths})
        for each, index in ((first, old_index), (last, new_index))
    )
    for id in position.blobs_in(old.staged):
        _link(contents, first.blobs.get(id, ""), os.path.join(folder, "staged", id))
    old_tips = [*filter(None, [first.commit, *old.branches.values()])]
    new_tips = [*filter(None, [last.commit, *new.branches.values()])]
    run = run._replace(
        commits=_commits(git, new_tips, old_tips),
        dropped_commits=_commits(git, old_tips, [*last.branches.values(), *new_tips]),
        dropped_stashes={id: message for id, message in first.stashes.items() if id not in last.stashes},
    )
    return (old, new) if old != new else (None, None), run


def _commits(git: Scratch, tips: list[str], without: list[str]) -> list[Commit]:
    """The oldest first."""
    if set(tips) <= set(without):
        return []
    given = terminated([*tips, *(f"^{id}" for id in without)], "\n")
    options = "--stdin", "--reverse", f"--max-count={_MAX_COMMITS}", "--no-commit-header", "--format=%H %s"
    lines = git.run("rev-list", *options, input=given).output.decode(errors="replace").split("\n")
    return [{"id": id, "subject": subject} for id, _, subject in (line.partition(" ") for line in lines if line)]
