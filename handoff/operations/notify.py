"""Tells the user's `notify` command each piece of news once."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterator
from typing import TYPE_CHECKING

from handoff.agents import title_of
from handoff.base import git, programs, system
from handoff.base.times import DAY
from handoff.errors import HandoffError
from handoff.home import records, state_db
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
    try:
        with state_db.changing(config, records.NOTIFYING) as notifying:
            since = notifying.setdefault("since", board["generated_at"])
        current = dict(notices(board, since, title_of)) | more
        with state_db.changing(config, records.NOTIFIED) as told:
            for old in told.keys() - current.keys():
                if config.now - told[old] >= _REMEMBER:
                    del told[old]
            key = next((key for key in current if key not in told), None)
            if key:
                told[key] = config.now
    except OSError:
        raise HandoffError("INDEX_READ_ONLY", f"{config.home} cannot be written from here.") from None
    return current[key] if key else None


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
