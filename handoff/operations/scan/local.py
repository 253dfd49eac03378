"""Scans this machine, and joins what it finds to what the machine has published before."""

from __future__ import annotations

import errno
import math
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from handoff import __version__
from handoff.agents import agent_named, scanned_names
from handoff.agents.roots import Root, absent_agents, roots_of
from handoff.agents.scan import File, Scan, Scope, Stop
from handoff.agents.shared.wording import users_rows
from handoff.agents.table import Table
from handoff.base.text import inert
from handoff.base.times import DAY, epoch
from handoff.home import records, state_db
from handoff.home.config import Config
from handoff.home.forgotten import forgotten_here
from handoff.index.contents import IndexState
from handoff.operations.scan.accounts import accounts_from
from handoff.operations.scan.describing import Describer
from handoff.rules import expiry, snapshots
from handoff.rules.launching import without_launch_prompt
from handoff.rules.snapshots import SCAN

if TYPE_CHECKING:
    from handoff.formats.model import Session, Snapshot
    from handoff.formats.results import Scanned


class LocalScan:
    """The one scan: it reads each agent's folders as far as `scope` asks, and makes this machine's snapshots."""

    def __init__(self, config: Config, index: IndexState, scope: Scope) -> None:
        self.config, self.scope = config, scope
        self.table = Table(config, config.settings.get("errors"))
        self._describer = Describer(config, scope)
        self._closed = state_db.read(config, records.CLOSED_STOPS)
        _recall_work_trees(config, index)
        absent = absent_agents(config)
        with users_rows(config.settings):
            self._found = {name: [] if name in absent else self._scan_agent(name, index) for name in scanned_names()}
        self.scans = {agent: [scan for _, scan in found] for agent, found in self._found.items()}
        self.scanned = [_scanned(agent, scans) for agent, scans in self.scans.items()]
        self._join(index)

    @property
    def is_partial(self) -> bool:
        """Whether it lacks stops that the index needs, and so must not be committed."""
        return any(scan.is_partial for scans in self.scans.values() for scan in scans)

    @property
    def needs_worker(self) -> bool:
        return self.is_partial or self._describer.has_left_work

    def joined_to(self, index: IndexState) -> LocalScan:
        """Returns what the same files give with another commit. None is read again."""
        other = object.__new__(LocalScan)
        vars(other).update(vars(self))
        other._join(index)
        return other

    def with_old_work(self, index: IndexState) -> LocalScan:
        """Returns the same, in which old stops have their `work` too, as far as it has been read."""
        other = object.__new__(LocalScan)
        vars(other).update(vars(self), _describer=Describer(self.config, self.scope._replace(since=0)))
        other._join(index)
        return other

    def labels(self, agent: str) -> list[str]:
        """Returns the user's accounts with an agent, first the one that its client would use from this shell."""
        found = [root.account for root, _ in self._found.get(agent, ())]
        return list(dict.fromkeys(found)) or [self.config.account(agent)]

    def account_of(self, scan: Scan) -> str:
        return next(root.account for root, own in self._found[scan.agent] if own is scan)

    def files(self, agent: str) -> dict[str, File]:
        return {id: file for scan in self.scans.get(agent, ()) for id, file in scan.files.items()}

    def file_of(self, agent: str, session: str) -> File | None:
        return next(
            (scan.files[session] for scan in reversed(self.scans.get(agent, ())) if session in scan.files), None
        )

    def past_entry(self, scan: Scan, stop: Stop) -> Session:
        """Returns the entry of a stop that may be over, for history."""
        title = scan.title(stop.id, scan.files[stop.id], stop.about)
        entry = self._describer.bare_entry(stop._replace(about=stop.about._replace(title=title)))
        return {**without_launch_prompt(entry, self._cards), "account": self.account_of(scan)}

    def describe(self, scan: Scan, stop: Stop) -> Snapshot:
        """Returns a snapshot of its own for a session that the scan does not list. It is empty if that is forgotten."""
        entry = Describer(self.config, Scope(since=0)).entry(scan, stop)
        entry |= {"account": self.account_of(scan), "next_action": None}
        snapshot = snapshots.new_snapshot(scan.agent, self.host, self.config.now)
        return self._without_private(snapshots.with_sessions(snapshot, [without_launch_prompt(entry, self._cards)]))

    def _scan_agent(self, name: str, index: IndexState) -> list[tuple[Root, Scan]]:
        config, agent = self.config, agent_named(name)
        published = index.snapshots.get((name, config.host))
        horizon, limited_since = self._horizon(index, published), _oldest_limit(index, name, config.now)
        found = []
        for root in roots_of(config, agent):
            scan = Scan(config, name, agent.reader(), root.path, self.table, config.now, self.scope, horizon, published)
            if not os.path.isdir(root.path) and (root.configured or os.path.lexists(root.path)):
                scan.failed(root.path, NotADirectoryError(errno.ENOTDIR, "it is not a folder"), scan.now)
            else:
                scan.run(limited_since)
            found.append((root, scan))
        return found

    def _horizon(self, index: IndexState, published: Snapshot | None) -> float:
        """Returns the time from which unfinished stops count. A published one with a capture stays, however old."""
        if self.scope.is_wanted:
            return math.inf
        times = [self.config.now - snapshots.KEEP_UNFINISHED]
        if self.scope.since is not None and not self.scope.is_narrow:
            times.append(self.scope.since)
        if published:
            carried = expiry.carried_sessions(index.marks, published["agent"], published["host"])
            times += [
                epoch(session["stopped_at"]) - DAY for session in published["sessions"] if session["id"] in carried
            ]
        return min(times)

    def _join(self, index: IndexState) -> None:
        config = self.config
        self.host, self._cards = config.host, index.cards
        self.snapshots: dict[str, Snapshot] = {}
        # A folder that is excluded later is also withdrawn from the snapshots that no scan replaces.
        for own in index.of_host(config.host):
            if (trimmed := snapshots.without(own, config.excludes, config.account(own["agent"]))) is not own:
                self.snapshots[own["agent"]] = trimmed
        for agent, found in self._found.items():
            previous = index.snapshots.get((agent, config.host))
            if found or (previous and "scanner" in previous):
                self.snapshots[agent] = self._snapshot(agent, previous)
        self.forgotten = forgotten_here(config)
        self.snapshots = {agent: self._without_private(new) for agent, new in self.snapshots.items()}
        self.problems = [problem for scans in self.scans.values() for scan in scans for problem in scan.problems]

    def _without_private(self, snapshot: Snapshot) -> Snapshot:
        """Returns it without the names that are excluded, and without what was forgotten."""
        snapshot = self.config.without_excluded_names(snapshot)
        if not self.forgotten:
            return snapshot
        kept = snapshots.without_forgotten(snapshot, self.forgotten, self.config.account(snapshot["agent"]))
        return snapshots.masked_for_own_host(kept, self.forgotten)

    def _snapshot(self, agent: str, previous: Snapshot | None) -> Snapshot:
        config = self.config
        for scan in self.scans[agent]:
            scan.compare_with(previous)
        found = [s for s in self._entries(agent) if s["stopped_at"] > self._closed.get(f"{agent}:{s['id']}", "")]
        sessions = {session["id"]: session for session in [*self._kept(agent, previous), *found]}
        snapshot = snapshots.new_snapshot(agent, config.host, config.now)
        snapshot = snapshots.with_sessions({**(previous or snapshot), **snapshot}, sessions.values())
        earlier = snapshots.accounts_of(previous, config.account(agent)) if previous else []
        snapshot["accounts"] = list(accounts_from(self._found[agent], earlier))
        snapshot["scanner"] = f"handoff {__version__}"
        snapshot["unread_files"] = sum(len(scan.problems) for scan in self.scans[agent])
        return snapshot

    def _entries(self, agent: str) -> list[Session]:
        """Returns them with the latest stop last. One that cannot be described is a problem, and costs no other."""
        stops = [(root, scan, stop) for root, scan in self._found[agent] for stop in scan.stops]
        entries: list[Session] = []
        for root, scan, stop in sorted(stops, key=lambda found: -found[2].failure.at):  # they are read in this order
            try:
                if not any(map(self.config.excludes, stop.about.folders)):
                    entry = without_launch_prompt(self._describer.entry(scan, stop), self._cards)
                    entries.append({**entry, "account": root.account})
            except Exception as error:
                if all(problem["path"] != stop.transcript for problem in scan.problems):  # as at an earlier join
                    scan.failed(stop.transcript, error, scan.now)
        return entries[::-1]

    def _kept(self, agent: str, previous: Snapshot | None) -> Iterator[Session]:
        """Yields the published entries that stay: reported ones, and those whose file was not or cannot be read."""
        unread = tuple(problem["path"] for scan in self.scans[agent] for problem in scan.problems)
        accounts = {
            session: root.account
            for root, scan in self._found[agent]
            for session in scan.as_published
            if not self._ran_in_excluded(scan, session)
        }
        is_partial = self.is_partial and not self.scope.is_wanted
        for session in previous["sessions"] if previous else ():
            if self.config.excludes(session["cwd"]):
                continue
            transcript = session.get("clues", {}).get("transcript") or ""
            is_left_out = is_partial and session["state"] != "blocked"  # it stays so that short refs are unique
            if session["id"] in accounts:
                yield {**session, "account": accounts[session["id"]]}
            elif session.get("recorded_by") != SCAN or transcript.startswith(unread) or is_left_out:
                yield session

    def _ran_in_excluded(self, scan: Scan, session: str) -> bool:
        """Its entry names only one of the folders in which a session ran."""
        about = scan.reader.about(scan, session, scan.files[session]) if self.config.exclude_rules else None
        return bool(about and any(map(self.config.excludes, about.folders)))


def _scanned(agent: str, scans: list[Scan]) -> Scanned:
    sessions = sum(len(scan.files) for scan in scans)
    return {"agent": agent, "roots": [inert(scan.root) for scan in scans], "sessions": sessions}


def _recall_work_trees(config: Config, index: IndexState) -> None:
    """Of a work tree that went before `exclude` was set, only its published stops still name the repository."""
    for snapshot in index.of_host(config.host) if config.exclude_rules else ():
        for session in snapshot["sessions"]:
            match session:
                case {"clues": {"checkout": {"top": str(top), "main": str(main)}}} if not os.path.lexists(top):
                    config.work_trees.remember(os.path.realpath(top), os.path.realpath(main))


def _oldest_limit(index: IndexState, agent: str, now: float) -> float:
    """Returns the time of the agent's oldest limit, on any host, that has not been reset."""
    oldest = math.inf
    for snapshot in index.snapshots.values():
        for account in snapshot.get("accounts", ()) if snapshot["agent"] == agent else ():
            for limit in account.get("limits", ()):
                resets_at = limit.get("resets_at")
                if not resets_at or epoch(resets_at) > now:
                    oldest = min(oldest, epoch(limit["stopped_at"]))
    return oldest
