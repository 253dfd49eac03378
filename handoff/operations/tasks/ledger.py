"""The two ways to change a task. A card counts only once the remote has accepted it; a log line can wait."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from handoff.base.text import scrub
from handoff.errors import HandoffError
from handoff.formats.load import load
from handoff.home import records, state_db
from handoff.home.forgotten import forgotten_here
from handoff.index.contents import IndexState, index_at
from handoff.index.layout import MAIN, Change, card_path, log_path, remote_url
from handoff.index.remote import Remote, contains
from handoff.index.signing import send
from handoff.index.store import Store
from handoff.operations.scan import freshness
from handoff.operations.scan.observation import Observation
from handoff.operations.scan.refresh import record
from handoff.operations.sharing import outgoing
from handoff.operations.sharing.sync import Race, pull, remote_of, track
from handoff.operations.sharing.team import Audience
from handoff.rules.actors import Actor
from handoff.rules.brief import card_markdown
from handoff.rules.custody import owns
from handoff.rules.fleet import Fleet, revoked
from handoff.rules.progress import with_logs

if TYPE_CHECKING:
    from handoff.formats.model import Card, LogEntry

_CLAIM_TIMEOUT = 15
_LOOK_TIMEOUT = 3


class Decision(NamedTuple):
    card: Card
    message: str
    entry: LogEntry | None = None


Decide = Callable[[Fleet], Decision]


class Ledger:
    """Writes one change to a task. `seen` follows the index as it moves."""

    def __init__(self, seen: Observation, actor: Actor) -> None:
        self.config, self.seen, self.actor = seen.config, seen, actor
        self.result: Card

    def claim(self, decide: Decide) -> Card:
        """Decides on the remote's tip, and pushes that one commit. It is never merged: a loser decides again.

        Offline the card is written here with its revision unchanged. A sync then sends it if nobody else has written
        the card meanwhile, and otherwise takes theirs.
        """
        if self.config.offline or not (remote := remote_of(self.config, _CLAIM_TIMEOUT)):
            self.seen = record(self.seen, lambda store, index: self._change(store, index, decide, with_card=True)).seen
            return self.result
        # Publishing first also finds a read-only home, before the network can fail for the same reason.
        self.seen = record(self.seen, wake=False).seen
        try:
            self._race(remote, decide)
        except HandoffError as error:
            if error.code == "REMOTE_UNREACHABLE":
                freshness.note_failure(self.config, error)
            raise
        finally:
            self.seen = record(self.seen).seen
        return self.result

    def note(self, decide: Decide, ask_remote: bool = True) -> Card:
        """Commits here, after a short look at the remote, and leaves the push to the worker."""
        if ask_remote and (remote := remote_of(self.config, _LOOK_TIMEOUT)) and not freshness.is_shunned(self.config):
            self.seen = record(self.seen, wake=False).seen
            try:
                pull(remote, [])
            except HandoffError as error:
                freshness.note_failure(self.config, error)
        alone = not remote_url(self.config.store)
        self.seen = record(self.seen, lambda store, index: self._change(store, index, decide, with_card=alone)).seen
        return self.result

    def _race(self, remote: Remote, decide: Decide) -> None:
        config, race = self.config, Race()
        pushed: str | None = None
        while True:
            try:
                theirs, _ = pull(remote, [])
                if pushed and contains(config, theirs, pushed):
                    return
                race.judge(theirs)
            except HandoffError as error:
                unsure = pushed and error.code == "REMOTE_UNREACHABLE"
                outcome = "The push may have landed: run this again to find out." if unsure else "Nothing was changed."
                raise HandoffError(error.code, f"{error.message} {outcome}", error.hint) from None
            with Store(config) as store, store.locked(wait=60):
                remote.require_joined()
                # Main is the remote's tip plus our own unsent lines and snapshots, so no card there is out of date.
                head = store.head() or ""
                if not (change := self._change(store, index := index_at(store, head), decide, with_card=True)):
                    return
                if outgoing.is_private_task(store, Audience(config, index), self.result, theirs):
                    if store.move(MAIN, head, store.write([head], change)):
                        return
                    continue
                claim = store.write([outgoing.for_main(store, theirs)], change)
            pushed, failure, _ = send(remote, claim, theirs)
            if not failure:
                track(remote, pushed, is_copy=True)
                return
            race.lost(theirs, failure)

    def _change(self, store: Store, index: IndexState, decide: Decide, with_card: bool) -> Change | None:
        index.require_writable()
        fleet = self.seen._replace(index=index).fleet()
        require_welcome(fleet, self.actor)
        card, message, entry = decide(fleet)
        if forgotten := forgotten_here(self.config):
            forgotten.require_storable(card["id"], entry.get("name", "") if entry and "call" not in entry else "")
        for problem in index.problems:
            # What cannot be read may be an unknown effect, so the task can then only be stopped.
            if problem["path"].startswith(f"tasks/{card['id']}/") and card["status"] != "stopped":
                hint = "Mend that file in a clone of the index, or stop the task."
                raise HandoffError("TASK_UNREADABLE", f"{problem['path']}: {problem['message']}", hint)
        if not owns(card, self.actor) and any(old["id"] == card["id"] and owns(old, self.actor) for old in fleet.cards):
            new_owner = records.NewOwner(owner=card["owner"], epoch=card["epoch"])
            state_db.put(self.config, records.GIVEN_UP, card["id"], new_owner)
        files: dict[str, bytes] = {}
        if entry:
            path = log_path(card["id"], self.config.host)
            files[path] = store.appended(index.head or "", path, [entry := scrub(entry)])
            card = with_logs(card, {self.config.host: [entry]})
        elif card in fleet.cards:
            self.result = card
            return None
        if with_card:
            # The nonce makes two identical claims different commits, so that only one of them can land.
            is_provisional = self.config.offline and remote_url(self.config.store)
            revision = card["revision"] if is_provisional else card["revision"] + 1
            card = {**card, "revision": revision, "nonce": os.urandom(8).hex()}
            files |= card_files(card)
        self.result = scrub(card)
        return Change(f"Task {card['id']}: {message}", files)


def card_files(card: Card) -> dict[str, bytes]:
    data = (json.dumps(clean := scrub(card), indent=2, ensure_ascii=False) + "\n").encode()
    load("card", data, card_path(card["id"]))  # nothing is written that a reader would pass over
    return {card_path(card["id"]): data, card_path(card["id"], "md"): card_markdown(clean).encode()}


def require_welcome(fleet: Fleet, actor: Actor) -> None:
    if revoked(fleet.marks, actor.agent):
        hint = f"Ask a person to run `handoff revoke {actor.agent} --undo`."
        raise HandoffError("TASK_CLIENT_REVOKED", f"{actor.agent} has been shut out of all tasks.", hint)
