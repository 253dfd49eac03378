"""Puts a client's mod into its folders, and takes it away again."""

import os
from collections.abc import Iterator
from contextlib import suppress

from handoff.agents.installation import Mod
from handoff.base.shipped import shipped
from handoff.home.config import Config
from handoff.operations.install import own_files
from handoff.operations.install.plan import Edit


def put(config: Config, agent: str, mod: Mod, folder: str) -> Edit | None:
    """Returns one edit for all the files in `folder`, or None if they are up to date."""
    planned = (own_files.put(agent, path, content) for path, content in _files(config, agent, mod, folder))
    edits = list(filter(None, planned))

    def apply() -> None:
        for edit in edits:
            edit.apply()

    change = "update the mod" if os.path.isdir(folder) else "add the mod"
    return Edit(agent, folder, [change], apply) if edits else None


def remove(config: Config, agent: str, mod: Mod, folder: str) -> Edit | None:
    """Returns the edit that removes our files, and the folders that this leaves empty."""
    planned = (own_files.remove(agent, path, content) for path, content in _files(config, agent, mod, folder))
    edits = list(filter(None, planned))

    def apply() -> None:
        for edit in edits:
            edit.apply()
        with suppress(OSError):
            os.rmdir(folder)
            os.rmdir(os.path.dirname(folder))

    return Edit(agent, folder, ["remove the mod"], apply) if edits else None


def _files(config: Config, agent: str, mod: Mod, folder: str) -> Iterator[tuple[str, bytes]]:
    """Yields each file's place and content. The manifest comes last, so that a client never loads half a mod."""
    source = shipped("hooks") / mod.source
    for file in sorted(source.glob("*/*.js*"), reverse=True):
        name = str(file.relative_to(source))
        yield os.path.join(folder, name), own_files.plugin(config, agent, os.path.join(mod.source, name))
