"""Fetches, merges and pushes, and repeats that after a random pause if another machine pushed first."""

from __future__ import annotations

import random
import time
from typing import TYPE_CHECKING

from handoff.base.redact import without_credentials
from handoff.errors import HandoffError
from handoff.formats.load import load
from handoff.home import cleanup
from handoff.home.config import Config
from handoff.index.contents import index_at
from handoff.index.export import export
from handoff.index.layout import INFO, MAIN, TRACKING, Change, kind_of, read_ref, remote_url, snapshot_path, writer_of
from handoff.index.refusals import Lasting
from handoff.index.remote import TIMEOUT, Remote, contains, in_store, merge_base
from handoff.index.signing import send, with_arrived_copies
from handoff.index.store import Store
from handoff.index.writing import snapshot_files
from handoff.operations.scan import freshness
from handoff.operations.sharing import following, outgoing
from handoff.operations.sharing.merge import Files, load_snapshot, merged

if TYPE_CHECKING:
    from handoff.formats.results import Synced

PATIENCE = 240  # seconds of losing races before giving up
_LONGEST_PAUSE = 12
_MAX_FETCHES = 5
_MERGE = "Merge on"
NOT_AN_INDEX = (
    "NOT_AN_INDEX",
    "The remote holds something other than a handoff index.",
    "Give `handoff init --remote` a new repository, empty or with only a README or a licence, or an existing index.",
)


def remote_of(config: Config, timeout: float = TIMEOUT) -> Remote | None:
    return Remote(config, url, timeout) if (url := remote_url(config.store)) else None


def sync(remote: Remote) -> Synced:
    result: Synced = {
        "remote": without_credentials(remote.url),
        "received": False,
        "sent": False,
        "pushes": 0,
        "notes": [],
    }
    try:
        _exchange(remote, result)
    except HandoffError as error:
        if remote.is_joined():
            freshness.note_failure(remote.config, error)
        raise
    freshness.note_push(remote.config)
    return result


def _exchange(remote: Remote, result: Synced) -> None:
    config, race = remote.config, Race()
    while True:
        theirs, received = pull(remote, result["notes"])
        result["received"] |= received
        ours = read_ref(config.store)
        remote.require_joined()
        if not ours or contains(config, theirs, ours):
            result["sent"] = bool(result["pushes"])  # the reply to the last push was lost
            return
        with Store(config) as store, store.locked(wait=60):
            ours, main = outgoing.for_main(store, theirs), store.head()
        if ours == theirs:
            freshness.note_all_sent(config, main)
            result["sent"] = bool(result["pushes"])
            return
        race.judge(theirs)
        result["pushes"] += 1
        sent, failure, notes = send(remote, ours, theirs)
        if not failure:
            result["notes"] += notes
            track(remote, sent, is_copy=sent != ours)
            if main != ours:
                freshness.note_all_sent(config, main)
            result["sent"] = True
            return
        race.lost(theirs, failure)


class Race:
    """Tells a push that lost to another machine, which is worth repeating, from one that keeps failing."""

    def __init__(self) -> None:
        self._began = self._round_began = time.monotonic()
        self._losses: list[tuple[str | None, HandoffError]] = []

    def judge(self, tip: str | None) -> None:
        """Raises the last failure if the remote's tip shows that nobody else was the cause."""
        lasting = [(before, failure) for before, failure in self._losses if isinstance(failure, Lasting)]
        # A forge may have its own words for a lost race, so a refusal counts at once only if the tip stood still.
        if lasting and (lasting[-1][0] == tip or len(lasting) > 2):
            raise lasting[-1][1]
        in_vain = [failure for before, failure in self._losses if before == tip]
        if len(in_vain) > (2 if in_vain and in_vain[-1].code == "REMOTE_REFUSED" else 0):
            raise in_vain[-1]
        if time.monotonic() - self._began > PATIENCE:
            raise HandoffError("REMOTE_REFUSED", "Other machines kept pushing first.", "Run it again.")

    def lost(self, tip: str | None, failure: HandoffError) -> None:
        """Notes a failed push. After a refusal it pauses, the longer the more losses and the slower the round."""
        self._losses.append((tip, failure))
        if failure.code == "REMOTE_REFUSED" and not isinstance(failure, Lasting):
            spent = time.monotonic() - self._round_began
            time.sleep(random.uniform(0, min(_LONGEST_PAUSE, spent * 2 ** min(10, len(self._losses)))))
        self._round_began = time.monotonic()


def pull(remote: Remote, notes: list[str]) -> tuple[str | None, bool]:
    """Fetches and merges. Returns the remote's tip, and whether it brought anything new."""
    config, received = remote.config, False
    for _ in range(_MAX_FETCHES):
        known, theirs = read_ref(config.store, TRACKING), remote.fetch()
        if theirs == known:
            break
        with Store(config) as store, store.locked(wait=60):
            remote.require_joined()
            if not following.is_stale_fetch(store, known, theirs):
                received = _take_in(store, known, theirs, notes)
                break
    else:
        raise HandoffError("INDEX_BUSY", "Other programs kept changing the index.", "Run it again.")
    freshness.note_fetch(config)
    return theirs, received


