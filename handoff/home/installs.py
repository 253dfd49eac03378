"""Where this machine has put hooks and skills, so that all can be removed. Each place has a file, so none is locked."""

import os

from handoff.base.system import replace_file
from handoff.home.places import Places


def note(places: Places, agent: str, path: str) -> None:
    """For `git`, the path is a folder of the repository. Failing to note it is never an error."""
    from zlib import crc32  # which a hook with nothing to do is spared

    entry = os.fsencode(f"{agent} {path}")
    try:
        if not os.path.exists(record := places.path("state", "installs", f"{crc32(entry):08x}")):
            replace_file(record, entry)
    except OSError:
        return


def noted(places: Places) -> list[tuple[str, str]]:
    """Each agent and path. What was installed there may be gone since."""
    folder, found = places.path("state", "installs"), []
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        try:
            with open(os.path.join(folder, name), "rb") as file:
                agent, _, path = os.fsdecode(file.read()).partition(" ")
        except (OSError, UnicodeDecodeError):
            continue
        if os.path.isabs(path) and "\0" not in path:
            found.append((agent, path))
    return sorted(found)
