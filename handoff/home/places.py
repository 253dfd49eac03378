"""Where our files live. It imports next to nothing, for hooks that have nothing to do."""

from __future__ import annotations

import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


class Places:
    is_rehearsal = False  # whether the home is a throwaway copy, whose records even a dry run may change

    def __init__(self, env: Mapping[str, str], dry_run: bool = False) -> None:
        self.env = env
        self.dry_run = dry_run  # if so, not even the home or a cache is written
        self.user_home = env.get("USERPROFILE" if os.name == "nt" else "HOME") or os.path.expanduser("~")
        self.home = os.path.abspath(self.expand(env.get("HANDOFF_HOME") or "~/.handoff"))
        self.store = self.path("index.git")

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self):
            raise AttributeError(f"A {type(self).__name__} does not change once it is made, so {name} cannot be set.")
        super().__setattr__(name, value)

    def clock(self) -> float:
        if not self.env.get("HANDOFF_NOW"):
            return time.time()
        from handoff.base.times import parse_time

        return parse_time(self.env["HANDOFF_NOW"], "HANDOFF_NOW")

    def path(self, *parts: str) -> str:
        return os.path.join(self.home, *parts)

    def expand(self, path: str) -> str:
        """`~` is the home of `env`, which need not be this process's."""
        return os.path.normpath(self.user_home + path[1:] if path[:2] in ("~", "~/", "~\\") else path)

    def shorten(self, path: str) -> str:
        top = self.user_home.rstrip("/\\") + os.sep
        return f"~{os.sep}{path[len(top) :]}" if path.startswith(top) else path

    def make_home(self) -> None:
        """Creates the home for its owner alone. A failure is ignored, because reading works without a home."""
        try:
            os.makedirs(self.home, 0o700, exist_ok=True)
            # A folder that the user made for the config is ours to close; one with other things in it is not.
            if os.stat(self.home).st_mode & 0o077 and set(os.listdir(self.home)) <= {"config.yaml"}:
                os.chmod(self.home, 0o700)
        except OSError:
            return
