"""Converts what releases up to 0.3.0 stored in this machine's home.

Those releases kept each record in a JSON file. `state_db` reads such files beneath its own rows, and has them deleted
once it has saved their entries. Runs and journals are converted as they are loaded, and expire in their old form.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from types import UnionType
from typing import Any, get_args, get_origin, is_typeddict

from handoff.base import system
from handoff.base.times import is_epoch, moment
from handoff.formats.vocabulary import HOST
from handoff.home import records, state
from handoff.home.places import Places
from handoff.home.records import Record

_Json = dict[str, Any]

# This one is never deleted. Hooks that still run an earlier release would otherwise publish what was forgotten.
_ORDERS = "forgotten.json"
# The files whose members are a record's entries, except that one with fields may be a list of them.
_PLAIN_FILES: dict[str, Record[Any]] = {
    "backfilled.json": records.BACKFILLED,
    "carried.json": records.SENT_CAPTURES,
    "cleanup.json": records.CLEANUP,
    "closed.json": records.CLOSED_STOPS,
    "databases.json": records.DATABASES,
    _ORDERS: records.ORDERS,
    "hosts.json": records.HOSTS,
    "installed.json": records.INSTALLED,
    "refusals.json": records.REFUSALS,
    "sync.json": records.SYNC,
    "unattended.json": records.UNATTENDED_SINCE,
    "waits.json": records.WAITS,
}
_FILES = (*_PLAIN_FILES, "carry-conversations.json", "notified.json", "service.json")
_FOLDERS = "told", "told-carried", "typed"  # with a file for each session
_OLD_CACHES = ".json", ".scan", "survey"
_OUTSIDE_STATE = ("carry.json",), ("cache", "exported.json"), ("cache", "exported-files.json")


def old_records(places: Places) -> dict[Record[Any], _Json]:
    """Returns the entries of the old files, without those that are damaged."""
    if not _has_old_files(places):
        return {}
    found: dict[Record[Any], _Json] = {}
    for record, key, stored in _old_entries(places):
        value = _with_fields(stored, record.kind)
        if _is_sound(record, value):
            found.setdefault(record, {})[key] = value
    return found


def delete_old_files(places: Places) -> None:
    """Deletes the files whose entries have been saved. One that is left is deleted after a later change."""
    if not _has_old_files(places):
        return
    paths = [places.path(*parts) for parts in _OUTSIDE_STATE]
    paths += [places.path("state", name) for name in _FILES if name != _ORDERS]
    paths += [places.path("cache", name) for name in _names(places.path("cache")) if name.endswith(_OLD_CACHES)]
    paths += [path for folder in _FOLDERS for _, path in _by_session(places, folder)]
    for path in paths:
        with suppress(OSError):
            system.patiently(os.unlink, path)
    for folder in _FOLDERS:
        with suppress(OSError):
            os.rmdir(places.path("state", folder))


def _has_old_files(places: Places) -> bool:
    in_state = set(_names(places.path("state"))) & {*_FILES, *_FOLDERS}
    return bool(in_state) or any(os.path.exists(places.path(*parts)) for parts in _OUTSIDE_STATE)


def _old_entries(places: Places) -> Iterator[tuple[Record[Any], str, object]]:
    for name, record in _PLAIN_FILES.items():
        for key, value in state.load(places.path("state", name)).items():
            yield record, key, value
    yield records.EXPORTED, "head", state.load(places.path("cache", "exported.json")).get("head")
    match state.load(places.path("state", "notified.json")):
        case {"since": str(since), "told": dict(told)} if moment(since):
            yield records.NOTIFYING, "since", since
            for key, at in told.items():
                yield records.NOTIFIED, key, at
    yield records.SERVICE, "watch", state.load_checked(places.path("state", "service.json"))
    # Release 0.1.0 carried only code, so a conversation goes along only where `--always` has been given since.
    agreed = state.load(places.path("state", "carry-conversations.json"))
    for top, since in state.load(places.path("carry.json")).items():
        setting = {"since": since, "with_conversation": agreed.get(top) is True, "id": None, "repository": None}
        yield records.CARRY_ALWAYS, top, setting
    for session, path in _by_session(places, "told"):
        yield records.TOLD, session, state.load(path)
    for session, path in _by_session(places, "told-carried"):
        yield records.TOLD_CARRIED, session, state.load(path).get("captures")
    for session, path in _by_session(places, "typed"):
        with suppress(OSError):
            yield records.TYPED, session, state.load(path) | {"real_time": os.path.getmtime(path)}


def _by_session(places: Places, folder: str) -> Iterator[tuple[str, str]]:
    for name in _names(places.path("state", folder)):
        yield name.removesuffix(".json"), places.path("state", folder, name)


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _with_fields(value: object, kind: Any) -> object:
    """Names the items of a list that stood for a value with fields. Texts at its end could be left out."""
    if not (is_typeddict(kind) and isinstance(value, list)):
        return value
    return dict.fromkeys(kind.__annotations__, "") | dict(zip(kind.__annotations__, value, strict=False))


def _is_sound(record: Record[Any], value: Any) -> bool:
    if not _is_of_type(value, record.kind):
        return False
    return record is not records.HOSTS or all(re.fullmatch(HOST, name) for name in value.values())


def _is_of_type(value: Any, kind: Any) -> bool:
    """Whether a JSON value has the type that a record declares. Every float in one is a time."""
    origin, parts = get_origin(kind), get_args(kind)
    if is_typeddict(kind):
        fields = kind.__annotations__
        if not isinstance(value, dict) or value.keys() != fields.keys():
            return False
        return all(_is_of_type(value[name], fields[name]) for name in fields)
    if origin is UnionType:
        return any(_is_of_type(value, part) for part in parts)
    if origin is list:
        return isinstance(value, list) and all(_is_of_type(item, parts[0]) for item in value)
    if origin is dict:
        return isinstance(value, dict) and all(_is_of_type(item, parts[1]) for item in value.values())
    return is_epoch(value) if kind is float else isinstance(value, kind)


def run(fields: _Json) -> _Json:
    """Returns a stored run's fields. One in a terminal was stored once, as `attended`, and its end never was."""
    if fields["state"] != "attended":
        return fields
    is_alive = fields["pid"] and system.is_same_process(fields["pid"], None, fields["pid_seen"])
    return fields | {"state": "running" if is_alive else "ended", "in_terminal": True}


def journal_entry(saved: _Json) -> _Json:
    """Returns a stored entry of a checkout's journal. There were only restores and their undos."""
    if "is_undo" not in saved:
        return saved
    return saved | {"kind": "undo" if saved["is_undo"] else "restore", "captures": [], "unpushed": [], "run": None}


def standing(saved: object) -> object:
    """Returns the stored standing of a checkout's journal, which lacked the list of what was undone."""
    if isinstance(saved, list) and len(saved) == 4:
        return [*saved, []]
    return saved
