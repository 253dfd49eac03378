"""The commands that start or resume an agent. They come from its package, never from the index."""

from __future__ import annotations

import os
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, Any, NamedTuple

from handoff.agents import all_agents
from handoff.agents.configured import agent_for, require_startable
from handoff.agents.detection import without_markers
from handoff.base import programs
from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.home.runs import RUN_VARIABLE
from handoff.operations.tasks import files
from handoff.rules import custody
from handoff.rules.fleet import Fleet
from handoff.rules.listing import all_sessions, party
from handoff.rules.refs import resolve


class PromptFile(NamedTuple):
    path: str
    text: str


class Command(NamedTuple):
    words: list[str]
    folder: str
    env: dict[str, str]  # beside the environment that it inherits
    options: Sequence[str] = ()  # those of `words` that a resume needs in this folder
    told: str = ""  # all that the agent is given, in whichever way
    input: str = ""  # goes to its standard input
    file: PromptFile | None = None  # must be written before it starts
    parts: Mapping[str, bytes] = {}  # by path, that file's text in pieces that the client attaches whole
    pictures: Mapping[str, bytes] = {}  # by path


def account_of_work(fleet: Fleet, ref: str, agent: str) -> str | None:
    """Of several accounts with `agent` on this machine, the one in which the work last stopped. It stays there."""
    if len(labels := fleet.labels(agent)) < 2:
        return None
    session, card = resolve(fleet, ref)
    stops = [s for s in all_sessions(fleet) if custody.involves(card, party(s))] if card else [session]
    own = [stop for stop in stops if stop and stop["agent"] == agent and stop.get("account") in labels]
    return max(own, key=lambda stop: stop["stopped_at"])["account"] if own else None


def prepare(config: Config, fleet: Fleet, ref: str, agent: str) -> str:
    """Returns the folder to start in. It runs before the task is taken, so that a refusal changes nothing."""
    require_startable(config, agent)
    require_program(config, agent_for(config, agent).launch[0])
    session, card = resolve(fleet, ref)
    if card:
        return files.locate(config, card["project"])
    assert session
    return files.locate(config, files.project_of(session))


def start(config: Config, command: Command, **options: Any) -> subprocess.Popen[bytes]:
    """`options` are those of `Popen`."""
    program, env = require_ready(config, command), environment(config, command)
    line = programs.command([program, *command.words[1:]], env)
    if command.input:
        options["stdin"] = subprocess.PIPE
    process = subprocess.Popen(line, cwd=command.folder, env=env, **options)
    if command.input:
        threading.Thread(target=_feed, args=(process.stdin, command.input), daemon=True).start()
    return process


def environment(config: Config, command: Command) -> dict[str, str]:
    """Returns all the variables that a command gets. Some clients take their folder from PWD."""
    inherited = {name: value for name, value in without_markers(config.env).items() if name != RUN_VARIABLE}
    env = inherited | {"PWD": command.folder} | command.env
    for name in _back_to_usual(config, command.env):
        del env[name]
    return env


def _feed(pipe: IO[bytes], text: str) -> None:
    """Writes the text and closes the pipe. That blocks until the client reads, and fails if it has exited."""
    with suppress(OSError), pipe:
        pipe.write(text.encode())


def _back_to_usual(config: Config, variables: dict[str, str]) -> set[str]:
    """Those that lead from this shell's folder back to a client's usual one, and are to be unset instead.

    A client may keep its login elsewhere once the variable is set, whatever its value.
    """
    return {
        agent.folder_variable
        for agent in all_agents()
        if agent.folder_variable in variables
        and agent.active_folder(config) != (usual := config.expand(agent.folders[0]))
        and agent.variables_for(config, usual).items() <= variables.items()
    }


def require_ready(config: Config, command: Command) -> str:
    """The program's path."""
    program = require_program(config, command.words[0])
    if not os.path.isdir(command.folder):
        raise HandoffError("PROJECT_NOT_FOUND", f"{command.folder} no longer exists.")
    return program


def find_program(config: Config, name: str) -> str | None:
    return programs.find(name, config.env)


def require_program(config: Config, name: str) -> str:
    if not (program := find_program(config, name)):
        raise HandoffError("PROGRAM_NOT_FOUND", f"{name} is not on the PATH.", "Install it, or add it to the PATH.")
    return program
