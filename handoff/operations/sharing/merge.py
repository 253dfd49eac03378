"""Merges two trees of the index. Each kind of path has a rule, so a merge never conflicts."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handoff.agents.jsonl import record
from handoff.errors import HandoffError
from handoff.formats.load import load
from handoff.index.layout import Entry, is_safe, kind_of, writer_of
from handoff.index.remote import in_store
from handoff.index.store import Store
from handoff.index.writing import snapshot_files
from handoff.rules import snapshots

if TYPE_CHECKING:
    from handoff.formats.model import Snapshot

Files = dict[str, bytes | Entry | None]


def merged(store: Store, base: str | None, ours: str, theirs: str, host: str) -> Files:
    """What to change in `theirs` so that it also holds `ours`. `host`'s own files cannot be taken from it."""
    old, mine, other = store.files(base) if base else {}, store.files(ours), store.files(theirs)
    old = old | _taken_from_us(store, base, ours, theirs, host) if base else old
    files: Files = {}
    for path in sorted({*mine, *old}):
        here, there, own = mine.get(path), other.get(path), writer_of(path) == host
        if here == there or not is_safe(path) or path in files:
            continue
        changed_here, changed_there = here != old.get(path), there != old.get(path)
        if not changed_there or (there is None and (changed_here or own)):
            files[path] = here
        elif path.endswith(".jsonl") and (changed_here or own):
            files[path] = union(store.read(theirs, path), store.read(ours, path))
        elif kind_of(path) == "card" and changed_here:
            # Both sides can differ only after a rewind. A card is never merged: the later revision stands.
            if _revision(store, ours, path) > _revision(store, theirs, path):
                files |= {name: mine.get(name) for name in (path, path.removesuffix("json") + "md")}
        elif kind_of(path) == "snapshot" and (changed_here or own):
            both = _both(load_snapshot(store, ours, path), load_snapshot(store, theirs, path), own, changed_here)
            files |= snapshot_files(both) if both else {}
    return {path: new for path, new in files.items() if not _same(store, theirs, path, new)}


def _taken_from_us(store: Store, base: str, ours: str, theirs: str, host: str) -> dict[str, Entry]:
    """Returns the files that `theirs` has from a copy of one of our commits, and that we have changed again since."""
    old, mine = store.files(base), store.files(ours)
    return {
        path: entry
        for path, entry in store.files(theirs).items()
        if entry not in (old.get(path), mine.get(path))
        and writer_of(path) == host
        and in_store(store.config, "log", "-1", "--format=%H", f"--find-object={entry.id}", f"{base}..{ours}").text
    }


def _same(store: Store, commit: str, path: str, new: bytes | Entry | None) -> bool:
    return store.read(commit, path) == new if isinstance(new, bytes) else store.files(commit).get(path) == new


def _revision(store: Store, commit: str, path: str) -> int:
    revision = record(store.read(commit, path)).get("revision")
    return revision if isinstance(revision, int) else 0


def union(first: bytes, second: bytes) -> bytes:
    lines = first.splitlines()
    seen = set(lines)
    return b"".join(line + b"\n" for line in [*lines, *(line for line in second.splitlines() if line not in seen)])


def load_snapshot(store: Store, commit: str, path: str) -> Snapshot | None:
    try:
        snapshot: Snapshot = load("snapshot", store.read(commit, path), path)
    except HandoffError:
        return None
    return snapshot


def _both(mine: Snapshot | None, other: Snapshot | None, own: bool, changed_here: bool) -> Snapshot | None:
    """Joins two machines' versions of one snapshot, as when both published it. None keeps the remote's."""
    if not mine or not other:
        return mine
    if not changed_here:
        return None
    if own or mine["generated_at"] > other["generated_at"]:
        return snapshots.with_reports_of(mine, other)
    return snapshots.with_reports_of(other, mine)
