"""One pass over one folder of an agent: what a scanner is given, and what it finds."""

import math
import os
import stat
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from zlib import crc32

from handoff.agents.cache import Cache, plain
from handoff.agents.sending import sent_at
from handoff.agents.settled import Settled
from handoff.agents.shared.jsonl import UnknownFormat
from handoff.base.times import CLOCK_SLACK, MINUTE, epoch
from handoff.formats.vocabulary import ANY_PROVIDER, BLOCKING_REASONS
from handoff.home.places import Places

if TYPE_CHECKING:
    from collections.abc import Iterator

    from handoff.agents.focus import Focus
    from handoff.agents.shared.mask import Mask
    from handoff.formats.conversation import Event
    from handoff.formats.model import Session, Work
    from handoff.formats.results import Problem

# With no sign of the client's process, an open turn counts as running until it has been silent this long.
# A single tool call may take ten minutes.
QUIET = 15 * MINUTE

USERS_RULE = "config.yaml: errors, row"  # with a number, the name of a rule that the user wrote

# Among a transcript's facts, the folder in which its session last ran. A briefing then checks it only near there.
RAN_IN = "ran in"

Facts = dict[str, Any]
_Result = TypeVar("_Result")


class Failure(NamedTuple):
    """Why a turn ended early. With a model, the limit holds for that model alone."""

    reason: str
    at: float
    resets_at: float | None = None
    model: str | None = None
    window: str | None = None  # one of `WINDOWS`, only where the client or the provider states it
    rule: str | None = None  # what gave the reason, where an error did
    said: str = ""  # that error's text, which is never published
    unsure: bool = False  # a refusal that may or may not be a limit; the reason is then only the likeliest
    provider: str = ANY_PROVIDER  # `Scan.witness` fills in these two
    requested_model: str = ""

    @property
    def is_refusal(self) -> bool:
        """Whether it keeps the agent from being clear without being a known limit."""
        return self.unsure or self.reason == "auth"

    @property
    def is_by_users_rule(self) -> bool:
        return (self.rule or "").startswith(USERS_RULE)


class Call(NamedTuple):
    """A request to a model: when it was sent if it was answered, or else how it failed."""

    provider: str
    model: str
    answered: float | None
    failure: Failure | None = None


def note_error(facts: Facts, failure: Failure) -> None:
    """For a reader that walks back through errors: keeps the latest limit, and the latest other refusal.

    A refusal that the user's rule explains is kept too, since it may have been published before there was that rule.
    """
    if failure.reason in BLOCKING_REASONS and not failure.unsure:
        facts.setdefault("limit", failure)
    elif failure.is_refusal or failure.is_by_users_rule:
        facts.setdefault("refusal", failure)


Timeline = list[Failure | float]  # a session's limits and the times of its replies, in order


class Window(NamedTuple):
    """How much of a usage window was spent, in percent."""

    used: float
    minutes: int | None
    resets_at: float | None
    seen_at: float


class About(NamedTuple):
    """What a session is about. It is read only for sessions that will be listed."""

    title: str
    folders: Sequence[str]  # the project first, then any other folder that the session ran in
    plans: Sequence[str] = ()
    branch: str | None = None
    repository: str | None = None
    head: str | None = None
    named: bool = False  # whether someone gave it that title
    resumable: bool = True
    follows_switches: bool = False  # whether `branch` is its latest, and not the one on which it began


class Stop(NamedTuple):
    id: str
    failure: Failure
    about: About
    transcript: str
    continued_in: str | None = None


class File(NamedTuple):
    """`facts` is cached until the file's size or time changes, along with whatever is added to it."""

    path: str
    size: int
    modified: float
    facts: Facts


class Share(NamedTuple):
    number: int
    of: int


