"""Every location and setting, resolved once from the environment and `config.yaml`."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, cast

from handoff import __version__
from handoff.base.times import HOUR
from handoff.errors import HandoffError
from handoff.home import state
from handoff.home.config_files import misnamed
from handoff.home.git_email import git_email
from handoff.home.identity import host_of
from handoff.home.places import Places

if TYPE_CHECKING:
    from handoff.formats.settings import Settings
    from handoff.home.exclude.rule import Rule


class Config(Places):
    def __init__(self, env: Mapping[str, str], offline: bool = False, dry_run: bool = False) -> None:
        super().__init__(env, dry_run)
        self.offline = offline
        self.now = self.clock()
        if not dry_run:
            self.make_home()
        self.host = host_of(self)
        self.settings = self._cached_settings()
        self._rules: list[Rule] | None = None

    def account(self, agent: str) -> str:
        """The user's account label for an agent: from config.yaml, else git's email, else the host's name."""
        own = (self.settings.get("agents") or {}).get(agent, {}).get("account")
        return own or self.person() or self.host

    def person(self) -> str | None:
        """Returns who uses this machine: the `account` in config.yaml, else git's email."""
        return self.settings.get("account") or self._email

    @cached_property
    def _email(self) -> str | None:
        return git_email(self)

    def shares_conversations(self) -> bool:
        return self.settings.get("share") == "conversation"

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

    def _cached_settings(self) -> Settings:
        """Cached, because a hook cannot afford a YAML parser."""
        path, strays = self.path("config.yaml"), misnamed(self)
        if not strays and not os.path.lexists(path):
            return {}
        key = [__version__, int(time.time() / HOUR), strays, *map(state.fingerprint, (path, *strays))]
        cached = state.load_cache(self.path("cache", "settings.json"))
        if cached.get("key") == key:
            return cast("Settings", cached["settings"])
        from handoff.home.settings import read_settings, refuse_misnamed

        settings = read_settings(path)
        refuse_misnamed(strays, path, settings)
        if not self.dry_run:
            state.save_cache(self.path("cache", "settings.json"), {"key": key, "settings": settings})
        return settings
