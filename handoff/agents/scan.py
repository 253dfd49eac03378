"""One pass over one folder of an agent: what its reader is given, and what that finds.

Most sessions end well, and then only the newest bear on any answer. So where a reader can tell that from a file's last
records, the file's facts are read only once something asks for them.
"""

from __future__ import annotations

import math
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from handoff.agents.facts import About, Failure, Timeline, Window, sent_at
from handoff.agents.jsonl import UnknownFormat
from handoff.agents.table import Facts, Row, Stamp, Table, plain
from handoff.base.text import headline
from handoff.base.times import CLOCK_SLACK, DAY, MINUTE, epoch, stamp
from handoff.formats.vocabulary import ANY_PROVIDER, BLOCKING_REASONS
from handoff.home.places import Places
from handoff.rules.providers import covers, may_be_same
from handoff.rules.snapshots import RECENT

if TYPE_CHECKING:
    from handoff.agents.shared.mask import Mask
    from handoff.formats.conversation import Event
    from handoff.formats.model import Session, Snapshot
    from handoff.formats.results import Problem

# With no sign of the client's process, an open turn counts as running until it has been silent this long.
# A single tool call may take ten minutes.
QUIET = 15 * MINUTE
MANY_NEW_FILES = 200
QUICKLY_READ = 8 << 20  # bytes of conversations, which take about half a second
_LATEST_SESSIONS = 20  # these always tell of the account, and so do those of the last day
_HAS_ENDING = "has its ending"  # among the facts of a session that ended well, once they have been read

Needs = Literal["all", "recent", "stops", "verdicts", "blocked"]
ReadEnding = Callable[[str], Facts]
# Gives the folder and the time at which a transcript plainly ends well, and otherwise None.
EndsWell = Callable[[str], "tuple[str, float] | None"]
_Result = TypeVar("_Result")


class Scope(NamedTuple):
    """What a scan is asked for.

    | `needs`  | Leaves to the worker                                                               |
    | all      | Nothing                                                                            |
    | recent   | Nothing, but an old stop has its `work` only if that has been read before          |
    | stops    | The `work` of a long conversation                                                  |
    | verdicts | Also, with many new files, the unfinished stops and the details of old blocked ones |
    | blocked  | Also, with many new files, what finished sessions say of the account               |

    With few new files, the last two take what they were not asked for from the index, if that has it already.
    """

    since: float | None = None  # how far back stops are listed, if that is not as usual
    needs: Needs = "all"
    is_wanted: Callable[[str], bool] | None = None  # sessions that had ended well in other folders are passed over

    @property
    def is_narrow(self) -> bool:
        return self.needs in ("verdicts", "blocked")

    def lists(self, failure: Failure, now: float) -> bool:
        oldest = now - RECENT if self.since is None else self.since
        return failure.at + 1 > oldest or (failure.resets_at or 0) > now


class File:
    """A row of the table. `known` is kept until the file changes, along with whatever is added to it."""

    __slots__ = ("_read_ending", "ended_at", "folder", "known", "modified", "path", "size")

    def __init__(
        self,
        path: str,
        size: int,
        modified: float,
        known: Facts,
        folder: str = "",
        ended_at: float = 0,
        read_ending: Callable[[File], None] | None = None,
    ) -> None:
        self.path, self.size, self.modified, self.known = path, size, modified, known
        self.folder, self.ended_at = folder, ended_at  # only for a session that plainly ended well
        self._read_ending = read_ending

    @property
    def facts(self) -> Facts:
        if self.ended_at and self._read_ending and _HAS_ENDING not in self.known:
            self._read_ending(self)
        return self.known

    @property
    def last_reply(self) -> float:
        """About when the model last replied. It reads nothing."""
        return self.ended_at or self.known.get("replied") or 0

    def with_facts(self, facts: Facts) -> File:
        return File(self.path, self.size, self.modified, facts)


class Stop(NamedTuple):
    id: str
    failure: Failure
    about: About
    transcript: str
    continued_in: str | None = None


