"""Sessions that ended well some time ago, which are most. While their files are unchanged, a scan passes over them.

It takes their last replies from one summary, and checks afterwards that it could have had no other use for them.
"""

import marshal
import math
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from handoff.agents.sending import sent_at
from handoff.base.times import HOUR
from handoff.formats.vocabulary import ANY_PROVIDER

if TYPE_CHECKING:
    from handoff.agents.scan import File, Scan

_AFTER = HOUR  # of silence
_TROUBLE = frozenset(("stop", "limit", "refusal", "calls"))  # among a file's facts


class Settled:
    """Those in one folder of an agent. The cache stores its attributes as they are."""

    def __init__(self, **stored: Any) -> None:
        self.stamps: dict[str, tuple[int, int]] = {}  # by path, its size and time
        self.ids: set[str] = set()
        self.packed: list[bytes] = []  # the sessions' facts, which few commands need
        self.successes: dict[tuple[str, str], float] = {}
        self.last_reply = 0.0
        self.since = 0.0  # when the last was added
        self.unasked = 0.0  # one that replied up to this time was too old to be asked for its to-dos
        self.others: set[str] = set()  # the sessions that were beside them
        self.stops: set[tuple[str, float, str | None]] = set()  # whose forks have been looked for among them
        vars(self).update(stored)

    def may_be_passed_by(self, scan: "Scan") -> bool:
        """Before the scan. It is the one look at each of their files."""
        if scan.oldest > -math.inf or scan.now < self.since or (self.unasked and scan.horizon <= self.unasked):
            return False
        try:
            found = [(file.st_size, file.st_mtime_ns) for file in map(os.stat, self.stamps)]
        except OSError:
            return False
        return found == list(self.stamps.values())

    def were_not_missed_by(self, scan: "Scan") -> bool:
        """After it. One of them may be the twin of a new file or the fork of a new stop, or have a new task list."""
        return (
            len(self.ids) == len(self.stamps)
            and self.ids.isdisjoint([*scan.found, *scan.involved])
            and self.others <= scan.found.keys()
            and all(stop[1] >= self.last_reply for stop in _stops_of(scan) - self.stops)
        )

    def entries(self) -> Iterator[tuple[str, str, list[Any]]]:
        """Each session's id, its path, and its entry in the cache."""
        for part in self.packed:
            yield from marshal.loads(part)

    def joined(self, other: "Settled") -> "Settled":
        later = {key: at for key, at in other.successes.items() if at > self.successes.get(key, 0)}
        return Settled(
            stamps=self.stamps | other.stamps,
            ids=self.ids | other.ids,
            packed=self.packed + other.packed,
            successes=self.successes | later,
            last_reply=max(self.last_reply, other.last_reply),
            since=max(self.since, other.since),
            unasked=max(self.unasked, other.unasked),
            others=(self.others | other.others) - other.ids,
            stops=self.stops | other.stops,
        )


def newly_settled(scan: "Scan", entries: dict[str, Any]) -> Settled:
    """Of the sessions that a scan has found, those that it had no use for, and whose cache `entries` may be stored."""
    stops, unread = _stops_of(scan), {problem["path"] for problem in scan.problems}
    needed = {*scan.involved, *(stop[0] for stop in stops), *(stop[2] for stop in stops)}
    files = {
        id: file
        for id, file in (scan.found.items() if scan.root not in unread else ())
        if id not in needed and _ended_well(file, scan.now) and file.path in entries and file.path not in unread
    }
    settled = Settled(ids=set(files), since=scan.now, others=scan.found.keys() - files.keys(), stops=stops)
    settled.packed.append(marshal.dumps([(id, file.path, entries[file.path]) for id, file in files.items()]))
    for path, size, _, facts in files.values():
        settled.stamps[path] = size, entries[path][1]
        served, replied = (facts.get("provider", ANY_PROVIDER), facts.get("model", "")), facts.get("replied", 0)
        if (sent := sent_at(facts)) > settled.successes.get(served, 0):
            settled.successes[served] = sent
        settled.last_reply = max(settled.last_reply, replied)
        if settled.unasked < replied < scan.horizon:
            settled.unasked = replied
    return settled


def _ended_well(file: "File", now: float) -> bool:
    return _TROUBLE.isdisjoint(file.facts) and max(file.modified, file.facts.get("replied", 0)) < now - _AFTER


def _stops_of(scan: "Scan") -> set[tuple[str, float, str | None]]:
    return {(stop.id, stop.failure.at, stop.continued_in) for stop in scan.stops}
