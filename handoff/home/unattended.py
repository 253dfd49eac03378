"""The folders in which this machine's `config.yaml` lets `watch` start agents, and since when it has."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, NamedTuple

from handoff.base import system
from handoff.base.times import HOUR, parse_duration
from handoff.home import records, state_db

if TYPE_CHECKING:
    from handoff.formats.settings import Settings, UnattendedSetting
    from handoff.home.config import Config
    from handoff.home.places import Places

TIME_LIMIT = 2 * HOUR


class Named(NamedTuple):
    """One entry of `unattended`."""

    folder: str
    agents: list[str] | None  # in the order in which they are tried; None leaves the order to `continue_with`
    args: dict[str, list[str]]
    time_limit: float


def entries(settings: Settings) -> list[Named]:
    """As they were typed. Raises BAD_USAGE for a time limit, and ValueError for arguments, that cannot be read."""
    return [_read({"folder": entry} if isinstance(entry, str) else entry) for entry in settings.get("unattended") or ()]


def _read(entry: UnattendedSetting) -> Named:
    args = {agent: _words(typed) for agent, typed in (entry.get("args") or {}).items()}
    limit = parse_duration(entry["time_limit"], "time_limit") if "time_limit" in entry else TIME_LIMIT
    return Named(entry["folder"], names_in(entry.get("with")), args, limit)


def names_in(typed: str | list[str] | None) -> list[str] | None:
    return [name.strip() for name in typed.split(",") if name.strip()] if isinstance(typed, str) else typed


def _words(typed: str | list[str | int | float | bool]) -> list[str]:
    if isinstance(typed, str):
        return system.split_command(typed)
    return [word if isinstance(word, str) else json.dumps(word) for word in typed]


def named_folders(config: Config) -> list[Named]:
    return [each._replace(folder=os.path.realpath(config.expand(each.folder))) for each in entries(config.settings)]


def entry_for(config: Config, folder: str) -> Named | None:
    """The innermost entry that holds a folder."""
    holding = [each for each in named_folders(config) if holds(each.folder, folder)]
    return max(holding, key=lambda each: len(each.folder), default=None)


def holds(top: str, folder: str) -> bool:
    """Whether `folder` is `top`, or lies below it."""
    outer, inner = (os.path.join(os.path.normcase(os.path.realpath(path)), "") for path in (top, folder))
    return os.path.isabs(folder) and inner.startswith(outer)


def named_since(config: Config) -> dict[str, float]:
    """By folder. One that is new counts from when the file was last saved, and one that was taken out is forgotten."""
    known = state_db.read(config, records.UNATTENDED_SINCE)
    folders = [each.folder for each in named_folders(config)]
    saved = min(os.path.getmtime(config.path("config.yaml")), config.now) if folders else 0
    if (since := {folder: min(known.get(folder, saved), config.now) for folder in folders}) != known:
        state_db.replace(config, records.UNATTENDED_SINCE, since)
    return since


def is_in_use(places: Places) -> bool:
    """Whether a folder was named when `watch` last read the settings."""
    return bool(state_db.read(places, records.UNATTENDED_SINCE))