class Reader(NamedTuple):
    """How a client's files are read."""

    scan: Callable[[Scan], None]  # finds its sessions, and how each one ends
    about: Callable[[Scan, str, File], About | None]  # None if the file is not a session of its own
    events: Callable[[Scan, str, File], Iterator[Event]]  # a session's whole conversation, streamed
    # The open and the done items of a to-do list that the client keeps outside the conversation.
    todo_list: Callable[[Scan, str, File], list[list[str]] | None] | None = None
    # A transcript's limits and replies after a time, in order. Without it, history has only what scans have seen.
    timeline: Callable[[str, float], Timeline] | None = None
    # For backfill where no one file holds a session's limits: after `scan`, the whole timeline of each session.
    timelines: Callable[[Scan], dict[str, Timeline]] | None = None
    # For `explain`: the files beside the transcript that gave a session its state, first the one with its error.
    other_files: Callable[[Scan, str, File], list[str]] | None = None
    own_words: str = ""  # a pattern without groups for the client's words that a scan decides by; a case keeps them
    masked: Callable[[str, str, Mask], bytes | None] | None = None  # for a file that `Mask` alone cannot do
    # Whether a transcript that ends well may still hold a limit, of another model or provider than its last reply's.
    may_hold_limit: Callable[[str], bool] | None = None


