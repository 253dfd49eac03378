"""Every location and setting, resolved once from the environment and `config.yaml`."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from handoff import __version__
from handoff.base.times import HOUR
from handoff.errors import HandoffError
from handoff.home import state
from handoff.home.config_files import misnamed
from handoff.home.identity import host_of
from handoff.home.places import Places

if TYPE_CHECKING:
    from handoff.formats.model import Settings
    from handoff.home.exclude.rule import Rule


class Config(Places):
    def __init__(self, env: Mapping[str, str], offline: bool = False, dry_run: bool = False) -> None:
        super().__init__(env, dry_run)
        self.offline = offline
        self.now = self.clock()
        if not dry_run:
            self.make_home()
        self.host = host_of(self)
        resolved = self._resolved()
        self.settings: Settings = resolved["settings"]
        self._email: str | None = resolved["email"]
        self._rules: list[Rule] | None = None

    def account(self, agent: str) -> str:
        """The label that one person's machines share and teammates do not."""
        own = (self.settings.get("agents") or {}).get(agent, {}).get("account")
        return own or self.settings.get("account") or self._email or self.host

    def exclude_rules(self) -> list[Rule]:
        """One for each entry of `exclude`. They look at the disk, so they are made on first need and never cached."""
        if self._rules is None:
            from handoff.home.exclude.rule import Rule

            self._rules = [Rule(entry, self) for entry in self.settings.get("exclude") or ()]
        return self._rules

    def excludes(self, path: str) -> bool:
        """Whether an entry names this file or folder, or a folder above it."""
        if not path or not self.settings.get("exclude"):
            return False
        from handoff.home.exclude.rule import forms_of

        forms = forms_of(path)
        return any(rule.covers(forms) for rule in self.exclude_rules())

    def require_included(self, folder: str, *also: str) -> None:
        """The refusal names `folder`, whichever of the paths is excluded."""
        if any(map(self.excludes, (folder, *also))):
            raise HandoffError("EXCLUDED", f"{folder} is excluded from the index.", "See `exclude` in config.yaml.")

    def _resolved(self) -> dict[str, Any]:
        """Cached, because a hook can afford neither a YAML parser nor a git process."""
        xdg = self.env.get("XDG_CONFIG_HOME") or os.path.join(self.user_home, ".config")
        global_git = self.env.get("GIT_CONFIG_GLOBAL") or os.path.join(self.user_home, ".gitconfig")
        sources = (self.path("config.yaml"), global_git, os.path.join(xdg, "git", "config"))
        strays = misnamed(self)
        # Git's settings can include files that are not watched here, so the cache also lapses each hour.
        key = [__version__, int(time.time() / HOUR), strays, *map(_fingerprint, (*sources, *strays))]
        cached = state.load_cache(self.path("cache", "settings.json"))
        if cached.get("key") != key:
            from handoff.home.settings import git_email, read_settings, refuse_misnamed

            settings = read_settings(sources[0])
            refuse_misnamed(strays, sources[0], settings)
            cached = {"key": key, "settings": settings, "email": git_email(self.env)}
            if not self.dry_run:
                state.save_cache(self.path("cache", "settings.json"), cached)
        return cached


def _fingerprint(path: str) -> list[int] | None:
    try:
        found = os.stat(path)
    except OSError:
        return [] if os.path.islink(path) else None
    return [found.st_size, found.st_mtime_ns, found.st_ctime_ns]
