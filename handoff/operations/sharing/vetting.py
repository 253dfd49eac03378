"""Finds out whether a remote can be joined: it is an index, is empty, or holds only what a forge starts one with."""

import re
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from handoff.base import git, programs
from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.index.layout import INFO, MAIN, OUR_BRANCHES
from handoff.index.remote import Remote, in_store
from handoff.index.store import Store
from handoff.operations.sharing.sync import NOT_AN_INDEX, require_index

_FIRST_FETCH = 600
_TIME_TO_ANSWER = 5
_CONNECTION = ("http.proxy", "http.sslcainfo", "http.sslcapath", "http.sslverify", "http.sslbackend")
_LOGINS = r"GIT_CONFIG|GIT_SSL_(CERT|KEY)|\w+_ASKPASS|XDG_CONFIG_HOME|NETRC"
_STARTER_FILE = r"(?i:readme|(?:un)?licen[cs]e|copying)(?:\.(?:md|txt|rst))?|\.gitignore|\.gitattributes"
_MAX_REFS, _MAX_COMMITS = 3, 20  # more than that is someone's project, whatever its files are called


class Found(NamedTuple):
    tip: str | None  # of main
    is_index: bool
    others: list[str]  # the branches and tags beside main, unless it is an index


def vet(remote: Remote) -> Found:
    """Raises NOT_AN_INDEX for anything else. Refs that are neither branches nor tags are the forge's own."""
    config, refs = remote.config, remote.refs()
    patient = Remote(config, remote.url, _FIRST_FETCH)
    tip = _fetch_main(patient) if MAIN in refs else None
    if tip and not in_store(config, "cat-file", "-e", f"{tip}:{INFO}").status:
        with Store(config) as store:
            require_index(store, tip)
        return Found(tip, True, [])
    named = (ref for ref in refs if ref.startswith(("refs/heads/", "refs/tags/")))
    others = [ref for ref in named if ref != MAIN and not ref.startswith(OUR_BRANCHES)]
    if len(others) > _MAX_REFS or (tip and not _is_starter(remote, tip)):
        raise HandoffError(*NOT_AN_INDEX)
    if not all(_is_starter(remote, patient.fetch(ref) or "") for ref in others):
        raise HandoffError(*NOT_AN_INDEX)
    return Found(tip, False, others)


def require_private(remote: Remote) -> None:
    """Refuses a repository that can be read with no login. One that does not answer so is taken to be private."""
    resolved = in_store(remote.config, "ls-remote", "--get-url", "--", remote.url).text
    if (url := anonymous_url(resolved, remote.config.env)) and _can_be_read(remote.config, url):
        message = f"Anyone can read {url} without logging in, so nothing was shared."
        raise HandoffError("REMOTE_PUBLIC", message, "Make the repository private. If that is meant, add --public.")


def anonymous_url(url: str, env: Mapping[str, str]) -> str | None:
    """Returns where a stranger would read that repository. A forge serves one that is public over HTTPS too."""
    if found := re.fullmatch(r"(https?|git)://(?:[^/]*@)?(.*)", url):
        return f"{found[1]}://{found[2]}"
    over_ssh = re.fullmatch(r"ssh://(?:[^/]*@)?([^/:]+)(?::\d+)?/(.+)|(?:[^/]*@)?([^/:\\]{2,}):(?!//|:)/?(.+)", url)
    if not over_ssh:
        return None
    host, path = filter(None, over_ssh.groups())
    return f"https://{_behind_alias(host, env)}/{path}"


def _behind_alias(host: str, env: Mapping[str, str]) -> str:
    """Returns the name that ssh's settings give a host. A forge's `ssh.` or `altssh.` is for port 443."""
    with suppress(OSError, subprocess.SubprocessError):
        command = programs.command(["ssh", "-G", "--", host], env)
        done = subprocess.run(command, env=env, input=b"", capture_output=True, timeout=_TIME_TO_ANSWER)
        if named := re.search(r"(?m)^hostname ([\w.-]+)", done.stdout.decode(errors="replace")):
            host = named[1]
    return re.sub(r"^(?:alt)?ssh\.(?=.*\.)", "", host)


def _can_be_read(config: Config, url: str) -> bool:
    """Asks with none of the user's logins: no git settings but those of the connection, and no `.netrc`."""
    settings = in_store(config, "config", "--get-urlmatch", "http", url).text.splitlines()
    pairs = (line.split(" ", 1) for line in settings if line.partition(" ")[0] in _CONNECTION)
    options = [word for pair in pairs for word in ("-c", "=".join(pair))]
    env = {name: value for name, value in config.env.items() if not re.match(_LOGINS, name)}
    with tempfile.TemporaryDirectory() as empty, suppress(HandoffError):
        env |= {"HOME": empty, "USERPROFILE": empty, "GIT_CONFIG_NOSYSTEM": "1", "GIT_TERMINAL_PROMPT": "0"}
        return not git.run([*options, "ls-remote", "--", url], env, cwd=empty, timeout=_TIME_TO_ANSWER).status
    return False


def _fetch_main(remote: Remote) -> str | None:
    """A dry run throws its copy away, so it asks for no more commits than it takes to judge them."""
    try:
        return remote.fetch(depth=_MAX_COMMITS + 1 if remote.config.dry_run else None)
    except HandoffError as error:
        if "does not support shallow" not in error.message:
            raise
    return remote.fetch()


def _is_starter(remote: Remote, commit: str) -> bool:
    """Its past counts too: a project whose code was deleted is still a project."""
    limit = f"--max-count={_MAX_COMMITS + 1}"
    lines = in_store(remote.config, "rev-list", "--objects", limit, commit, "--").text.splitlines()
    paths = [line[41:] for line in lines if line[41:]]
    commits = sum(" " not in line for line in lines)
    return bool(paths) and commits <= _MAX_COMMITS and all(re.fullmatch(_STARTER_FILE, path) for path in paths)
