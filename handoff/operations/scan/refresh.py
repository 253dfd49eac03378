"""Scans this machine, commits what changed, and keeps the plain files that other agents read."""

from __future__ import annotations

import json
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from handoff.base import system
from handoff.base.text import scrub
from handoff.errors import HandoffError, problem
from handoff.home import wakeup
from handoff.home.config import Config
from handoff.index.contents import IndexState, index_at
from handoff.index.export import export, is_exported
from handoff.index.layout import Change, log_path, needs_packing, read_ref, remote_url
from handoff.operations.scan.freshness import Fetch, has_unsent
from handoff.operations.scan.headstart import head_start
from handoff.operations.scan.local import LocalScan
from handoff.operations.scan.look import Look
from handoff.operations.scan.presence import signs
from handoff.rules.custody import ENDED
from handoff.rules.fleet import Fleet
from handoff.rules.listing import build_listing
from handoff.rules.markdown import listing_markdown

if TYPE_CHECKING:
    from handoff.formats.model import Snapshot
    from handoff.formats.results import Refreshed
    from handoff.index.store import Store

    Edit = Callable[[Store, IndexState], Change | None]

# A reader would rather answer without publishing than queue behind writers.
_READER_WAIT = 2
_FETCH_WAIT = 3


def observe(config: Config, since: float | None = None) -> Fleet:
    return observed(config, since)[1]


def observed(config: Config, since: float | None = None) -> tuple[Look, Fleet]:
    """A fresh answer, published on the way where that is possible."""
    deadline, fetch = time.monotonic() + _FETCH_WAIT, Fetch(config)
    look = Look(config, since, caches=head_start(config, since))
    look.catch_up(fetch, deadline)
    try:
        _record_if_due(look, _READER_WAIT)
    except HandoffError as error:
        fleet = look.fleet()
        if error.code not in [known["code"] for known in fleet.problems]:
            fleet.problems.append(problem(config.home, error))
        return look, fleet
    return look, look.fleet()


def refresh_if_due(config: Config) -> None:
    """For the worker, which does its own pushing."""
    config.offline = True
    _record_if_due(Look(config), wait=60)


def _record_if_due(look: Look, wait: float) -> None:
    if look.due() or any(signs(look.local, look.index.cards)) or not is_exported(look.config, look.index.head):
        record(look, wait=wait)
    else:
        look.local.save_cache()
        _write_latest_if_free(look)


def refresh(config: Config, dry_run: bool) -> Refreshed:
    look = Look(config)
    commit = None if dry_run else record(look)
    change = (_planned(look) if dry_run else look.committed) or Change("", {})
    files = {path: data.decode() for path, data in change.files.items() if isinstance(data, bytes)}
    return {"commit": commit, "dry_run": dry_run, "files": files, "problems": scrub(look.fleet().problems)}


def _planned(look: Look) -> Change | None:
    from handoff.index.store import Store

    with Store(look.config) as store:
        return _scan_change(look, store)


def record(look: Look, edit: Edit | None = None, wait: float = 60, wake: bool = True) -> str | None:
    """Commits the scan if it is due, then `edit`, and brings `look` up to date. Returns the last commit made."""
    from handoff.index.store import Store

    config = look.config
    look.local.save_cache()
    with Store(config) as store, store.locked(wait):

        def commit_scan(head: str) -> Change | None:
            index = index_at(store, head)
            index.require_writable()
            # Another process may have published a later scan while this one waited for the lock.
            if index.of_host(config.host) != look.index.of_host(config.host):
                look.local = LocalScan(config, index, look.since)
            look.index = index
            look.committed = _scan_change(look, store)
            return look.committed

        def commit_signs(head: str) -> Change | None:
            found = {
                log_path(card["id"], config.host): entry
                for card, entry in signs(look.local, index_at(store, head).cards)
            }
            files = {path: store.appended(head, path, [entry]) for path, entry in found.items()}
            told = ", ".join(f"{entry['actor']} is {entry['type']}" for entry in found.values())
            return Change(f"Owners on {config.host}: {told}", files) if files else None

        commit = store.update(commit_scan, wait)
        commit = (store.update(commit_signs, wait) if look.index.cards else None) or commit

        def commit_edit(head: str) -> Change | None:
            look.index = index_at(store, head)
            return edit(store, look.index) if edit else None

        if edit and (edited := store.update(commit_edit, wait)):
            commit = edited
        look.index = index_at(store, commit) if commit else look.index
        if edit:
            look.local = LocalScan(config, look.index, look.since)
        export(store, look.index.head or "")
        _write_latest(look)
    if wake and not config.offline and (_is_unsent(config) or (commit and needs_packing(config.store))):
        with suppress(OSError):  # the commit stands, and goes out with the next one
            wakeup.wake(config)
    return commit


def _is_unsent(config: Config) -> bool:
    return bool(remote_url(config.store)) and has_unsent(config)


def _scan_change(look: Look, store: Store | None) -> Change | None:
    return snapshot_change(store, look, due, "Scan") if (due := look.due()) else None


def snapshot_change(store: Store | None, look: Look, new: list[Snapshot], verb: str) -> Change:
    """New snapshots and the events that they imply, under a subject that tells the news in `git log`."""
    from handoff.index.writing import snapshot_files
    from handoff.operations.scan.events import events_between, log_files

    files: dict[str, bytes] = {}
    summaries = []
    for snapshot in new:
        agent, host = key = snapshot["agent"], snapshot["host"]
        old = look.index.snapshots.get(key)
        events = list(events_between(look.config, old, snapshot, look.local.files(agent) if verb == "Scan" else {}))
        files |= snapshot_files(snapshot) | log_files(store, look.index.head, agent, host, events)
        known = {(s["id"], s["stopped_at"]) for s in old["sessions"]} if old else set()
        news = Counter(e["type"] for e in events if e["type"] != "stopped" or (e["session_id"], e["at"]) not in known)
        told = ", ".join(f"{number} {kind.replace('_', ' ')}" for kind, number in news.items())
        summaries.append(f"{agent} has {snapshot['blocked_count']} blocked" + (f" ({told})" if told else ""))
    return Change(f"{verb} on {host}: {', '.join(summaries)}", files)


def _write_latest(look: Look) -> None:
    listing = build_listing(look.fleet(), unfinished=True)
    # Not indented: that would take the slow encoder, on every run.
    system.replace_file(look.config.path("latest.json"), (json.dumps(listing, ensure_ascii=False) + "\n").encode())
    system.replace_file(look.config.path("latest.md"), listing_markdown(listing).encode())
    wakeup.await_sessions(look.config, [s["id"] for own in look.local.snapshots.values() for s in own["sessions"]])
    wakeup.fence_sessions(look.config, list(_fenced(look)))


def _fenced(look: Look) -> Iterator[str]:
    """This machine's sessions that someone may take over, or has. Every other session's prompts cost nothing."""
    for snapshot in look.local.snapshots.values():
        yield from (session["id"] for session in snapshot["sessions"])
    for card in look.index.cards:
        if card["status"] not in ENDED:
            yield from (
                name.partition(":")[2] for name in (card["owner"], *(former["actor"] for former in card["former"]))
            )


def _write_latest_if_free(look: Look) -> None:
    """Whoever holds the lock, or has committed since, writes a newer one. A read-only home keeps the old one."""
    try:
        with system.Lock(look.config.path("index.lock"), wait=0):
            if read_ref(look.config.store) == look.index.head:
                _write_latest(look)
    except OSError:
        return
