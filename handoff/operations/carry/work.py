"""Reads a work tree into a git tree, less the files that may not travel."""

import os
import re
from collections.abc import Container, Iterable
from typing import NamedTuple

from handoff.operations.carry.filtering import EXCLUDED, IGNORED, UNREADABLE, UNRELATED, Judge, LeftOut
from handoff.operations.carry.pushed import Pushed
from handoff.operations.journal import disk
from handoff.operations.journal.scratch import Edits, Files, Scratch, entry_of, separated


class Work(NamedTuple):
    head: str | None
    tree: str  # with HEAD's version of each file that was left out
    left_out: LeftOut
    pushed: Pushed

    def reason_for(self, path: str) -> str | None:
        """Why a path, or a folder above it, is left out."""
        names = path, *(f"{folder}/" for folder in disk.parents(path))
        return next((self.left_out[name] for name in names if name in self.left_out), None)


def read_work(git: Scratch, judge: Judge, only: Container[str] | None = None) -> Work:
    """Leaves the scratch index at the tree that it returns. With `only`, other uncommitted changes are left out."""
    head = git.resolve("HEAD")
    left_out = _unwatched_edits(git, judge)
    committed, unfit = _status(git)
    left_out |= {path: reason for path, reason in unfit.items() if reason != IGNORED or path not in judge.included}
    for path in judge.included:
        if not os.path.isabs(path) and path not in committed:
            committed[path] = git.files(head).get(path)
    if only is not None:
        left_out |= {path: UNRELATED for path in [*committed, *left_out] if path not in only}
    sizes, gone = {}, []
    for path in committed.keys() - left_out.keys():
        if not disk.is_file(git.top, path):
            gone.append(path)
        elif disk.is_readable(git.top, path):
            sizes[path] = os.lstat(disk.at(git.top, path)).st_size
        else:
            left_out[path] = UNREADABLE
    left_out |= judge.within_total(sorted(sizes.items()))
    left_out |= {path: EXCLUDED for path in [*gone, *left_out] if judge.is_excluded(path)}
    git.set_entries(dict.fromkeys(gone) | {path: committed[path] for path in left_out if path in committed})
    git.add(sizes.keys() - left_out.keys())
    pushed = Pushed(git, head, judge.may_travel)
    tree, refused = without_refused(git, judge, pushed, head, git.write_tree())
    return Work(head, tree, dict(sorted((left_out | refused).items())), pushed)


def without_refused(git: Scratch, judge: Judge, pushed: Pushed, start: str | None, tree: str) -> tuple[str, LeftOut]:
    """`tree`, which the scratch index holds, with each change since `start` that may not travel taken back."""
    changes = git.changes(start or git.empty_tree(), tree)
    if not (refused := judge.stored(changes, pushed)):
        return tree, {}
    git.set_entries({path: old for path, old, _ in changes if path in refused})
    return git.write_tree(), refused


def _status(git: Scratch) -> tuple[Edits, LeftOut]:
    """HEAD's entry for each changed path, and those paths that git's own view rules out."""
    options = "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none"
    committed: Edits = {}
    tracked = []
    status = git.run("status", *options)
    left_out: LeftOut = dict.fromkeys(re.findall(r"could not open directory '(.+/)': ", status.errors), UNREADABLE)
    for line in separated(status.output):
        if line[0] == "#":
            continue
        *fields, path = line.split(" ", {"1": 8, "u": 10}.get(line[0], 1))
        if line[0] == "?" and path.endswith("/"):
            left_out[path] = "a nested repository"
        elif line[0] == "?":  # these come last
            committed.setdefault(path, None)
            left_out.pop(path, None)
        else:
            committed[path] = entry_of(fields[3], fields[6]) if line[0] == "1" else entry_of(fields[4], fields[8])
            if fields[2][0] == "S":
                left_out[path] = "edits in a submodule"
            elif "D" not in fields[1]:
                tracked.append(path)
            elif fields[1] == "D." and disk.is_file(git.top, path):
                left_out[path] = IGNORED  # after `git rm --cached`, unless it turns up as untracked
    # Where case does not count, git goes on calling a renamed file by its old name, which alone would be a deletion.
    for path in filter(None, (disk.in_other_case(git.top, path) for path in tracked)):
        committed.setdefault(path, None)
        left_out.pop(path, None)
    return committed, left_out


def _unwatched_edits(git: Scratch, judge: Judge) -> LeftOut:
    """People hide a file from git to keep local settings in it, so such edits travel only if they are included."""
    if not (paths := [path for path in git.unwatched() if os.path.lexists(disk.at(git.top, path))]):
        return {}
    staged = git.staged()
    present = on_disk(git, paths, staged)
    git.set_entries({path: staged[path] for path in paths if path in judge.included})  # this clears git's flags
    edited = (path for path in present if present[path] != staged[path] and path not in judge.included)
    return dict.fromkeys(edited, "git is told not to look at it")


def on_disk(git: Scratch, paths: Iterable[str], known: Files) -> Files:
    """These files as git would store them, ignored ones too. `known` gives the modes that a file system cannot."""
    present = [path for path in paths if disk.is_file(git.top, path)]
    if not present:
        return {}
    fresh = git.with_index_of({path: known[path] for path in present if path in known})
    fresh.add(present)
    return fresh.staged()
