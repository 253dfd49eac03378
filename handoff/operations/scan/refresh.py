"""Scans this machine, commits what changed, and keeps the plain files that other agents read."""

from __future__ import annotations

import json
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from handoff.agents.scan import Needs
from handoff.base import system
from handoff.base.text import scrub
from handoff.errors import HandoffError, problem
from handoff.home import wakeup
from handoff.home.config import Config
from handoff.home.forgotten import forgotten_here
from handoff.index.contents import IndexState, index_at
from handoff.index.export import export, is_exported
from handoff.index.layout import (
    Change,
    digest_path,
    is_digest,
    log_path,
    needs_packing,
    read_ref,
    remote_url,
    snapshot_path,
    writer_of,
)
from handoff.operations.scan.freshness import Fetch, has_unsent
from handoff.operations.scan.observation import Observation, has_fetched, look
from handoff.operations.scan.presence import signs
from handoff.rules import snapshots
from handoff.rules.actors import Actor
from handoff.rules.custody import ENDED
from handoff.rules.fleet import dismissals, in_force
from handoff.rules.listing import build_listing, card_of
from handoff.rules.markdown import listing_markdown
from handoff.rules.snapshots import is_recent

if TYPE_CHECKING:
    from handoff.formats.model import Event, Session, Snapshot
    from handoff.formats.results import Refreshed
    from handoff.index.store import Store

    Edit = Callable[[Store, IndexState], Change | None]

# A reader would rather answer without publishing than queue behind writers.
_READER_WAIT = 2
_FETCH_WAIT = 3


class Recorded(NamedTuple):
    seen: Observation  # at the new head
    commit: str | None  # the last that was made
    scan: Change | None  # what was committed of the scan


def observe(
    config: Config,
    since: float | None = None,
    refine: Callable[[Observation], Observation] | None = None,
    needs: Needs = "all",
) -> Observation:
    """Returns a look with what a short fetch brings and what `refine` adds. It publishes that on the way, if it can."""
    deadline, fetch = time.monotonic() + _FETCH_WAIT, Fetch(config)
    seen = look(config, since, needs)
    if has_fetched(config, fetch, deadline):
        seen = seen.at_head()
    if refine:
        seen = refine(seen)
    try:
        seen = record_if_due(seen, _READER_WAIT)
    except HandoffError as error:
        is_known = error.code in [known["code"] for known in seen.fleet().problems]
        return seen if is_known else seen._replace(problems=(problem(config.home, error),))
    if seen.local.needs_worker and not config.offline:  # the worker would also talk to the remote
        with suppress(OSError):  # in a home that cannot be written, the next command reads again
            wakeup.wake(config)
    return seen


def record_if_due(seen: Observation, wait: float) -> Observation:
    local = seen.local
    if local.is_partial:
        local.table.save()
        return seen
    if seen.due() or any(signs(local, seen.index.cards)) or not is_exported(seen.config, seen.index.head):
        return record(seen, wait=wait).seen
    local.table.save()
    if not local.scope.is_narrow or not os.path.exists(seen.config.path("latest.md")):
        _write_latest_if_free(seen)
    return seen


def refresh(seen: Observation, dry_run: bool) -> Refreshed:
    seen, commit, change = Recorded(seen, None, _planned(seen)) if dry_run else record(seen)
    files = {path: data.decode() for path, data in (change.files if change else {}).items() if isinstance(data, bytes)}
    return {"commit": commit, "dry_run": dry_run, "files": files, "problems": scrub(seen.fleet().problems)}


def _planned(seen: Observation) -> Change | None:
    from handoff.index.store import Store

    with Store(seen.config) as store:
        return _scan_change(seen, store)


def record(seen: Observation, edit: Edit | None = None, wait: float = 60, wake: bool = True) -> Recorded:
    """The one way to write to the index: under its lock, commits the scan if that is due, and then `edit`."""
    from handoff.index.store import Store

    config = seen.config
    seen.local.table.save()
    with Store(config) as store, store.locked(wait):
        seen, commit, scan = _commit_scan(store, seen, wait)
        if seen.index.cards:
            commit = store.update(lambda head: _signs_change(store, seen, head), wait) or commit
        if scan and (seen.index.cards or seen.index.marks):
            commit = _expire(store, seen, wait) or commit
        if commit:
            seen = seen._replace(index=index_at(store, commit))
        if edit and (edited := store.update(lambda head: edit(store, index_at(store, head)), wait)):
            seen, commit = seen.at(index_at(store, edited)), edited
        export(store, seen.index.head or "")
        _write_latest(seen)
    if wake and not config.offline and (_is_unsent(config) or (commit and needs_packing(config.store))):
        with suppress(OSError):  # the commit stands, and goes out with the next one
            wakeup.wake(config)
    return Recorded(seen, commit, scan)


