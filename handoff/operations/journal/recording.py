"""Records a checkout before an agent starts and when it ends, and enters the difference in the journal.

Until it is ended, a run is a folder in `open/`: `run.json`, the record from `before.json`, and the file `watched`,
which its handoff keeps locked and touches every second.
"""

from __future__ import annotations

import json
import os
import stat
import threading
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

from handoff.base import deleting, system
from handoff.base.text import some
from handoff.base.times import stamp
from handoff.errors import HandoffError
from handoff.home import state
from handoff.home.config import Config
from handoff.operations.journal import comparing, disk, entries, expiring, records, walking
from handoff.operations.journal.checkout import OPEN, Checkout, folder_of, names_in, opened_at, top_of
from handoff.operations.journal.entries import AgentRun, Operation
from handoff.operations.journal.locating import follow_rename
from handoff.operations.journal.records import Contents, Record

if TYPE_CHECKING:
    from handoff.formats.reviewing import Change

_BEAT = 1  # second
_SLACK = 2 * _BEAT


class Recording(NamedTuple):
    name: str
    top: str
    gaps: list[str]  # what could not be kept, in sentences
    notes: list[str]  # what was left out on purpose
    lock: int  # the descriptor that says that this process looks after the run


def begin(config: Config, folder: str, task: str, agent: str) -> Recording:
    """Records the checkout around `folder`. Raises HandoffError if nothing can be kept."""
    follow_rename(config, top := top_of(folder))
    with opened_at(config, top) as checkout:
        end_abandoned(checkout)
        if checkout.standing.unfinished and (half_done := entries.load(checkout, checkout.standing.operation)):
            disk.remove_partial_files(checkout.top, half_done.after.items)
        contents = Contents(checkout)
        record = records.take(checkout, contents, records.latest(checkout))
        name = entries.new_name(config)
        own = os.path.join(checkout.folder, OPEN, name)
        run = AgentRun(task, agent, stamp(config.clock()), None, {}, [], [], [], {}, [], [])
        records.save(checkout, record, os.path.join(own, "before.json"))
        lock = system.try_lock(os.path.join(own, "watched"))
        assert lock is not None
        system.replace_file(os.path.join(own, "run.json"), json.dumps(run._asdict()).encode(), sync=True)
        checkout.save(checkout.standing)
        _drop_spare_contents(checkout, contents, record, name)
    expiring.expire_entries(config)
    reasons = _reasons(record.skipped, record.not_kept, record.in_git.keys())
    notes = _sentences(checkout, reasons, "Not recorded", walking.LARGE_IGNORED)
    return Recording(name, checkout.top, _gaps(checkout, reasons), notes, lock)


def gaps(config: Config, folder: str) -> list[str]:
    """Says what a record would lack, without making one."""
    try:
        with opened_at(config, top_of(folder)) as checkout:
            listing = walking.listing_of(checkout)
            choice = walking.choose(checkout, listing)
            for path, status in listing.paths.items():
                if stat.S_ISREG(status.st_mode) and not os.access(disk.at(checkout.top, path), os.R_OK):
                    choice.not_kept.setdefault(path, walking.reason_if_unreadable(listing, path))
            return _gaps(checkout, _reasons(listing.skipped, choice.not_kept, choice.in_git.keys()))
    except HandoffError as error:
        return [error.message]


def _reasons(skipped: dict[str, str], not_kept: dict[str, str], in_git: Container[str]) -> dict[str, str]:
    files = {path: reason for path, reason in not_kept.items() if path not in in_git}
    return {f"{folder}/": reason for folder, reason in skipped.items()} | files


def _gaps(checkout: Checkout, reasons: dict[str, str]) -> list[str]:
    serious = walking.UNREADABLE, walking.TOO_LARGE, walking.NO_ROOM
    found = _sentences(checkout, reasons, "No copy can be kept, so no undo can bring back", *serious)
    if checkout.has_git and (operation := checkout.git.in_progress()):
        found.append(f"A {operation} is in progress, and no undo can bring back its remaining steps.")
    if checkout.standing.unfinished:
        found.append("A restore or an undo stopped half-way here, so the agent finds the files partly written.")
    if not checkout.has_git and os.path.lexists(os.path.join(checkout.top, ".git")):
        found.append("Git cannot read this repository, so what is staged and the branches are not recorded.")
    return found


def _sentences(checkout: Checkout, reasons: dict[str, str], opening: str, *wanted: str) -> list[str]:
    """A request for approval publishes them, so an excluded file is not named."""
    found = []
    for reason in wanted:
        paths = sorted(path for path, own in reasons.items() if own == reason)
        names = ("an excluded file" if checkout.config.excludes(disk.at(checkout.top, p)) else p for p in paths)
        if paths:
            found.append(f"{opening}: {some(dict.fromkeys(names))} ({reason}).")
    return found


@contextmanager
def watched(config: Config, recording: Recording) -> Iterator[None]:
    """Goes around the agent's life. If this process is killed, the last beat says until when it was looked after."""
    is_over = threading.Event()

    def beat() -> None:
        while not is_over.wait(_BEAT):
            _note_alive(config, recording)

    thread = threading.Thread(target=beat, daemon=True)
    _note_alive(config, recording)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()
        _note_alive(config, recording)
        os.close(recording.lock)