def _take_in(store: Store, known: str | None, theirs: str | None, notes: list[str]) -> bool:
    if known and not contains(store.config, theirs, known) and not following.adds_orders(store, theirs, known):
        notes.append("The remote was rewound or replaced. What it lost is being pushed again.")
    received = False
    if theirs:
        following.receive(store, known, theirs)
        if received := integrate(store, theirs, notes):
            index_at(store, head := store.head() or "")
            export(store, head)
    store.point(TRACKING, theirs)
    return received


def track(remote: Remote, commit: str, is_copy: bool = False) -> None:
    """Notes that the remote took `commit`. Main follows it if it is a signed copy of drafts, or a claim."""
    with Store(remote.config) as store, store.locked(wait=60):
        remote.require_joined()
        if not following.is_stale_push(store, commit):
            if is_copy and integrate(store, commit, []):
                export(store, store.head() or "")
            store.point(TRACKING, commit)
            return
    pull(remote, [])


def require_index(store: Store, commit: str | None) -> None:
    try:
        load("index", store.read(commit, INFO) if commit else b"", INFO)
    except HandoffError as error:
        if error.code == "INDEX_TOO_NEW":
            raise HandoffError("INDEX_TOO_NEW", f"The remote index cannot be used. {error}", error.hint) from None
        raise HandoffError(*NOT_AN_INDEX) from None


def integrate(store: Store, theirs: str, notes: list[str], joining: bool = False) -> bool:
    """Brings `theirs` into main. The caller holds the lock. Whether main moved."""
    while (new := merge_of(store, ours := store.head() or "", theirs, notes, joining)) != ours:
        if store.move(MAIN, ours, new):
            return True
    return False


def merge_of(store: Store, ours: str, theirs: str, notes: list[str], joining: bool) -> str:
    """A commit that holds both. It moves no ref."""
    config = store.config
    base = merge_base(config, ours, theirs)
    if base not in (ours, theirs) and (swapped := with_arrived_copies(config, ours, theirs)) != ours:
        ours, base = swapped, merge_base(config, swapped, theirs)
    if base == theirs:
        return ours
    if not base or store.files(theirs).get(INFO) != store.files(ours).get(INFO):
        require_index(store, theirs)
    if not joining and following.adds_orders(store, theirs, ours):
        return following.carried_over(store, ours, theirs)
    host, moved = config.host, {}
    if base and not joining and (clash := _written_by_a_twin(store, base, ours, theirs)):
        config.host_name.give_up(config)
        moved = _moved(store, ours, theirs, host)
        note = f"Another machine also publishes {clash}, so this one is now {config.host}."
        notes.append(note)
    files = merged(store, base, ours, theirs, config.host) | moved
    if not files and base == ours:
        return theirs
    if not joining and (draft := _lone_draft(store, base, ours)) and draft.files == files:
        return store.write([theirs], draft)
    return store.write([theirs, _without_lost_merge(store, ours, theirs)], Change(f"{_MERGE} {config.host}", files))


def _lone_draft(store: Store, base: str | None, ours: str) -> Change | None:
    """Our one commit since `base`, if it has only this host's files. Making it again spares the history a merge."""
    subject, parents = store.describe(ours)
    if not base or parents != [base]:
        return None
    old, mine = store.files(base), store.files(ours)
    files = {path: mine.get(path) for path in {*old, *mine} if mine.get(path) != old.get(path)}
    return Change(subject, files) if set(map(writer_of, files)) == {store.config.host} else None


def _without_lost_merge(store: Store, ours: str, theirs: str) -> str:
    """The commit to merge: `ours`, or its own side if `ours` is a merge whose push lost."""
    subject, parents = store.describe(ours)
    lost = subject == f"{_MERGE} {store.config.host}" and len(parents) == 2 and not contains(store.config, theirs, ours)
    return parents[1] if lost and contains(store.config, theirs, parents[0]) else ours


def _written_by_a_twin(store: Store, base: str, ours: str, theirs: str) -> str | None:
    """A scan under our name that we never made, as after a disk was cloned."""
    if cleanup.noted(store.config, cleanup.RETURNED):  # our own scans from before they were rewritten would seem so
        return None
    for path, entry in store.files(theirs).items():
        if (
            kind_of(path) == "snapshot"
            and writer_of(path) == store.config.host
            and entry != store.files(base).get(path)
        ):
            made_here = in_store(store.config, "log", "-1", "-m", "--format=%H", f"--find-object={entry.id}", ours).text
            if not made_here and "scanner" in (load_snapshot(store, theirs, path) or ()):
                return path
    return None


def _moved(store: Store, ours: str, theirs: str, old_host: str) -> Files:
    """Leaves the old name's snapshots to the twin, and keeps ours under the new name."""
    files: Files = {}
    for snapshot in index_at(store, ours).of_host(old_host):
        paths = (snapshot_path(snapshot["agent"], old_host, ending) for ending in ("json", "md"))
        files |= {path: entry for path in paths if (entry := store.files(theirs).get(path))}
        files |= snapshot_files({**snapshot, "host": store.config.host})
    return files
