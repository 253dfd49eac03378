"""Every location and setting, resolved once from the environment and `config.yaml`."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from handoff import __version__, state
from handoff.errors import HandoffError
from handoff.places import Places
from handoff.times import HOUR
from handoff.vocabulary import HOST

if TYPE_CHECKING:
    from handoff.model import Settings


class Config(Places):
    def __init__(self, env: Mapping[str, str]) -> None:
        super().__init__(env)
        self.now = self.clock()
        self.make_home()
        self.host = self._host()
        resolved = self._resolved()
        self.settings: Settings = resolved["settings"]
        self._email: str | None = resolved["email"]
        self._excluded = [
            _comparable(form)
            for folder in self.settings.get("exclude") or ()
            for form in {self.expand(folder), os.path.realpath(self.expand(folder)) if _is_local(folder) else folder}
        ]

    def account(self, agent: str) -> str:
        """The label that one person's machines share and teammates do not."""
        own = (self.settings.get("agents") or {}).get(agent, {}).get("account")
        return own or self.settings.get("account") or self._email or self.host

    def excludes(self, path: str) -> bool:
        if not self._excluded or not path:
            return False
        from fnmatch import fnmatchcase

        forms = {_comparable(path), _comparable(os.path.realpath(path) if os.path.isabs(path) else path)}
        return any(
            form.startswith(folder) or fnmatchcase(form, folder + "*") for form in forms for folder in self._excluded
        )

    def _host(self) -> str:
        path = self.path("host")
        if not self.env.get("HANDOFF_HOST") and not os.path.exists(path) and not _store_once(path, new_host()):
            return _machine_name()
        if not (host := self.env.get("HANDOFF_HOST")):
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                host = file.read(200).strip()
        if not re.fullmatch(HOST, host):
            source = "HANDOFF_HOST" if self.env.get("HANDOFF_HOST") else path
            hint = "Use up to 64 letters and digits, with . _ - between them."
            raise HandoffError("CONFIG_INVALID", f"{source}: {host!r} cannot name a host.", hint)
        return host

    def _resolved(self) -> dict[str, Any]:
        """Cached, because a hook can afford neither a YAML parser nor a git process."""
        xdg = self.env.get("XDG_CONFIG_HOME") or os.path.join(self.user_home, ".config")
        global_git = self.env.get("GIT_CONFIG_GLOBAL") or os.path.join(self.user_home, ".gitconfig")
        sources = (self.path("config.yaml"), global_git, os.path.join(xdg, "git", "config"))
        # Git's settings can include files that are not watched here, so the cache also lapses each hour.
        key = [__version__, int(time.time() / HOUR), *map(_fingerprint, sources)]
        cached = state.load(self.path("cache", "settings.json"))
        if cached.get("key") != key:
            from handoff.settings import git_email, read_settings

            cached = {"key": key, "settings": read_settings(sources[0]), "email": git_email(self.env)}
            state.save(self.path("cache", "settings.json"), cached)
        return cached


def new_host() -> str:
    """The random part tells apart two machines of the same name."""
    return f"{_machine_name()}-{os.urandom(3).hex()}"


def _machine_name() -> str:
    import socket

    return re.sub("[^a-z0-9]+", "-", socket.gethostname().partition(".")[0].lower())[:24].strip("-") or "host"


def _store_once(path: str, text: str) -> bool:
    """Of several first runs at once, one writes and all read the same value."""
    from handoff.system import Lock, replace_file

    try:
        with Lock(os.path.join(os.path.dirname(path), "host.lock"), wait=2):
            if not os.path.exists(path):
                replace_file(path, f"{text}\n".encode(), sync=True)
    except OSError:
        return False
    return True


def _fingerprint(path: str) -> list[int] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return [found.st_size, found.st_mtime_ns, found.st_ctime_ns]


def _is_local(path: str) -> bool:
    return path.startswith("~") or os.path.isabs(path)


def _comparable(path: str) -> str:
    """Case is ignored: on macOS and Windows it is the same folder, and leaving out too much is the safe error."""
    return path.replace("\\", "/").rstrip("/").casefold() + "/"
