"""The protocol between handoff and a client."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from handoff.agents.installation import Installation
    from handoff.agents.scan import Reader
    from handoff.places import Places


class Agent:
    """All that is particular to one client. A subclass overrides what its client has.

    Every hook imports its client's subclass, and an idle hook cannot afford `typing`, `re` or `json`. So this is a
    plain class, and a subclass imports its reader and its installation inside the methods that return them.
    """

    def __init__(self, name: str) -> None:
        self.name = name

    # Its files

    folders: tuple[str, ...] = ()  # where it keeps its sessions, the usual place first; with none it is not scanned
    folder_variable = ""  # the environment variable that moves the first
    subfolder = ""  # the folder's name below the one that the variable names

    def active_folder(self, places: Places) -> str:
        """The one that it would use in this environment."""
        if moved := places.env.get(self.folder_variable):
            return os.path.abspath(os.path.join(places.expand(moved), self.subfolder))
        return places.expand(self.folders[0])

    def has_sessions_elsewhere(self, places: Places) -> bool:
        """Whether to scan although none of its folders exists."""
        return False

    def reader(self) -> Reader:
        """Required of an agent that has folders."""
        raise NotImplementedError

    # Its commands

    launch: tuple[str, ...] = ()  # starts a session; the first prompt is appended
    resume: tuple[str, ...] = ()  # continues a session; its id is appended

    def variables_for(self, places: Places, folder: str) -> dict[str, str]:
        """What must be set for its commands to use `folder`."""
        if folder == places.expand(self.folders[0]) and not places.env.get(self.folder_variable):
            return {}
        return {self.folder_variable: os.path.dirname(folder) if self.subfolder else folder}

    # The variables that it sets for its tools. Several clients imitate another's, and those prove nothing.

    markers: tuple[str, ...] = ()
    session_variable = ""

    def is_running_us(self, env: Mapping[str, str]) -> bool:
        return any(map(env.get, self.markers))

    # Its hooks

    def installation(self) -> Installation:
        """Required of a registered agent."""
        raise NotImplementedError
