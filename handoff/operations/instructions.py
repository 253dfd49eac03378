"""Gathers the instruction files and MCP servers that a task's earlier agents had, and that its successor lacks.

The files are read from this machine's checkout, and nothing of them is stored or published. Their text is given as the
person's instructions, so it goes along only where no session and no teammate's carried work can have written it.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from handoff.agents import agent_named, instructions, project
from handoff.agents.agent import Agent
from handoff.base import git
from handoff.base.redact import holds_secret, redact
from handoff.base.text import inert, publishable
from handoff.base.times import DAY, epoch
from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.home.forgotten import masked
from handoff.operations import intake
from handoff.operations.carry.digests import digest_for
from handoff.operations.carry.filtering import is_denied
from handoff.operations.journal.checkout import standing_of
from handoff.operations.scan.conversation import transcript_of
from handoff.operations.scan.observation import Observation
from handoff.operations.sharing.team import Audience
from handoff.operations.tasks.files import locate
from handoff.rules import chain
from handoff.rules.custody import involves
from handoff.rules.instructions import Lacking, RuleFile
from handoff.rules.listing import all_sessions, party
from handoff.rules.progress import stints_of
from handoff.rules.steering import steers

if TYPE_CHECKING:
    from handoff.formats.digest import Digest
    from handoff.formats.model import Card

_MAX_BYTES = 128 << 10  # that are read of a file
_MAX_FILES = 200  # that are followed for one agent
_PROSE = (".md", ".mdx", ".mdc", ".markdown", ".txt", ".rst")


class Successor(NamedTuple):
    agent: Agent
    is_headless: bool
    variables: Mapping[str, str]  # those that choose its account


def lacking(seen: Observation, card: Card, successor: Successor | None, folder: str | None = None) -> Lacking:
    """Without a `successor`, it returns all that the earlier agents had. `folder` is where the work goes on."""
    config = seen.config
    try:
        folder = folder or locate(config, card["project"])
    except HandoffError:  # the project is not on this machine
        return Lacking([], [], [], [])
    digests = _digests(seen, card)
    checkout = _Checkout(seen, card, digests, folder)
    had: dict[str, RuleFile | None] = {}
    own_files: list[str] = []
    worked_in = checkout.worked_in()
    for session, _ in chain.holders(card):
        agent = agent_named(session.agent)
        transcript = transcript_of(seen, session.agent, session.session or "")
        outside = instructions.outside(agent, config, checkout.top, transcript[0].root if transcript else None)
        personal = set(map(os.path.realpath, outside))  # they are inside too if the work was in the home folder
        found = instructions.in_folders(agent, worked_in)
        had |= checkout.with_imports(agent, [path for path in found if os.path.realpath(path) not in personal])
        if session.host == config.host:
            own_files += outside
    loaded: set[str] = set()
    servers: list[str] = []
    if successor:
        in_account = config.with_env({**config.env, **successor.variables})
        loaded = _loaded_by(in_account, successor, checkout, folder)
        servers = _lacking_servers(in_account, successor.agent, digests, checkout.top)
    passed: list[RuleFile] = []
    withheld: list[str] = []
    texts = {file.text for path, file in had.items() if file and os.path.realpath(path) in loaded} | {""}
    for path, file in had.items():
        if not file and os.path.realpath(path) not in loaded and not config.excludes(path):
            withheld.append(checkout.name_of(path))
        elif file and file.text not in texts:  # it may be a copy of another, or a link to one
            passed.append(file._replace(text=checkout.safe(file.text)))
            texts.add(file.text)
    own_files = [path for path in own_files if os.path.realpath(path) not in loaded and not config.excludes(path)]
    return Lacking(passed, list(map(publishable, dict.fromkeys(own_files))), withheld, servers)


def _digests(seen: Observation, card: Card) -> list[Digest]:
    """Returns those of the task's sessions on this machine, and those that other machines have sent."""
    stops = (stop for stop in all_sessions(seen.fleet()) if involves(card, party(stop)))
    sent = (digest_for(seen, stop, card) for stop in stops if stop["host"] != seen.config.host)
    return [*intake.conversations(seen, card).values(), *filter(None, sent)]


def _loaded_by(config: Config, successor: Successor, checkout: _Checkout, folder: str) -> set[str]:
    """Returns the real paths of the files that it loads at its start."""
    agent = successor.agent
    found = instructions.in_folders(agent, checkout.down_to(folder))
    sure = [path for path in found if agent.is_sure_to_load(os.path.basename(path), successor.is_headless)]
    outside = instructions.outside(agent, config, checkout.top)  # the terms of a headless run leave the user's alone
    own = [path for path in outside if agent.is_sure_to_load(os.path.basename(path), is_headless=False)]
    return set(map(os.path.realpath, [*checkout.with_imports(agent, sure), *own]))


def _lacking_servers(config: Config, agent: Agent, digests: list[Digest], top: str) -> list[str]:
    used = {server for digest in digests if "in_force" in digest for server in digest["in_force"]["servers"]}
    known = set(map(_plain, instructions.server_names(agent, config, top))) if used else set()
    return sorted(server for server in used if _plain(server) not in {*known, "handoff"})


def _plain(server: str) -> str:
    """Clients replace the signs of a server's name in the names of its tools."""
    return "".join(filter(str.isalnum, server.lower()))


