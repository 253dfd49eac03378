"""Scans this machine, commits what changed, and keeps the plain files that other agents read."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from handoff import snapshots, system
from handoff.config import Config
from handoff.errors import HandoffError, problem
from handoff.index.export import export, is_exported
from handoff.index.layout import Change, read_ref, snapshot_path
from handoff.index.view import View, read_view, view_of
from handoff.listing import build_listing
from handoff.markdown import count, listing_markdown, snapshot_markdown
from handoff.picture import Picture, in_force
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


class Look:
    """One commit of the index, and a scan that was begun after that commit was read."""

    def __init__(self, config: Config, since: float | None = None, view: View | None = None) -> None:
        self.config, self.since = config, since
        self.view = view or read_view(config)
        self.survey = Survey(config, self.view, since)
        self.committed: Change | None = None

    def picture(self) -> Picture:
        config = self.config
        known = self.view.snapshots | {(agent, config.host): new for agent, new in self.survey.snapshots.items()}
        return Picture(
            host=config.host,
            now=config.now,
            snapshots=[known[key] for key in sorted(known)],
            marks=in_force(self.view.marks),
            problems=scrub([*self.survey.problems, *self.view.problems]),
            scanned=scrub(self.survey.scanned),
            labels=self.survey.labels,
        )

    def due(self) -> list[Snapshot]:
        """All of this machine's snapshots if any is worth a commit, so that they share one heartbeat."""
        known = self.view.snapshots
        new = [snapshots.for_index(snapshot, self.config.now) for snapshot in self.survey.snapshots.values()]
        changed = any(snapshots.worth_committing(s, known.get((s["agent"], s["host"])), known.values()) for s in new)
        return new if changed else []

    def change(self) -> Change | None:
        return snapshot_change(due) if (due := self.due()) else None


def observe(config: Config, since: float | None = None) -> Picture:
    """A fresh answer, published on the way where that is possible."""
    look = Look(config, since)
    try:
        if look.due() or not is_exported(config, look.view.head):
            record(look, wait=_READER_WAIT)
        else:
            look.survey.save_cache()
            _write_latest_if_free(look)
    except HandoffError as error:
        picture = look.picture()
        if error.code not in [known["code"] for known in picture.problems]:
            picture.problems.append(problem(config.home, error))
        return picture
    return look.picture()


def refresh(config: Config, dry_run: bool) -> Refreshed:
    look = Look(config)
    commit = None if dry_run else record(look)
    change = (look.change() if dry_run else look.committed) or Change("", {})
    files = {path: data.decode() for path, data in change.files.items() if isinstance(data, bytes)}
    return {"commit": commit, "dry_run": dry_run, "files": files, "problems": look.picture().problems}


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
            look.committed = look.change()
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


def _write_latest_if_free(look: Look) -> None:
    """Whoever holds the lock, or has committed since, writes a newer one. A read-only home keeps the old one."""
    try:
        with system.Lock(look.config.path("index.lock"), wait=0):
            if read_ref(look.config.store) == look.view.head:
                _write_latest(look)
    except OSError:
        return
