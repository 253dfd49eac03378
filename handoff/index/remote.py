"""Talks to the remote through the `git` program, so that the user's logins and the server's hooks work.

Dulwich's network client would not do: it calls no credential programs, and pushes with force.
"""

import os
import time
from contextlib import suppress

from handoff.base import git, system
from handoff.base.progress import shown
from handoff.base.text import headline
from handoff.base.times import DAY
from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.index import pauses
from handoff.index.damage import suspect
from handoff.index.layout import MAIN, read_ref, remote_url
from handoff.index.refusals import Lasting, failure_to_push, failure_to_reach

TIMEOUT = 30
INCOMING = "refs/handoff/incoming"
PACKING = "state", "packing.lock"  # two that repack at once could bring back what one of them erases
REPLACING = "replacing"  # the name of a forced push among the pauses
# The user's push settings are meant for projects. With `recurseSubmodules=only` a push sends nothing and succeeds.
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "maintenance.auto=false",
    "gc.auto=0",
    "push.gpgSign=false",
    "push.recurseSubmodules=no",
    "push.pushOption=",
)
_SIGNS_OF_DAMAGE = ("corrupt", "is empty", "inflate", "packfile", "bad object", "bad tree", "unable to read")
# Git's remarks on the form of a sound object, which came from the remote and would come again.
_HARMLESS = ("error in ", "warning", "notice", "dangling ")

Updates = dict[str, tuple[str | None, str | None]]  # the old and the new commit of each ref. None is no ref


def in_store(config: Config, *arguments: str, timeout: float = 60, env: dict[str, str] | None = None) -> git.Done:
    """Runs git in the index, without the user's global hooks and without git's housekeeping."""
    options = [word for setting in _SETTINGS for word in ("-c", setting)]
    child_env = {**config.env, "GIT_TERMINAL_PROMPT": "0", **(env or {})}
    done = git.run(["--git-dir", config.store, *options, *arguments], child_env, cwd=config.home, timeout=timeout)
    if any(sign in done.errors for sign in _SIGNS_OF_DAMAGE):
        suspect(config)
    return done


def merge_base(config: Config, one: str, other: str) -> str | None:
    done = in_store(config, "merge-base", one, other)
    if done.status > 1:
        raise HandoffError("GIT_FAILED", f"git merge-base failed: {headline(done.errors)}", "See `handoff doctor`.")
    return done.text or None


def contains(config: Config, commit: str | None, ancestor: str) -> bool:
    return commit is not None and (commit == ancestor or merge_base(config, commit, ancestor) == ancestor)


class Remote:
    def __init__(self, config: Config, url: str, timeout: float = TIMEOUT) -> None:
        self.config, self.url, self.timeout = config, url, timeout
        self.unattended = git.UNATTENDED in config.env

    def is_joined(self) -> bool:
        return self.url == remote_url(self.config.store)

    def require_joined(self) -> None:
        """For a sync that `init` overtook, which would mix one team's entries with another's."""
        if not self.is_joined():
            raise HandoffError("INDEX_BUSY", "This machine left the remote meanwhile.", "See `handoff doctor`.")

    def refs(self, *names: str) -> dict[str, str]:
        """All of the remote's refs, or those of `names` that it has."""
        done = self._run(pauses.READING, "ls-remote", "--refs", "--", self.url, *names)
        return {ref: commit for commit, _, ref in (line.partition("\t") for line in done.text.splitlines())}

    def fetch(self, ref: str = MAIN, depth: int | None = None) -> str | None:
        """The remote's tip, or None if it has none. Each fetch has a ref of its own, so none waits for another."""
        incoming = f"{INCOMING}/{time.time():.0f}-{os.urandom(4).hex()}"
        options = "--quiet", "--no-tags", "--no-recurse-submodules", *([f"--depth={depth}"] if depth else [])
        if self._run(pauses.READING, "fetch", *options, "--", self.url, f"{ref}:{incoming}").status:
            return None
        tip = read_ref(self.config.store, incoming)
        in_store(self.config, "update-ref", "-d", incoming)
        if not tip:
            raise HandoffError("INDEX_BUSY", "What was fetched was erased meanwhile.", "Run it again.")
        return tip

    def bring(self, refs: list[str]) -> bool:
        """Fetches the objects of `refs` and sets no ref. False if one of them has just been deleted."""
        options = "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"
        return not self._run(pauses.READING, "fetch", *options, "--", self.url, *refs).status

    def push(self, commit: str, ref: str = MAIN) -> HandoffError | None:
        """Pushes without force. It returns a failure, because only a fetch can tell whether the push landed."""
        try:
            self._run(ref, "push", "--porcelain", "--no-follow-tags", "--", self.url, f"{commit}:{ref}")
        except HandoffError as error:
            return error
        return None

    def replace(self, updates: Updates) -> HandoffError | None:
        """The only forced push. It moves a ref only from its old commit, and main only together with all others."""
        leases = (f"--force-with-lease={ref}:{old or ''}" for ref, (old, _) in updates.items())
        targets = (f"{new or ''}:{ref}" for ref, (_, new) in updates.items())
        options = "--porcelain", "--no-follow-tags", *(["--atomic"] if MAIN in updates and len(updates) > 1 else [])
        try:
            self._run(REPLACING, "push", *options, *leases, "--", self.url, *targets)
        except HandoffError as error:
            return error
        return None

    def _run(self, request: str, *arguments: str) -> git.Done:
        """Raises every failure but that of a missing ref. `request` is READING, or the ref that is pushed."""
        if standing := pauses.standing_failure(self.config, request):
            raise standing
        try:
            with shown("Talking to the remote", may_prompt=not self.unattended):
                done = in_store(self.config, *arguments, timeout=self.timeout)
        except HandoffError as error:
            raise failure_to_reach(self.url, error.message) from None
        if not done.status or "couldn't find remote ref" in done.errors:
            pauses.note_success(self.config, request)
            return done
        failure = (
            failure_to_reach(self.url, done.errors) if request == pauses.READING else failure_to_push(self.url, done)
        )
        if isinstance(failure, Lasting) and self.is_joined():
            pauses.note_failure(self.config, request, failure)
        raise failure


@shown("Packing the index")
def pack(config: Config) -> None:
    """Runs `git gc`. It keeps unreachable objects for two weeks, so it is safe beside writers."""
    with suppress(OSError):
        if os.path.getmtime(left := os.path.join(config.store, "packed-refs.lock")) < time.time() - 600:
            os.unlink(left)
    for ref in in_store(config, "for-each-ref", "--format=%(refname)", INCOMING).text.splitlines():
        if ref.rpartition("/")[2] < f"{time.time() - DAY:.0f}":
            in_store(config, "update-ref", "-d", ref)
    settings = ("-c", "gc.auto=1000", "-c", "gc.autoDetach=false", "-c", "gc.pruneExpire=2.weeks.ago")
    with suppress(OSError), system.Lock(config.path(*PACKING), wait=0):
        in_store(config, *settings, "gc", "--auto", "--quiet", timeout=500)


def damaged_objects(config: Config) -> str | None:
    """Returns the first thing that `git fsck` finds missing or corrupt."""
    if not os.path.exists(config.store):
        return None
    done = in_store(config, "fsck", "--no-dangling", "--no-progress", timeout=300)
    lines = f"{done.errors}\n{done.text}".splitlines() if done.status > 0 else []
    return next((f'git says "{headline(line)}"' for line in lines if line and not line.startswith(_HARMLESS)), None)
