"""Puts a terminal right after a full-screen program was ended, and ends such programs."""

from __future__ import annotations

import os
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import psutil

Modes = list[Any]  # as `termios` has them, but with numbers for the special keys, so that JSON can hold them

_TIME_TO_SAVE = 5  # between the request to end and the kill
_TIME_TO_SHOW = 0.1
_RESET = (
    "\x1b[<9u"  # kitty's keyboard modes, of which each screen has its own
    "\x1b7\x1b[r\x1b8"  # the scrolling region, with the cursor left in its place
    "\x1b[?1049h\x1b[?1049l"  # the other screen. Leaving it without being on it would move the cursor
    "\x1b[<9u\x1b[>4;0m\x1b[?1l\x1b>"  # keys
    "\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1007l"  # the mouse
    "\x1b[?1004l\x1b[?2004l\x1b[?2026l\x1b[?2031l"  # focus, pasting, held output and changes of theme
    "\x1b[?7h\x1b[0m\x1b[0 q\x1b[?25h"  # wrapping, colours and the cursor
)


def modes_of(descriptor: int) -> Modes:
    if sys.platform == "win32":
        return []
    import termios

    *flags, keys = termios.tcgetattr(descriptor)
    return [*flags, [key if isinstance(key, int) else ord(key) for key in keys]]


def restore(descriptor: int, modes: Modes) -> None:
    """Switches off what a program may have switched on, and sets the modes if given. The terminal may be gone."""
    with suppress(OSError):
        os.write(descriptor, _RESET.encode())
    if modes and sys.platform != "win32":
        import termios

        with suppress(termios.error):
            termios.tcsetattr(descriptor, termios.TCSANOW, modes)


def notify(device: str, text: str) -> None:
    """Asks a terminal for a desktop notification, which leaves its screen as it is. Not every terminal has them."""
    if sys.platform == "win32":
        return
    with suppress(OSError), open(os.open(device, os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK), "wb", 0) as file:
        file.write(f"\x1b]9;{text}\x07".encode())


def reads_keys(device: str) -> bool:
    """Returns whether a program takes the terminal's keys one by one, as a client with a person at it does."""
    if sys.platform == "win32":
        return False
    import termios

    flags = os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK
    with suppress(OSError, termios.error), open(os.open(device, flags), "rb") as file:
        return not termios.tcgetattr(file)[3] & termios.ICANON
    return False


def let_answer(pid: int) -> None:
    """Waits until a hook has ended, and its client has shown the answer. A hook that is killed refuses nothing."""
    import psutil

    with suppress(psutil.Error):
        _wait_for([psutil.Process(pid)], _TIME_TO_SAVE)
    time.sleep(_TIME_TO_SHOW)


def end(processes: list[psutil.Process]) -> None:
    """Asks the processes to end, and kills those that do not."""
    import signal

    import psutil

    for process in processes:
        with suppress(psutil.Error):
            process.terminate()
            if sys.platform != "win32":
                process.send_signal(signal.SIGCONT)  # it may be suspended
    for process in _wait_for(processes, _TIME_TO_SAVE):
        with suppress(psutil.Error):
            process.kill()
    _wait_for(processes, _TIME_TO_SAVE)


def _wait_for(processes: list[psutil.Process], seconds: float) -> list[psutil.Process]:
    """Returns those that are still there. Unlike `psutil.wait_procs`, it leaves a child's exit status to be read."""
    deadline = time.monotonic() + seconds
    while (left := [process for process in processes if _is_alive(process)]) and time.monotonic() < deadline:
        time.sleep(0.01)
    return left


def _is_alive(process: psutil.Process) -> bool:
    import psutil

    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
