"""Builds a sound index beside a damaged one, from what can still be read and from the remote, and swaps the two.

Nothing in the damaged index is changed, so a rebuild that fails or is killed can be repeated.

It copies each object that still matches its name into a new repository, fetches what is missing, and merges in the
files whose version the remote has never had.
"""

import os
import time
from contextlib import suppress
from typing import Literal, NamedTuple

from handoff.agents.jsonl import record
from handoff.base import deleting, system
from handoff.base.progress import shown
from handoff.errors import HandoffError
from handoff.formats.vocabulary import CARRY_REFS
from handoff.home import cleanup, state
from handoff.home.config import Config
from handoff.home.forgotten import ids_in_force
from handoff.index import membership, pauses, salvage
from handoff.index.contents import index_at
from handoff.index.damage import CURE, REBUILDING, SET_ASIDE, other_copies, plain_damage
from handoff.index.erasing import erase_here, is_whole
from handoff.index.export import export, exported_head
from handoff.index.layout import (
    CAPTURE_FILE,
    LOCAL,
    MAIN,
    TRACKING,
    Change,
    capture_refs,
    card_path,
    kind_of,
    marks_path,
    read_ref,
    remote_url,
    writer_of,
)
from handoff.index.remote import INCOMING, Remote, contains, damaged_objects, in_store
from handoff.index.store import Store
from handoff.operations.scan import freshness
from handoff.operations.sharing import following
from handoff.operations.sharing.merge import merged
from handoff.operations.sharing.sync import require_index
from handoff.rules.fleet import in_force
from handoff.rules.markdown import count

# What a rebuild that needs the remote does: fetch, fail, or make do without it.
Access = Literal["online", "offline", "leaving"]


class _Start(NamedTuple):
    commit: str  # what the new main builds on
    tracking: str | None  # the remote's main, as last seen
    origin: str  # where they came from, in words


@shown("Rebuilding the index")
def rebuild(config: Config, access: Access) -> list[str]:
    """Returns what to tell the person, or nothing if another process has done it meanwhile."""
    scratch = config.with_store(config.path(REBUILDING))
    with Store(scratch) as store, store.locked(salvage.PATIENCE, replacing=config.store):
        try:
            if not (cause := plain_damage(config) or damaged_objects(config)):
                return []
            notes = _Rebuild(config, store, access, cause).run()
            store.close()
            notes += _swap(config, scratch.store)
        finally:
            store.close()
            deleting.remove_tree(scratch.store)
        pauses.clear(config)  # the damage may have passed for a refusal
        with Store(config) as rebuilt:
            export(rebuilt, rebuilt.head() or "")
    return notes


