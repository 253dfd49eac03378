"""Packs a project as it stands: changes, untracked files and unpushed commits, less what must not leave the machine."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from handoff.base.progress import shown
from handoff.base.redact import holds_secret
from handoff.operations.carry import deltas, lineage
from handoff.operations.carry.filtering import EXCLUDED, IGNORED, MAX_FILE, UNNAMED, Judge, LeftOut
from handoff.operations.carry.pushed import Blob, Pushed, written
from handoff.operations.carry.work import Work, on_disk, without_refused
from handoff.operations.journal import disk
from handoff.operations.journal.checkout import Holding
from handoff.operations.journal.scratch import FOLDER, SUBMODULE, Edits, Entry, Scratch, edited, terminated

_MAX_COMMITS = 200


class Capture(NamedTuple):
    tree: str
    base: str | None  # the pushed commit that the work builds on
    commits: list[str]  # unpushed, the newest first
    files: int
    left_out: LeftOut
    unknown: list[str]  # the paths at which the tree does not show the work, and so neither deletes nor reverts it
    pack: bytes


@shown("Capturing the work")
def capture(git: Scratch, judge: Judge, work: Work, built_on: list[Holding]) -> Capture:
    tree, left_out = work.tree, dict(work.left_out)
    if operation := git.in_progress():
        left_out[f"the {operation} in progress"] = "only the files as they stand travel, not the steps that remain"
    pushed = work.pushed
    commits, base = pushed.unpushed, pushed.commit
    if len(commits) > _MAX_COMMITS:  # as in a repository that has no remote
        left_out[f"{len(commits)} commits"] = "too many to carry; push them"
        commits, base = [], work.head
    if commits and (cause := _objection(git, judge, pushed)):
        # A commit cannot be carried in part, so their changes travel as uncommitted ones.
        left_out[f"{len(commits)} unpushed commits"] = f"only their changes are carried, because {cause}"
        commits, (tree, refused) = [], without_refused(git, judge, pushed, base, tree)
        left_out |= refused
    last_commit = next(iter(commits), base)
    earlier = _earlier_versions(git, built_on, last_commit)
    left_out = _out_of_sight(git, judge, work._replace(tree=tree, left_out=left_out), earlier) | left_out
    included = {path for holding in built_on for path in holding.included}
    inherited = {
        path: earlier[path] for path in earlier.keys() & left_out if _may_go_on(left_out[path], path in included)
    }
    for path in _would_expose_secrets(git, judge, pushed, built_on, inherited):
        del inherited[path]
    if inherited:
        git.set_entries(inherited)
        tree, left_out = git.write_tree(), _after_inheriting(git, left_out, inherited)
    # A private name is given only if an earlier capture has published it.
    unknown = {path for path, reason in left_out.items() if reason not in UNNAMED or path in earlier} - inherited.keys()
    for path in (path for holding in built_on for path in holding.unknown):
        if git.files(tree).get(path) == git.files(last_commit).get(path):
            unknown.add(path)
    files, pack = _pack(git, judge, pushed, base, tree, commits)
    return Capture(tree, base, commits, files, left_out, sorted(unknown), pack)


def _may_go_on(reason: str, was_included: bool) -> bool:
    """The earlier version has been published already. It stays back only if the person has hidden the file since."""
    return reason != EXCLUDED and (reason != IGNORED or was_included)


def _after_inheriting(git: Scratch, left_out: LeftOut, inherited: Edits) -> LeftOut:
    """A file that has not changed since it was last carried is not left out at all."""
    present = on_disk(git, (path for path in inherited if disk.is_readable(git.top, path)), edited({}, inherited))
    changed = [path for path, entry in inherited.items() if present.get(path) != entry]
    others = {path: reason for path, reason in left_out.items() if path not in inherited}
    return others | {path: f"{left_out[path]}; the version carried before travels on" for path in changed}


def _would_expose_secrets(
    git: Scratch, judge: Judge, pushed: Pushed, built_on: list[Holding], inherited: Edits
) -> set[str]:
    """Returns the paths whose earlier version travelled as a delta, from a file that the pushed commit has lost."""
    blobs = [Blob(path, entry.id) for path, entry in inherited.items() if entry and entry.mode != SUBMODULE]
    whole = [blob for blob, finding in pushed.examine(blobs).items() if not finding.delta]
    paths: set[str] = set()
    for base in {holding.carried["base"] for holding in built_on} - {pushed.commit}:
        if whole and base and git.resolve(f"{base}^{{commit}}"):
            before = Pushed(git, base, judge.may_travel).examine(whole)
            paths.update(blob.path for blob, finding in before.items() if finding.delta)
    return paths


def _objection(git: Scratch, judge: Judge, pushed: Pushed) -> str | None:
    commits = pushed.unpushed
    messages = git.run("log", "--no-walk", "--stdin", "--format=%B", input=terminated(commits, "\n"))
    if holds_secret(messages.output, ""):
        return "a commit message holds a secret"
    for path, reason in judge.stored(git.changes_in(commits), pushed).items():
        return f"a file in one of them is {EXCLUDED}" if reason == EXCLUDED else f"{path} in one of them: {reason}"
    return None


def _earlier_versions(git: Scratch, built_on: list[Holding], commit: str | None) -> Edits:
    """What the captures that this one replaces had changed, where no commit has changed it since."""
    versions: Edits = {}
    for holding in reversed(built_on):
        held, paths = lineage.changes_of(git, holding, commit)
        versions |= {path: held.get(path) for path in paths}
    return versions


def _out_of_sight(git: Scratch, judge: Judge, work: Work, earlier: Edits) -> LeftOut:
    """Carried files that git no longer shows, although nobody has deleted or reverted them."""
    found: LeftOut = {}
    for path, entry in earlier.items():
        if reason := work.reason_for(path):
            found[path] = reason
        elif path in git.files(work.tree) or not entry:
            continue
        elif disk.is_file(git.top, path):
            found[path] = IGNORED
        elif _was_moved(git, entry, work.left_out):
            found[path] = "renamed to a file that is left out"
    return found | {path: EXCLUDED for path in found if judge.is_excluded(path)}


def _was_moved(git: Scratch, entry: Entry, paths: Iterable[str]) -> bool:
    """Whether one of these files starts with most of the entry's lines."""
    [lines] = lineage.lines_of(git, entry)
    for path in paths:
        if disk.is_readable(git.top, path) and os.path.isfile(full := disk.at(git.top, path)):
            with open(full, "rb") as file:
                if 2 * len(lines.intersection(file.read(2 * MAX_FILE).splitlines())) > len(lines):
                    return True
    return False


