"""Where Claude Desktop keeps its records. Every scan asks, so this is apart from the code that reads them."""

import os

from handoff.home.places import Places
from handoff.home.session_folders import ANY_PROJECT, with_noted


def desktop_folders(places: Places) -> list[str]:
    """On macOS, Windows and Linux, as this process or an earlier one found them."""
    tops = [
        places.expand("~/Library/Application Support"),
        places.env.get("APPDATA") or places.expand("~/AppData/Roaming"),
        places.env.get("XDG_CONFIG_HOME") or places.expand("~/.config"),
    ]
    packages = os.path.join(places.env.get("LOCALAPPDATA") or places.expand("~/AppData/Local"), "Packages")
    if os.path.isdir(packages):
        names = [name for name in os.listdir(packages) if name.startswith("Claude_")]
        tops += [os.path.join(packages, name, "LocalCache", "Roaming") for name in names]
    folders = [os.path.join(top, name, "claude-code-sessions") for top in tops for name in ("Claude", "Claude-3p")]
    known = with_noted(places, places.expand("~/.claude"), [(folder, ANY_PROJECT) for folder in folders])
    return list(filter(os.path.isdir, known))
