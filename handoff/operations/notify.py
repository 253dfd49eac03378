"""Tells the user's `notify` command each piece of news once."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterator
from typing import TYPE_CHECKING

from handoff.base import git, programs, system
from handoff.base.times import DAY, is_epoch, moment
from handoff.errors import HandoffError
from handoff.home import state
from handoff.home.config import Config
from handoff.rules.overview import notices

if TYPE_CHECKING:
    from handoff.formats.results import Board, Notice

_REMEMBER = 30 * DAY
_TIMEOUT = 30


def news(config: Config, board: Board, more: dict[str, Notice]) -> Iterator[Notice]:
    """The notices not yet given. Each is recorded first, so neither a crash nor a second watcher repeats it."""
    while notice := _claim(config, board, more):
        yield notice


def _claim(config: Config, board: Board, more: dict[str, Notice]) -> Notice | None:
    path = config.path("state", "notified.json")
    with system.Lock(config.path("notify.lock"), wait=_TIMEOUT):
        stored = state.load(path)
        since = stored["since"] if _is_stamp(stored.get("since")) else board["generated_at"]
        current = dict(notices(board, since)) | more
        told = {key: at for key, at in _told(stored).items() if key in current or config.now - at < _REMEMBER}
        key = next((key for key in current if key not in told), None)
        updated = {"since": since, "told": told | ({key: config.now} if key else {})}
        if updated != stored and not state.save(path, updated):
            raise HandoffError("INDEX_READ_ONLY", f"{config.home} cannot be written from here.")
    return current[key] if key else None


def _is_stamp(value: object) -> bool:
    return isinstance(value, str) and moment(value) is not None


def _told(stored: dict[str, object]) -> dict[str, float]:
    """When each notice was given."""
    told = stored.get("told")
    return {key: at for key, at in told.items() if is_epoch(at)} if isinstance(told, dict) else {}


def deliver(config: Config, notice: Notice) -> str | None:
    """Runs the `notify` command, without a shell, and returns what went wrong."""
    if not (words := config.settings.get("notify")):
        return None
    name = config.expand(words[0]) if words[0].startswith("~") else words[0]
    if not (program := programs.find(name, config.env)):
        return f"notify: {name} was not found."
    # Windows hands a batch file's arguments to a shell.
    message = [] if programs.is_batch(program) else [notice["message"]]
    env = {name: value for name, value in config.env.items() if name != git.UNATTENDED}  # it may open a terminal
    try:
        done = subprocess.run(
            [program, *words[1:], *message],
            input=json.dumps(notice).encode() + b"\n",
            env={**env, **{f"HANDOFF_{key.upper()}": str(value) for key, value in notice.items()}},
            stdout=subprocess.DEVNULL,
            timeout=_TIMEOUT,
            check=False,
            **system.no_window(),
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"notify: {error}"
    return f"notify: {name} exited with status {done.returncode}." if done.returncode else None
