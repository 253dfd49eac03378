"""Rids this machine of what the orders in force name, once main has gone over. Each step can be repeated."""

import os
from contextlib import suppress

from handoff.base.deleting import remove_tree
from handoff.errors import HandoffError
from handoff.home import cleanup
from handoff.home.config import Config
from handoff.home.forgotten import ids_in_force
from handoff.index import pauses
from handoff.index.damage import REBUILDING, SET_ASIDE
from handoff.index.erasing import erase_here, erase_in_folder, is_folder
from handoff.index.export import export
from handoff.index.layout import LOCAL, MAIN, WAITING, Change, capture_refs, order_path, read_ref, remote_url
from handoff.index.refusals import Lasting, ReadOnly
from handoff.index.remote import REPLACING, Remote, Updates
from handoff.index.rewriting import rewriter_for
from handoff.index.signing import outgoing
from handoff.index.store import Store
from handoff.operations.carry import storage, withdrawing
from handoff.operations.forgetting import home_files
from handoff.operations.scan.observation import look
from handoff.operations.scan.refresh import record
from handoff.operations.sharing.sync import remote_of

TIMEOUT = 600
_MAX_TRIES = 3


def finish(config: Config) -> list[str]:
    """Does the steps that are due, and returns what to tell the person."""
    if config.dry_run or not cleanup.noted(config, cleanup.DUE):
        return []
    notes = []
    with Store(config) as store:
        withdrawing.clean_held(store)
        try:
            if _is_due(config, cleanup.REMOTE):
                _finish_remote(store, remote_of(config, TIMEOUT))
        except HandoffError as error:
            notes.append(f"The remote may still hold something that was forgotten. {error.message}")
        with store.locked(wait=TIMEOUT):
            withdrawing.clean_held(store)  # another order may have come meanwhile
            if is_erasing := _is_due(config, cleanup.INDEX):
                _clean_index(store)
                cleanup.remove(config, cleanup.DUE, cleanup.INDEX)
            if _is_due(config, cleanup.FILES) and home_files.clean(rewriter_for(store).cleaner):
                cleanup.remove(config, cleanup.DUE, cleanup.FILES)
    if is_erasing:
        record(look(config), wake=False)
        notes.append("What `handoff forget` took back is now erased from this machine's index.")
        copies = filter(os.path.exists, cleanup.noted(config, cleanup.SAVED))
        notes += (f"Carried work that held it is saved, as it was, in {folder}." for folder in copies)
    return notes


def _is_due(config: Config, step: str) -> bool:
    return step in cleanup.noted(config, cleanup.DUE)


def _finish_remote(store: Store, remote: Remote | None) -> None:
    """A machine may have sent a capture after the remote was cleaned, and before it learned of that."""
    config = store.config
    orders, ids = ids_in_force(config), cleanup.noted(config, cleanup.CHANGED)
    gone = sorted(set(ids) - set(storage.held(config)))

    def withdrawal(head: str) -> Change | None:
        files = withdrawing.withdrawal(store, head, gone)
        return Change("Withdraw carried work that was forgotten", files) if files else None

    store.update(withdrawal)
    if remote:
        _clean_remote(store, remote, ids, gone)
    with store.locked(wait=60):
        cleanup.remove(config, cleanup.CHANGED, *ids)
        if ids_in_force(config) == orders:
            cleanup.remove(config, cleanup.DUE, cleanup.REMOTE)
            for name in cleanup.TO_DELETE, cleanup.TO_MASK:
                cleanup.remove(config, name, *_left_by_forget(config, name))


def _left_by_forget(config: Config, name: str) -> dict[str, str]:
    """Returns the refs of the captures that have yet to follow main, by their notes."""
    orders = ids_in_force(config)
    return {note: note.partition(" ")[2] for note in cleanup.noted(config, name) if note.partition(" ")[0] in orders}


def _clean_remote(store: Store, remote: Remote, changed: list[str], gone: list[str]) -> None:
    config = store.config
    if standing := pauses.standing_failure(config, REPLACING):
        raise standing
    for tries_left in reversed(range(_MAX_TRIES)):  # another machine may be cleaning too
        updates = _stragglers(store, remote, changed, gone)
        failure = remote.replace(updates) if updates else None
        if not failure or isinstance(failure, ReadOnly):  # a member who may only read has sent nothing
            break
        if isinstance(failure, Lasting) or not tries_left:
            raise failure
    if is_folder(remote.url):
        erase_in_folder(config, remote.url)


def _stragglers(store: Store, remote: Remote, changed: list[str], gone: list[str]) -> Updates:
    """Returns what to do with those of this machine's `changed` captures that hold something forgotten.

    It adds those of any machine that a `forget` here could not move together with main.
    """
    to_delete = _left_by_forget(store.config, cleanup.TO_DELETE).values()
    to_mask = _left_by_forget(store.config, cleanup.TO_MASK).values()
    refs = remote.refs(f"{WAITING}/*", *to_delete, *to_mask, *(ref for id in changed for ref in capture_refs(id)))
    spent = (ref for ref in refs if ref.startswith(WAITING) or ref in to_delete or ref.rpartition("/")[2] in gone)
    updates: Updates = {ref: (refs[ref], None) for ref in spent}
    if not (others := {ref: commit for ref, commit in refs.items() if ref not in updates}):
        return updates
    with store.locked(wait=60):
        cleanup.add(store.config, cleanup.DUE, cleanup.INDEX)  # for what is about to be fetched
    commits = others if remote.bring(list(others)) else {ref: remote.fetch(ref) for ref in others}
    for each in withdrawing.changed(rewriter_for(store), [], commits):
        updates[each.ref] = each.old, each.new and outgoing(remote, each.new, None, None)[0]
    return updates


def _clean_index(store: Store) -> None:
    config, rewriter = store.config, rewriter_for(store)
    if kept := read_ref(config.store, LOCAL):
        store.point(LOCAL, rewriter.history(kept))
    if not remote_url(config.store):
        head = rewriter.history(old := store.head() or "")
        orders = {order_path(order.id): order.published().to_bytes() for order in rewriter.cleaner.forgotten.orders}
        if new := {path: data for path, data in orders.items() if path not in store.files(head)}:
            head = store.write([head], Change(f"Forget on {config.host}", new))
        if not store.move(MAIN, old, head):
            raise HandoffError("INDEX_BUSY", "Another program changed the index meanwhile.", "Run `handoff sync`.")
    for name in "latest.json", "latest.md":
        with suppress(FileNotFoundError):
            os.unlink(config.path(name))
    for name in "cache", SET_ASIDE, REBUILDING:  # a damaged index cannot be cleaned
        remove_tree(config.path(name))
    export(store, store.head() or "")
    store.close()  # Windows would not delete the packs that it has open
    erase_here(config)