def _commit_scan(store: Store, seen: Observation, wait: float) -> Recorded:
    change = None

    def decide(head: str) -> Change | None:
        nonlocal seen, change
        index = index_at(store, head)
        index.require_writable()
        seen = seen.at(index)  # another process may have published a later scan while this one waited for the lock
        return (change := _scan_change(seen, store))

    try:
        commit = store.update(decide, wait)
    except HandoffError as error:
        if error.code != "INVALID":
            raise
        return _commit_each_agent(store, seen, wait)
    return Recorded(seen, commit, change)


def _expire(store: Store, seen: Observation, wait: float) -> str | None:
    from handoff.operations.scan.expiring import expiry_change

    try:
        return store.update(lambda head: expiry_change(store, seen._replace(index=index_at(store, head))), wait)
    except HandoffError as error:
        if error.code != "INVALID":  # an odd card from another writer must not stop every commit
            raise
        return None


def _commit_each_agent(store: Store, seen: Observation, wait: float) -> Recorded:
    """Commits the snapshots one by one. An invalid one becomes a problem, and is published as a failed scan."""
    commit, problems = None, []

    def update(plan: Callable[[Observation, Store, str], Change | None], agent: str) -> str | None:
        return store.update(lambda head: plan(seen._replace(index=index_at(store, head)), store, agent), wait)

    for agent in seen.local.snapshots:
        try:
            commit = update(_scan_change, agent) or commit
        except HandoffError as error:
            if error.code != "INVALID":
                raise
            problems.append(problem(snapshot_path(agent, seen.config.host), error))
            commit = update(_failure_change, agent) or commit
    return Recorded(seen._replace(problems=tuple(problems)), commit, None)


def _failure_change(seen: Observation, store: Store, agent: str) -> Change | None:
    """Keeps other machines from answering GO on the last valid snapshot."""
    config = seen.config
    old = seen.index.snapshots.get((agent, config.host))
    kept = old or snapshots.new_snapshot(agent, config.host, config.now)
    failed = snapshots.as_failed(kept, seen.local.labels(agent)[0], config.now)
    if not snapshots.worth_committing(failed, old, ()):
        return None
    return snapshot_change(store, seen, [failed], "Failed scan")


def _signs_change(store: Store, seen: Observation, head: str) -> Change | None:
    """Logs which of the tasks' owners on this machine have stopped, or are at work again."""
    host = seen.config.host
    found = {log_path(card["id"], host): entry for card, entry in signs(seen.local, index_at(store, head).cards)}
    files = {path: store.appended(head, path, [entry]) for path, entry in found.items()}
    told = ", ".join(f"{entry['actor']} is {entry['type']}" for entry in found.values())
    return Change(f"Owners on {host}: {told}", files) if files else None


def _is_unsent(config: Config) -> bool:
    return bool(remote_url(config.store)) and has_unsent(config)


def _scan_change(seen: Observation, store: Store | None, only: str | None = None) -> Change | None:
    return snapshot_change(store, seen, due, "Scan") if (due := seen.due(only)) else None


def snapshot_change(store: Store | None, seen: Observation, new: list[Snapshot], verb: str) -> Change:
    """New snapshots and the events that they imply, under a subject that tells the news in `git log`."""
    from handoff.index.writing import snapshot_files
    from handoff.operations.scan.events import log_files

    files: dict[str, bytes | None] = {**withdrawn_digests(store, seen, new)} if store else {}
    summaries = []
    for snapshot in new:
        agent, host = key = snapshot["agent"], snapshot["host"]
        old = seen.index.snapshots.get(key)
        events = list(_events(seen, old, snapshot, is_scan=verb == "Scan"))
        files |= snapshot_files(snapshot) | log_files(store, seen.index.head, agent, host, events)
        known = {(s["id"], s["stopped_at"]) for s in old["sessions"]} if old else set()
        news = Counter(e["type"] for e in events if e["type"] != "stopped" or (e["session_id"], e["at"]) not in known)
        told = ", ".join(f"{number} {kind.replace('_', ' ')}" for kind, number in news.items())
        summaries.append(f"{agent} has {snapshot['blocked_count']} blocked" + (f" ({told})" if told else ""))
    return Change(f"{verb} on {host}: {', '.join(summaries)}", files)


