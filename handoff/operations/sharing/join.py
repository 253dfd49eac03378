"""Creates the index or joins a shared one. By default it pushes the current state and no earlier commit."""

from __future__ import annotations

import os
import re
from contextlib import nullcontext
from typing import TYPE_CHECKING

from handoff.base.redact import without_credentials
from handoff.errors import HandoffError
from handoff.formats.vocabulary import CARRY_ALWAYS
from handoff.home import identity, state
from handoff.home.config import Config
from handoff.index.contents import IndexState, index_at
from handoff.index.layout import (
    LOCAL,
    MAIN,
    TRACKING,
    Change,
    card_path,
    kind_of,
    marks_path,
    needs_packing,
    read_ref,
    remote_url,
)
from handoff.index.remote import Remote, in_store, merge_base, pack
from handoff.index.store import Store, template
from handoff.index.writing import snapshot_files
from handoff.operations.scan.events import log_files, stop_events
from handoff.operations.scan.observation import Observation, look
from handoff.operations.scan.refresh import record
from handoff.operations.sharing.merge import Files, load_snapshot, union
from handoff.operations.sharing.rehearsal import rehearsal
from handoff.operations.sharing.sync import integrate, remote_of, require_index, sync
from handoff.rules import snapshots
from handoff.rules.actors import named
from handoff.rules.custody import ENDED
from handoff.rules.fleet import dismissals, in_force
from handoff.rules.markdown import count

if TYPE_CHECKING:
    from handoff.formats.model import Snapshot
    from handoff.formats.results import Initialised, Synced

_FIRST_FETCH = 600


def initialise(config: Config, url: str | None, with_history: bool) -> Initialised:
    if with_history and url is None:
        raise HandoffError("BAD_USAGE", "--with-history needs --remote.")
    created = not os.path.exists(config.store)
    url = None if url is None else _full_url(config, url)
    with rehearsal(config) if config.dry_run else nullcontext(config) as used:
        seen = record(look(used)).seen
        shared = [] if url is None else _join(seen, url, with_history)
    shown = without_credentials(url or remote_url(config.store) or "") or None
    return {
        "home": config.home,
        "index": config.store,
        "host": config.host,
        "created": created,
        "remote": shown,
        "shared": shared,
    }


def sync_now(seen: Observation, timeout: float) -> Synced:
    config, seen = seen.config, record(seen).seen
    result: Synced = {"remote": None, "received": False, "sent": False, "pushes": 0, "notes": []}
    if remote := remote_of(config, timeout):
        result = sync(remote)
        # What came in can make a success here worth publishing.
        if result["received"] and record(seen).commit:
            result["pushes"] += sync(remote)["pushes"]
            result["sent"] = True
    if needs_packing(config.store):
        pack(config)
    return result


def _join(seen: Observation, url: str, with_history: bool) -> list[str]:
    """Returns what is, or would be, shared, in plain words."""
    remote = Remote(config := seen.config, url)
    refs = remote.refs()
    theirs = Remote(config, remote.url, _FIRST_FETCH).fetch() if refs else None
    with Store(config) as store, store.locked(wait=60):
        if refs:
            require_index(store, theirs)
        ours = store.head() or ""
        shared = _current_snapshots(store, index_at(store, ours))
        cards = _current_cards(store, ours, theirs, with_history)
        always = [f"The uncommitted code in {top}, at every stop" for top in state.load(config.path(CARRY_ALWAYS))]
        statement = [*always, *_statement(shared, cards, with_history)]
        if config.dry_run:
            return statement
        # The first commit is the same on every machine that started within one second, so it proves no kinship.
        moved_house = bool(theirs and (was := read_ref(config.store, TRACKING)) and merge_base(config, was, theirs))
        if remote.url != remote_url(config.store) and not moved_house:
            store.set_remote(None)
            store.point(TRACKING, None)
            if not with_history:
                _start_afresh(store, ours, theirs, shared, cards)
            elif theirs:
                integrate(store, theirs, [], joining=True)
        if with_history:
            _share_earlier_history(store)
        identity.claim(config, fresh=False)
        store.set_remote(remote.url)
    sync(remote)
    if not refs and os.path.isdir(remote.url):
        # `git init --bare` may have left HEAD on master, and a plain clone would then check out nothing.
        in_store(config, "--git-dir", remote.url, "symbolic-ref", "HEAD", MAIN)
    record(seen)
    return statement


def _full_url(config: Config, url: str) -> str:
    url = url.strip()
    if not url or url.startswith("-") or not url.isprintable():
        raise HandoffError("BAD_USAGE", f"--remote: {url!r} is not a git URL or a path.")
    return url if re.match(r"[^/\\]{2,}:", url) else os.path.abspath(config.expand(url))


def _current_snapshots(store: Store, index: IndexState) -> list[Snapshot]:
    """The snapshots written here, after `exclude`, without those that came from an earlier remote."""
    config = store.config
    earlier = index_at(store, tip).snapshots if (tip := read_ref(config.store, TRACKING)) else {}
    return [
        snapshots.without(snapshot, config.excludes, snapshot["host"])
        for key, snapshot in sorted(index.snapshots.items())
        if snapshot["host"] == config.host or key not in earlier
    ]


