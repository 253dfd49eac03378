"""Takes into a task what its sessions changed, were told and may have done outside.

A session on this machine is read from its conversation, and any other from the stop that its host published.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from handoff.base.commands import only_runs_handoff
from handoff.base.text import headline, publishable, scrub
from handoff.base.times import epoch, stamp
from handoff.errors import HandoffError
from handoff.home import runs
from handoff.home.forgotten import forgotten_here
from handoff.index.contents import IndexState
from handoff.index.layout import Change, log_path
from handoff.operations.journal import recording
from handoff.operations.journal.checkout import is_undone
from handoff.operations.scan.conversation import digest_of, read_outline, transcript_of
from handoff.operations.scan.observation import Observation
from handoff.operations.scan.refresh import record
from handoff.rules import chain
from handoff.rules.actors import Actor
from handoff.rules.custody import ENDED, owner_of, owns
from handoff.rules.digest import published_work
from handoff.rules.fleet import Fleet
from handoff.rules.launching import with_goal
from handoff.rules.listing import Stops, all_sessions
from handoff.rules.progress import is_same_stop, stints_of, taken_in, with_changes, with_logs

if TYPE_CHECKING:
    from handoff.formats.continuing import Run
    from handoff.formats.digest import Digest
    from handoff.formats.model import Card, LogEntry, RunChanges, Stint, Work
    from handoff.formats.results import ListedSession
    from handoff.index.store import Store

_MAX_FILES = 12  # as in a published stop


def with_stops(seen: Observation, fleet: Fleet, card: Card) -> Card:
    """The card with every stop of its sessions that it lacks."""
    for stint in _stints_due(seen, Stops(all_sessions(fleet)), card):
        card = _with(card, stint, fleet.now)
    return card


def with_leaver(seen: Observation, fleet: Fleet, card: Card, actor: Actor) -> Card:
    """The same, and with all that its owner leaves behind, whether that session has stopped or not."""
    card, owner = with_stops(seen, fleet, card), owner_of(card)
    for run in runs.of_task(seen.config, card["id"]):
        if changes := changes_of(seen, run):
            card = with_changes(card, changes)
    stops = Stops(all_sessions(fleet))
    if owner.is_person or _stop_of(stops, owner):
        return card
    session = actor if not owner.session and owns(card, actor) else owner
    return _with(card, _stint(seen, _stop_of(stops, session), card, session, card["epoch"]), fleet.now)


def catch_up(seen: Observation) -> Observation:
    """Logs the stops that open tasks lack, so that their doubts count before anyone takes the task."""

    def edit(store: Store, index: IndexState) -> Change | None:
        if not (news := _news(seen._replace(index=index))):
            return None
        files = {path: store.appended(index.head or "", path, entries) for path, entries in news.items()}
        return Change(f"Take in what the sessions of tasks did, on {seen.config.host}", files)

    if _news(seen):
        with suppress(HandoffError):  # a home that cannot be written must not cost a reader its answer
            return record(seen, edit).seen
    return seen


def changes_of(seen: Observation, run: Run) -> RunChanges | None:
    """Returns what the journal says of a run on this machine, as far as that may be published."""
    config = seen.config
    if not run.journal or run.state == "not_started" or config.excludes(run.checkout):
        return None
    if (found := recording.changes_so_far(config, run.checkout, run.journal)) is None:
        return None
    paths = [path for path in found if not config.excludes(os.path.join(run.checkout, path))]
    changes: RunChanges = {
        "id": run.id,
        "actor": str(Actor(run.agent, run.session, config.host)),
        "host": config.host,
        "epoch": run.epoch,
        "cwd": publishable(run.checkout),
        "files": [{"path": headline(path), "change": found[path]} for path in paths[:_MAX_FILES]],
        "more": len(paths[_MAX_FILES:]),
    }
    if is_undone(config, run):
        changes["undone"] = True
    file = seen.local.file_of(run.agent, run.session) if run.session else None
    if not (file and run.ended_at and file.facts.get("replied", 0) > epoch(run.ended_at) + 1):
        changes["until"] = run.ended_at or stamp(config.now)
    changes = cast("RunChanges", scrub(changes))
    return forgotten.value(changes) if (forgotten := forgotten_here(config)) else changes


def conversations(seen: Observation, card: Card) -> dict[str, Digest]:
    """By actor, the digests of the task's sessions that are on this machine. They are not published."""
    sessions = (session for session, _ in chain.holders(card) if _is_here(seen, session))
    found = {str(session): digest_of(seen, session.agent, session.session or "") for session in sessions}
    return {actor: digest for actor, digest in found.items() if digest}


