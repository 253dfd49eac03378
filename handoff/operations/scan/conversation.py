"""Reads a whole conversation on this host. `list`, `check` and a hook's answer never come here."""

from __future__ import annotations

import hashlib
import math
import os
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from handoff.agents import agent_named
from handoff.agents.cache import VERSION
from handoff.agents.scan import File, Scan
from handoff.base.progress import shown
from handoff.home import hook_log, state
from handoff.home.config import Config
from handoff.home.forgotten import holds_forgotten
from handoff.operations.scan.local import WHOLE_WORK
from handoff.operations.scan.observation import Observation
from handoff.rules.digest import fold, published_work
from handoff.rules.snapshots import RECENT, is_recent

if TYPE_CHECKING:
    from handoff.formats.digest import Digest


@shown("Reading the conversation")
def digest_of(seen: Observation, agent: str, session_id: str) -> Digest | None:
    """Of any session on this host, stopped or not. None if it is not here, is excluded, or cannot be read whole."""
    found = transcript_of(seen, agent, session_id)
    if not found or not (events := (reader := agent_named(agent).reader()).events):
        return None
    scan, file = found
    about = reader.about(scan, session_id, file)
    if about and any(map(seen.config.excludes, about.folders)):
        return None
    path = cache_path(seen.config, f"{agent}/{session_id}")
    key = [VERSION, file.path, file.size, file.modified]
    if (cached := state.load_cache(path)).get("key") != key:
        try:
            cached = {"key": key, "digest": fold(events(scan, session_id, file))}
        except Exception as error:  # the brief then has what the scan found, and says so
            hook_log.log_traceback(seen.config, agent, "conversation", error)
            return None
        if not seen.config.dry_run and not holds_forgotten(seen.config, cached):
            _forget_old(os.path.dirname(path))
            state.save_cache(path, cached)
    digest: Digest = seen.config.without_excluded_names(
        cached["digest"], next(iter(about.folders if about else ()), "")
    )
    return digest if digest["requests"] or digest["recent"] or digest["summary"] else None


def cache_path(config: Config, name: str) -> str:
    return config.path("cache", "digests", f"{hashlib.sha256(os.fsencode(name)).hexdigest()[:32]}.json")


def with_whole_work(seen: Observation, sessions: list[tuple[str, str]]) -> Observation:
    """The same scan, in which these sessions, each an agent and an id, have the `work` of a whole reading."""
    is_changed = False
    for agent, session_id in sessions:
        if found := transcript_of(seen, agent, session_id):
            scan, file = found
            work = published_work(digest) if (digest := digest_of(seen, agent, session_id)) else {}
            is_changed |= file.facts.get(WHOLE_WORK) != work
            scan.remember(file, WHOLE_WORK, work)
    if not is_changed:
        return seen
    if not seen.config.dry_run:
        seen.local.save_cache()
    return seen._replace(local=seen.local.joined_to(seen.index))


def with_stops_read(seen: Observation, room: float = math.inf) -> Observation:
    """Reads the recent stops that have had no whole reading, as far as their transcripts fit in `room` bytes."""
    unread = []
    for agent, snapshot in seen.local.snapshots.items():
        for session in snapshot["sessions"]:
            found = transcript_of(seen, agent, session["id"]) if is_recent(session, seen.config.now) else None
            if found and WHOLE_WORK not in found[1].facts and found[1].size <= room:
                unread.append((agent, session["id"]))
                room -= found[1].size
    return with_whole_work(seen, unread)


def transcript_of(seen: Observation, agent: str, session_id: str) -> tuple[Scan, File] | None:
    """Of copies in several folders of an agent, the last that was written."""
    found = [(scan, file) for scan in seen.local.scans.get(agent, ()) if (file := scan.file_of(session_id))]
    return max(found, key=lambda pair: pair[1].modified, default=None)


def _forget_old(folder: str) -> None:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.stat().st_mtime < time.time() - RECENT:
                os.unlink(entry.path)
