"""Keeps a copy of the index's git settings outside it, so that the remote and the signing outlive its loss."""

import io
import os

from handoff.base import system


def settings_path(store: str) -> str:
    """The file to read the settings from: the index's own, or the copy if that is lost."""
    return _own(store) if has_settings(store) else _copy(store)


def has_settings(store: str) -> bool:
    """Whether the index's own file is there, and neither garbage nor cut off."""
    own = _read(_own(store))
    if b"[core]" not in own or b"\0" in own:
        return False
    return own.endswith(b"\n") or not _read(_copy(store)).startswith(own)


def keep(store: str) -> None:
    """Brings the copy up to date, also with what a person has set by `git config`. The caller holds the lock."""
    if (own := _read(_own(store))) != _read(_copy(store)) and has_settings(store) and _is_well_formed(own):
        system.replace_file(_copy(store), own, sync=True)


def restore(store: str) -> None:
    """Gives a new index the settings of the one that it replaces."""
    if b"[core]" in (kept := _read(_copy(store))) and _is_well_formed(kept):
        system.replace_file(_own(store), kept, sync=True)


def is_kept(store: str) -> bool:
    return b"[core]" in _read(_copy(store))


def _is_well_formed(settings: bytes) -> bool:
    from dulwich.config import ConfigFile

    try:
        ConfigFile.from_file(io.BytesIO(settings))
    except ValueError:
        return False
    return True


def _own(store: str) -> str:
    return os.path.join(store, "config")


def _copy(store: str) -> str:
    return os.path.join(os.path.dirname(store), "state", "index-settings")


def _read(path: str) -> bytes:
    try:
        return system.read_bytes(path)
    except OSError:
        return b""
