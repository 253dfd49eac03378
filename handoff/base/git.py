"""Runs the `git` program with a deadline, in the repository that we name and no other."""

import re
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from handoff.base import system
from handoff.errors import HandoffError

# Git exports these to its hooks, and they beat `git -C`.
_LOCATIONS = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_SHALLOW_FILE",
    "GIT_GRAFT_FILE",
    "GIT_CONFIG",
)
# Set for a process that nobody sits before, and so for all that it starts. Its value says in whose environment it runs.
UNATTENDED = "HANDOFF_UNATTENDED"
WORKER, WATCH, SERVICE = "worker", "watch", "service"
_NO_PROMPTS = {"GIT_ASKPASS": "", "SSH_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}


class Done(NamedTuple):
    status: int
    output: bytes
    errors: str

    @property
    def text(self) -> str:
        return self.output.decode(errors="surrogateescape").rstrip("\n")


def run(
    arguments: Sequence[str],
    env: Mapping[str, str],
    *,
    cwd: str,
    timeout: float,
    input: bytes | None = None,
    also: Mapping[str, str] | None = None,
) -> Done:
    """Raises GIT_FAILED if git cannot start or outlives `timeout`. It has no terminal to prompt in.

    In an unattended process it opens no dialog either.
    """
    child_env = {name: value for name, value in env.items() if name not in _LOCATIONS}
    if UNATTENDED in env:
        child_env |= _NO_PROMPTS
    try:
        process = subprocess.Popen(
            _command(arguments, env),
            cwd=cwd,
            env={**child_env, **(also or {}), "LC_ALL": "C"},
            stdin=subprocess.DEVNULL if input is None else subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            **system.OWN_GROUP,
            **system.no_window(),
        )
    except OSError as error:
        raise HandoffError("GIT_FAILED", f"git could not be started: {error.strerror}.", "Install git.") from None
    with process:
        try:
            output, errors = process.communicate(input, timeout=timeout)
        except BaseException as error:
            # Git's helpers would outlive it and keep the pipes open.
            system.kill_group(process.pid)
            if isinstance(error, subprocess.TimeoutExpired):
                raise HandoffError("GIT_FAILED", f"git gave no answer within {timeout:g} s.") from None
            raise
    return Done(process.returncode, output, errors.decode(errors="replace").strip())


def unattended(env: Mapping[str, str], party: str = WORKER) -> dict[str, str]:
    """Returns `env` for work that must not prompt, and that backs off. One that is marked already keeps its party."""
    return {UNATTENDED: party, **env}


def _command(arguments: Sequence[str], env: Mapping[str, str]) -> list[str] | str:
    if not system.WINDOWS:
        return ["git", *arguments]
    from handoff.base import programs

    return programs.command(["git", "-c", "core.longpaths=true", *arguments], env)


def foreign_owner(errors: str) -> tuple[str, str] | None:
    """The cause and the cure, if git refused a repository because another user owns it."""
    if not (found := re.search(r"(?:dubious ownership in repository at|unsafe repository) \(?'(.*)'", errors)):
        return None
    cure = f"If you trust that user: git config --global --add safe.directory {shlex.quote(found[1])}"
    return f"another user owns {found[1]}, so git does not trust it", cure


def not_a_repository(errors: str, message: str, hint: str) -> HandoffError:
    """Why git found no repository: the given reason, unless there is one that it does not trust."""
    if foreign := foreign_owner(errors):
        message, hint = f"The repository cannot be used: {foreign[0]}.", foreign[1]
    return HandoffError("NOT_A_REPOSITORY", message, hint)
