"""Opens `continue` where the person is, from a hook or a command inside a client, which has no terminal of its own."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from typing import Any, NamedTuple

from handoff.agents import agent_named, title_of
from handoff.agents.detection import without_markers
from handoff.base import system
from handoff.base.times import epoch
from handoff.errors import HandoffError
from handoff.home import windows
from handoff.home.config import Config
from handoff.operations.continuing import locating, panes
from handoff.operations.continuing.locating import Located
from handoff.operations.scan.observation import Observation
from handoff.rules.actors import Actor
from handoff.rules.listing import all_sessions, party

_QUEUE_EMPTIED = 3  # seconds after a turn's end, by which a queued message has reached its hook


class Opened(NamedTuple):
    has_begun: bool  # if not, the person has a command to run
    where: str  # the end of a sentence that says so


class Caller(NamedTuple):
    """A session that runs us, and where it is open."""

    session: Actor
    folder: str
    window: Located | None


def locate(seen: Observation, session: Actor, folder: str) -> tuple[Observation, Caller]:
    """Also returns the observation with the window's PATH. A shared server or a login shell gives us another."""
    agent = agent_named(session.agent)
    try:
        window = locating.window_of(agent, folder, _may_have_waited(seen, session))
    except locating.SeveralWindows:
        message = f"You have typed in several windows of {agent.title}. Send this again, to say which is meant."
        raise HandoffError("WINDOW_UNCLEAR", message) from None
    if window and "PATH" in window.env:
        seen = seen._replace(config=seen.config.with_env({**seen.config.env, "PATH": window.env["PATH"]}))
    return seen, Caller(session, folder, window)


def _may_have_waited(seen: Observation, session: Actor) -> bool:
    """Returns whether the message may have been queued behind a turn. Only a stop surely tells when that ended."""
    stops = (stop for stop in all_sessions(seen.fleet()) if party(stop) == session and stop["state"] == "blocked")
    return not any(epoch(stop["stopped_at"]) < seen.config.now - _QUEUE_EMPTIED for stop in stops)


def open_beside(config: Config, caller: Caller, arguments: list[str], may_end: bool = True) -> Opened:
    """Opens it in the client's place or in a pane, or leaves the command. Unless it `may_end`, the client stays."""
    window = caller.window
    if window and may_end and window.request_path and windows.send(window.request_path, arguments):
        return Opened(True, " in this terminal.")
    if window and window.terminal and panes.terminal_of_pane(window.env) == window.terminal:
        panes.open_pane(config, without_markers(window.env), caller.folder, [["continue", *arguments]])
        return Opened(True, " in a new pane.")
    command = system.command_line(["handoff", "continue", *arguments])
    if window and window.terminal and may_end:
        _end_and_leave(window, f"To go on, run: {command}")
        return Opened(False, f" takes one command, once {title_of(caller.session.agent)} has closed: {command}")
    return Opened(False, f" takes one command, in a terminal: {command}")


def _end_and_leave(window: Located, line: str) -> None:
    """Has `hook/closing.py` do that, since the client must first get its hook's answer."""
    order = json.dumps([os.getpid(), window.pid, window.terminal, line])
    streams: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    subprocess.Popen([sys.executable, "-P", "-m", "handoff.hook.closing", order], **streams, **system.OWN_GROUP)
