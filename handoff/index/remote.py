"""Talks to the remote through the `git` program, so that the user's logins and the server's hooks work."""

import os
import re
import time
from contextlib import suppress

from handoff.base import git
from handoff.base.redact import without_credentials
from handoff.base.text import headline
from handoff.base.times import DAY
from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.index.layout import MAIN, read_ref

TIMEOUT = 30
_INCOMING = "refs/handoff/incoming"
_NO_PROMPTS = {"GIT_ASKPASS": "", "SSH_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}


def in_store(config: Config, *arguments: str, timeout: float = 60, env: dict[str, str] | None = None) -> git.Done:
    """Runs git in the index, without the user's global hooks and without git's housekeeping."""
    settings = ("core.hooksPath=" + os.devnull, "maintenance.auto=false", "gc.auto=0", "push.gpgSign=false")
    options = [word for setting in settings for word in ("-c", setting)]
    child_env = {**config.env, "GIT_TERMINAL_PROMPT": "0", **(env or {})}
    return git.run(["--git-dir", config.store, *options, *arguments], child_env, cwd=config.home, timeout=timeout)


def merge_base(config: Config, one: str, other: str) -> str | None:
    done = in_store(config, "merge-base", one, other)
    if done.status > 1:
        raise HandoffError("GIT_FAILED", f"git merge-base failed: {headline(done.errors)}", "See `handoff doctor`.")
    return done.text or None


def contains(config: Config, commit: str | None, ancestor: str) -> bool:
    return commit is not None and (commit == ancestor or merge_base(config, commit, ancestor) == ancestor)


class Remote:
    def __init__(self, config: Config, url: str, timeout: float = TIMEOUT, unattended: bool = False) -> None:
        self.config, self.url, self.timeout = config, url, timeout
        self._env = _NO_PROMPTS if unattended else {}

    def refs(self) -> dict[str, str]:
        done = self._run("ls-remote", "--refs", "--", self.url)
        if done.status:
            raise self.unreachable(done.errors)
        return {line[41:]: line[:40] for line in done.text.splitlines()}

    def fetch(self, ref: str = MAIN) -> str | None:
        """The remote's tip, or None if it has none. Each fetch has a ref of its own, so none waits for another."""
        incoming = f"{_INCOMING}/{time.time():.0f}-{os.urandom(4).hex()}"
        done = self._run(
            "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", self.url, f"{ref}:{incoming}"
        )
        if done.status:
            if "couldn't find remote ref" in done.errors:
                return None
            raise self.unreachable(done.errors)
        tip = read_ref(self.config.store, incoming)
        in_store(self.config, "update-ref", "-d", incoming)
        return tip

    def push(self, commit: str, ref: str = MAIN) -> HandoffError | None:
        """Pushes without force. It returns a failure, because only a fetch can tell whether the push landed."""
        try:
            done = self._run("push", "--porcelain", "--no-follow-tags", "--", self.url, f"{commit}:{ref}")
        except HandoffError as error:
            return error
        if not done.status:
            return None
        if re.search(r"\[(?:remote )?rejected\]|\b403\b|denied to", done.text + done.errors):
            said = [line[7:].strip() for line in done.errors.splitlines() if line.startswith("remote:")]
            cause = self._cause(" ".join(said) or done.text.rpartition("\t")[2].removesuffix("Done"))
            return HandoffError("REMOTE_REFUSED", f"The remote refused the push: {cause}", "Nothing local was lost.")
        return self.unreachable(done.errors)

    def unreachable(self, errors: str) -> HandoffError:
        shown = without_credentials(self.url)
        hint = f"Nothing local was lost. Check that `git ls-remote {shown}` works without asking anything."
        return HandoffError("REMOTE_UNREACHABLE", f"{shown} could not be reached: {self._cause(errors)}", hint)

    def _cause(self, text: str) -> str:
        return headline(text.partition("\n\n")[0].replace(self.url, without_credentials(self.url)), 400)

    def _run(self, *arguments: str) -> git.Done:
        try:
            return in_store(self.config, *arguments, timeout=self.timeout, env=self._env)
        except HandoffError as error:
            raise self.unreachable(error.message) from None


def pack(config: Config) -> None:
    """Runs `git gc`. It keeps unreachable objects for two weeks, so it is safe beside writers."""
    with suppress(OSError):
        if os.path.getmtime(left := os.path.join(config.store, "packed-refs.lock")) < time.time() - 600:
            os.unlink(left)
    for ref in in_store(config, "for-each-ref", "--format=%(refname)", _INCOMING).text.splitlines():
        if ref.rpartition("/")[2] < f"{time.time() - DAY:.0f}":
            in_store(config, "update-ref", "-d", ref)
    settings = ("-c", "gc.auto=1000", "-c", "gc.autoDetach=false", "-c", "gc.pruneExpire=2.weeks.ago")
    in_store(config, *settings, "gc", "--auto", "--quiet", timeout=500)
