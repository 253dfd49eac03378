"""Runs handoff's commands in a new tmux pane, as if they were typed in the shell that has a given environment.

tmux would give the pane its server's variables, and any that are passed to it stand on a command line. So the
environment, the folder and the commands go through a named pipe, which `hook/pane.py` reads.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress

from handoff.base import programs
from handoff.base.text import headline
from handoff.errors import HandoffError
from handoff.home.places import Places

_TIME_TO_OPEN = 10
_MESSAGE_MS = 8000  # tmux does not redraw its panes meanwhile, unless a key is pressed


def is_in_tmux(env: Mapping[str, str]) -> bool:
    return bool(env.get("TMUX") and env.get("TMUX_PANE") and hasattr(os, "mkfifo") and programs.find("tmux", env))


def terminal_of_pane(env: Mapping[str, str]) -> str | None:
    """Returns the device of the pane that `env` names. An editor that was started from a pane inherits that name."""
    with suppress(HandoffError):
        return _tmux(env, "display-message", "-p", "-t", env["TMUX_PANE"], "#{pane_tty}") if is_in_tmux(env) else None
    return None


def show_message(env: Mapping[str, str], text: str) -> None:
    """Shows a text for some seconds in the status line of each terminal that is attached to the pane's session."""
    for client in _tmux(env, "list-clients", "-t", env["TMUX_PANE"], "-F", "#{client_name}").splitlines():
        _tmux(env, "display-message", "-c", client, "-d", str(_MESSAGE_MS), text)


def open_pane(places: Places, env: Mapping[str, str], folder: str, commands: list[list[str]]) -> None:
    """Opens a pane beside the one that `env` names, in which the commands run one after the other."""
    if sys.platform == "win32":
        raise _not_opened("Windows has no tmux")
    if places.env.get("HANDOFF_HOME"):  # a hook's line may name it, and the client's environment not
        env = {**env, "HANDOFF_HOME": places.home}
    pipe = places.path("state", f"pane-{os.urandom(8).hex()}")
    os.makedirs(os.path.dirname(pipe), 0o700, exist_ok=True)
    os.mkfifo(pipe, 0o600)
    try:
        _split(env, [sys.executable, "-P", "-m", "handoff.hook.pane", pipe])
        with open(_opened_for_writing(pipe), "w", encoding="utf-8") as file:
            json.dump({"env": dict(env), "folder": folder, "commands": commands}, file)
    finally:
        os.unlink(pipe)


def _split(env: Mapping[str, str], command: list[str]) -> None:
    """Splits the pane where both halves have room for a client, and otherwise opens a window."""
    pane = env["TMUX_PANE"]
    shape = _tmux(env, "display-message", "-p", "-t", pane, "#{pane_width} #{pane_height} #{window_id}")
    width, height, window = shape.split()
    if int(width) >= 140:
        _tmux(env, "split-window", "-h", "-t", pane, *command)
    elif int(height) >= 20:
        _tmux(env, "split-window", "-v", "-t", pane, *command)
    else:
        _tmux(env, "new-window", "-a", "-t", window, *command)


def _opened_for_writing(pipe: str) -> int:
    """Returns a descriptor once the pane's process is reading."""
    if sys.platform == "win32":
        raise _not_opened("Windows has no named pipes of this kind")
    deadline = time.monotonic() + _TIME_TO_OPEN
    while time.monotonic() < deadline:
        with suppress(OSError):
            descriptor = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
            os.set_blocking(descriptor, True)
            return descriptor
        time.sleep(0.005)
    raise _not_opened("handoff did not start in it")


def _tmux(env: Mapping[str, str], *words: str) -> str:
    command = [programs.find("tmux", env) or "tmux", *words]
    try:
        done = subprocess.run(
            command, env=env, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_TIME_TO_OPEN
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise _not_opened(str(error)) from None
    if done.returncode or ("-p" in words and not done.stdout.strip()):
        raise _not_opened(done.stderr or "tmux does not know this pane")
    return done.stdout.strip()


def _not_opened(cause: str) -> HandoffError:
    return HandoffError("PANE_FAILED", f"No tmux pane could be opened: {headline(cause, 200)}.")
