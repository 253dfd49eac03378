"""Every location and setting, resolved once from the environment and `config.yaml`."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from handoff.base.times import HOUR
from handoff.errors import HandoffError
from handoff.home import cache, state
from handoff.home.config_files import misnamed
from handoff.home.git_email import git_email
from handoff.home.identity import HostName
from handoff.home.places import Places

if TYPE_CHECKING:
    from handoff.formats.settings import Settings
    from handoff.home.exclude.names import Names
    from handoff.home.exclude.rule import Rule
    from handoff.home.exclude.work_trees import WorkTrees

T = TypeVar("T")


class Config(Places):
    """A job makes one and passes it on. It cannot be assigned to: the `with_` methods and `later` return another."""

    def __init__(self, env: Mapping[str, str], offline: bool = False, dry_run: bool = False) -> None:
        super().__init__(env, dry_run)
        self.offline = offline
        self.readings: dict[str, Any] | None = None  # the transcripts that a job which hands over has read
        self.now = self.clock()
        if not dry_run:
            self.make_home()
        self.host_name = HostName(self)
        self.settings = self._cached_settings()
        self.exclude_rules = self._checked_rules()

    @property
    def host(self) -> str:
        return self.host_name.current

    def later(self) -> Config:
        """Reads the clock and the settings again, for a job that has waited a long time."""
        return Config(self.env, self.offline, self.dry_run)

    def with_offline(self, offline: bool) -> Self:
        return self._with(offline=offline)

    def for_handing_over(self) -> Self:
        """Returns a copy for a job that will need a conversation, so that it reads a long transcript only once."""
        return self._with(readings={})

    def with_env(self, env: Mapping[str, str]) -> Self:
        """Returns a copy that starts programs with `env`. What was read from the former environment stays."""
        return self._with(env=env)

    def with_settings(self, settings: Settings) -> Self:
        return self._with(settings=settings)

    def with_throwaway_home(self, home: str) -> Self:
        return self._with(home=home, store=os.path.join(home, "index.git"), is_rehearsal=True)

    def with_store(self, store: str) -> Self:
        return self._with(store=store)

    def _with(self, **changes: object) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self), **changes)
        return other

    def account(self, agent: str) -> str:
        """The user's account label for an agent: from config.yaml, else git's email, else the host's name."""
        own = (self.settings.get("agents") or {}).get(agent, {}).get("account")
        return own or self.person() or self.host

    def own_agents(self) -> list[str]:
        """Returns the names of the programs that config.yaml makes successors."""
        return [name for name, entry in (self.settings.get("agents") or {}).items() if "command" in entry]

    def person(self) -> str | None:
        """Returns who uses this machine: the `account` in config.yaml, else git's email."""
        return self.settings.get("account") or self._email

    @cached_property
    def _email(self) -> str | None:
        return git_email(self)

    def shares_conversations(self) -> bool:
        return self.settings.get("share") == "conversation"

    def conversation_room(self) -> int:
        """Returns how many characters of a conversation a successor gets. A tenth of the budget is for the brief."""
        return (self.settings.get("conversation_budget") or 100_000) * 9 // 10

    def _checked_rules(self) -> list[Rule]:
        """Returns a rule for each entry of `exclude`, or refuses a slip. They look at the disk, so none is cached."""
        if not (entries := self.settings.get("exclude")):
            return []
        from handoff.home.exclude.rule import Rule
        from handoff.home.exclude.slips import refuse_slips

        rules = [Rule(entry, self) for entry in entries]
        refuse_slips(rules, self)
        for rule in rules:
            self.work_trees.note_those_of(rule.path)
        return rules

    @cached_property
    def work_trees(self) -> WorkTrees:
        from handoff.home.exclude.work_trees import WorkTrees

        return WorkTrees(self)

    def places_of(self, path: str) -> set[str]:
        """Returns a path as it is named, where it really lies, and where it would lie in its main work tree."""
        if not os.path.isabs(path):
            return {path}
        real = os.path.realpath(path)
        return {path, real, *self.work_trees.in_main(real)}

    def excludes(self, path: str) -> bool:
        """Whether an entry names this file or folder, or a folder above it, here or in its main work tree."""
        if not path or not self.exclude_rules:
            return False
        places = self.places_of(path)
        return any(rule.covers(places) for rule in self.exclude_rules)

    @cached_property
    def excluded_names(self) -> Names:
        from handoff.home.exclude.names import Names

        return Names(self)

    def without_excluded_names(self, value: T, folder: str = "") -> T:
        """Returns a stop, a digest or the like, in which no excluded file is named."""
        return self.excluded_names.hidden(value, folder) if self.exclude_rules else value

    def require_included(self, folder: str, *also: str) -> None:
        """The refusal names `folder`, whichever of the paths is excluded."""
        if any(map(self.excludes, (folder, *also))):
            raise HandoffError("EXCLUDED", f"{folder} is excluded from the index.", "See `exclude` in config.yaml.")

    def _cached_settings(self) -> Settings:
        """Cached, because a hook cannot afford a YAML parser."""
        path, strays = self.path("config.yaml"), misnamed(self)
        if not strays and not os.path.lexists(path):
            return {}
        key = [int(time.time() / HOUR), strays, *map(state.fingerprint, (path, *strays))]
        if (cached := cache.load(self, "settings", key)) is not None:
            return cast("Settings", cached)
        from handoff.home.settings import read_settings, refuse_misnamed

        settings = read_settings(path)
        refuse_misnamed(strays, path, settings)
        cache.save(self, "settings", settings, key, is_checked=True)
        return settings