class _Checkout:
    """Reads the instruction files of the checkout in which a task goes on."""

    def __init__(self, seen: Observation, card: Card, digests: list[Digest], folder: str) -> None:
        self._config, self._folder = seen.config, os.path.realpath(folder)
        self.top = project.work_tree(self._folder) or self._folder
        self._has_teammates_work = _has_teammates_work(seen, card, self.top)
        self._edited = set(_edited(card, digests, self.top))
        self._began_at = min(filter(None, (digest["began_at"] for digest in digests)), default=0)
        self._began_at = self._began_at or epoch(card["created_at"]) - DAY
        cwds = [card["project"]["folder"], *(stint.get("cwd", "") for stint in stints_of(card))]
        self._cwds = [_in_checkout(card, cwd, self.top) for cwd in cwds]

    def worked_in(self) -> list[str]:
        """Returns the folders in which the sessions ran or edited, and those above them."""
        ends = dict.fromkeys([self._folder, *self._cwds, *map(os.path.dirname, sorted(self._edited))])
        inside = (end for end in ends if Path(end).is_relative_to(self.top))
        return list(dict.fromkeys(folder for end in inside for folder in self.down_to(end)))

    def down_to(self, folder: str) -> list[str]:
        end = Path(os.path.realpath(folder))
        return [str(each) for each in reversed([end, *end.parents]) if each.is_relative_to(self.top)]

    def name_of(self, path: str) -> str:
        return masked(self._config, publishable(Path(path).relative_to(self.top).as_posix(), 300))

    def safe(self, text: str) -> str:
        text = redact(inert(text))
        return masked(self._config, self._config.without_excluded_names({"text": text}, self.top)["text"])

    def with_imports(self, agent: Agent, paths: list[str]) -> dict[str, RuleFile | None]:
        """Returns the files by path, with None for one that may not be passed on. Its imports are not followed."""
        files: dict[str, RuleFile | None] = {}
        waiting = paths[:]
        while waiting and len(files) < _MAX_FILES:
            path = waiting.pop(0)
            if path in files or not Path(path).is_relative_to(self.top) or not os.path.isfile(path):
                continue
            file = files[path] = self._read(path, is_import=path not in paths)
            if file and agent.follows_imports:
                waiting += instructions.imports_of(path, file.text)
        return files

    def _read(self, path: str, is_import: bool) -> RuleFile | None:
        real = os.path.realpath(path)
        if not self._may_read(path, real):
            return None
        is_edited = not self._edited.isdisjoint((path, real))
        content = self._committed_before(real) if is_edited else _start_of(real)
        if content is None or ((is_import or real != path) and holds_secret(content, real)):
            return None
        return RuleFile(self.name_of(path), content.decode("utf-8-sig", "replace").strip(), is_edited)

    def _may_read(self, path: str, real: str) -> bool:
        """A restore withholds a teammate's change only from the files that are known to steer an agent."""
        if not Path(real).is_relative_to(self.top) or self._config.excludes(path) or self._config.excludes(real):
            return False
        name = Path(real).relative_to(self.top).as_posix()
        if is_denied(name) or ".git" in name.split("/") or not name.lower().endswith(_PROSE):  # it may hold settings
            return False
        return steers(name) or not self._has_teammates_work

    def _committed_before(self, path: str) -> bytes | None:
        """Returns the file as the last commit before the work began has it."""
        env, name = self._config.env, Path(path).relative_to(self.top).as_posix()
        try:
            found = git.run(
                ["rev-list", "-1", f"--before=@{int(self._began_at)} +0000", "HEAD"], env, cwd=self.top, timeout=10
            )
            if found.status or not found.text:
                return None
            blob = git.run(["cat-file", "blob", f"{found.text}:{name}"], env, cwd=self.top, timeout=10)
        except HandoffError:
            return None
        return None if blob.status else _whole_lines(blob.output)


def _start_of(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return _whole_lines(file.read(_MAX_BYTES + 1))
    except OSError:
        return None


def _whole_lines(content: bytes) -> bytes:
    """A cut within a line could leave half a secret, which redaction would not know."""
    return content if len(content) <= _MAX_BYTES else content[:_MAX_BYTES].rpartition(b"\n")[0]


def _has_teammates_work(seen: Observation, card: Card, top: str) -> bool:
    """Returns whether another person's machine has held the task, or has carried work that this checkout holds."""
    hosts = {session.host for session, _ in chain.holders(card) if session.host}
    hosts |= {holding.carried["by"] for holding in standing_of(seen.config, top).holdings}
    others = hosts - {seen.config.host}
    return bool(others) and not all(map(Audience(seen.config, seen.index).people.is_mine, others))


def _edited(card: Card, digests: list[Digest], top: str) -> Iterator[str]:
    """Yields the files that the task's sessions are known to have changed, by their paths in this checkout."""
    paths = [path for digest in digests for path in digest["files"]]
    for stint in stints_of(card):
        named = stint.get("work", {}).get("files_changed", ())
        paths += [*named, *(chain.within(stint.get("cwd", ""), path) for path in named)]  # it may have had a clone
    paths += [file["path"] for run in card.get("changes", ()) for file in run["files"]]
    for path in paths:
        here = _in_checkout(card, path, top)
        if Path(here).is_relative_to(top):
            yield from (here, os.path.realpath(here))


def _in_checkout(card: Card, path: str, top: str) -> str:
    """Returns the place in `top` of a path in the task's first checkout, which may be on another machine."""
    first = card["project"]
    old_top = first["checkout"]["top"] if "checkout" in first else first["folder"]
    name = inert(chain.within(old_top, f"{path}/")).replace("\\", "/")
    return os.path.normpath(os.path.join(top, name))