def _pack(
    git: Scratch, judge: Judge, pushed: Pushed, base: str | None, tree: str, commits: list[str]
) -> tuple[int, bytes]:
    """The number of changed files, and every object that a clone with `base` lacks."""
    changes = git.changes("-t", base or git.empty_tree(), tree)
    files = sum(any(entry and entry.mode != FOLDER for entry in entries) for _, *entries in changes)
    # Named one by one, since `pack-objects --revs` would walk the whole base to find them.
    wanted = [tree, *(new.id for _, _, new in changes if new and new.mode != SUBMODULE)]
    if commits:
        listed = git.run("rev-list", "--objects", "--no-object-names", commits[0], "--not", *pushed.boundary)
        wanted += listed.text.split()
    blobs = [blob for blob in written([*changes, *git.changes_in(commits)]) if blob.path not in judge.included]
    thin = {blob.id: finding.delta for blob, finding in pushed.examine(blobs).items() if finding.delta}
    sources = {delta.source for delta in thin.values()}
    whole = (id for id in wanted if id not in thin and id not in sources)
    pack = git.run("pack-objects", "--stdout", "-q", "--window=0", input=terminated(whole, "\n")).output
    return files, deltas.appended(pack, [delta for id, delta in thin.items() if id not in pushed.paths_by_id])
