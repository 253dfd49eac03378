"""The folders outside an agent's own in which any process here has learned that it keeps sessions.

Every scan reads all of them, so a process that lacks a variable does not withdraw what another one published.
"""

import os
from contextlib import suppress

from handoff.home import records, state_db
from handoff.home.places import Places

ANY_PROJECT = ""


def note(places: Places, owner: str, folder: str, project: str = ANY_PROJECT) -> None:
    """`owner` is the agent's own folder. With a `project`, only the sessions that ran there count."""
    real_owner = os.path.realpath(owner)
    entry = records.SessionFolder(folder=os.path.realpath(folder), project=project)
    if entry in state_db.read(places, records.SESSION_FOLDERS).get(real_owner, ()):
        return
    with suppress(OSError), state_db.changing(places, records.SESSION_FOLDERS) as noted:
        if entry not in noted.setdefault(real_owner, []):
            noted[real_owner].append(entry)


def with_noted(places: Places, owner: str, named: list[tuple[str, str]]) -> dict[str, set[str]]:
    """Notes those of the `named` folders and projects that exist, and returns each known folder with its projects."""
    known = [(os.path.realpath(folder), project) for folder, project in named if os.path.isdir(folder)]
    for folder, project in known:
        note(places, owner, folder, project)
    for entry in state_db.read(places, records.SESSION_FOLDERS).get(os.path.realpath(owner), ()):
        known.append((entry["folder"], entry["project"]))
    found: dict[str, set[str]] = {}
    for folder, project in sorted(known):
        found.setdefault(folder, set()).add(project)
    return found
