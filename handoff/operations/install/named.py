"""Checks, for `doctor`, that the folders and the agents that config.yaml names are here."""

import os
from collections.abc import Iterator
from typing import Literal

from handoff.agents.configured import absence, agent_for
from handoff.errors import HandoffError
from handoff.formats.results import Check
from handoff.home import unattended
from handoff.home.config import Config
from handoff.operations.install.successors import asked


def checks(config: Config) -> Iterator[Check]:
    """An agent of `continue_with` that is not installed is only a note, since a config may serve several machines."""
    for name in unattended.names_in(config.settings.get("continue_with")) or ():
        yield from _agent(config, "continue_with", name, if_absent="note")
    names: dict[str, bool] = {}  # whether each is to take over, and does not only have `args`
    for entry in unattended.named_folders(config):
        if not os.path.isdir(entry.folder):
            message = f"There is no folder {entry.folder}."
            yield {"subject": "unattended", "status": "fault", "message": message, "fix": "Correct it in config.yaml."}
        names = dict.fromkeys(entry.args, False) | names | dict.fromkeys(entry.agents or (), True)
    for name, takes_over in names.items():
        yield from _agent(config, "unattended", name, if_absent="fault" if takes_over else "note")


def _agent(config: Config, subject: str, typed: str, if_absent: Literal["note", "fault"]) -> Iterator[Check]:
    try:
        agent = agent_for(config, asked(config, typed).agent)
    except HandoffError as error:
        yield {"subject": subject, "status": "fault", "message": error.message, "fix": error.hint or None}
        return
    if absent := absence(config, agent):
        yield {"subject": subject, "status": if_absent, "message": absent.cause, "fix": absent.cure}