def _note_alive(config: Config, recording: Recording) -> None:
    """Notes that the agent was looked after just now, so that all changes until now count as its own."""
    with suppress(OSError):
        os.utime(os.path.join(folder_of(config, recording.top), OPEN, recording.name, "watched"))


def end(config: Config, top: str, name: str) -> list[str]:
    """Returns the files that changed, ignored ones last. It may be called late, or twice."""
    with opened_at(config, top) as checkout:
        operation = _end(checkout, name) if name in names_in(checkout.folder, OPEN) else entries.load(checkout, name)
    if not operation:
        raise HandoffError("UNREADABLE", f"The record of {top} from before the run is gone.")
    return list(entries.changes(operation))


def changes_so_far(config: Config, top: str, name: str) -> dict[str, Change] | None:
    """Returns what a run has changed, whether it has ended or not, unless that was undone. None if it is not known."""
    unlocked = Checkout(config, top, None)
    if name not in names_in(unlocked.folder, OPEN):
        operation = entries.load(unlocked, name)
        return operation and ({} if name in unlocked.standing.undone else entries.changes(operation))
    if config.dry_run:
        return None
    # The caller may be a restore, which holds the lock.
    with suppress(HandoffError), opened_at(config, top, wait=2) as checkout, TemporaryDirectory() as scratch:
        operation = compared(checkout, name, os.path.join(scratch, name))
        return operation and entries.changes(operation)
    return None


def end_abandoned(checkout: Checkout) -> None:
    """Ends the open runs that no handoff looks after."""
    for name in sorted(names_in(checkout.folder, OPEN)):
        if not system.is_locked(os.path.join(checkout.folder, OPEN, name, "watched")):
            _end(checkout, name)


def open_runs(checkout: Checkout) -> dict[str, AgentRun]:
    """By name, the oldest first."""
    names = sorted(names_in(checkout.folder, OPEN))
    saved = {name: state.load(os.path.join(checkout.folder, OPEN, name, "run.json")) for name in names}
    return {name: AgentRun(**fields) for name, fields in saved.items() if fields.keys() == set(AgentRun._fields)}


def _end(checkout: Checkout, name: str) -> Operation | None:
    """The run stays open until its entry is in the journal, so a kill or a full disk at any step loses nothing."""
    own = os.path.join(checkout.folder, OPEN, name)
    if operation := next((each for each in entries.history(checkout) if each.name == name), None):
        deleting.remove_tree(own)
        return operation
    if operation := compared(checkout, name, entries.folder_named(checkout, name), stamp(checkout.config.clock())):
        checkout.save(checkout.standing._replace(operation=name, unfinished=False, last_undo=None))
    deleting.remove_tree(own)
    expiring.keep_within_size(checkout)
    return operation


def compared(checkout: Checkout, name: str, folder: str, ended_at: str | None = None) -> Operation | None:
    """Writes to `folder` the entry that an open run gets if it ends now. Returns None if its record is damaged."""
    own = os.path.join(checkout.folder, OPEN, name)
    run, before = open_runs(checkout).get(name), records.load(os.path.join(own, "before.json"))
    if not run or not before:
        return None
    contents = Contents(checkout)
    after = records.take(checkout, contents, before, since=before)
    unsure = _changed_unwatched(checkout, before, after, os.path.join(own, "watched"))
    run = run._replace(ended_at=ended_at, unsure=unsure)
    return comparing.entry_for(checkout, contents, before, after, run, folder)


def _changed_unwatched(checkout: Checkout, before: Record, after: Record, watched_file: str) -> list[str]:
    """Returns what changed after the last sign of the agent's life, and so may be a person's work."""
    last_sign = _SLACK + (os.path.getmtime(watched_file) if os.path.exists(watched_file) else 0)
    paths = comparing.changed_paths(before, after)
    unsure = [path for path in paths if _changed_at(disk.at(checkout.top, path)) > last_sign]
    first, last = before.repository, after.repository
    has_moved = first and last and (first.head, first.commit) != (last.head, last.commit)
    if has_moved and _changed_at(checkout.git.own_path("logs/HEAD")) > last_sign:
        unsure.append("HEAD")
    return unsure


def time_unwatched(config: Config, top: str, name: str, path: str) -> float:
    """Returns how long after the last sign that an open run was looked after a path changed."""
    watched_file = os.path.join(folder_of(config, top), OPEN, name, "watched")
    return _changed_at(path) - os.path.getmtime(watched_file) if name and os.path.exists(watched_file) else 0


def _changed_at(path: str) -> float:
    """For a path that is gone, when its folder last changed."""
    try:
        status = os.lstat(path)
    except OSError:
        return _changed_at(os.path.dirname(path))
    return status.st_mtime if system.WINDOWS else status.st_ctime


def _drop_spare_contents(checkout: Checkout, contents: Contents, latest: Record, own_name: str) -> None:
    """Entries have their own copies, so only the latest record and those of other open runs need any."""
    wanted = latest.contents()
    for name in set(names_in(checkout.folder, OPEN)) - {own_name}:
        if record := records.load(os.path.join(checkout.folder, OPEN, name, "before.json")):
            wanted |= record.contents()
    contents.keep_only(wanted)
