"""What this machine can tell about the sessions that own tasks: which they are, and whether they still work."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from handoff.agents import agent_named, project
from handoff.base.times import MINUTE, epoch
from handoff.formats.vocabulary import BLOCKING_REASONS, SESSION_ID
from handoff.home.config import Config
from handoff.home.unattended import holds
from handoff.operations.scan.local import LocalScan
from handoff.rules.actors import Actor
from handoff.rules.custody import involves, is_open_task, owner_of
from handoff.rules.launching import launched_owner
from handoff.rules.progress import new_entry

if TYPE_CHECKING:
    from handoff.formats.continuing import Run
    from handoff.formats.model import Card, LogEntry

_RENEW_AFTER = 20 * MINUTE
_LATEST = 20  # how many of an agent's sessions are searched for the one that was launched


def signs(local: LocalScan, cards: list[Card]) -> Iterator[tuple[Card, LogEntry]]:
    for card in cards:
        owner = owner_of(card)
        if not is_open_task(card) or owner.is_person:
            continue
        if owner.session and owner.host == local.host:
            yield from ((card, entry) for entry in _sign_of_life(local, card, owner.session))
        elif not owner.session and owner.host in (None, local.host):
            yield from ((card, entry) for entry in islice(_launched(local, card), 1))


def _sign_of_life(local: LocalScan, card: Card, session: str) -> Iterator[LogEntry]:
    config, owner = local.config, owner_of(card)
    file = local.file_of(owner.agent, session)
    replied = min(file.facts.get("replied", 0), config.now) if file else 0
    active, ended = epoch(card["active_at"]), _ended_at(config.path("state", "ended", session))
    if ended >= max(active, int(replied)):
        if not card.get("owner_ended"):
            yield new_entry(card, "ended", owner, ended)
    elif replied - active > (1 if card.get("owner_ended") else _RENEW_AFTER):
        yield new_entry(card, "active", owner, replied)


def _launched(local: LocalScan, card: Card) -> Iterator[LogEntry]:
    """Ties the task to the session that was started on it, once that has had a reply or has met a limit."""
    agent = owner_of(card).agent
    for scan in local.scans.get(agent, ()):
        limited = {stop.id: stop.failure.at for stop in scan.stops if stop.failure.reason in BLOCKING_REASONS}
        for id, file in sorted(scan.files.items(), key=lambda item: -item[1].modified)[:_LATEST]:
            session, at = Actor(agent, id, local.host), file.facts.get("replied") or limited.get(id)
            is_new = re.fullmatch(SESSION_ID, id) and not involves(card, session)
            if at and is_new and launched_owner(scan.first_request(id, file), card):
                yield new_entry(card, "active", session, min(at, local.config.now))


def _ended_at(marker: str) -> float:
    """The session-end hook leaves the marker, and the next prompt in that session removes it."""
    return os.path.getmtime(marker) if os.path.isfile(marker) else 0


def forget_end(config: Config, session: str) -> None:
    """Removes that marker for a session that is about to be resumed, so that it does not end the new claim."""
    with suppress(OSError):
        os.unlink(config.path("state", "ended", session))


def working_in(local: LocalScan, checkout: str, since: float = 0) -> Iterator[Actor]:
    """The sessions that are in the middle of a turn there, and have written since then. A subagent is none."""
    for agent, scans in local.scans.items():
        for scan, id, file in [(each, *item) for each in scans if each.working for item in each.files.items()]:
            if (file.path, file.modified) in scan.working and file.modified >= since:
                about = scan.reader.about(scan, id, file)
                if about and any(_is_checkout(checkout, folder) for folder in about.folders):
                    yield Actor(agent, id, local.host)


def _is_checkout(checkout: str, folder: str) -> bool:
    """A work tree that lies inside another is one of its own."""
    return holds(checkout, folder) and holds(project.work_tree(folder) or checkout, checkout)


class Turn:
    """What a session that was woken has written since."""

    def __init__(self, run: Run) -> None:
        self._run, self._read = run, run.transcript_size

    @property
    def has_begun(self) -> bool:
        """Whether `has_ended` has met a line of it."""
        return self._read > self._run.transcript_size

    def has_ended(self) -> bool:
        with open(self._run.transcript, "rb") as file:
            file.seek(self._read)
            for line in file:
                if not line.endswith(b"\n"):
                    break
                self._read += len(line)
                if agent_named(self._run.agent).ends_turn(line):
                    return True
        return False
