"""Which release of a client is installed."""

import re
import subprocess
from collections.abc import Mapping

from handoff.base import programs, system


def asked_version(program: str, env: Mapping[str, str]) -> tuple[int, ...] | None:
    """What `--version` says: empty if it names none, and None if the program does not answer."""
    try:
        line = programs.command([program, "--version"], env)
        done = subprocess.run(
            line, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=15, **system.no_window()
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return version_in(done.stdout.decode(errors="replace"))


def version_in(text: str) -> tuple[int, ...]:
    found = re.search(r"(\d+)\.(\d+)\.(\d+)", text)
    return tuple(map(int, found.groups())) if found else ()
