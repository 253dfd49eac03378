"""`run AGENT`, and the step from one agent to the next in this terminal. Without typer, a client starts sooner."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from typing import NoReturn

from handoff.api import internal
from handoff.cli.printing import note, use_utf8
from handoff.errors import HandoffError

_OWN_OPTIONS = {"--prompt", "--with", "--wait", "--offline", "--help", "-h"}


def run_plainly(words: list[str]) -> None:
    """Runs `AGENT [--] [ARGS]`. It returns for any other form, which is left to the command line proper."""
    agent, *arguments = words or ["-"]
    if agent.startswith("-"):
        return
    if arguments[:1] == ["--"]:
        arguments = arguments[1:]
    elif any(word.partition("=")[0] in _OWN_OPTIONS for word in arguments):
        return
    use_utf8()
    try:
        run_client(agent, arguments)
    except HandoffError as error:
        from handoff.cli.output import fail

        sys.exit(fail(error, as_json=False))


def run_client(agent: str, arguments: Sequence[str]) -> NoReturn:
    """Ends as the client did, also if that was by a signal."""
    status, asked = internal.run_client(agent, arguments, note)
    if asked:
        continue_here(asked)
    if status < 0 and sys.platform != "win32":
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status)


def continue_here(arguments: Sequence[str]) -> NoReturn:
    """Makes this process `handoff continue`. Windows cannot replace a process, so there it waits for one."""
    command = [sys.executable, "-P", "-m", "handoff", "continue", *arguments]
    sys.stdout.flush()
    if sys.platform == "win32":
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)
