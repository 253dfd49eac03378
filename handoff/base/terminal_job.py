"""A program that has this terminal, as if the shell had started it. It is in our process group; nothing is emulated.

A watchdog outlives a kill of this process. It then ends the program, from which the shell has taken the terminal.
"""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from handoff.base import terminal

if TYPE_CHECKING:
    import psutil

SIGNALLED = 128  # a wrapper whose program a signal has ended exits with more than this
_NAP = 0.03


class TerminalJob:
    """`start` must give the program the variable, by which the processes behind a wrapper are found."""

    def __init__(self, start: Callable[[], subprocess.Popen[bytes]], variable: str, value: str) -> None:
        self._mark = variable, value
        self._terminal = _open_terminal()
        self._modes = terminal.modes_of(self._terminal) if self._terminal else []
        self._watchdog = self._start_watchdog()
        try:
            self.process = start()
        except BaseException:
            self._let_go()
            raise

    def has_ended(self, wait: float) -> bool:
        """Waits that many seconds for its end. If it suspends itself, so does this process, for the shell to see."""
        deadline = time.monotonic() + wait
        while not self._has_exited() and time.monotonic() < deadline:
            time.sleep(_NAP)
        return self.process.returncode is not None

    def pass_on(self, number: int) -> None:
        """Sends it a signal that this process got, unless the keyboard has sent that to both."""
        is_from_keyboard = number in (signal.SIGINT, getattr(signal, "SIGQUIT", None))
        if sys.platform != "win32" and not (is_from_keyboard and self._terminal):
            self.process.send_signal(number)

    def end(self) -> None:
        """Ends it, and leaves the terminal as it was before."""
        import psutil

        if sys.platform == "win32":
            with suppress(psutil.Error):
                own = psutil.Process(self.process.pid)
                terminal.end([own, *own.children(recursive=True)])
        else:
            running = [psutil.Process(self.process.pid)] if self.process.returncode is None else []
            terminal.end(list({*running, *_members(os.getpgrp(), *self._mark)}))
        self.process.wait()
        if self._terminal:
            terminal.restore(self._terminal, self._modes)

    def close(self) -> None:
        """Waits for its end. After a signal it could not tidy up, so this does."""
        if not 0 <= self.process.wait() <= SIGNALLED:
            self.end()
        self._let_go()

    def _has_exited(self) -> bool:
        if sys.platform == "win32" or not self._terminal or self.process.returncode is not None:
            return self.process.poll() is not None
        pid, status = os.waitpid(self.process.pid, os.WNOHANG | os.WUNTRACED)
        if pid and os.WIFSTOPPED(status):
            os.kill(os.getpid(), signal.SIGTSTP)  # with no shell to resume us, the system ignores this
            os.kill(pid, signal.SIGCONT)
        elif pid:
            self.process.returncode = os.waitstatus_to_exitcode(status)
        return self.process.returncode is not None

    def _start_watchdog(self) -> subprocess.Popen[bytes] | None:
        """It is a shell that waits for the end of its input, so it costs a millisecond and no memory to speak of."""
        if sys.platform == "win32" or not self._terminal:
            return None
        order = json.dumps([os.getpgrp(), *self._mark, self._modes])
        command = ["/bin/sh", "-c", 'read line; exec "$@"', "sh", sys.executable, "-P", "-m", __name__, order]
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=self._terminal, stderr=subprocess.DEVNULL, start_new_session=True
        )

    def _let_go(self) -> None:
        if self._watchdog:
            self._watchdog.kill()
            self._watchdog.communicate()
        if self._terminal:
            os.close(self._terminal)
        self._watchdog = self._terminal = None


def _open_terminal() -> int | None:
    """Returns a descriptor for the terminal that the program will draw on, if there is one."""
    return next((os.dup(stream) for stream in (1, 2) if os.isatty(stream)), None)


def _members(group: int, variable: str, value: str) -> list[psutil.Process]:
    """Returns the processes of the group that have the variable. A pipeline's other programs lack it."""
    import psutil

    found: list[psutil.Process] = []
    if sys.platform == "win32":
        return found
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            if os.getpgid(pid) == group and (process := psutil.Process(pid)).environ().get(variable) == value:
                found.append(process)
    return found


if __name__ == "__main__":
    group, variable, value, modes = json.loads(sys.argv[1])
    terminal.end(_members(group, variable, value))
    terminal.restore(1, modes)
