"""Finds the repository that a linked work tree belongs to, also after the work tree has been removed."""

import os
from collections.abc import Iterator
from pathlib import PurePath

from handoff.base import git_config
from handoff.home import records, state_db
from handoff.home.exclude.paths import entries
from handoff.home.places import Places


class WorkTrees:
    def __init__(self, places: Places) -> None:
        self._places = places
        self._remembered = state_db.read(places, records.WORK_TREES)
        self._mains: dict[str, str | None] = {}

    def in_main(self, path: str) -> Iterator[str]:
        """Yields where `path` would lie in the main work tree of each linked one that holds it."""
        for top in map(str, (PurePath(path), *PurePath(path).parents)):
            if top not in self._mains:
                self._mains[top] = self._main_of(top)
            if main := self._mains[top]:
                yield os.path.normpath(os.path.join(main, os.path.relpath(path, top)))

    def note_those_of(self, main: str) -> None:
        """Remembers the work trees that git lists for a repository, among them those that were deleted by hand."""
        real = os.path.realpath(main)
        for listed in entries(os.path.join(main, ".git", "worktrees")):
            if pointer := git_config.read(os.path.join(listed.path, "gitdir")).strip():
                self.remember(os.path.dirname(os.path.realpath(os.path.join(listed.path, pointer))), real)

    def _main_of(self, top: str) -> str | None:
        """Returns the main work tree, or the repository itself if that is bare."""
        if not os.path.lexists(marker := os.path.join(top, ".git")):
            return None if os.path.lexists(top) else self._remembered.get(top)
        if not (pointer := git_config.read(marker).removeprefix("gitdir:").strip()):
            return None
        listing, _ = os.path.split(os.path.realpath(os.path.join(top, pointer)))
        common, name = os.path.split(listing)
        if name != "worktrees":  # a submodule
            return None
        main = os.path.dirname(common) if os.path.basename(common) == ".git" else common
        self.remember(top, main)
        return main

    def remember(self, top: str, main: str) -> None:
        if self._remembered.get(top) != main:
            self._remembered[top] = self._mains[top] = main
            state_db.put(self._places, records.WORK_TREES, top, main)
