"""Finds the instruction files that a client loads, and the names of its MCP servers, by what its `Agent` declares."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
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


def outside(agent: Agent, places: Places, top: str, own_folder: str | None = None) -> list[str]:
    """Returns the files that it loads from outside the project at `top`: the user's, and those in the folders above.

    `own_folder` is that of its account, if that is not the active one.
    """
    paths = []
    if agent.user_instruction_files:
        paths += _matching(agent.user_instruction_files, own_folder or agent.active_folder(places), places.user_home)
    if agent.loads_above_project:
        above = in_folders(agent, map(str, Path(top).parents))
        usual = places.expand(agent.folders[0])  # another account does not load from there
        paths += [path for path in above if not Path(path).is_relative_to(usual)]
    return paths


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


def _matching(entries: Iterable[str], folder: str, home: str = "") -> list[str]:
    paths = []
    for entry in entries:
        found = (_files(home if pattern.startswith("~/") else folder, pattern) for pattern in entry.split("|"))
        paths += next(filter(None, found), [])
    return list(dict.fromkeys(paths))


def _files(folder: str, pattern: str) -> list[str]:
    try:
        return sorted(str(path) for path in Path(folder).glob(pattern.removeprefix("~/")) if path.is_file())
    except OSError:
        return []
