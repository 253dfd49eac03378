"""The commands that start or resume an agent. They come from its package, never from the index."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
from typing import TYPE_CHECKING, NamedTuple, TextIO

from handoff.agents import REGISTRY, agent_named, all_agents
from handoff.agents.detection import without_markers
from handoff.agents.spelling import nearest, suggestion
from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.operations.scan.observation import Observation
from handoff.operations.tasks import files
from handoff.rules import custody
from handoff.rules.fleet import Fleet
from handoff.rules.launching import launch_prompt
from handoff.rules.refs import resolve, session_to_resume

if TYPE_CHECKING:
    from handoff.formats.results import Resumable, Taken


class Command(NamedTuple):
    words: list[str]
    folder: str
    env: dict[str, str]  # beside the environment that it inherits


def resume(seen: Observation, ref: str) -> Resumable:
    session, card = session_to_resume(seen.fleet(), ref)
    if not session or not session.session:
        raise HandoffError(
            "NOT_RESUMABLE", "That task has no stopped session.", f"`handoff take {ref}` continues its work."
        )
    agent, id = session.agent, session.session
    hint = f"`handoff take {card['id'] if card else id}` continues its work in a new session."
    if session.host not in (None, seen.config.host):
        message = f"Only {agent} on {session.host} can resume that session, because its conversation is there."
        raise HandoffError("NOT_RESUMABLE", message, hint)
    for scan in seen.local.scans.get(agent, ()):
        client = agent_named(agent)
        about = client.reader().about(scan, id, scan.files[id]) if id in scan.files else None
        if client.resume and about and about.resumable:
            refused = custody.refusal(card, session) if card else None
            return {
                "command": [*client.resume, id],
                "cwd": about.folders[0] if about.folders else os.getcwd(),
                "env": client.variables_for(seen.config, scan.root),
                "warnings": [f"{refused.code}: {refused.message}"] if refused else [],
            }
    raise HandoffError("NOT_RESUMABLE", f"handoff knows no command that resumes that session of {agent}.", hint)


def prepare(config: Config, fleet: Fleet, ref: str, agent: str) -> str:
    """Returns the folder to start in. It runs before the task is taken, so that a refusal changes nothing."""
    if agent not in (known := [each.name for each in all_agents() if each.launch]):
        meant = None if agent in REGISTRY else nearest(agent)
        hint = f"{suggestion(meant)} It can start: {', '.join(known)}.".strip()
        raise HandoffError("BAD_USAGE", f"handoff cannot start {agent[:80]!r}.", hint)
    require_program(config, agent_named(agent).launch[0])
    session, card = resolve(fleet, ref)
    if card:
        return files.locate(config, card["project"])
    assert session
    return files.locate(config, files.project_of(session))


def run(config: Config, command: Command, stdout: TextIO | None) -> int:
    """Gives the agent the terminal, and returns its exit status."""
    program = require_program(config, command.words[0])
    if not os.path.isdir(command.folder):
        raise HandoffError("PROJECT_NOT_FOUND", f"{command.folder} no longer exists.")
    env = without_markers(config.env) | command.env
    with subprocess.Popen([program, *command.words[1:]], cwd=command.folder, env=env, stdout=stdout) as agent:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is meant for the agent
    return agent.returncode


def require_program(config: Config, name: str) -> str:
    if not (program := shutil.which(name, path=config.env.get("PATH"))):
        raise HandoffError("PROGRAM_NOT_FOUND", f"{name} is not on the PATH.", "Install it, or add it to the PATH.")
    return program


def launch_command(agent: str, taken: Taken) -> list[str]:
    return [*agent_named(agent).launch, launch_prompt(taken)]
