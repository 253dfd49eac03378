"""Takes spent tasks and marks out of the tree.

A host deletes only its own logs and marks, which no merge brings back. It first writes into its own history what the
card said of its sessions. The card goes last, once every host that had a part in the task has done that.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from handoff.agents.jsonl import record
from handoff.base.times import stamp
from handoff.home import records, state_db
from handoff.index.layout import Change, card_path, log_path, marks_path
from handoff.operations.scan.events import log_files, task_events
from handoff.operations.scan.observation import Observation
from handoff.rules import expiry
from handoff.rules.actors import HUMAN

if TYPE_CHECKING:
    from handoff.formats.model import Card, Event, Mark
    from handoff.index.store import Store


def expiry_change(store: Store, seen: Observation) -> Change | None:
    fleet, head, host = seen.fleet(), seen.index.head or "", seen.config.host
    files: dict[str, bytes | None] = {}
    closing: list[Card] = []
    marks: list[Mark] = []
    for card in expiry.spent_tasks(fleet, seen.index.snapshots.values()):
        awaited = expiry.hosts_of(card) - expiry.closed_by(fleet.marks, card)
        if host not in expiry.hosts_of(card) or not _holds_its_logs(store, head, card):
            continue
        if host in awaited:
            closing.append(card)
        logs = {path for path in store.files(head) if path.startswith(f"tasks/{card['id']}/log/")}
        own = log_path(card["id"], host)
        if awaited <= {host} and logs <= {own}:
            files |= {card_path(card["id"]): None, card_path(card["id"], "md"): None}
        elif host in awaited:
            marks.append(_closed_mark(seen, card))
        files[own] = None
    if closing and not _note_closed_stops(seen, closing):
        return None
    files = {path: None for path in files if path in store.files(head)}
    files |= _history_of(store, head, closing)
    files |= _marks_file(store, head, expiry.spent_marks(fleet, seen.index.marks), marks)
    return Change(f"Expire old entries on {host}", files) if files else None


def _holds_its_logs(store: Store, head: str, card: Card) -> bool:
    """A line that came after the card was last written exists only in its log."""
    return bool(record(store.read(head, card_path(card["id"]))).get("applied", {}) == card["applied"])


def _closed_mark(seen: Observation, card: Card) -> Mark:
    mark: Mark = {"type": expiry.CLOSED, "mark": os.urandom(8).hex(), "at": stamp(seen.config.now)}
    return {**mark, "host": seen.config.host, "task": card["id"], "through": expiry.end_of(card)}


def _note_closed_stops(seen: Observation, cards: list[Card]) -> bool:
    """Without its card, a session that is still stopped on disk would look like open work again."""
    config = seen.config
    try:
        with state_db.changing(config, records.CLOSED_STOPS) as closed:
            for card in cards:
                for party in expiry.parties(card):
                    if party.session and not party.is_person and party.host in (None, config.host):
                        closed[str(party)] = max(expiry.end_of(card), closed.get(str(party), ""))
    except OSError:
        return False
    return True


def _history_of(store: Store, head: str, cards: list[Card]) -> dict[str, bytes]:
    host = store.config.host
    events: dict[str, list[Event]] = {}
    for agent, place, event in (logged for card in cards for logged in task_events(card)):
        if place == host and agent != HUMAN and event["session_id"]:
            events.setdefault(agent, []).append(event)
    return {path: data for agent in events for path, data in log_files(store, head, agent, host, events[agent]).items()}


def _marks_file(store: Store, head: str, spent: set[str], new: list[Mark]) -> dict[str, bytes | None]:
    path = marks_path(store.config.host)
    lines = store.appended(head, path, new).splitlines(keepends=True)
    kept = [line for line in lines if str(record(line).get("mark")) not in spent] if spent else lines
    return {path: b"".join(kept) or None} if new or kept != lines else {}
