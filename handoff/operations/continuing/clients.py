"""The three ways in which a started agent is there: in this terminal, as a headless process, or in its own window."""

from __future__ import annotations

import subprocess
import threading
import time
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Protocol, TextIO

from handoff.base import leftovers, system
from handoff.base.text import headline
from handoff.home import run_log, runs, wakeup
from handoff.home.config import Config
from handoff.operations.continuing.starting import Start
from handoff.operations.continuing.window import Window
from handoff.operations.scan.presence import Turn
from handoff.operations.tasks import launch

if TYPE_CHECKING:
    from handoff.formats.continuing import Run

_TIME_TO_SAVE = 5  # between the request to end and the kill
_TIME_TO_WAKE = 60


class Client(Protocol):
    """An agent that was started."""

    process: subprocess.Popen[bytes] | None  # None where the process is not ours
    failure: str  # why it failed, where no exit status says so

    def has_ended(self, wait: float) -> bool:
        """Waits that many seconds for its end."""

    def close(self) -> None:
        """Ends whatever of it is handoff's to end."""


def start(config: Config, run: Run, start: Start, stdout: TextIO | None) -> Client:
    if run.transcript:
        return Woken(config, run, start.command)
    if run.in_terminal:

        def in_terminal(variables: dict[str, str]) -> subprocess.Popen[bytes]:
            return launch.start(config, start.command._replace(env=start.command.env | variables), stdout=stdout)

        return Window(config, in_terminal)
    return Headless(config, run, start.command)


def _exits(process: subprocess.Popen[bytes] | None, wait: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        return not process or process.wait(wait) is not None
    return False


class Headless:
    """It has a process group of its own, which Ctrl-C and a closed terminal do not reach."""

    def __init__(self, config: Config, run: Run, command: launch.Command) -> None:
        marked = command._replace(env=command.env | {runs.RUN_VARIABLE: run.task, runs.ID_VARIABLE: run.id})
        log = runs.path_of(config, run, "log")
        run_log.create(log)
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with ExitStack() as adopting:
            if system.is_own_process():  # a program that calls the API has children of its own
                adopting.enter_context(leftovers.adopting())
            agent = launch.start(config, marked, **streams, **system.OWN_GROUP)
            self._run, self._adopting = run, adopting.pop_all()
        assert agent.stdout
        self.process: subprocess.Popen[bytes] | None = agent
        self.failure, self._pid, self._output = "", agent.pid, agent.stdout
        self._logger = threading.Thread(target=run_log.keep, args=(agent.stdout.fileno(), log), daemon=True)
        self._logger.start()

    def has_ended(self, wait: float) -> bool:
        return _exits(self.process, wait)

    def close(self) -> None:
        """Ends all that it left running too, which would otherwise work beside the next agent."""
        system.kill_group(self._pid, gently=True)
        self.has_ended(_TIME_TO_SAVE)
        system.kill_group(self._pid)
        self.has_ended(_TIME_TO_SAVE)
        with self._adopting:
            end_leftovers(self._run, is_own=system.is_own_process())
        self._logger.join(1)  # handoff's worker may keep the pipe open
        if not self._logger.is_alive():
            self._output.close()


def end_leftovers(run: Run, is_own: bool) -> None:
    """Kills what a headless run has left. The worker that its hooks started is handoff's own, and ends by itself."""
    if run.id:
        worker = ["handoff", "hook", wakeup.WORKER]
        leftovers.end(runs.ID_VARIABLE, run.id, lambda words: words[3:6] == worker, with_descendants=is_own)


class Woken:
    """It is one turn in a window that the person left open, and is followed in its transcript. Nothing ends it."""

    def __init__(self, config: Config, run: Run, command: launch.Command) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self._turn = Turn(run)
        self.failure = _wake(config, command)
        self._deadline = time.monotonic() + _TIME_TO_WAKE

    def has_ended(self, wait: float) -> bool:
        if self.failure:
            return True
        time.sleep(wait)
        try:
            if self._turn.has_ended():
                return True
        except OSError as error:
            self.failure = f"its transcript cannot be read: {error.strerror}"
        if not self._turn.has_begun and time.monotonic() > self._deadline:
            self.failure = "its open window has not taken the message. Go on in that window"
        return bool(self.failure)

    def close(self) -> None:
        """The window is the person's."""


def _wake(config: Config, command: launch.Command) -> str:
    """Returns why the message was not accepted, if it was not."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with launch.start(config, command, **streams) as messenger:
        try:
            said = messenger.communicate(timeout=_TIME_TO_WAKE)[1].decode(errors="replace")
        except subprocess.TimeoutExpired:
            messenger.kill()
            said = "it did not answer"
    if not messenger.returncode:
        return ""
    cause = headline(said, 200) or f"exit status {messenger.returncode}"
    return f"its open window could not be woken ({cause}). Go on in that window, or close it and wait a minute"
