"""Carried work that holds something forgotten. Its code is never altered: the capture goes, and a copy is saved."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from handoff.formats.vocabulary import CARRY_REFS
from handoff.home import cleanup
from handoff.home.config import Config
from handoff.index.contents import index_at
from handoff.index.layout import CAPTURE_FILE, marks_path, read_ref
from handoff.index.rewriting import Rewriter, rewriter_for
from handoff.index.store import Store
from handoff.operations.carry import copies, storage
from handoff.operations.entries import new_mark
from handoff.rules.fleet import in_force, not_undone
from handoff.rules.listing import holds_work

if TYPE_CHECKING:
    from handoff.formats.model import Mark


class Changed(NamedTuple):
    id: str
    ref: str
    old: str
    new: str | None  # None if it goes
    worth_saving: Mark | None  # its mark, if it goes and holds work that somebody may wait for


def held(config: Config) -> dict[str, str | None]:
    """This machine's captures, as commits by their refs."""
    return {(ref := f"{CARRY_REFS}/{id}"): read_ref(config.store, ref) for id in storage.held(config)}


def changed(rewriter: Rewriter, marks: list[Mark], commits: Mapping[str, str | None]) -> list[Changed]:
    """What becomes of captures, given as commits by their refs. Those that stay as they are are left out."""
    found, standing = [], in_force(marks)
    for ref, old in commits.items():
        id = ref.rpartition("/")[2]
        mark = next((mark for mark in marks if mark["type"] == "carry" and mark["mark"] == id), None)
        new = None if not old or (mark and rewriter.cleaner.drops(mark)) else rewriter.history(old)
        if old and new != old:
            kept = new if new and CAPTURE_FILE in rewriter.store.files(new) else None
            is_wanted = mark and not kept and mark in standing and (holds_work(mark) or mark["carried"]["plans"])
            found.append(Changed(id, ref, old, kept, mark if is_wanted else None))
    return found


def save(store: Store, capture: Changed) -> None:
    """From the commit that is at hand, so that it needs no remote. The caller holds the lock."""
    if mark := capture.worth_saving:
        parcel = storage.unpacked(store.read(capture.old, CAPTURE_FILE))
        copies.write(store.config, mark, "taken out of the index by `handoff forget`", parcel)
        cleanup.add(store.config, cleanup.SAVED, copies.folder_for(store.config, mark))


def clean_held(store: Store) -> None:
    """If that is due. It must come before a capture is sent, or erased."""
    config = store.config
    with store.locked(wait=60):
        if cleanup.CAPTURES not in cleanup.noted(config, cleanup.DUE):
            return
        current = index_at(store, store.head() or "").marks
        marks = [*map(json.loads, cleanup.noted(config, cleanup.MARKS)), *storage.unshared(config, current)]
        marks += [mark for mark in not_undone(current) if mark["type"] == "carry" or "drops" in mark]
        for capture in changed(rewriter_for(store), marks, held(config)):
            save(store, capture)
            cleanup.add(config, cleanup.CHANGED, capture.id)
            store.point(capture.ref, capture.new)
        cleanup.note(config, cleanup.MARKS, [])
        cleanup.remove(config, cleanup.DUE, cleanup.CAPTURES)


def withdrawal(store: Store, commit: str, ids: list[str]) -> dict[str, bytes]:
    """The mark that tells every machine not to wait for these captures, if `commit` still announces any."""
    if not (announced := [mark["mark"] for mark in not_undone(index_at(store, commit).marks) if mark["mark"] in ids]):
        return {}
    path = marks_path(store.config.host)
    return {path: store.appended(commit, path, [{**new_mark(store.config, "undo"), "undoes": announced}])}
