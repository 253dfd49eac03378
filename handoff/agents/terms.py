"""The terms on which a client runs with nobody there, and what can keep it from starting."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from handoff.agents import all_agents, project

if TYPE_CHECKING:
    from handoff.agents.scan import File
    from handoff.formats.vocabulary import Permission
    from handoff.home.places import Places

# Git, editors and shells run what they find there. Each agent names its own in `project_code`.
_OTHERS_CODE = (".git", ".husky", ".githooks", ".vscode", ".idea", ".cursor", ".envrc")
_MAX_LINKS = 40  # each takes room on a command line


class HeadlessStart(NamedTuple):
    """Where and how a client is about to be started."""

    places: Places  # with the variables of its account
    folder: str
    permission: Permission | None  # None if the user's own flags set its rights
    args: Sequence[str] = ()  # the user's, which follow our options
    resumed: tuple[str, File] | None = None  # the session's id and transcript

    @property
    def may_edit(self) -> bool:
        return self.permission == "edit"

    def has_flag(self, *names: str) -> bool:
        return any(word.partition("=")[0] in names for word in self.args)

    def project_folders(self) -> list[Path]:
        return project_folders(self.folder)

    def links_out(self) -> list[str]:
        """Returns the links in the project that lead out of it or to a guarded path, as absolute patterns.

        Some clients judge a path as it is written. Where such links are many, the folders that hold them stand in.
        """
        top, guarded = self.project_folders()[-1], guarded_paths()
        links = set()
        for folder, subfolders, files in os.walk(top):
            subfolders[:] = [name for name in subfolders if name != ".git"]
            for path in filter(os.path.islink, (os.path.join(folder, name) for name in (*subfolders, *files))):
                target = Path(os.path.realpath(path))
                inside = f"/{target.relative_to(top).as_posix()}/" if target.is_relative_to(top) else None
                if inside is None or any(f"/{name}/" in inside for name in guarded):
                    links.add(Path(path).parts)
        while len(links) > _MAX_LINKS:
            depth = max(map(len, links)) - 1
            links = {parts[:depth] for parts in links}
        return sorted(as_pattern(Path(*parts)) for parts in links)


class Terms(NamedTuple):
    """What holds a run to its permission."""

    options: Sequence[str] = ()
    variables: Mapping[str, str] = {}


class Obstacle(NamedTuple):
    """Why a client is not started, in two sentences."""

    cause: str
    cure: str

    def __str__(self) -> str:
        return f"{self.cause} {self.cure}"


def project_folders(path: str) -> list[Path]:
    """Returns the folder and those above it, as far as the top of its work tree."""
    folder = Path(os.path.realpath(path))
    top = project.work_tree(str(folder)) or folder
    return [each for each in (folder, *folder.parents) if each.is_relative_to(top)]


def guarded_paths() -> list[str]:
    """Returns the files and folders that make a program run later, at whatever depth of a project they lie."""
    return sorted({*_OTHERS_CODE, *(path for agent in all_agents() for path in agent.project_code)})


def as_pattern(path: Path) -> str:
    """Returns the path with `?` for each sign that would mean something in a client's rule."""
    return re.sub(r"[][(){}*!,\\\s]", "?", path.as_posix())
