"""Opens `continue` where the person is, from a hook or a command inside a client, which has no terminal of its own."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from typing import Any, NamedTuple

from handoff.agents.agent import Agent
from handoff.agents.detection import without_markers
from handoff.base import system
from handoff.errors import HandoffError
from handoff.home import windows
from handoff.home.config import Config
from handoff.operations.continuing import locating, panes
from handoff.operations.continuing.locating import Located


class Opened(NamedTuple):
    has_begun: bool  # if not, the person has a command to run
    where: str  # the end of a sentence that says so


def open_beside(config: Config, agent: Agent, folder: str, arguments: list[str], may_end: bool = True) -> Opened:
    """Opens it in the client's place or in a pane, or leaves the command. Unless it `may_end`, the client stays."""
    try:
        window = locating.window_of(agent, folder)
    except locating.SeveralWindows:
        message = f"You have just typed in several windows of {agent.title}. Send this again, to say which is meant."
        raise HandoffError("WINDOW_UNCLEAR", message) from None
    if window and may_end and window.request_path and windows.send(window.request_path, arguments):
        return Opened(True, " in this terminal.")
    if window and window.terminal and panes.terminal_of_pane(window.env) == window.terminal:
        panes.open_pane(config, without_markers(window.env), folder, [["continue", *arguments]])
        return Opened(True, " in a new pane.")
    command = system.command_line(["handoff", "continue", *arguments])
    if window and window.terminal and may_end:
        _end_and_leave(window, f"To go on, run: {command}")
        return Opened(False, f" takes one command, once {agent.title} has closed: {command}")
    return Opened(False, f" takes one command, in a terminal: {command}")


def _end_and_leave(window: Located, line: str) -> None:
    """Has `hook/closing.py` do that, since the client must first get its hook's answer."""
    order = json.dumps([os.getpid(), window.pid, window.terminal, line])
    streams: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    subprocess.Popen([sys.executable, "-P", "-m", "handoff.hook.closing", order], **streams, **system.OWN_GROUP)