class _Rebuild:
    def __init__(self, config: Config, store: Store, access: Access, cause: str) -> None:
        self.store, self.config, self.access, self.cause = store, store.config, access, cause
        old = config.store if os.path.exists(config.store) else _moved_index(config)
        if old:
            salvage.copy_objects(store, old)
        self.commits = {name for name, kind in salvage.all_objects(self.config).items() if kind == "commit"}
        is_ours = old == config.store or exported_head(config) in self.commits  # else it is some older index
        self.old_refs = salvage.refs_of(old) if old and is_ours else {}
        if not membership.is_kept(config.store):
            self._recall_remote()
        url = remote_url(self.config.store)
        self.remote = Remote(self.config, url) if url else None

    def _recall_remote(self) -> None:
        """Releases that kept no copy of the settings left the address, without its password, in the last listing."""
        match state.load(self.config.path("latest.json")):
            case {"remote": {"url": str(url)}}:
                self.store.set_remote(url)

    def run(self) -> list[str]:
        store, head = self.store, self._last_head()
        start = self._start(head)
        if not head and start.tracking:
            head = self._latest_unsent(start.tracking)
        sources = [salvage.exported_files(self.config), salvage.committed_files(store, head) if head else {}]
        store.point(MAIN, self._with_unsent(start.commit, sources))
        lost = self._restore_refs()
        orders = {order.id for order in following.orders_in(store, start.tracking)}
        if start.tracking and not orders.issubset(ids_in_force(self.config)):
            following.receive(store, None, start.tracking)
            store.point(MAIN, self._with_unsent(start.commit, sources))  # now without what those orders name
        main = store.head() or ""
        # Leaving keeps other machines' entries out by finding them on this ref.
        store.point(TRACKING, start.tracking or (main if self.remote and self.access == "leaving" else None))
        told = f"The index was damaged: {self.cause}. It was rebuilt from {start.origin}."
        if start.commit != head:
            recovered = store.files(main).items() - store.files(start.commit).items()
            told += f" Of what only this machine had, {count(len(recovered), 'file')} could be recovered."
        store.close()
        erase_here(self.config)
        if cause := damaged_objects(self.config):
            raise HandoffError("GIT_FAILED", f"The index is damaged, and a new one is no better: {cause}.")
        return [told, *lost]

    def _last_head(self) -> str | None:
        """The commit that main last had, as far as that can be told without the remote."""
        if self.old_refs.get(MAIN) in self.commits:
            return self.old_refs[MAIN]
        for anchor in exported_head(self.config), self.old_refs.get(TRACKING):
            if anchor in self.commits:
                return salvage.latest_commit(self.store, self.commits, {anchor}, bool(self.remote)) or anchor
        if self.remote or not self.old_refs:  # a guess might share the history from before joining
            return None
        local = self._whole(LOCAL)
        earlier = salvage.reached_by(self.config, local) if local else set()
        return salvage.latest_commit(self.store, self.commits - earlier, None, skips_claims=False)

    def _latest_unsent(self, tip: str) -> str | None:
        """Unrelated indexes can have the same first commit, so building on that proves nothing."""
        sent = salvage.reached_by(self.config, tip)
        anchors = set(in_store(self.config, "rev-list", "--min-parents=1", tip).text.split())
        return salvage.latest_commit(self.store, self.commits - sent, anchors, skips_claims=True)

    def _whole(self, ref: str) -> str | None:
        commit = self.old_refs.get(ref)
        return commit if commit in self.commits and is_whole(self.config, commit) else None

    def _start(self, head: str | None) -> _Start:
        blank, tracking = self.store.head() or "", self._whole(TRACKING) if self.remote else None
        is_own_enough = not self.remote or (head and tracking and contains(self.config, head, tracking))
        if head and is_whole(self.config, head) and is_own_enough:
            return _Start(head, tracking, "its own commits")
        if self.remote and self.access != "leaving" and (tip := self._fetch(self.remote)):
            return _Start(tip, tip, "the remote")
        return _Start(blank, None, "what could still be read, without its earlier commits")

    def _fetch(self, remote: Remote) -> str | None:
        hint = "Run `handoff sync` when the remote answers. If it is gone for good, run `handoff init --leave`."
        message = f"The index is damaged: {self.cause}. Rebuilding it needs the remote."
        if self.access == "offline":
            raise HandoffError("INDEX_BROKEN", message, CURE)
        try:
            remote.refs(MAIN)  # a remote that hangs costs only the usual wait
            tip = Remote(self.config, remote.url, salvage.PATIENCE).fetch()
        except HandoffError as error:
            freshness.note_failure(self.config, error)
            raise HandoffError("INDEX_BROKEN", f"{message} {error.message}", f"{error.hint} {hint}".strip()) from None
        self.store.close()
        if tip:
            require_index(self.store, tip)
        return tip

    def _with_unsent(self, start: str, sources: list[dict[str, bytes]]) -> str:
        """`start`, and merged into it each file in a version that its history has never had."""
        store, host, head = self.store, self.config.host, start
        known, there = salvage.reached_by(self.config, start), store.files(start)

        def is_own_log(path: str) -> bool:  # two tasks' logs can be alike
            return kind_of(path) == "log" and writer_of(path) == host and card_path(path.split("/")[1]) in there

        for files in filter(None, sources):
            cleaned = store.files(store.write([], Change("Recovered", files)))
            if unsent := {path: e for path, e in cleaned.items() if e.id not in known or is_own_log(path)}:
                news = merged(store, None, store.write([], Change("Recovered", unsent)), head, host)
                head = store.write([head], Change(f"Recover what only {host} had", news)) if news else head
        return head

    def _restore_refs(self) -> list[str]:
        """Sets every ref but main and the remote's, and says which could not be."""
        store = self.store
        refs = [ref for ref in self.old_refs if ref not in (MAIN, TRACKING) and not ref.startswith(INCOMING)]
        for ref in refs:
            store.point(ref, self._whole(ref))
        missing = [
            ref for ref in dict.fromkeys([*refs, *self._announced_captures()]) if not read_ref(self.config.store, ref)
        ]
        captures = salvage.loose_captures(store) if missing else {}
        notes = []
        for ref in missing:
            id = ref.rpartition("/")[2]
            if commit := self._earlier_logs() if ref == LOCAL else self._capture(id, captures.get(id)):
                store.point(ref, commit)
            elif ref.startswith(CARRY_REFS):
                notes.append(f"The capture {id} could not be read. Unless it was sent, carry that work again.")
            else:
                notes.append(f"{'The history from before joining' if ref == LOCAL else ref} could not be read.")
        return notes

    def _announced_captures(self) -> list[str]:
        """The refs of this machine's captures, by its marks."""
        store, head = self.store, self.store.head() or ""
        own = {record(line).get("mark") for line in store.read(head, marks_path(self.config.host)).splitlines()}
        marks = in_force(index_at(store, head).marks)
        return [f"{CARRY_REFS}/{mark['mark']}" for mark in marks if mark["type"] == "carry" and mark["mark"] in own]

    def _earlier_logs(self) -> str | None:
        files = salvage.committed_files(self.store, kept) if (kept := self.old_refs[LOCAL]) in self.commits else {}
        return self.store.write([], Change("Recover the earlier history", files)) if files else None

    def _capture(self, id: str, content: bytes | None) -> str | None:
        with suppress(HandoffError):  # it holds something forgotten, or the remote is away
            if content:
                return self.store.write([], Change(f"Capture {id}", {CAPTURE_FILE: content}))
            if self.remote and self.access == "online":
                return next(filter(None, map(self.remote.fetch, capture_refs(id))), None)
        return None


def _moved_index(config: Config) -> str | None:
    return max(other_copies(config), key=os.path.getctime, default=None)


def _swap(config: Config, rebuilt: str) -> list[str]:
    """Puts the new index in the place of the old, and says what became of that."""
    aside = config.path(SET_ASIDE, f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(2).hex()}.git")
    if is_there := os.path.exists(config.store):
        os.makedirs(os.path.dirname(aside), 0o700, exist_ok=True)
        system.patiently(os.rename, config.store, aside)
    system.patiently(os.rename, rebuilt, config.store)
    if is_there and cleanup.INDEX in cleanup.noted(config, cleanup.DUE):
        deleting.remove_tree(config.path(SET_ASIDE))
        return ["The damaged copy was deleted, since it may have held something that was forgotten."]
    return [f"The damaged copy is kept in {aside}."] if is_there else []