def _news(seen: Observation) -> dict[str, list[LogEntry]]:
    """New lines, by the path of their log."""
    host = seen.config.host
    news: dict[str, list[LogEntry]] = {}
    cards = [card for card in seen.index.cards if card["status"] not in ENDED]
    stops = Stops(all_sessions(seen.fleet()) if cards else [])
    for card in cards:
        for stint in _stints_due(seen, stops, card):
            if entries := chain.entries_for(card, stint, seen.config.now):
                news.setdefault(log_path(card["id"], host), []).extend(entries)
                card = with_logs(card, {host: entries})
    return news


def _with(card: Card, stint: Stint, now: float) -> Card:
    for entry in chain.entries_for(card, stint, now):
        card = taken_in(card, entry)
    return card


def _stints_due(seen: Observation, stops: Stops, card: Card) -> Iterator[Stint]:
    """A session's own host reads it even if another has been first, because it sees more."""
    known = {(stint["actor"], stint["stopped_at"]) for stint in stints_of(card)}
    unread = {stint["actor"] for stint in chain.unread(card)}
    for holder, last_epoch in chain.holders(card):
        stop, is_here = _stop_of(stops, holder), _is_here(seen, holder)
        is_new = stop and (str(holder), stop["stopped_at"]) not in known
        if is_new or (is_here and (stop or str(holder) in unread)):
            stint = _stint(seen, stop, card, holder, last_epoch)
            if "work" in stint:
                yield stint


def _stop_of(stops: Stops, session: Actor) -> ListedSession | None:
    own = (stop for stop in stops.of(session) if session.host in (None, stop["host"]))
    return max(own, key=lambda stop: stop["stopped_at"], default=None)


def _is_here(seen: Observation, session: Actor) -> bool:
    scans = seen.local.scans.get(session.agent, ())
    return session.host in (None, seen.config.host) and any(session.session in scan.files for scan in scans)


def _stint(seen: Observation, stop: ListedSession | None, card: Card, session: Actor, last_epoch: int) -> Stint:
    stint: Stint = {"actor": str(session), "host": session.host, "epoch": last_epoch, "stopped_at": None}
    if stop:
        stint |= {"stopped_at": stop["stopped_at"], "cwd": stop["cwd"], "work": stop.get("work", {})}
        # A stop that is read again keeps its epoch, also if its session has had the task back since.
        stint["epoch"] = next((known["epoch"] for known in stints_of(card) if is_same_stop(known, stint)), last_epoch)
    if _is_here(seen, session) and (read := _read(seen, session)):
        stint["cwd"], stint["work"] = read
    if "work" in stint:
        stint["work"] = _cleaned(stint["work"], card["goal"])
    stint = cast("Stint", scrub(seen.config.without_excluded_names(stint)))
    return forgotten.value(stint) if (forgotten := forgotten_here(seen.config)) else stint


def _read(seen: Observation, session: Actor) -> tuple[str, Work] | None:
    """Its folder and its work. None if it is excluded or unreadable."""
    id = session.session or ""
    if not (found := transcript_of(seen, session.agent, id)):
        return None
    scan, file = found
    about = scan.reader.about(scan, id, file)
    if not about or any(map(seen.config.excludes, about.folders)):
        return None
    digest = digest_of(seen, session.agent, id)
    work = _with_attempts(digest) if digest else read_outline(seen.config, scan, id, file)["work"]
    return (publishable(next(iter(about.folders), "")), work) if work else None


def _with_attempts(digest: Digest) -> Work:
    work = published_work(digest)
    for call, doubt in zip(work["unverified"], digest["doubts"], strict=False):
        if doubt["attempt"] > 1:
            call["attempt"] = doubt["attempt"]
    return work


def _cleaned(work: Work, goal: str) -> Work:
    """Without what is handoff's own: the prompt that started the session, and its calls to handoff."""
    calls = [call for call in work.get("unverified", ()) if not only_runs_handoff(call["call"])]
    return {**with_goal(work, goal), "unverified": calls}