class Scan:
    def __init__(
        self,
        places: Places,
        agent: str,
        reader: Reader,
        root: str,
        table: Table,
        now: float,
        scope: Scope,
        horizon: float = -math.inf,
        published: Snapshot | None = None,
    ) -> None:
        """An unfinished session that stopped before `horizon` is no stop."""
        self.places, self.agent, self.reader, self.root, self.now = places, agent, reader, root, now
        self._table, self._scope, self.horizon = table, scope, horizon
        self.compare_with(published)
        self.files: dict[str, File] = {}  # by session, the transcript that holds its state
        self.earlier: dict[str, File] = {}  # by session, a transcript that a later one has superseded
        self.working: set[tuple[str, float]] = set()  # the path and time of each file whose open turn goes on
        self.stops: list[Stop] = []
        self.as_published: set[str] = set()  # the stops that were not asked for, and that the index has already
        self.is_partial = False  # whether it has left out what the index needs
        self.limits: list[Failure] = []  # with the other refusals
        self.recognised: list[Failure] = []  # errors that a rule knows, limits or not
        self.windows: list[Window] = []
        self.successes: dict[tuple[str, str], float] = {}  # by provider and model, or "": when it was sent
        self.problems: list[Problem] = []
        self.blind_until = 0.0  # an unread file may hold a limit as late as this
        self._ended_well: list[File] = []

    def compare_with(self, published: Snapshot | None) -> None:
        """Takes in what the index has of this machine. Some clients, and the system, delete the evidence of a stop."""
        self.published: dict[str, Session] = {each["id"]: each for each in published["sessions"]} if published else {}
        self._published_at = epoch(published["generated_at"]) if published else 0

    def run(self, limited_since: float = math.inf) -> None:
        """`limited_since` is the time of the oldest limit in the index that a success here could end."""
        try:
            self.reader.scan(self)
            if not self._scope.is_wanted and not (self._scope.needs == "blocked" and self.leaves_the_rest()):
                self._witness_ended_well(limited_since)
        except Exception as error:
            self.failed(self.root, error, self.now)

    # Files

    def entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as found:
                return list(found)
        except FileNotFoundError:
            return []
        except OSError as error:
            self.failed(folder, error, self.now)
            return []

    def read(self, path: str, reader: ReadEnding) -> File | None:
        """Returns None for a file that is empty, gone or unreadable. One bad file never hides the others."""
        row = self._row(path, reader)
        return row and File(path, row[0][0], row[0][1] / 1e9, row[3])

    def transcripts(
        self, named: Iterable[tuple[str, str]], read_ending: ReadEnding, ends_well: EndsWell | None = None
    ) -> list[tuple[str, File]]:
        """Returns the files for these names and paths, less those without a message. Each tells of the account."""

        def add_ending(file: File) -> None:
            file.known[_HAS_ENDING] = True
            if facts := self.attempt(file, lambda: plain(read_ending(file.path)), file.modified):
                file.known |= facts
                self._table.note_change(file.path)
            else:
                self._table.rows.pop(file.path, None)

        found = []
        for name, path in self._only_wanted(named) if self._scope.is_wanted else named:
            if not (row := self._row(path, read_ending, ends_well)):
                continue
            (size, time), folder, ended_at, facts = row
            file = File(path, size, time / 1e9, facts, folder, ended_at, add_ending)
            if ended_at:
                self._ended_well.append(file)
            elif not facts:
                continue
            elif not self._scope.is_wanted:
                self.witness(facts)
            found.append((name, file))
        return found

    def read_database(self, path: str, reader: Callable[[str, Facts], Facts]) -> File | None:
        """Is like `read`, for a file whose changes may be only in its write-ahead log. `reader` gets its last facts."""
        before = self._table.rows.get(path)
        try:
            log = os.stat(f"{path}-wal")
            log_stamp: Stamp = log.st_size, log.st_mtime_ns
        except OSError:
            log_stamp = ()
        row = self._row(path, lambda _: reader(path, before[3] if before else {}), log_stamp=log_stamp)
        return row and File(path, row[0][0], row[0][1] / 1e9, row[3])

    def _only_wanted(self, named: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
        rows, is_wanted = self._table.rows, self._scope.is_wanted or bool
        for each in named:
            row = rows.get(each[1])
            if not row or not row[1] or is_wanted(row[1]):
                yield each

    def _row(
        self, path: str, reader: ReadEnding, ends_well: EndsWell | None = None, log_stamp: Stamp = ()
    ) -> Row | None:
        table, modified = self._table, self.now
        try:
            found = os.stat(path)
            file_stamp: Stamp = found.st_size, found.st_mtime_ns
            file_stamp += log_stamp
            row = table.rows.get(path)
            if not row or row[0] != file_stamp:
                modified = found.st_mtime
                if row:
                    table.rewritten.add(path)
                if not stat.S_ISREG(found.st_mode):
                    raise UnknownFormat("it is not a regular file")
                if not found.st_size:
                    return None
                ended = ends_well(path) if ends_well else None
                row = (file_stamp, ended[0], ended[1], {}) if ended else (file_stamp, "", 0, plain(reader(path)))
                table.rows[path] = row
                table.note_change(path)
        except Exception as error:
            if os.path.lexists(path):
                self.failed(path, error, modified)
            return None
        table.met.add(path)
        return row

    def more(self, file: File, key: str, reader: Callable[[str], Any]) -> Any:
        """Returns a further fact about a file, which is read on first need. None if that fails."""
        if key not in file.known:
            try:
                self.remember(file, key, reader(file.path))
            except Exception as error:
                self.failed(file.path, error, 0)
        return file.known.get(key)

    def remember(self, file: File, key: str, value: object) -> None:
        value = plain(value)
        if key not in file.known or file.known[key] != value:
            file.known[key] = value
            self._table.note_change(file.path)

    def attempt(self, file: File, read: Callable[[], _Result], blind_until: float = 0) -> _Result | None:
        """Is like `more`, for what is too large to keep."""
        try:
            return read()
        except Exception as error:
            self.failed(file.path, error, blind_until)
            return None

    def failed(self, path: str, error: Exception, modified: float) -> None:
        """Makes a problem of an error. What was not read may hold a limit as late as `modified`."""
        if isinstance(error, OSError):
            code, cause = "UNREADABLE", error.strerror
        elif isinstance(error, UnknownFormat):
            code, cause = "UNKNOWN_FORMAT", str(error)
        else:
            from handoff.home import hook_log

            hook_log.log_traceback(self.places, self.agent, "scan", error)
            log = hook_log.path_of(self.places)
            code, cause = "INTERNAL", f"a bug in handoff ({type(error).__name__}), logged in {log}"
        if all(problem["path"] != path for problem in self.problems[-3:]):
            self.problems.append({"path": path, "code": code, "message": f"Not read: {cause}."})
        self.blind_until = max(self.blind_until, modified)

    # The account

    def witness(self, facts: Facts) -> None:
        """Takes in what a file says about the account, whether or not its session is listed.

        `provider` is that of its last request. `calls`, if it has them, say which provider gave each reply and limit.
        """
        provider, sent = facts.get("provider", ANY_PROVIDER), sent_at(facts)
        met: dict[float, Failure] = {}
        for served_by, model, at, limit in facts.get("calls", ()):
            if limit:
                met[limit[1]] = Failure(*limit)._replace(provider=served_by, requested_model=model)
            else:
                self._note_success(served_by, model, min(at, sent or at))
        if "calls" not in facts:
            self._note_success(provider, facts.get("model", ""), sent)
        for key in "limit", "refusal", "stop":
            if key in facts:
                failure = Failure(*facts[key])
                if failure.is_refusal:
                    self.limits.append(failure)
                elif key == "limit":
                    source = met.get(failure.at) or failure._replace(provider=provider)
                    met[failure.at] = failure._replace(provider=source.provider, requested_model=source.requested_model)
                if failure.rule and not failure.unsure:
                    self.recognised.append(failure)
        self.limits += met.values()

    def _note_success(self, provider: str, model: str, at: float) -> None:
        if self.successes.get((provider, model), 0) < at < self.now + CLOCK_SLACK:
            self.successes[provider, model] = at

    def _witness_ended_well(self, limited_since: float) -> None:
        """Takes in those that hold a limit, the latest, and then older ones for as long as one could end a limit."""
        may_hold_limit = self.reader.may_hold_limit
        for file in self._ended_well:
            # Only a plain no spares the whole reading, which also reports a file that cannot be read.
            if may_hold_limit and self.more(file, "may hold a limit", may_hold_limit) is not False:
                self.witness(file.facts)
        standing = [limit for limit in self.limits if (limit.resets_at or math.inf) > self.now]
        newest_first = sorted(self._ended_well, key=lambda file: file.ended_at, reverse=True)
        for number, file in enumerate(newest_first):
            if number >= _LATEST_SESSIONS and file.ended_at < min(self.now - DAY, limited_since):
                while standing and (standing[-1].at > file.ended_at or has_ended(standing[-1], self.successes)):
                    standing.pop()
                if not standing:
                    return
            self.witness(file.facts)

    # Stops

    def add_stop(
        self, session: str, file: File, failure: Failure, find_fork: Callable[[str], str | None] | None = None
    ) -> None:
        """`find_fork` gives the fork that went on with a session's work."""
        if not self.wants(failure):
            return
        # The gate asks whether a refusal's stop was dismissed.
        is_counted = failure.reason in BLOCKING_REASONS or failure.is_refusal
        if not is_counted and self.leaves_the_rest():
            return
        is_asked_for = is_counted and self._is_asked_for(session, failure)
        if not is_asked_for and self._scope.is_narrow and self.is_published(session, file, failure):
            self.as_published.add(session)
        elif about := self.reader.about(self, session, file):
            fork = find_fork(session) if find_fork and (is_asked_for or not self.leaves_the_rest()) else None
            self.stops.append(Stop(session, failure, about, file.path, fork))

    def _is_asked_for(self, session: str, failure: Failure) -> bool:
        is_wanted, known = self._scope.is_wanted, self.published.get(session)
        return self._scope.lists(failure, self.now) and (not is_wanted or not known or is_wanted(known["cwd"]))

    def wants(self, failure: Failure) -> bool:
        if self._scope.is_wanted:
            return failure.reason in BLOCKING_REASONS and self._scope.lists(failure, self.now)
        return failure.reason in BLOCKING_REASONS or failure.at >= self.horizon

    def leaves_the_rest(self) -> bool:
        """Says whether to leave to the worker what was not asked for. If so, the scan is partial from now on."""
        if self._scope.is_narrow and len(self._table.learned) > MANY_NEW_FILES:
            self.is_partial = True
        return self.is_partial

    def is_published(self, session: str, file: File, failure: Failure) -> bool:
        """Says whether the index has this very stop, and its file has not been written since."""
        known = self.published.get(session)
        if not known or (known["stopped_at"], known["reason"]) != (stamp(failure.at), failure.reason):
            return False
        return file.modified < self._published_at and file.path not in self._table.rewritten

    def published_failure(self, session: str, since: float) -> Failure | None:
        """Returns how the index says that the session stopped, if that was no earlier than `since`."""
        known = self.published.get(session)
        if not known or (at := epoch(known["stopped_at"])) < int(since):  # the index has whole seconds
            return None
        resets_at = epoch(known["resets_at"]) if known["resets_at"] else None
        return Failure(known["reason"], at, resets_at, window=known.get("window"), unsure=bool(known.get("unsure")))

    def open_tasks(self, file: File, has_open: Callable[[str], bool]) -> Failure | None:
        """Returns the stop of a session that ended with to-dos open. Until it is quiet, its user may yet reply."""
        if not file.last_reply or file.last_reply < self.horizon or self.now - file.modified < QUIET:
            return None
        if self.leaves_the_rest() or not self.more(file, "has open tasks", has_open):
            return None
        replied = file.facts.get("replied")
        return Failure("open_tasks", replied) if replied else None

    def is_working(self, file: File, alive: bool | None) -> bool:
        """Says whether a session with an open turn is still at it. `alive` is None if its process cannot be seen."""
        is_working = self.now - file.modified < QUIET if alive is None else alive
        if is_working and file.known.get("open"):
            self.working.add((file.path, file.modified))
        return is_working

    # What every agent's events give

    def first_request(self, session: str, file: File, is_exact: bool = False) -> str:
        """Returns the start of the first thing that was typed and still stands. It may be handoff's own prompt.

        Unless it must be exact, a rewind is looked for only in the first `QUICKLY_READ` bytes.
        """

        def read(_: str) -> list[object]:
            from handoff.agents.whole_file import only_up_to
            from handoff.formats.conversation import Request

            with only_up_to(math.inf if is_exact else QUICKLY_READ):
                events = self.reader.events(self, session, file)
                typed = (event.text for event in events if isinstance(event, Request) and not event.about)
                return [self._earlier_file(session), headline(next(typed, ""), 300)]

        known = file.known.get("first request")
        if known and (known[0] != self._earlier_file(session) or (is_exact and file.size > QUICKLY_READ)):
            del file.known["first request"]
        found = self.more(file, "first request", read)
        return found[1] if found else ""

    def other_sources(self, session: str, file: File) -> list[object]:
        """Returns what a conversation depends on beside its file. A fold of it holds while this stays the same."""
        return [self._earlier_file(session), self.todo_list(session, file)]

    def todo_list(self, session: str, file: File) -> list[list[str]] | None:
        return self.reader.todo_list(self, session, file) if self.reader.todo_list else None

    def _earlier_file(self, session: str) -> list[object]:
        file = self.earlier.get(session)
        return [file.path, file.size, file.modified] if file else []

    def title(self, session: str, file: File, about: About) -> str:
        return about.title or headline(self.first_request(session, file), 120)


def has_ended(limit: Failure, successes: dict[tuple[str, str], float]) -> bool:
    """Says whether its provider has answered since, and with its model if it holds for one alone."""
    for (provider, model), at in successes.items():
        if at > limit.at and may_be_same(provider, limit.provider) and (not limit.model or covers(limit.model, model)):
            return True
    return False
