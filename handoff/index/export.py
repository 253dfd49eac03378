"""Keeps `index/`, the copy of main for `cat` and `grep`."""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from typing import TYPE_CHECKING

from handoff.base import system
from handoff.formats.vocabulary import MAX_BYTES
from handoff.home import records, state_db
from handoff.home.config import Config
from handoff.index.layout import INFO, is_safe

if TYPE_CHECKING:
    from handoff.index.store import Store


def is_exported(config: Config, head: str | None) -> bool:
    return bool(head) and os.path.exists(config.path("index", INFO)) and exported_head(config) == head


def exported_head(config: Config) -> str | None:
    return state_db.read(config, records.EXPORTED).get("head")


def export(store: Store, head: str) -> None:
    """Replaces each file that differs, atomically, and removes what main lacks. The caller holds the lock."""
    config = store.config
    top = config.path("index")
    files = store.files(head).items()
    wanted = {path: e for path, e in files if stat.S_ISREG(e.mode) and is_safe(path) and system.can_name(path)}
    for folder, folders, names in os.walk(top, topdown=False):
        prefix = folder[len(top) + 1 :].replace(os.sep, "/")
        for name in [*names, *folders]:
            path = os.path.join(folder, name)
            if os.path.islink(path) or (name not in folders and f"{prefix}/{name}".lstrip("/") not in wanted):
                system.patiently(os.unlink, path)
            elif name in folders and not os.listdir(path):
                os.rmdir(path)
    known, written = state_db.read(config, records.EXPORTED_FILES), {}
    for path, entry in wanted.items():
        target = os.path.join(top, *path.split("/"))
        is_current = known.get(path) == _fingerprint(target, entry.id) or _holds(target, entry.id)
        if not is_current and len(data := store.blob(entry)) <= MAX_BYTES:
            system.replace_file(target, data)
        written[path] = _fingerprint(target, entry.id)
    state_db.replace(config, records.EXPORTED_FILES, written)
    state_db.put(config, records.EXPORTED, "head", head)


def _holds(path: str, blob: str) -> bool:
    from dulwich.objects import Blob

    if os.path.isfile(path):  # opening a pipe would never return
        with suppress(OSError), open(path, "rb") as file:
            return Blob.from_string(file.read(MAX_BYTES + 1)).id.decode() == blob
    return False


def _fingerprint(path: str, blob: str) -> str:
    try:
        found = os.stat(path)
    except FileNotFoundError:
        return blob
    return f"{blob} {found.st_size} {found.st_mtime_ns}"