def _events(seen: Observation, old: Snapshot | None, new: Snapshot, is_scan: bool) -> Iterator[Event]:
    """A stop that leaves by age keeps the outcome that history shows for it."""
    from handoff.operations.scan.events import events_between, lapse_of, stop_events

    agent, host = new["agent"], new["host"]
    aged = _leaving_by_age(seen, old) if old and is_scan else []
    rest = old and snapshots.without_ids(old, {stop["id"] for stop in aged})
    yield from events_between(seen.config, rest, new, seen.local.files(agent) if is_scan else {})
    for stop in aged:
        yield from stop_events([stop])
        is_taken = card_of(seen.index.cards, Actor(agent, stop["id"], host), stop["stopped_at"])
        is_dismissed = (agent, host, stop["id"], stop["stopped_at"]) in dismissals(in_force(seen.index.marks))
        if not (is_taken or is_dismissed or stop.get("continued_in")):
            yield lapse_of(stop)


def _leaving_by_age(seen: Observation, old: Snapshot) -> list[Session]:
    """The published blocked sessions that have aged, and to which nothing has happened since."""
    aged, found = seen.aged_stops(old["agent"]), seen.local.snapshots[old["agent"]]["sessions"]
    unchanged = {(s["id"], s["stopped_at"]) for s in found if s["id"] in aged}
    return [s for s in old["sessions"] if s["state"] == "blocked" and (s["id"], s["stopped_at"]) in unchanged]


def withdrawn_digests(store: Store, seen: Observation, new: list[Snapshot]) -> dict[str, None]:
    """This host's digests on main that it no longer shares, once the `new` snapshots are there."""
    config, head = seen.config, seen.index.head
    own = {s["agent"]: s for s in [*seen.index.of_host(config.host), *new] if s["host"] == config.host}
    shared = {
        digest_path(agent, config.host, session["id"])
        for agent, snapshot in (own.items() if config.shares_conversations() else ())
        for session in snapshot["sessions"]
        if is_recent(session, config.now)
    }
    paths = store.files(head) if head else ()
    return dict.fromkeys(p for p in paths if is_digest(p) and writer_of(p) == config.host and p not in shared)


def _write_latest(seen: Observation) -> None:
    listing = build_listing(seen.fleet(), unfinished=True)
    if forgotten := forgotten_here(seen.config):  # the scan may be older than an order
        listing["sessions"] = forgotten.without_sessions(listing["sessions"], {})
        listing = forgotten.value(listing)
    # Not indented: that would take the slow encoder, on every run.
    system.replace_file(seen.config.path("latest.json"), (json.dumps(listing, ensure_ascii=False) + "\n").encode())
    system.replace_file(seen.config.path("latest.md"), listing_markdown(listing).encode())
    wakeup.await_sessions(seen.config, [s["id"] for own in seen.local.snapshots.values() for s in own["sessions"]])
    wakeup.fence_sessions(seen.config, list(_fenced(seen)))


def _fenced(seen: Observation) -> Iterator[str]:
    """This machine's sessions that someone may take over, or has. Every other session's prompts cost nothing."""
    for snapshot in seen.local.snapshots.values():
        yield from (session["id"] for session in snapshot["sessions"])
    for card in seen.index.cards:
        if card["status"] not in ENDED:
            yield from (
                name.partition(":")[2] for name in (card["owner"], *(former["actor"] for former in card["former"]))
            )


def _write_latest_if_free(seen: Observation) -> None:
    """Whoever holds the lock, or has committed since, writes a newer one. A read-only home keeps the old one."""
    try:
        with system.Lock(seen.config.path("index.lock"), wait=0):
            if read_ref(seen.config.store) == seen.index.head:
                _write_latest(seen)
    except OSError:
        return
