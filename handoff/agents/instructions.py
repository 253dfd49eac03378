"""Finds the instruction files that a client loads, and the names of its MCP servers, by what its `Agent` declares."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from glob import escape, glob
from pathlib import Path
from typing import TYPE_CHECKING

from handoff.agents.jsonl import mapping
from handoff.agents.shared.settings import read_settings

if TYPE_CHECKING:
    from handoff.agents.agent import Agent
    from handoff.home.places import Places

_CODE = re.compile(r"(?ms)^ *```.*?^ *```|`[^`\n]*`")
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |\S)+)")
_SERVER_TABLES = ("mcpServers", "mcp_servers", "mcp")


def in_folders(agent: Agent, folders: Iterable[str]) -> list[str]:
    """Returns the files that it loads from those folders of a project, without their imports."""
    return [path for folder in folders for path in _matching(agent.instruction_files, folder)]


def of_user(agent: Agent, places: Places) -> list[str]:
    """Returns the files that it loads in every project."""
    patterns = [entry.replace("~", escape(places.user_home)) for entry in agent.user_instruction_files]
    return _matching(patterns, agent.active_folder(places)) if patterns else []


def imports_of(path: str, text: str) -> list[str]:
    """Returns the paths that a file's text names as `@path`, outside code. They need not exist."""
    names = (
        name.replace("\\ ", " ").partition("#")[0].rstrip(".,;:)") for name in _IMPORT.findall(_CODE.sub("", text))
    )
    return [os.path.normpath(os.path.join(os.path.dirname(path), name)) for name in names if name]


def server_names(agent: Agent, places: Places, top: str) -> set[str]:
    """Returns the names of the MCP servers in its settings, and nothing else of them."""
    names: set[str] = set()
    for name in agent.server_settings:
        base = top if name.startswith("./") else agent.active_folder(places)
        settings = read_settings(Path(base, places.expand(name) if name.startswith("~") else name))
        for section in settings, mapping(mapping(settings.get("projects")).get(top)):
            for table in _SERVER_TABLES:
                names.update(mapping(section.get(table)))
    return names


def _matching(entries: Iterable[str], folder: str) -> list[str]:
    paths = []
    for entry in entries:
        for pattern in entry.split("|"):
            found = (os.path.join(folder, name) for name in sorted(glob(pattern, root_dir=folder, recursive=True)))
            if files := [os.path.normpath(path) for path in found if os.path.isfile(path)]:
                paths += files
                break
    return list(dict.fromkeys(paths))
