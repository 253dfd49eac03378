"""Makes the commit that is pushed for main. A team's remote gets one that has nothing of any other project.

Main keeps everything, so that private work goes on here as usual. It takes that commit as a second parent, and so
later merges start from what the remote really has. No other commit of main is then ever pushed.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from handoff.agents.jsonl import record
from handoff.errors import HandoffError
from handoff.index.contents import IndexState, index_at
from handoff.index.layout import (
    MAIN,
    PUSH,
    Change,
    card_path,
    digest_path,
    is_digest,
    kind_of,
    snapshot_path,
    writer_of,
)
from handoff.index.remote import in_store
from handoff.index.store import Store
from handoff.index.writing import snapshot_files
from handoff.operations.sharing.merge import Files
from handoff.operations.sharing.team import Audience
from handoff.rules import snapshots

if TYPE_CHECKING:
    from handoff.formats.model import Card

_KEEP = "Keep the private projects"


def for_main(store: Store, theirs: str | None) -> str:
    """Returns what to push on top of `theirs`, or `theirs` if that has it all. The caller holds the lock."""
    head = store.head() or ""
    commit, main = with_public_side(store, Audience(store.config, index_at(store, head)), head, theirs)
    if main != head and not store.move(MAIN, head, main):
        raise HandoffError("INDEX_BUSY", "Another program changed the index meanwhile.", "Run it again.")
    return commit


def with_public_side(store: Store, audience: Audience, ours: str, theirs: str | None) -> tuple[str, str]:
    """Returns the commit to push for `ours`, and what main must become before that."""
    if not audience.is_team:
        return ours, ours
    private = Private(store, audience, ours, theirs)
    there = store.files(theirs) if theirs else {}
    files: Files = dict.fromkeys(there) | private.public_files()
    changed = {path: new for path, new in files.items() if not _is_there(store, theirs, path, new)}
    if theirs and not changed:
        return theirs, ours
    # `forget` must tell it from the commit of main that was made on the same parent in the same second.
    message = f"{_subject(store, private, ours, theirs)}\n\n{PUSH}: {os.urandom(4).hex()}"
    commit = store.write([theirs] if theirs else [], Change(message, changed))
    return commit, store.write([ours, commit], Change(_KEEP, {}))


def _is_there(store: Store, theirs: str | None, path: str, new: object) -> bool:
    if not theirs:
        return False
    return store.read(theirs, path) == new if isinstance(new, bytes) else store.files(theirs).get(path) == new


def _subject(store: Store, private: Private, ours: str, theirs: str | None) -> str:
    """Returns that of the one commit which is sent, where it names nothing private."""
    since = ["--not", theirs] if theirs else []
    subjects = in_store(store.config, "log", "--no-merges", "--max-count=2", "--format=%s", ours, *since).text
    is_telling = "\n" in subjects or any(name in subjects for name in (*private.tasks, *private.sessions))
    return f"Sync from {store.config.host}" if is_telling or not subjects else subjects


def is_private_task(store: Store, audience: Audience, card: Card, theirs: str | None) -> bool:
    """A task that the remote has already stays shared, since another machine may own it."""
    if audience.has_task(card):
        return False
    there = record(store.read(theirs, card_path(card["id"]))) if theirs else {}
    return (there.get("created_at"), there.get("project")) != (card["created_at"], card["project"])


class Private:
    """What a commit holds of this person's other projects."""

    def __init__(self, store: Store, audience: Audience, ours: str, theirs: str | None) -> None:
        self._store, self._audience, self._ours, self._theirs = store, audience, ours, theirs
        self._index: IndexState = index_at(store, ours)
        self._own = [each for each in self._index.snapshots.values() if audience.people.is_mine(each["host"])]
        private = [card for card in self._index.cards if is_private_task(store, audience, card, theirs)]
        self.tasks = {card["id"] for card in private}
        self._shared_tasks = {card["id"] for card in self._index.cards} - self.tasks
        self.sessions = {stop["id"] for each in self._own for stop in each["sessions"] if not audience.has_stop(stop)}
        self.sessions |= {card["session"]["id"] for card in private if "session" in card}

    def public_files(self) -> Files:
        """Returns the whole tree that the remote may have."""
        store, files = self._store, Files()
        there = store.files(self._theirs) if self._theirs else {}
        for path, entry in store.files(self._ours).items():
            writer = writer_of(path)
            if path.startswith("tasks/") and path.split("/")[1] not in self._shared_tasks:  # or it cannot be read
                files[path] = there.get(path)
            elif entry == there.get(path) or not writer or not self._audience.people.is_mine(writer):
                files[path] = entry
            elif kind_of(path) in ("mark", "event"):
                files[path] = self._public_lines(path) or None
            elif not is_digest(path):
                files[path] = entry
        for snapshot in self._own:
            agent, host = snapshot["agent"], snapshot["host"]
            shared = [stop for stop in snapshot["sessions"] if self._audience.has_stop(stop)]
            digests = (digest_path(agent, host, stop["id"]) for stop in shared)
            files |= {path: store.files(self._ours).get(path) for path in digests}
            path = snapshot_path(agent, host)
            is_new = host == store.config.host or files[path] != there.get(path)
            if is_new and shared != snapshot["sessions"]:
                accounts = snapshots.accounts_of(snapshot, store.config.account(agent))  # their limits still hold
                files |= snapshot_files(snapshots.with_sessions({**snapshot, "accounts": accounts}, shared))
        return {path: new for path, new in files.items() if new}

    def _public_lines(self, path: str) -> bytes:
        """What the remote has already stays. A line that names only a session goes with those that name its folder."""
        pushed = set(self._store.read(self._theirs, path).splitlines()) if self._theirs else set()
        lines = {line: record(line) for line in self._store.read(self._ours, path).splitlines()}
        hidden = {value.get("session_id") for value in lines.values() if self.is_private(value)} - {None}
        kept = (
            line
            for line, value in lines.items()
            if line in pushed or not (self.is_private(value) or value.get("session_id") in hidden)
        )
        return b"".join(line + b"\n" for line in kept)

    def is_private(self, line: Mapping[str, Any]) -> bool:
        """Returns whether a mark or an event is about another project."""
        carried = line.get("carried")
        repository = carried.get("repository") if isinstance(carried, dict) else line.get("repository")
        if "task" in line:
            return line["task"] not in self._shared_tasks and (bool(carried) or line["task"] in self.tasks)
        if "cwd" in line or carried:
            return not self._audience.has_project(str(line.get("cwd") or ""), repository)
        return line.get("session_id") in self.sessions
