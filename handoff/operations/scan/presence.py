"""What this machine can tell about the sessions that own tasks: that they are still at work, or have ended."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from handoff.base.times import MINUTE, epoch
from handoff.operations.scan.local import LocalScan
from handoff.rules.custody import ENDED, owner_of
from handoff.rules.progress import new_entry

if TYPE_CHECKING:
    from handoff.formats.model import Card, LogEntry

_RENEW_AFTER = 20 * MINUTE


def signs(local: LocalScan, cards: list[Card]) -> Iterator[tuple[Card, LogEntry]]:
    config = local.config
    for card in cards:
        owner = owner_of(card)
        if card["status"] in ENDED or owner.host != config.host or owner.is_person or not owner.session:
            continue
        file = local.files(owner.agent).get(owner.session)
        replied = min(file.facts.get("replied", 0), config.now) if file else 0
        active, ended = epoch(card["active_at"]), _ended_at(config.path("state", "ended", owner.session))
        if ended >= max(active, int(replied)):
            if not card.get("owner_ended"):
                yield card, new_entry(card, "ended", owner, ended)
        elif replied - active > (1 if card.get("owner_ended") else _RENEW_AFTER):
            yield card, new_entry(card, "active", owner, replied)


def _ended_at(marker: str) -> float:
    """The session-end hook leaves the marker, and the next prompt in that session removes it."""
    return os.path.getmtime(marker) if os.path.isfile(marker) else 0
