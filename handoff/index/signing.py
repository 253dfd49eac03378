"""Gives outgoing commits the user's address and signature.

Main holds drafts: unsigned commits by `handoff@HOST`. The remote gets copies, and main swaps its drafts for them once
they are there. So a commit never waits for a key, and nothing that a remote refused has to be undone.
"""

import os
import re
from typing import NamedTuple

from handoff.base import system
from handoff.base.text import headline
from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.index import pauses
from handoff.index.layout import MAIN
from handoff.index.refusals import Lasting, ReadOnly
from handoff.index.remote import Remote, in_store

WITH_ADDRESS = "remote.origin.withaddress"  # in the index's own git settings
_SIGN = "commit.gpgsign"
_PROGRAMS = {"openpgp": "gpg", "x509": "gpgsm", "ssh": "ssh-keygen"}
# Git's setting names a program and takes no arguments for it.
_QUIET_GPG = b'#!/bin/sh\nexec "$HANDOFF_GPG" --batch --pinentry-mode=error "$@"\n'


class Sent(NamedTuple):
    commit: str  # what was pushed: the given commit, or its copy
    failure: HandoffError | None
    notes: list[str]


class _Commit(NamedTuple):
    id: str
    is_ours: bool  # the other side lacks it
    author: str
    tree: str
    parents: tuple[str, ...]
    time: str
    message: str


class _Writer(NamedTuple):
    """How git is to write a copy."""

    author: str  # Name <address>
    options: list[str]
    env: dict[str, str]
    signs: bool


def send(remote: Remote, commit: str, theirs: str | None, ref: str = MAIN, with_address: bool | None = None) -> Sent:
    """Pushes `commit`, with copies for the drafts that `theirs` lacks. `with_address` overrides the stored choice."""
    if standing := pauses.standing_failure(remote.config, ref):
        return Sent(commit, standing, [])
    commit, notes = outgoing(remote, commit, theirs, with_address)
    failure = remote.push(commit, ref)
    if notes and isinstance(failure, Lasting) and not isinstance(failure, ReadOnly):
        hint = f"Unlock or mend your signing key, and run `handoff sync` in a terminal. Else: {failure.hint}"
        failure = Lasting(failure.code, f"{failure.message} {notes[0]}", hint)
        if remote.is_joined():
            pauses.reword(remote.config, ref, failure)
    return Sent(commit, failure, notes)


def outgoing(remote: Remote, commit: str, theirs: str | None, with_address: bool | None) -> tuple[str, list[str]]:
    """What to push for `commit`, and why it is unsigned if it should not be. Held back, it would leave others blind."""
    config, notes = remote.config, []
    options = ["-c", f"remote.origin.url={remote.url}"]  # for settings that git includes by the remote's URL
    switches = _settings(config, options, f"^({_SIGN}|{WITH_ADDRESS})$", "--type=bool")
    signs = switches.get(_SIGN) == "true"
    with_address = switches.get(WITH_ADDRESS) == "true" if with_address is None else with_address
    if not signs and not with_address:
        return commit, []
    drafts = _drafts(_between(config, commit, theirs))
    if signs:
        try:
            return _copied(config, drafts, _signer(remote, options)).get(commit, commit), []
        except HandoffError as error:
            notes.append(f"The commits are not signed: {error.message}")
    if with_address:
        commit = _copied(config, drafts, _Writer(user(config, remote.url), options, {}, False)).get(commit, commit)
    return commit, notes


def shown_address(config: Config, url: str, with_address: bool) -> str | None:
    """The name and address that commits for `url` will bear, if those are the user's."""
    switches = _settings(config, ["-c", f"remote.origin.url={url}"], f"^{_SIGN}$", "--type=bool")
    try:
        return user(config, url) if with_address or switches.get(_SIGN) == "true" else None
    except HandoffError:
        if with_address:
            raise
        return None


def has_address(config: Config) -> bool:
    return in_store(config, "config", "--type=bool", "--get", WITH_ADDRESS).text == "true"


def user(config: Config, url: str) -> str:
    """`Name <address>` as set in git, never as guessed by it."""
    options = "-c", f"remote.origin.url={url}", "-c", "user.useConfigOnly=true"
    if (done := in_store(config, *options, "var", "GIT_COMMITTER_IDENT")).status:
        hint = "Set them with `git config --global user.name NAME` and `git config --global user.email ADDRESS`."
        raise HandoffError("CONFIG_INVALID", "git has no name or no address for you.", hint)
    return done.text.rpartition("> ")[0] + ">"


