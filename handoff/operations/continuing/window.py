"""A client in this terminal, which gives way to the next agent when the person hands over from inside it.

`run AGENT` starts here, so this imports nothing that a scan needs.
"""

from __future__ import annotations

import os
import signal
import subprocess
from collections.abc import Callable, Sequence

from handoff.agents import agent_named
from handoff.agents.agent import Agent
from handoff.agents.detection import without_markers
from handoff.agents.spelling import registered_name
from handoff.base import programs, terminal
from handoff.base.signals import handled
from handoff.base.terminal_job import TerminalJob
from handoff.errors import HandoffError
from handoff.home import hook_log, installs, windows
from handoff.home.config import Config

_PASSED_ON = ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
_NAP = 0.03


class Window:
    """`start` starts the client, with the variables that it is given."""

    def __init__(self, config: Config, start: Callable[[dict[str, str]], subprocess.Popen[bytes]]) -> None:
        self._path = windows.new_path(config)
        self._job = TerminalJob(lambda: start({windows.VARIABLE: self._path}), windows.VARIABLE, self._path)
        self.process: subprocess.Popen[bytes] | None = self._job.process
        self.failure = ""
        self.asked: list[str] = []  # the arguments of the `continue` that the person has asked for

    def has_ended(self, wait: float) -> bool:
        """Waits that many seconds for its end, and brings that about if the person has handed over."""
        for _ in range(max(1, round(wait / _NAP))):
            has_exited = self._job.has_ended(_NAP)
            if request := windows.take(self._path):
                self.asked = request.arguments
                terminal.let_answer(request.sender)
                self._job.end()
            if has_exited or request:
                return True
        return False

    def pass_on(self, number: int) -> None:
        self._job.pass_on(number)

    def close(self) -> None:
        self._job.close()


def run_client(
    config: Config, typed: str, arguments: Sequence[str], say: Callable[[str], None]
) -> tuple[int, list[str]]:
    """Runs an agent's program with the person's arguments, until it exits or the person hands over.

    Returns its exit status, which is negative for a signal, and what the person asked for.
    """
    agent, env = _agent(config, typed)
    words = agent.interactive_command(None)
    if not (program := programs.find(words[0], env)):
        raise HandoffError("PROGRAM_NOT_FOUND", f"{words[0]} is not on the PATH.", "A shell's alias does not count.")
    if agent.folders and not (hook_log.last_run(config, agent.name) or agent.name in dict(installs.noted(config))):
        say(f"Nothing is offered at {agent.title}'s limit until you run `handoff hooks install`.")

    def start(mark: dict[str, str]) -> subprocess.Popen[bytes]:
        try:
            line = programs.command([program, *words[1:], *arguments], env)
            return subprocess.Popen(line, env=env | mark, close_fds=False)
        except OSError as error:
            raise HandoffError("PROGRAM_NOT_FOUND", f"{words[0]} could not be started: {error}") from None

    received: list[int] = []
    with handled(_PASSED_ON, lambda number, frame: received.append(number)):
        window = Window(config, start)
        passed_on = 0
        try:
            while not window.has_ended(_NAP):
                for number in received[passed_on:]:
                    passed_on += 1
                    window.pass_on(number)
        finally:
            window.close()
    endings = [number for number in received if signal.Signals(number).name in ("SIGTERM", "SIGHUP")]
    if window.asked and endings:  # handoff itself was told to end, so no next agent starts
        return -endings[0], []
    assert window.process
    return window.process.returncode, window.asked


def _agent(config: Config, typed: str) -> tuple[Agent, dict[str, str]]:
    """Returns the agent, and the environment in which it has the account that was named."""
    if (name := registered_name(typed)) and agent_named(name).launch:
        return agent_named(name), without_markers(config.env)
    from handoff.agents.configured import agent_for
    from handoff.agents.roots import account_variables
    from handoff.operations.install.successors import asked
    from handoff.operations.tasks import launch

    question = asked(config, typed)
    agent = agent_for(config, question.agent)
    place = launch.Command([], config.env.get("PWD") or os.getcwd(), account_variables(config, agent, question.account))
    return agent, launch.environment(config, place)