def _current_cards(store: Store, ours: str, theirs: str | None, with_history: bool) -> list[str]:
    """The current tasks that were made here, after `exclude`."""
    config = store.config
    earlier = store.files(tip) if (tip := read_ref(config.store, TRACKING)) else {}
    index = index_at(store, ours)
    stopped = {(s["agent"], session["id"]) for s in index.snapshots.values() for session in s["sessions"]}
    cards = []
    for card in index.cards:
        if card_path(card["id"]) in earlier and card["project"]["host"] != config.host != card["owner_host"]:
            continue
        if not config.excludes(card["project"]["folder"]):
            # Without its ended card, a session that is still stopped on disk would look like open work again.
            parties = (
                named(name, None)[:2] for name in (card["owner"], *(former["actor"] for former in card["former"]))
            )
            if card["status"] not in ENDED or stopped.intersection(parties):
                cards.append(card)
        elif card["status"] not in ENDED and not earlier:
            message = f"The open task {card['id']} is in an excluded folder, and a shared index shares every task."
            raise HandoffError("EXCLUDED", message, "Finish or stop it first.")
    outgoing = index.cards if with_history else cards
    for card in outgoing:
        if theirs and card_path(card["id"]) in store.files(theirs) and card_path(card["id"]) not in earlier:
            message = f"The remote has a task {card['id']} too, and a task cannot have two owners."
            raise HandoffError(
                "TASK_EXISTS", message, f"End yours with `handoff stop {card['id']}`, and join without history."
            )
    return [card["id"] for card in cards]


def _statement(shared: list[Snapshot], cards: list[str], with_history: bool) -> list[str]:
    labels = sorted({account["account"] for snapshot in shared for account in snapshot.get("accounts", ())})
    past = "Earlier commits and events are not shared; they stay readable on this machine"
    if with_history:
        past = "Every earlier commit and event, those from before an `exclude` was set too"
    return [
        *(f"{s['agent']} on {s['host']}: {count(len(s['sessions']), 'stopped session')}" for s in shared),
        "For each stopped session, now and later: its title, folder, file paths, branch, remote and times, the start "
        "of its first and latest request, its to-dos, and commands whose outcome is in doubt",
        f"{count(len(cards), 'task')}, and later ones: goal, steps, file names and effects",
        f"Your limits and usage, under your account label{': ' + ', '.join(labels) if labels else ''}",
        past,
    ]


def _start_afresh(store: Store, ours: str, theirs: str | None, shared: list[Snapshot], cards: list[str]) -> None:
    """Main starts again from the remote's tip. The old main goes on a ref that is never pushed."""
    config = store.config
    start = theirs or store.write([], Change("Start the shared index", template()))
    folders = tuple(f"tasks/{id}/" for id in cards)
    files: Files = {path: entry for path, entry in store.files(ours).items() if path.startswith(folders)}
    dismissed = dismissals(in_force(index_at(store, ours).marks))
    marks = [mark for mark in in_force(index_at(store, ours).marks) if mark["type"] == "revoke"]
    for snapshot in shared:
        agent, host = snapshot["agent"], snapshot["host"]
        if there := load_snapshot(store, start, f"agents/{agent}/{host}/snapshot.json"):
            if host != config.host and there["generated_at"] >= snapshot["generated_at"]:
                continue
            snapshot = snapshots.with_reports_of(snapshot, there)
        stops = {s["id"]: dismissed.get((agent, host, s["id"], s["stopped_at"]), []) for s in snapshot["sessions"]}
        marks += [mark for found in stops.values() for mark in found]
        still_open = [s for s in snapshot["sessions"] if not stops[s["id"]]]
        files |= snapshot_files(snapshot) | log_files(store, start, agent, host, stop_events(still_open))
    if marks:
        files[marks_path(config.host)] = store.appended(start, marks_path(config.host), marks)
    new = store.write([start], Change(f"Join from {config.host}", files))
    kept = read_ref(config.store, LOCAL)
    store.point(LOCAL, _with_logs_of(store, ours, kept, "Keep the earlier history") if kept else ours)
    if not store.move(MAIN, ours, new):
        raise HandoffError("INDEX_BUSY", "Another program changed the index meanwhile.", "Run it again.")


def _share_earlier_history(store: Store) -> None:
    kept, ours = read_ref(store.config.store, LOCAL), store.head() or ""
    if kept and store.move(MAIN, ours, _with_logs_of(store, ours, kept, f"Share the history of {store.config.host}")):
        store.point(LOCAL, None)


def _with_logs_of(store: Store, commit: str, other: str, message: str) -> str:
    logs = [path for path in store.files(other) if kind_of(path) in ("event", "mark")]
    files = {path: union(store.read(commit, path), store.read(other, path)) for path in logs}
    return store.write([commit, other], Change(message, files))
