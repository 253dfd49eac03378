"""Reads a whole conversation on this host. `list`, `check` and a hook's answer never come here."""

from __future__ import annotations

import hashlib
import os
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from handoff.agents import agent_named
from handoff.agents.cache import VERSION
from handoff.agents.scan import File, Scan
from handoff.home import hook_log, state
from handoff.operations.scan.observation import Observation
from handoff.rules.digest import fold
from handoff.rules.snapshots import RECENT

if TYPE_CHECKING:
    from handoff.formats.digest import Digest


def digest_of(seen: Observation, agent: str, session_id: str) -> Digest | None:
    """Of any session on this host, stopped or not. None if it is not here, is excluded, or cannot be read whole."""
    found = _transcript(seen, agent, session_id)
    if not found or not (events := (reader := agent_named(agent).reader()).events):
        return None
    scan, file = found
    about = reader.about(scan, session_id, file)
    if about and any(map(seen.config.excludes, about.folders)):
        return None
    name = hashlib.sha256(os.fsencode(f"{agent}/{session_id}")).hexdigest()[:32]
    path = seen.config.path("cache", "digests", f"{name}.json")
    key = [VERSION, file.path, file.size, file.modified]
    if (cached := state.load_cache(path)).get("key") != key:
        try:
            cached = {"key": key, "digest": fold(events(scan, session_id, file))}
        except Exception as error:  # the brief then has what the scan found, and says so
            hook_log.log_traceback(seen.config, agent, "conversation", error)
            return None
        _forget_old(os.path.dirname(path))
        state.save_cache(path, cached)
    digest: Digest = cached["digest"]
    return digest if digest["requests"] or digest["recent"] or digest["summary"] else None


def _transcript(seen: Observation, agent: str, session_id: str) -> tuple[Scan, File] | None:
    """Of copies in several folders of an agent, the last that was written."""
    found = [(scan, scan.files[session_id]) for scan in seen.local.scans.get(agent, ()) if session_id in scan.files]
    return max(found, key=lambda pair: pair[1].modified, default=None)


def _forget_old(folder: str) -> None:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.stat().st_mtime < time.time() - RECENT:
                os.unlink(entry.path)