class Scan:
    def __init__(
        self, places: Places, root: str, now: float, horizon: float, cache: Cache, oldest: float, share: Share | None
    ) -> None:
        self.root, self.now, self._cache = root, now, cache
        self.horizon = horizon  # an unfinished session that stopped before this is not listed
        self.places, self._share = places, share
        self.oldest = oldest  # a transcript that was last written before this need not be read
        # This machine's stops in the index, for those whose evidence the client or the system deletes.
        self.published: Sequence[Session] = ()
        self.earlier: dict[str, File] = {}  # by session, a transcript that a later one has superseded
        self.found: dict[str, File] = {}  # by session, the transcript that holds its state
        self.involved: set[str] = set()  # sessions that bear on the result by more than their last reply
        self._passed = Settled()
        self.working: set[tuple[str, float]] = set()  # the path and time of each file whose open turn goes on
        self.stops: list[Stop] = []
        self.limits: list[Failure] = []  # with the other refusals
        self.recognised: list[Failure] = []  # errors that a rule knows, limits or not
        self.windows: list[Window] = []
        self.successes: dict[tuple[str, str], float] = {}  # by provider and model, or "": when it was sent
        self.problems: list[Problem] = []
        self.blind_until = 0.0  # an unread file may hold a limit as late as this
        self.focus: Focus | None = None
        # With `stamps`, these two are all that a new stop would change.
        self.listed: dict[str, str] = {}  # by folder, the prefix of the names that count there
        self.uncached: list[str] = []  # files that were asked for, and have no facts of their own

    @cached_property
    def files(self) -> dict[str, File]:
        """`found`, and the settled sessions that the scan passed over. Only a `divisible` reader has those."""
        if not self._passed.ids:
            return self.found
        entries = self._passed.entries()
        return {id: File(path, size, time / 1e9, facts) for id, path, (size, time, facts) in entries} | self.found

    def file_of(self, session: str) -> File | None:
        return self.files[session] if session in self._passed.ids else self.found.get(session)

    def count_sessions(self) -> int:
        return len(self.found) + len(self._passed.ids)

    def pass_over(self, settled: Settled) -> None:
        self._passed = settled
        self.successes |= settled.successes

    def is_mine(self, folder: str) -> bool:
        """Whether to read the transcripts in a folder, and not leave them to another process."""
        return not self._share or crc32(os.fsencode(folder)) % self._share.of == self._share.number

    def entries(self, folder: str, may_hold_stops: bool = True) -> list[os.DirEntry[str]]:
        if may_hold_stops:
            if self.focus and self.focus.passes(folder):
                return []
            self.listed[folder] = ""
        try:
            with os.scandir(folder) as found:
                passed = self._passed.stamps
                return [entry for entry in found if entry.path not in passed]
        except FileNotFoundError:
            return []
        except OSError as error:
            self.failed(folder, error, self.now)
            return []

    def read(self, path: str, reader: Callable[[str], Facts], oldest: float = -math.inf) -> File | None:
        """None for a file that is empty, gone, unreadable or too old. One bad file never hides the others."""
        modified, cache = self.now, self._cache
        if self.focus and self.focus.passes(path):
            return None
        try:
            found = os.stat(path)
            if (modified := found.st_mtime) < oldest:
                return None
            entry = cache.new.get(path) or cache.old.get(path)
            if not entry or entry[0] != found.st_size or entry[1] != found.st_mtime_ns:
                if not stat.S_ISREG(found.st_mode):
                    raise UnknownFormat("it is not a regular file")
                if not found.st_size:
                    self.uncached.append(path)
                    return None
                entry = [found.st_size, found.st_mtime_ns, plain(reader(path))]
                cache.note_change(path)
        except Exception as error:
            self.uncached.append(path)
            if os.path.lexists(path):
                self.failed(path, error, modified)
            return None
        cache.new[path] = entry
        return File(path, entry[0], modified, entry[2])

    def read_database(self, path: str, reader: Callable[[str, Facts], Facts]) -> File | None:
        """Like `read`, for a file whose changes may be only in its write-ahead log. `reader` gets its last result."""
        if path in self._cache.new:  # from an earlier scan in this process
            self._cache.old[path] = self._cache.new.pop(path)
        before, log = self._cache.old.get(path), os.stat(f"{path}-wal") if os.path.exists(f"{path}-wal") else None
        self.uncached.append(f"{path}-wal")
        version = [log.st_size, log.st_mtime_ns] if log else []
        if before and before[3:] != version:
            del self._cache.old[path]
        if file := self.read(path, lambda _: reader(path, before[2] if before else {})):
            self._cache.new[path][3:] = version
        return file

    def stamps(self) -> "Iterator[tuple[str, tuple[int, int]]]":
        """The size and time at which each of the agent's files was read."""
        yield from self._cache.settled.get(self.root, self._passed).stamps.items()
        yield from ((path, (entry[0], entry[1])) for path, entry in self._cache.new.items())

    def remember(self, file: File, key: str, value: object) -> None:
        if file.facts.get(key) != (value := plain(value)):
            file.facts[key] = value
            self._cache.note_change(file.path)

    def cannot_read(self, path: str, cause: str) -> None:
        self.failed(path, UnknownFormat(cause), self.now)

    def more(self, file: File, key: str, reader: Callable[[str], Any]) -> Any:
        """A further fact about a file, read on first need. None if that fails."""
        if key not in file.facts:
            try:
                file.facts[key] = plain(reader(file.path))
            except Exception as error:
                self.failed(file.path, error, 0)
                return None
            self._cache.note_change(file.path)
        return file.facts[key]

    def attempt(self, file: File, read: Callable[[], _Result]) -> _Result | None:
        """Like `more`, for what is too large to cache."""
        try:
            return read()
        except Exception as error:
            self.failed(file.path, error, 0)
            return None

    def witness(self, facts: Facts) -> None:
        """Takes in what a file says about the account, whether or not its session is listed.

        `provider` is that of its last request. `calls`, if it has them, say which provider gave each reply and limit.
        """
        provider, met, sent = facts.get("provider", ANY_PROVIDER), {}, sent_at(facts)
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

    def published_failure(self, session: str, since: float) -> Failure | None:
        """How the index says that the session stopped, if that was no earlier than `since`. It has whole seconds."""
        for known in self.published:
            if known["id"] == session and (at := epoch(known["stopped_at"])) >= int(since):
                resets_at = epoch(known["resets_at"]) if known["resets_at"] else None
                return Failure(
                    known["reason"], at, resets_at, window=known.get("window"), unsure=bool(known.get("unsure"))
                )
        return None

    def wants(self, failure: Failure) -> bool:
        return failure.reason in BLOCKING_REASONS or failure.at >= self.horizon

    def open_tasks(self, file: File, has_open: Callable[[str], bool]) -> Failure | None:
        """For a session that ended well, but with to-dos open. Until it has gone quiet, its user may yet reply."""
        replied = file.facts.get("replied")
        if not replied or replied < self.horizon or self.now - file.modified < QUIET:
            return None
        return Failure("open_tasks", replied) if self.more(file, "has open tasks", has_open) else None

    def is_working(self, file: File, alive: bool | None) -> bool:
        """Whether a session with an open turn is still at it. `alive` is None if its process cannot be seen."""
        is_working = self.now - file.modified < QUIET if alive is None else alive
        if is_working and file.facts.get("open"):
            self.working.add((file.path, file.modified))
        return is_working

    def failed(self, path: str, error: Exception, modified: float) -> None:
        """Makes a problem of an error. What was not read may hold a limit as late as `modified`."""
        if isinstance(error, OSError):
            code, cause = "UNREADABLE", error.strerror
        elif isinstance(error, UnknownFormat):
            code, cause = "UNKNOWN_FORMAT", str(error)
        else:
            from handoff.home import hook_log

            hook_log.log_traceback(self.places, self._cache.agent, "scan", error)
            code, cause = (
                "INTERNAL",
                f"a bug in handoff ({type(error).__name__}), logged in {hook_log.path_of(self.places)}",
            )
        if all(problem["path"] != path for problem in self.problems[-3:]):
            self.problems.append({"path": path, "code": code, "message": f"Not read: {cause}."})
        self.blind_until = max(self.blind_until, modified)


class Reader(NamedTuple):
    """How a client's files are read."""

    scan: Callable[[Scan], None]
    about: Callable[[Scan, str, File], About | None]  # None if the file is not a session of its own
    work: Callable[[Scan, str, File], "Work | None"]
    # A transcript's limits and replies after a time, in order. Without it, history has only what scans have seen.
    timeline: Callable[[str, float], Timeline] | None = None
    # Whether `scan` asks `Scan.is_mine` and fills `Scan.involved`, so that it can be given only some of the sessions.
    divisible: bool = False
    # A session's whole conversation, streamed. It is never read for `list`, `check` or a hook's answer.
    events: Callable[[Scan, str, File], "Iterator[Event]"] | None = None
    # For backfill where no one file holds a session's limits: after `scan`, the whole timeline of each session.
    timelines: Callable[[Scan], dict[str, Timeline]] | None = None
    # For `explain`: the files beside the transcript that gave a session its state, first the one with its error.
    other_files: Callable[[Scan, str, File], list[str]] | None = None
    own_words: str = ""  # a pattern without groups for the client's words that a scan decides by; a case keeps them
    masked: Callable[[str, str, "Mask"], bytes | None] | None = None  # for a file that `Mask` alone cannot do
