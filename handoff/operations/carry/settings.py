"""Records the projects in which every stop is carried, and knows them again after a rename."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple

from handoff.agents import project
from handoff.base.folder_ids import folder_id
from handoff.base.times import stamp
from handoff.errors import HandoffError
from handoff.formats.vocabulary import CARRY_ALWAYS
from handoff.home import state
from handoff.home.config import Config
from handoff.operations.tasks import files

if TYPE_CHECKING:
    from handoff.formats.results import ListedSession

# The first release carried only code, so `--always` sends a conversation only where it was asked for since.
_WITH_CONVERSATION = ("state", "carry-conversations.json")
_IDENTITIES = ("state", "carry-projects.json")  # by folder, its id and its repository


class Setting(NamedTuple):
    """One `carry --always`."""

    top: str  # where the project was then
    since: str
    with_conversation: bool
    id: str | None  # of that folder
    repository: str | None


class Settings:
    """This machine's settings, by the folders and the stops to which they apply."""

    def __init__(self, config: Config) -> None:
        self._config = config
        always = state.load(config.path(CARRY_ALWAYS), lambda since: isinstance(since, str))
        agreed, identities = state.load(config.path(*_WITH_CONVERSATION)), _identities(config, list(always))
        self.by_top = {
            top: Setting(top, since, agreed.get(top) is True, *identities.get(top, (None, None)))
            for top, since in always.items()
        }
        self._by_id = {setting.id: setting for setting in self.by_top.values() if setting.id}

    def of_top(self, top: str) -> Setting | None:
        """Returns the setting of that very folder, or of the same repository that was at its path before."""
        top = os.path.realpath(top)
        if setting := self._by_id.get(folder_id(top) or ""):
            return setting
        setting = self.by_top.get(top)
        if not setting or not setting.id or setting.repository == project.repository(top):
            return setting
        return setting if files.has_remote(self._config, top, setting.repository) else None

    def of_folder(self, folder: str) -> Setting | None:
        """Returns the setting of the work tree around the folder, or of the one that this was added to."""
        tops = filter(None, (project.work_tree(folder), project.main_work_tree(folder)))
        return next(filter(None, map(self.of_top, tops)), None)

    def recorded_by(self, session: ListedSession) -> Setting | None:
        """Returns the setting that applied by the stop's own record, which outlasts its folder."""
        known = session.get("clues", {}).get("checkout")
        ids = (known["id"], known.get("main_id")) if known else ()
        if by_id := [self._by_id[id] for id in ids if id in self._by_id]:
            return by_id[0]
        paths = [known["top"], known.get("main")] if known else [session["cwd"]]
        lost = (os.path.realpath(path) for path in paths if path and project.work_tree(path) != path)
        return next((self.by_top[top] for top in lost if top in self.by_top), None)


def _identities(config: Config, tops: list[str]) -> dict[str, list[str | None]]:
    """Returns what was noted of these projects, and notes those that lack it, as earlier releases left them."""
    noted = state.load(path := config.path(*_IDENTITIES), lambda value: isinstance(value, list) and len(value) == 2)
    new = {top: _identity(top) for top in tops if top not in noted and project.work_tree(top) == top}
    if new:
        state.save(path, noted | new)
    return noted | new


def _identity(top: str) -> list[str | None]:
    return [folder_id(top), project.repository(top)]


def switch(config: Config, top: str, on: bool) -> None:
    """Replaces the project's setting, also one that it has under an earlier name."""
    earlier = Settings(config).of_top(top)
    always = state.load(config.path(CARRY_ALWAYS))
    others = {folder: since for folder, since in always.items() if folder not in (top, earlier and earlier.top)}
    if not state.save(config.path(CARRY_ALWAYS), others | ({top: stamp(config.now)} if on else {})):
        raise HandoffError("INDEX_READ_ONLY", f"{config.home} cannot be written from here.")
    state.save(path := config.path(*_WITH_CONVERSATION), state.load(path) | {top: on})
    identities = {folder: noted for folder, noted in _identities(config, list(others)).items() if folder in others}
    state.save(config.path(*_IDENTITIES), identities | ({top: _identity(top)} if on else {}))
