"""Git's global `user.email`, the default account label. It is cached, because a hook cannot afford a git process."""

import os
import time
from collections.abc import Mapping

from handoff.base.text import headline
from handoff.base.times import HOUR
from handoff.errors import HandoffError
from handoff.home import cache, state
from handoff.home.places import Places

_SHORT_WAIT = 1  # seconds, when the last answer most likely still holds
_LONG_WAIT = 20


class _NoUsableGit(Exception):
    """Git is not installed, or cannot read its settings."""


def git_email(places: Places) -> str | None:
    """When git gives no answer, its last one stands. Raises GIT_FAILED if it hangs and has never answered."""
    cached = cache.load(places, "email") or {}
    last: str | None = cached.get("email")
    # Git's settings can include files that are not watched here, so the cache also lapses each hour.
    files, hour = [state.fingerprint(file) for file in _settings_files(places)], int(time.time() / HOUR)
    is_unchanged = cached.get("files") == files
    if is_unchanged and cached["hour"] == hour:
        return last
    try:
        email = _ask(places.env, _SHORT_WAIT if is_unchanged else _LONG_WAIT)
    except (HandoffError, _NoUsableGit) as error:
        if not cached and isinstance(error, HandoffError):
            raise
        if not is_unchanged:
            return last
        email = last
    cache.save(places, "email", {"files": files, "hour": hour, "email": email}, is_checked=True)
    return email


def _settings_files(places: Places) -> tuple[str, str]:
    xdg = places.env.get("XDG_CONFIG_HOME") or os.path.join(places.user_home, ".config")
    main = places.env.get("GIT_CONFIG_GLOBAL") or os.path.join(places.user_home, ".gitconfig")
    return main, os.path.join(xdg, "git", "config")


def _ask(env: Mapping[str, str], wait: float) -> str | None:
    """Asks outside any repository, so that the answer is the same in every folder."""
    import shutil

    from handoff.base import git

    if not shutil.which("git", path=env.get("PATH", os.defpath)):
        raise _NoUsableGit
    try:
        done = git.run(["config", "--get", "user.email"], env, cwd=os.path.abspath(os.sep), timeout=wait)
    except HandoffError as error:
        message = f"Your account label is git's user.email, but {error.message}"
        raise HandoffError("GIT_FAILED", message, "Run this again, or set `account` in config.yaml.") from None
    if done.status > 1:
        raise _NoUsableGit
    return headline(done.text) or None
