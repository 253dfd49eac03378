"""Lists the paths of a checkout that are worth recording, and chooses those whose content is kept."""

import os
import stat
from typing import NamedTuple

from handoff.base import git as program
from handoff.base import system
from handoff.errors import HandoffError
from handoff.operations.journal import disk
from handoff.operations.journal.checkout import Checkout
from handoff.operations.journal.scratch import Files, separated

MAX_FILE, MAX_TOTAL = 100 << 20, 1 << 30
MAX_IGNORED_FILE, MAX_IN_IGNORED_FOLDER = 5 << 20, 200
MAX_PATHS, MAX_PATHS_WITHOUT_GIT = 500_000, 50_000
# Why a path is not kept. Only the last three can cost a person work that git was meant to have.
NOT_WORK, LARGE_IGNORED = "not the project's work", "ignored by git, and large or unreadable"
UNREADABLE, TOO_LARGE, NO_ROOM = "unreadable", f"over {MAX_FILE >> 20} MiB", f"beyond {MAX_TOTAL >> 30} GiB in all"
# Folders that a tool fills, and can fill again.
REBUILT = frozenset(
    {"node_modules", ".venv", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox", ".gradle", ".next"}
)


class Listing(NamedTuple):
    paths: dict[str, os.stat_result]  # files, links and folders
    ignored: set[str]  # those of them that git ignores
    skipped: dict[str, str]  # the folders that were not entered, each with the reason


class Choice(NamedTuple):
    not_kept: dict[str, str]  # files, each with the reason
    in_git: Files  # files that are too large to copy, and that HEAD has as they are


class _Walk:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._home = os.path.realpath(checkout.config.home)
        self._user_home = os.path.realpath(checkout.config.user_home)
        self._ignored = _ignored_in(checkout, "") if checkout.has_git else set()
        self._tracked_folders: set[str] | None = None

    def below(self, start: str, most: int, is_ignored: bool) -> Listing | None:
        """Returns None as soon as there are more than `most` paths."""
        found, folders = Listing({}, set(), {}), [start]
        while folders:
            folder = folders.pop()
            try:
                statuses = self._read(folder, is_ignored)
            except OSError:
                found.skipped[folder] = LARGE_IGNORED if is_ignored else UNREADABLE
                continue
            found.paths.update(statuses)
            found.ignored.update(statuses if is_ignored else self._ignored.intersection(statuses))
            for path in [path for path, status in statuses.items() if stat.S_ISDIR(status.st_mode)]:
                if self._is_not_work(path):
                    found.skipped[path] = NOT_WORK
                elif path in self._ignored and not is_ignored:
                    self._add_ignored_folder(found, path)
                else:
                    folders.append(path)
            if len(found.paths) > most:
                return None
        return found

    def _read(self, folder: str, is_ignored: bool) -> dict[str, os.stat_result]:
        prefix, statuses = f"{folder}/" if folder else "", {}
        full = disk.at(self._checkout.top, folder).rstrip(os.sep) or os.sep
        is_user_home = full == self._user_home
        with os.scandir(full) as entries:
            for entry in entries:
                if entry.name == ".git":
                    if folder and not is_ignored:
                        self._ignored |= _ignored_in(self._checkout, prefix)
                    continue
                if is_user_home and entry.name.startswith(".") and not self._is_tracked(prefix + entry.name):
                    continue  # the agents keep their sessions and logins there
                try:
                    status = entry.stat(follow_symlinks=False)
                except FileNotFoundError:
                    continue
                if stat.S_IFMT(status.st_mode) in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
                    statuses[prefix + entry.name] = status
        return statuses

    def _add_ignored_folder(self, found: Listing, path: str) -> None:
        if inside := self.below(path, MAX_IN_IGNORED_FOLDER, is_ignored=True):
            found.paths.update(inside.paths)
            found.ignored.update(inside.ignored)
            found.skipped.update(inside.skipped)
        else:
            found.skipped[path] = LARGE_IGNORED

    def _is_not_work(self, path: str) -> bool:
        """Whether the folder is one that a tool fills, handoff's home, or another work tree of the repository."""
        full = os.path.join(self._checkout.top, os.path.normpath(path))
        if os.path.basename(full) in REBUILT:
            return path in self._ignored or not self._is_tracked(path)
        return full == self._home or is_linked_work_tree(full)

    def _is_tracked(self, path: str) -> bool:
        """Whether git tracks this file, or one in this folder."""
        if self._tracked_folders is None:
            files = self._checkout.git.records("ls-files", "-z") if self._checkout.has_git else []
            self._tracked_folders = {*files, *(folder for file in files for folder in disk.parents(file))}
        return path in self._tracked_folders


def is_linked_work_tree(folder: str) -> bool:
    try:
        link = system.read_bytes(os.path.join(folder, ".git")) if os.path.isfile(os.path.join(folder, ".git")) else b""
    except OSError:
        return False
    return link.rstrip().split(b"/")[-2:-1] == [b"worktrees"]


def _ignored_in(checkout: Checkout, prefix: str) -> set[str]:
    """The ignored files and folders of the repository at `prefix`. Where git fails, nothing counts as ignored."""
    listing = "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    folder = os.path.join(checkout.top, prefix)
    done = program.run(["-c", "core.fsmonitor=false", *listing], checkout.config.env, cwd=folder, timeout=300)
    return {prefix + path.rstrip("/") for path in separated(done.output)}


def listing_of(checkout: Checkout) -> Listing:
    """Raises TOO_LARGE for a folder with more paths than are recorded."""
    most = MAX_PATHS if checkout.has_git else MAX_PATHS_WITHOUT_GIT
    if not (found := _Walk(checkout).below("", most, is_ignored=False)):
        raise HandoffError("TOO_LARGE", f"{checkout.top} has more than {most:,} files, which is too many to record.")
    if "" in found.skipped:
        raise HandoffError("UNREADABLE", f"{checkout.top} cannot be read.")
    return found


def choose(checkout: Checkout, listing: Listing) -> Choice:
    """Where there is not room for all, uncommitted work comes first, then ignored files, then what git has too."""
    sizes = {path: status.st_size for path, status in listing.paths.items() if stat.S_ISREG(status.st_mode)}
    not_kept = {path: TOO_LARGE for path, size in sizes.items() if size > MAX_FILE}
    not_kept |= {path: LARGE_IGNORED for path in listing.ignored if sizes.get(path, 0) > MAX_IGNORED_FILE}
    for path in not_kept:
        del sizes[path]
    if sum(sizes.values()) <= MAX_TOTAL and TOO_LARGE not in not_kept.values():
        return Choice(not_kept, {})
    committed, room = _unchanged(checkout), MAX_TOTAL
    for path in sorted(sizes, key=lambda path: (path in committed, path in listing.ignored, sizes[path])):
        room -= sizes[path]
        if room < 0:
            not_kept[path] = LARGE_IGNORED if path in listing.ignored else NO_ROOM
    return Choice(not_kept, {path: committed[path] for path in not_kept if path in committed})


def reason_if_unreadable(listing: Listing, path: str) -> str:
    """An ignored file that another user owns, as a container's log, is no gap."""
    return LARGE_IGNORED if path in listing.ignored else UNREADABLE


def _unchanged(checkout: Checkout) -> Files:
    """The files that are as HEAD has them."""
    if not checkout.has_git:
        return {}
    git = checkout.git
    changed = {line[3:] for line in git.records("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no")}
    changed.update(git.unwatched())
    return {path: entry for path, entry in git.files(git.resolve("HEAD")).items() if path not in changed}
