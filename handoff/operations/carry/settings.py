"""Records the projects in which every stop is carried, and knows them again after a rename."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from handoff.agents import project
from handoff.base.folder_ids import folder_id
from handoff.base.times import stamp
from handoff.errors import HandoffError
from handoff.home import records, state_db
from handoff.home.config import Config
from handoff.operations.tasks import files

if TYPE_CHECKING:
    from handoff.formats.results import ListedSession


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
        self.by_top = {top: Setting(top, **noted) for top, noted in _always_carried(config).items()}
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


def _always_carried(config: Config) -> dict[str, records.AlwaysCarried]:
    """Returns the settings. One that lacks its project's identity gets it as soon as the folder is there."""
    always = state_db.read(config, records.CARRY_ALWAYS)
    for top, noted in always.items():
        if noted["id"] or noted["repository"] or project.work_tree(top) != top:
            continue
        noted.update({"id": folder_id(top), "repository": project.repository(top)})
        with suppress(OSError), state_db.changing(config, records.CARRY_ALWAYS) as latest:
            if top in latest:
                latest[top].update({"id": noted["id"], "repository": noted["repository"]})
    return always


def switch(config: Config, top: str, on: bool) -> None:
    """Replaces the project's setting, also one that it has under an earlier name."""
    earlier = Settings(config).of_top(top)
    new = records.AlwaysCarried(
        since=stamp(config.now), with_conversation=True, id=folder_id(top), repository=project.repository(top)
    )
    try:
        with state_db.changing(config, records.CARRY_ALWAYS) as always:
            always.pop(top, None)
            if earlier:
                always.pop(earlier.top, None)
            if on:
                always[top] = new
    except OSError:
        raise HandoffError("INDEX_READ_ONLY", f"{config.home} cannot be written from here.") from None
