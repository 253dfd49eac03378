"""Everything valid in one commit of main. It is cached, so a warm read needs neither dulwich nor pydantic."""

from __future__ import annotations

import stat
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict, cast

from handoff.base.progress import shown
from handoff.base.times import CLOCK_SLACK, epoch
from handoff.errors import HandoffError, problem
from handoff.home import cache
from handoff.home.config import Config
from handoff.index.damage import broken, plain_damage
from handoff.index.layout import INFO, Entry, kind_of, read_ref, writer_of
from handoff.rules.clocks import Clock, Received, on_arrival
from handoff.rules.progress import with_logs

if TYPE_CHECKING:
    from handoff.formats.model import Card, LogEntry, Mark, Snapshot
    from handoff.formats.results import Problem
    from handoff.index.store import Store

    class Loaded(TypedDict):
        """One file of the index, as it is cached."""

        blob: list[int | str]  # its mode and id
        values: list[Any]  # its valid documents, of the type that its path implies
        problems: list[Problem]
        seen_at: float
        clock: NotRequired[Clock]  # of another host's snapshot


class IndexState:
    def __init__(self, head: str | None, entries: dict[str, Loaded]) -> None:
        self.head = head
        self.snapshots: dict[tuple[str, str], Snapshot] = {}
        self.skews: dict[tuple[str, str], float] = {}  # how far a snapshot was ahead of our clock when it arrived
        self.marks: list[Mark] = []
        self.problems: list[Problem] = []
        cards: list[Card] = []
        logs: dict[str, dict[str, list[LogEntry]]] = {}
        for path, entry in entries.items():
            self.problems += entry["problems"]
            kind = kind_of(path)
            if kind == "snapshot":
                for value in entry["values"]:
                    self.snapshots[key := (value["agent"], value["host"])] = _with_clock(value, entry.get("clock"))
                    if (ahead := epoch(value["generated_at"]) - entry["seen_at"]) > CLOCK_SLACK:
                        self.skews[key] = ahead
            elif kind == "mark":
                self.marks += entry["values"]
            elif kind == "card":
                cards += entry["values"]
            elif kind == "log":
                logs.setdefault(path.split("/")[1], {})[writer_of(path) or ""] = entry["values"]
        self.cards = [with_logs(card, logs.get(card["id"], {})) for card in cards]

    def of_host(self, host: str) -> list[Snapshot]:
        return [snapshot for snapshot in self.snapshots.values() if snapshot["host"] == host]

    def require_writable(self) -> None:
        """Raises INDEX_TOO_NEW if the index has a newer format."""
        for found in self.problems:
            if found["path"] == INFO and found["code"] == "INDEX_TOO_NEW":
                raise HandoffError(
                    "INDEX_TOO_NEW", "The index has a newer format than this handoff.", "Upgrade handoff."
                )


def _with_clock(snapshot: Snapshot, clock: Clock | None) -> Snapshot:
    if not clock:
        return snapshot
    received = Received(snapshot)
    received.clock = clock
    return cast("Snapshot", received)


def read_index(config: Config) -> IndexState:
    """What main holds. A damaged index is a problem in an empty state, so that local answers go on."""
    try:
        if cause := plain_damage(config):
            raise broken(config, cause)
        if not (head := read_ref(config.store)):
            return IndexState(None, {})
        cached = cache.load(config, "view") or {}
        if cached.get("head") == head:
            return IndexState(head, cached["entries"])
        from handoff.index.store import Store

        with Store(config) as store:
            return index_at(store, head)
    except OSError as error:
        failure = HandoffError("INDEX_BROKEN", f"The index cannot be read: {error.strerror}.")
    except HandoffError as error:
        failure = error
    empty = IndexState(None, {})
    empty.problems.append(problem(config.store, failure))
    return empty


def index_at(store: Store, commit: str) -> IndexState:
    return IndexState(commit, load_entries(store, commit, "view", lambda path: kind_of(path) not in (None, "event")))


@shown("Reading the index")
def load_entries(store: Store, commit: str, name: str, wanted: Callable[[str], bool]) -> dict[str, Loaded]:
    """The wanted files of a commit, validated. Only those that are not in the named cache are read."""
    config = store.config
    entries: dict[str, Loaded] = {}
    known = (cached := cache.load(config, name) or {}).get("entries", {})
    looks = {loaded["seen_at"] for loaded in known.values()}
    for path, entry in store.files(commit).items():
        if not wanted(path):
            continue
        if path in known and known[path]["blob"] == list(entry):
            entries[path] = known[path]
            continue
        kind = kind_of(path) or ""
        loaded = entries[path] = _load(store, kind, path, entry)
        if kind == "snapshot" and loaded["values"] and writer_of(path) != config.host:
            loaded["clock"] = on_arrival(loaded["values"][0], config.now, known.get(path, {}).get("clock"), looks)
    if cached.get("head") != commit or entries.keys() - known.keys():
        cache.save(config, name, {"head": commit, "entries": entries}, is_checked=True)
    return entries


def _load(store: Store, kind: str, path: str, entry: Entry) -> Loaded:
    """The valid documents of one file, and a problem for the first invalid one."""
    from handoff.formats.load import documents, load, not_a_file

    loaded: Loaded = {"blob": list(entry), "values": [], "problems": [], "seen_at": store.config.now}
    if not stat.S_ISREG(entry.mode):
        return {**loaded, "problems": [problem(path, not_a_file())]}
    for where, document in documents(store.blob(entry), path):
        try:
            loaded["values"].append(load(kind, document, path))
        except HandoffError as error:
            if not loaded["problems"]:
                message = f"{where}: {error}" if where else error.message
                loaded["problems"].append(problem(path, HandoffError(error.code, message, error.hint)))
    return loaded
