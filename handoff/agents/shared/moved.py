"""Finds the sessions that a variable or a setting has moved out of an agent's own folder."""

import json
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from handoff.agents.agent import Agent
from handoff.agents.scan import ReadEnding, Scan
from handoff.agents.table import Facts
from handoff.home.session_folders import ANY_PROJECT, with_noted
from handoff.home.unattended import holds


def moved_folders(scan: Scan, agent: Agent, values: Iterable[str | None]) -> dict[str, set[str]]:
    """Returns the folders that `values` name here, or that another process has noted, each with its projects.

    The client resolves a relative one from its project, which the current folder may be.
    """
    places, named = scan.places, []
    if os.path.realpath(scan.root) == os.path.realpath(agent.active_folder(places)):
        for path in map(places.expand, filter(None, values)):
            if os.path.isabs(path):
                named.append((path, ANY_PROJECT))
            elif project := _current_project():
                named.append((os.path.join(project, path), project))
    return with_noted(places, scan.root, named)


def _current_project() -> str | None:
    """The worker runs in the top folder, which is none."""
    with suppress(OSError):
        here = os.getcwd()
        return here if os.path.dirname(here) != here else None
    return None


def ran_in(
    scan: Scan, path: str, projects: set[str], read_ending: ReadEnding, read_header: Callable[[str], Facts]
) -> bool:
    """Says whether a session is of one of these projects. One that came with a clone must not start work in another."""
    if ANY_PROJECT in projects:
        return True
    file = scan.read(path, read_ending)
    header = scan.more(file, "header", read_header) if file and file.facts else None
    return bool(header and header["cwd"] and any(holds(project, header["cwd"]) for project in projects))


def setting(scan: Scan, name: str) -> str | None:
    """Returns a text of the agent's `settings.json`, at any depth. That file may have comments."""
    file = scan.read(os.path.join(scan.root, "settings.json"), partial(_read_setting, name))
    return file.facts["value"] if file else None


def _read_setting(name: str, path: str) -> Facts:
    with open(path, encoding="utf-8", errors="replace") as file:
        text = re.sub(r"(?m)^\s*//.*", "", file.read(1 << 20))
    with suppress(ValueError):
        if found := re.search(rf'"{name}"\s*:\s*("(?:\\.|[^"\\])*")', text):
            return {"value": json.loads(found[1])}
    return {"value": None}
