"""The folders outside an agent's own in which any process here has learned that it keeps sessions.

Every scan reads all of them, so a process that lacks a variable does not withdraw what another one published. Each
has a file of its own, so no writer needs a lock. Hooks import this, so it imports next to nothing.
"""

import os

from handoff.base.system import read_bytes, replace_file
from handoff.home.places import Places

_RECORD = "state", "session-folders"
ANY_PROJECT = ""


def note(places: Places, owner: str, folder: str, project: str = ANY_PROJECT) -> None:
    """`owner` is the agent's own folder. With a `project`, only the sessions that ran there count."""
    from zlib import crc32  # which a hook with nothing to do is spared

    entry = os.fsencode("\0".join([os.path.realpath(owner), os.path.realpath(folder), project]))
    record = places.path(*_RECORD, f"{crc32(entry):08x}")
    try:
        if not places.dry_run and _read(record) != entry:
            replace_file(record, entry)
    except OSError:
        return


def with_noted(places: Places, owner: str, named: list[tuple[str, str]]) -> dict[str, set[str]]:
    """Notes those of the `named` folders and projects that exist, and returns each known folder with its projects."""
    known = [(os.path.realpath(folder), project) for folder, project in named if os.path.isdir(folder)]
    for folder, project in known:
        note(places, owner, folder, project)
    top, real_owner = places.path(*_RECORD), os.path.realpath(owner)
    for name in sorted(os.listdir(top)) if os.path.isdir(top) else ():
        fields = _read(os.path.join(top, name)).split(b"\0")
        if len(fields) == 3 and fields[0] == os.fsencode(real_owner):
            known.append((os.fsdecode(fields[1]), os.fsdecode(fields[2])))
    found: dict[str, set[str]] = {}
    for folder, project in sorted(known):
        found.setdefault(folder, set()).add(project)
    return found


def _read(path: str) -> bytes:
    try:
        return read_bytes(path)
    except OSError:
        return b""