def with_arrived_copies(config: Config, ours: str, theirs: str) -> str:
    """`ours`, with each draft replaced by its copy if `theirs` has one. The files stay the same."""
    commits = _between(config, ours, theirs)
    arrived = {(c.tree, c.parents, c.time, c.message): c.id for c in commits if not c.is_ours}
    copies: dict[str, str] = {}
    for draft in _drafts(commits):
        parents = tuple(copies.get(parent, parent) for parent in draft.parents)
        if copy := arrived.get((draft.tree, parents, draft.time, draft.message)):
            copies[draft.id] = copy
        elif parents != draft.parents:  # committed while the copies were on their way
            copies[draft.id] = _write(config, draft, parents, _Writer(draft.author, [], {}, False))
    return copies.get(ours, ours)


def _signer(remote: Remote, options: list[str]) -> _Writer:
    """A signature goes with the user's address, since no forge can verify it on another."""
    config = remote.config
    writer = _Writer(user(config, remote.url), options, {}, True)
    if not remote.unattended:
        return writer
    settings = _settings(config, options, r"^gpg\.")
    kind = settings.get("gpg.format", "openpgp")
    program = settings.get(f"gpg.{kind}.program") or (kind == "openpgp" and settings.get("gpg.program"))
    program = os.path.expanduser(program or _PROGRAMS.get(kind, kind))
    if not re.fullmatch(r"(?:gpg2?|gpgsm|ssh-keygen)(?:\.exe)?", os.path.basename(program)):
        raise HandoffError("GIT_FAILED", f"{program} might ask something, so it is not run in the background.")
    if kind != "ssh":
        system.replace_file(quiet := config.path("state", "quiet-gpg"), _QUIET_GPG, 0o700)
        options = [*options, "-c", f"gpg.{kind}.program={quiet}"]
    return writer._replace(options=options, env={"HANDOFF_GPG": program})


def _settings(config: Config, options: list[str], pattern: str, *kind: str) -> dict[str, str]:
    lines = in_store(config, *options, "config", *kind, "--get-regexp", pattern).text.splitlines()
    return {name: value for name, _, value in (line.partition(" ") for line in lines)}


def _between(config: Config, ours: str, theirs: str | None) -> list[_Commit]:
    """The commits that only one side has, children first."""
    layout = "--format=%H%n%m%n%cn <%ce>%n%T%n%P%n%ct%n%B"
    options = "-z", "--topo-order", "--left-right", "--no-show-signature", "--encoding=UTF-8"
    done = in_store(config, "log", *options, layout, f"{theirs}...{ours}" if theirs else ours, "--")
    records = (record.split("\n", 6) for record in done.text.split("\0") if record)
    return [
        _Commit(id, side == ">", author, tree, tuple(parents.split()), time, message)
        for id, side, author, tree, parents, time, message in records
    ]


def _drafts(commits: list[_Commit]) -> list[_Commit]:
    """Parents first. What lies below a commit that is no draft has been out before, and stays as it is."""
    drafts, fixed = [], set[str]()
    for commit in (commit for commit in commits if commit.is_ours):
        if commit.id in fixed or not commit.author.startswith("handoff <handoff@"):
            fixed.update(commit.parents)
        else:
            drafts.append(commit)
    return drafts[::-1]


def _copied(config: Config, drafts: list[_Commit], writer: _Writer) -> dict[str, str]:
    copies: dict[str, str] = {}
    for draft in drafts:
        copies[draft.id] = _write(config, draft, tuple(copies.get(id, id) for id in draft.parents), writer)
    return copies


def _write(config: Config, draft: _Commit, parents: tuple[str, ...], writer: _Writer) -> str:
    name, _, address = writer.author.removesuffix(">").partition(" <")
    person = {"NAME": name, "EMAIL": address, "DATE": f"@{draft.time} +0000"}
    env = {f"GIT_{role}_{field}": value for role in ("AUTHOR", "COMMITTER") for field, value in person.items()}
    command = ["-c", "i18n.commitEncoding=UTF-8", "commit-tree", "-S" if writer.signs else "--no-gpg-sign"]
    command += [word for parent in parents for word in ("-p", parent)]
    done = in_store(config, *writer.options, *command, "-m", draft.message, draft.tree, env=env | writer.env)
    if done.status:
        said = " ".join(line for line in done.errors.splitlines() if not line.startswith("[GNUPG:]"))
        raise HandoffError("GIT_FAILED", f'git said "{headline(said, 200)}".')
    return done.text
