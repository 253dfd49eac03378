"""Finds the terminal in which a session is open, from one of its hooks or commands. In doubt it finds none."""

from __future__ import annotations

import os
import re
import sys
import time
from contextlib import suppress
from pathlib import PurePath
from typing import NamedTuple

import psutil

from handoff.agents.agent import Agent
from handoff.base import system, terminal
from handoff.home import windows
from handoff.operations.tasks import files

# What may stand between a client and us: shells, and the launchers of handoff itself.
_BETWEEN = r"-?(?:(?:ba|da|z|k|fi|c|tc)?sh|pwsh|powershell|cmd|handoff|python[\d.]*)(?:\.exe)?"
_INTERPRETERS = rf"{_BETWEEN}|(?:node|bun)(?:\.exe)?"
_JUST_NOW = 12  # seconds. Linux notes a terminal's input only once in eight


class Located(NamedTuple):
    pid: int  # of the client
    terminal: str  # its device; empty on Windows
    env: dict[str, str]  # as the client was started
    request_path: str | None  # if a handoff has started it, and waits for it


class SeveralWindows(Exception):
    """The person may have typed it in more than one. Their times of input were cleared, so the next try tells."""


def window_of(agent: Agent, folder: str, may_have_waited: bool) -> Located | None:
    """Returns the client that runs us. If that is a server which windows share, the window that was just typed in."""
    with suppress(psutil.Error, OSError):
        client = _own_client(agent)
        if client and agent.is_shared_server(client.cmdline()):
            client = _just_typed_in(agent, folder, may_have_waited)
        if client and (system.WINDOWS or _terminal_of(client)):
            env = client.environ()
            return Located(client.pid, _terminal_of(client), env, _request_path(client, env))
    return None


def own_window(agent: Agent) -> Located | None:
    """Returns the client that runs us, if it has a terminal of its own, and a person can type in it there."""
    with suppress(psutil.Error, OSError):
        client = _own_client(agent)
        if not client or agent.is_shared_server(client.cmdline()):
            return None
        is_headless = any(word in agent.headless[1:] for word in client.cmdline()[1:])
        if not is_headless and terminal.reads_keys(_terminal_of(client)):
            return Located(client.pid, _terminal_of(client), client.environ(), None)
    return None


def is_attended(agent: Agent) -> bool:
    """Returns whether we run for a window, in its own client or in the server that windows share."""
    with suppress(psutil.Error, OSError):
        client = _own_client(agent)
        if client and agent.is_shared_server(client.cmdline()):
            return True
    return own_window(agent) is not None


def is_only_in_server(agent: Agent, session: str, folder: str) -> bool:
    """Returns whether the server that windows share has the session open, and no window is left in its checkout."""
    is_served = False
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if agent.is_shared_server(process.cmdline()):
                is_served |= any(session in os.path.basename(file.path) for file in process.open_files())
    with suppress(psutil.Error, OSError):
        return is_served and not any(files.is_same_checkout(each.cwd(), folder) for each in _windows(agent))
    return False


def runs_us(agent: Agent) -> bool:
    with suppress(psutil.Error, OSError):
        return bool(_own_client(agent))
    return False


def _own_client(agent: Agent) -> psutil.Process | None:
    """Returns the nearest ancestor that is no shell, if its file or package is named after the agent's command."""
    if not agent.launch:
        return None
    for process in psutil.Process().parents():
        if agent.launch[0] in re.split(r"[^a-z0-9]+", "/".join(PurePath(_program_of(process)).parts[-3:])):
            return process
        is_supervisor = "--eval" in process.cmdline()  # some clients run a hook under a script that they pass to node
        if not is_supervisor and not re.fullmatch(_BETWEEN, process.name(), re.IGNORECASE):
            break
    return None


def _program_of(process: psutil.Process) -> str:
    """Returns its path, or that of the script which it interprets."""
    program, *arguments = process.cmdline() or [""]
    if not re.fullmatch(_INTERPRETERS, os.path.basename(program), re.IGNORECASE):
        return program
    for word in arguments:
        if word.lower() in ("-c", "-lc", "-m", "/c", "-command", "--eval"):
            break
        if not word.startswith("-"):
            return word
    return ""


def _just_typed_in(agent: Agent, folder: str, may_have_waited: bool) -> psutil.Process | None:
    """Returns the window that had input, since a server has only the environment of the one that started it.

    A message may wait in a queue while the person types elsewhere. So another checkout's window is the last resort,
    and if the message `may_have_waited`, any earlier input in another window casts doubt.
    """
    everywhere = _windows(agent)
    near = [process for process in everywhere if files.is_same_checkout(process.cwd(), folder)] or everywhere
    typed_in = [process for process in near if _last_input(process) > time.time() - _JUST_NOW]
    if not typed_in:
        return None
    possible = list(filter(_last_input, near)) if may_have_waited else typed_in
    if len(possible) > 1:
        for device in map(_terminal_of, possible):
            os.utime(device, (0, os.stat(device).st_mtime))
        raise SeveralWindows
    return typed_in[0]


def _windows(agent: Agent) -> list[psutil.Process]:
    """Returns the agent's processes that have a terminal, without their wrappers and those that are suspended."""
    found, wrappers = [], set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            is_named = PurePath(_program_of(process)).stem == agent.launch[0]
            is_window = is_named and not agent.is_shared_server(process.cmdline()) and _terminal_of(process)
            if is_window and process.status() != psutil.STATUS_STOPPED:
                wrappers.add(process.ppid())
                found.append(process)
    return [process for process in found if process.pid not in wrappers]


def _last_input(window: psutil.Process) -> float:
    """Returns 0 if the time was cleared, or the terminal is another user's."""
    found = os.stat(_terminal_of(window))
    return found.st_atime if system.is_mine(found) else 0


def _terminal_of(process: psutil.Process) -> str:
    if sys.platform == "win32":
        return ""
    return process.terminal() or ""


def _request_path(client: psutil.Process, env: dict[str, str]) -> str | None:
    """The variable alone proves nothing, since a client that was started by another inherits it."""
    path = env.get(windows.VARIABLE, "")
    parent = windows.parent_of(path)
    if parent not in [process.pid for process in client.parents()]:
        return None
    if sys.platform != "win32" and os.getpgid(client.pid) != os.getpgid(parent):
        return None
    return path
