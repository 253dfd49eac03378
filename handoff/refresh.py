"""Scans this machine, commits what changed, and keeps the plain files that other agents read."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from handoff import system, wakeup
from handoff.config import Config
from handoff.errors import HandoffError, problem
from handoff.index.export import export, is_exported
from handoff.index.layout import Change, read_ref, snapshot_path
from handoff.index.view import View, view_of
from handoff.listing import build_listing
from handoff.look import Look
from handoff.markdown import count, listing_markdown, snapshot_markdown
from handoff.picture import Picture
from handoff.survey import Survey
from handoff.text import scrub
from handoff.vocabulary import MAX_BYTES

if TYPE_CHECKING:
    from handoff.index.store import Store
    from handoff.model import Snapshot
    from handoff.results import Refreshed

    Edit = Callable[[Store, View], Change | None]

# A reader would rather answer without publishing than queue behind writers.
_READER_WAIT = 2


def observe(config: Config, since: float | None = None) -> Picture:
    """A fresh answer, published on the way where that is possible."""
    look = Look(config, since)
    try:
        _record_if_due(look, _READER_WAIT)
    except HandoffError as error:
        picture = look.picture()
        if error.code not in [known["code"] for known in picture.problems]:
            picture.problems.append(problem(config.home, error))
        return picture
    return look.picture()


def refresh_if_due(config: Config) -> None:
    _record_if_due(Look(config), wait=60)


def _record_if_due(look: Look, wait: float) -> None:
    if look.due() or not is_exported(look.config, look.view.head):
        record(look, wait=wait)
    else:
        look.survey.save_cache()
        _write_latest_if_free(look)


def refresh(config: Config, dry_run: bool) -> Refreshed:
    look = Look(config)
    commit = None if dry_run else record(look)
    change = (_scan_change(look) if dry_run else look.committed) or Change("", {})
    files = {path: data.decode() for path, data in change.files.items() if isinstance(data, bytes)}
    return {"commit": commit, "dry_run": dry_run, "files": files, "problems": scrub(look.picture().problems)}


def record(look: Look, edit: Edit | None = None, wait: float = 60) -> str | None:
    """Commits the scan if it is due, then `edit`, and brings `look` up to date. Returns the last commit made."""
    from handoff.index.store import Store

    config = look.config
    look.survey.save_cache()
    with Store(config) as store, store.locked(wait):

        def commit_scan(head: str) -> Change | None:
            view = view_of(store, head)
            view.require_writable()
            # Another process may have published a later scan while this one waited for the lock.
            if view.of_host(config.host) != look.view.of_host(config.host):
                look.survey = Survey(config, view, look.since)
            look.view = view
            look.committed = _scan_change(look)
            return look.committed

        commit = store.update(commit_scan, wait)
        if edit and (edited := store.update(lambda head: edit(store, view_of(store, head)), wait)):
            commit = edited
        look.view = view_of(store, commit) if commit else look.view
        if edit:
            look.survey = Survey(config, look.view, look.since)
        export(store, look.view.head or "")
        _write_latest(look)
    return commit


def _scan_change(look: Look) -> Change | None:
    return snapshot_change(due) if (due := look.due()) else None


def snapshot_change(new: Iterable[Snapshot], verb: str = "Scan") -> Change:
    """Each snapshot's JSON and Markdown, which are only ever committed together."""
    files, summaries = {}, []
    for snapshot in map(scrub, new):
        agent, host, blocked = snapshot["agent"], snapshot["host"], snapshot["blocked_count"]
        files[snapshot_path(agent, host)] = data = _json(snapshot)
        if len(data) > MAX_BYTES:
            message = f"The snapshot of {agent} would be larger than the limit of {MAX_BYTES >> 20} MiB."
            raise HandoffError("INVALID", message, "Leave out old sessions and long text.")
        files[snapshot_path(agent, host, "md")] = snapshot_markdown(snapshot).encode()
        summaries.append(f"{agent} has {count(blocked, 'blocked session')}")
    return Change(f"{verb} on {host}: {', '.join(summaries)}", files)


def _json(value: object) -> bytes:
    return (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode()


def _write_latest(look: Look) -> None:
    listing = build_listing(look.picture(), unfinished=True)
    # Not indented: that would take the slow encoder, on every run.
    system.replace_file(look.config.path("latest.json"), (json.dumps(listing, ensure_ascii=False) + "\n").encode())
    system.replace_file(look.config.path("latest.md"), listing_markdown(listing).encode())
    wakeup.await_sessions(look.config, [s["id"] for own in look.survey.snapshots.values() for s in own["sessions"]])


def _write_latest_if_free(look: Look) -> None:
    """Whoever holds the lock, or has committed since, writes a newer one. A read-only home keeps the old one."""
    try:
        with system.Lock(look.config.path("index.lock"), wait=0):
            if read_ref(look.config.store) == look.view.head:
                _write_latest(look)
    except OSError:
        return
