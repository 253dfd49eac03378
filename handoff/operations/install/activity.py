"""Notices a client that is in use while its sessions or our hooks show nothing new, as after an upgrade."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from handoff.agents.scan import Scan
from handoff.base.times import CLOCK_SLACK, DAY, HOUR, ago, epoch, stamp
from handoff.formats.results import Check, HookState
from handoff.home import hook_log
from handoff.home.config import Config

_MAX_FILES = 5000
_UPGRADE = "Send it a prompt and run this again. If nothing changes, upgrade handoff, or name the folder in"


def unread(config: Config, agent: str, scans: Sequence[Scan], ours: Sequence[str]) -> Iterator[Check]:
    """A prompt proves that the client is in use. A changed file only suggests it, unless it is one of `ours`."""
    newest, prompted = _newest_session(scans), hook_log.last_prompt(config, agent) or 0
    found = f"the newest session that was read is from {_ago(config, newest)}" if newest else "no session was read"
    fix = f"{_UPGRADE} agents.{agent}.roots."
    if prompted > newest + HOUR:
        message = f"It was given a prompt {_ago(config, prompted)}, but {found}. Its stops may be missed."
        yield {"subject": agent, "status": "fault", "message": message, "fix": fix}
        return
    if not newest:  # the client may only have been set up
        return
    files = (file for scan in scans for file in islice(_files(scan.root, ours), _MAX_FILES))
    changed, path = max((file for file in files if file[0] < config.now + CLOCK_SLACK), default=(0, ""))
    if changed > newest + DAY:
        message = f"{path} changed {_ago(config, changed)}, but {found}. If you have used it since, stops are missed."
        yield {"subject": agent, "status": "note", "message": message, "fix": fix}


def unhooked(config: Config, state: HookState, scans: Sequence[Scan]) -> Iterator[Check]:
    """For hooks that look sound. A project's settings or a policy on a server may still switch them off."""
    if not state["path"] or not os.path.exists(state["path"]):
        return
    newest, last_run = _newest_session(scans), epoch(state["last_run"]) if state["last_run"] else 0
    if newest > max(last_run, os.path.getmtime(state["path"])) + DAY:
        message = f"A session was written {_ago(config, newest)}, but no hook ran for it."
        fix = "Restart it. If that does not help, look for a setting or a policy that switches its hooks off."
        yield {"subject": state["agent"], "status": "note", "message": message, "fix": fix}


def _newest_session(scans: Sequence[Scan]) -> float:
    return max((file.modified for scan in scans for file in scan.files.values()), default=0)


def _ago(config: Config, at: float) -> str:
    return ago(stamp(at), config.now)


def _files(top: str, but: Sequence[str]) -> Iterator[tuple[float, str]]:
    """Their times and paths, the shallowest first. SQLite's readers, ourselves too, touch a `-shm` file."""
    folders = [top]
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.path in but:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                elif not entry.name.endswith("-shm"):
                    yield entry.stat(follow_symlinks=False).st_mtime, entry.path
