"""Scans this machine, and joins what it finds to what the machine has published before."""

from __future__ import annotations

import errno
import functools
import math
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from handoff import __version__
from handoff.agents import REGISTRY, agent_named, project, scanned_names
from handoff.agents.agent import Agent
from handoff.agents.cache import Cache
from handoff.agents.roots import Root, absent_agents, roots_of
from handoff.agents.scan import File, Scan, Share, Stop
from handoff.agents.shared.wording import users_rows
from handoff.base.text import headline, inert, publishable
from handoff.base.times import DAY, epoch
from handoff.home import records, state_db
from handoff.home.config import Config
from handoff.home.forgotten import forgotten_here
from handoff.index.contents import IndexState
from handoff.operations.scan.accounts import accounts_from
from handoff.operations.scan.remembering import Memory
from handoff.rules import expiry, snapshots
from handoff.rules.launching import without_launch_prompt
from handoff.rules.snapshots import SCAN

if TYPE_CHECKING:
    from handoff.agents.focus import Focus
    from handoff.formats.model import Session, Snapshot, Work
    from handoff.formats.results import Problem, Scanned

WHOLE_WORK = "whole work"  # among a file's facts, once its conversation has been read


class Narrowing(NamedTuple):
    focus: Focus
    changed: set[str]


class LocalScan:
    """`since` reaches further back than the index does, for unfinished sessions.

    The agents of `caches` are scanned in the order given, which has no bearing on the result. With a `share`, the
    result is good only for what it adds to them.

    `blocked_only` is for a briefing, and must not be committed: it passes over old transcripts, and reuses the
    published clues of a known stop. An agent that has a `narrowing` is read only within its focus, and keeps the
    published stops of the files that have not changed.
    """

    def __init__(
        self,
        config: Config,
        index: IndexState,
        since: float | None = None,
        blocked_only: bool = False,
        caches: Iterable[Cache] | None = None,
        share: Share | None = None,
        narrowing: Mapping[str, Narrowing] | None = None,
    ) -> None:
        self._narrowing = narrowing or {}
        self.config, self.host, self.since = config, config.host, since
        self._blocked_only = blocked_only
        self._found: dict[str, list[tuple[Root, Scan]]] = {}
        # Many stops share a folder.
        self._plans_in, self._specs = functools.cache(project.plans_in), functools.cache(self._specs_of)
        self._memory = Memory(config)
        self._caches: list[Cache] = []
        self._closed, self._marks = state_db.read(config, records.CLOSED_STOPS), index.marks
        _recall_work_trees(config, index)
        absent = absent_agents(config)
        for cache in stored_caches(config) if caches is None else caches:
            previous = index.snapshots.get((cache.agent, config.host))
            self._found[cache.agent] = [] if cache.agent in absent else self._scan_agent(cache, previous, share)
        self._found = {agent: self._found[agent] for agent in REGISTRY if agent in self._found}
        self.scans = {agent: [scan for _, scan in found] for agent, found in self._found.items()}
        self.scanned = [_scanned(agent, scans) for agent, scans in self.scans.items()]
        self._join(index)

    def joined_to(self, index: IndexState) -> LocalScan:
        """What the same files give with another commit. None is read again."""
        import copy  # a plain listing never needs it

        other = copy.copy(self)
        other._join(index)
        return other

    def with_all_work(self, index: IndexState) -> LocalScan:
        """The same, in which old stops have their `work` too."""
        import copy

        other = copy.copy(self)
        other.since = 0
        return other.joined_to(index)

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
                self.snapshots[agent] = self._snapshot(agent_named(agent), found, previous)
        self.snapshots = {agent: config.without_excluded_names(new) for agent, new in self.snapshots.items()}
        self.forgotten = forgotten = forgotten_here(config)
        if forgotten:
            for agent, snapshot in self.snapshots.items():
                kept = snapshots.without_forgotten(snapshot, forgotten, config.account(agent))
                self.snapshots[agent] = snapshots.masked_for_own_host(kept, forgotten)
        self.problems = [problem for scans in self.scans.values() for scan in scans for problem in scan.problems]

    def labels(self, agent: str) -> list[str]:
        """The user's accounts with an agent, first the one that its client would use from this shell."""
        return list(dict.fromkeys(root.account for root, _ in self._found.get(agent, ()))) or [
            self.config.account(agent)
        ]

    def account_of(self, agent: str, scan: Scan) -> str:
        return next(root.account for root, own in self._found[agent] if own is scan)

    def files(self, agent: str) -> dict[str, File]:
        return {id: file for scan in self.scans.get(agent, ()) for id, file in scan.files.items()}

    def file_of(self, agent: str, session: str) -> File | None:
        return next(filter(None, (scan.file_of(session) for scan in reversed(self.scans.get(agent, ())))), None)

    def settle(self) -> None:
        for cache in self._caches:
            if agent_named(cache.agent).reader().divisible:
                cache.settle(self.scans[cache.agent])

    def save_cache(self) -> None:
        self.settle()
        for cache in self._caches:
            cache.save()

    def _scan_agent(self, cache: Cache, previous: Snapshot | None, share: Share | None) -> list[tuple[Root, Scan]]:
        config, agent = self.config, agent_named(cache.agent)
        if not (roots := roots_of(config, agent)):
            return []
        self._caches.append(cache)
        if self._blocked_only:
            horizon, oldest = math.inf, _oldest_to_brief(previous, config.now)
        else:
            horizon = min(config.now - snapshots.KEEP_UNFINISHED, config.now if self.since is None else self.since)
            horizon, oldest = min([horizon, *self._carried_stops(previous)]), -math.inf

        def new_scan(root: Root) -> Scan:
            scan = Scan(config, root.path, config.now, horizon, cache, oldest, share)
            scan.published = previous["sessions"] if previous else ()
            scan.focus = self._narrowing[agent.name].focus if agent.name in self._narrowing else None
            return scan

        cache.settled = {root.path: cache.settled[root.path] for root in roots if root.path in cache.settled}
        with users_rows(config.settings):
            if share:
                return [(root, _scan(agent, root, new_scan(root))) for root in roots]
            return [(root, _scan_past_settled(agent, root, cache, new_scan)) for root in roots]

    def _carried_stops(self, previous: Snapshot | None) -> list[float]:
        """From when to look for the published stops that have a capture, which stay listed however old."""
        if not previous:
            return []
        carried = expiry.carried_sessions(self._marks, previous["agent"], previous["host"])
        return [epoch(session["stopped_at"]) - DAY for session in previous["sessions"] if session["id"] in carried]

    def _snapshot(self, agent: Agent, scans: list[tuple[Root, Scan]], previous: Snapshot | None) -> Snapshot:
        config = self.config
        stopped = self._stopped_sessions(agent, previous)
        found = [s for s in stopped if s["stopped_at"] > self._closed.get(f"{agent.name}:{s['id']}", "")]
        problems = [problem for _, scan in scans for problem in scan.problems]
        sessions = {session["id"]: session for session in [*self._kept(previous, problems), *found]}
        snapshot = snapshots.new_snapshot(agent.name, config.host, config.now)
        snapshot = snapshots.with_sessions({**(previous or snapshot), **snapshot}, sessions.values())
        earlier = snapshots.accounts_of(previous, config.account(agent.name)) if previous else []
        snapshot["accounts"] = list(accounts_from(scans, earlier))
        snapshot["scanner"] = f"handoff {__version__}"
        snapshot["unread_files"] = len(problems)
        return snapshot

    def _stopped_sessions(self, agent: Agent, previous: Snapshot | None) -> Iterator[Session]:
        """The oldest stop first. One that cannot be described is a problem, and costs no other."""
        known = {session["id"]: session for session in previous["sessions"]} if previous else {}
        stops = [(root, scan, stop) for root, scan in self._found[agent.name] for stop in scan.stops]
        for root, scan, stop in sorted(stops, key=lambda found: found[2].failure.at):
            try:
                if not any(map(self.config.excludes, stop.about.folders)):
                    before = published if (published := known.get(stop.id)) and _is_of(published, stop) else None
                    yield {**self._described(agent, scan, stop, before), "account": root.account}
            except Exception as error:
                if all(problem["path"] != stop.transcript for problem in scan.problems):  # as at an earlier join
                    scan.failed(stop.transcript, error, scan.now)

    def _described(self, agent: Agent, scan: Scan, stop: Stop, before: Session | None) -> Session:
        session = before if before and self._blocked_only else self._session(stop, before)
        if not (agent.resume and stop.about.resumable):
            session["access"] = {**session["access"], "resume": False}
        needs_work = not self._blocked_only and (self.since == 0 or snapshots.is_recent(session, self.config.now))
        if needs_work and (work := _best_work(agent, scan, stop, before)):
            session["work"] = work
        return without_launch_prompt(session, self._cards)

    def _kept(self, previous: Snapshot | None, problems: list[Problem]) -> Iterator[Session]:
        """Entries that no scan would find again: reported ones, and those whose file cannot be read just now."""
        unread = tuple(problem["path"] for problem in problems)
        for session in previous["sessions"] if previous else ():
            transcript = session.get("clues", {}).get("transcript") or ""
            found_again = session.get("recorded_by") == SCAN and not transcript.startswith(unread)
            if previous and (narrowed := self._narrowing.get(previous["agent"])):
                found_again = found_again and transcript in narrowed.changed
            if not found_again and not self.config.excludes(session["cwd"]):
                yield session

    def session(self, stop: Stop) -> Session:
        return without_launch_prompt(self._session(stop, None), self._cards)

    def _session(self, stop: Stop, before: Session | None) -> Session:
        """The fields named here are all that a scan publishes. A path that is published already needs no search."""
        about, failure = stop.about, stop.failure
        cwd = about.folders[0] if about.folders else ""
        id, published = _safe_id(stop.id), before.get("clues", {}) if before else {}
        title = about.title or f"Untitled session {id[:8]}"
        session = snapshots.new_session(id, title, publishable(cwd), *failure[:3], self.config.now)
        is_known = published.get("transcript") == stop.transcript
        is_recent = not self._blocked_only and snapshots.is_recent(session, self.config.now)
        session["clues"] = {
            "transcript": stop.transcript if is_known else publishable(stop.transcript),
            "specs": self._specs(cwd, tuple(about.plans)),
            **self._memory.clues(stop, published, is_recent),
        }
        session["access"] = {"observe": True, "take_over": True, "resume": True}
        session["recorded_by"] = SCAN
        if failure.window:
            session["window"] = failure.window
        if failure.model:
            session["model"] = headline(failure.model, 80)
        if failure.unsure:
            session["unsure"] = True
            session["next_action"] = "Read its error with `handoff explain` on its host: it may or may not be a limit."
        if stop.continued_in:
            session["continued_in"] = _safe_id(stop.continued_in)
            session["next_action"] = f"Look at its fork, {session['continued_in']}, which went on with the work."
        return session

    def _specs_of(self, cwd: str, plans: tuple[str, ...]) -> list[str]:
        specs = [path for path in dict.fromkeys([*plans, *self._plans_in(cwd)]) if not self.config.excludes(path)]
        return [publishable(path) for path in specs[: project.MAX_SPECS]]


def stored_caches(config: Config) -> Iterator[Cache]:
    return (Cache(config, name, config.settings.get("errors")) for name in scanned_names())


def _scanned(agent: str, scans: list[Scan]) -> Scanned:
    sessions = sum(scan.count_sessions() for scan in scans)
    return {"agent": agent, "roots": [inert(scan.root) for scan in scans], "sessions": sessions}


def _scan_past_settled(agent: Agent, root: Root, cache: Cache, new_scan: Callable[[Root], Scan]) -> Scan:
    """If anything bears on the settled sessions, all are scanned."""
    scan, settled = new_scan(root), cache.settled.get(root.path)
    if settled and settled.may_be_passed_by(scan):
        scan.pass_over(settled)
        if settled.were_not_missed_by(_scan(agent, root, scan)):
            return scan
    cache.unsettle(root.path)
    return _scan(agent, root, new_scan(root))


def _scan(agent: Agent, root: Root, scan: Scan) -> Scan:
    if not os.path.isdir(root.path) and (root.configured or os.path.lexists(root.path)):
        scan.failed(root.path, NotADirectoryError(errno.ENOTDIR, "it is not a folder"), scan.now)
        return scan
    try:
        agent.reader().scan(scan)
    except Exception as error:
        scan.failed(root.path, error, scan.now)
    return scan


def _oldest_to_brief(previous: Snapshot | None, now: float) -> float:
    """An old stop is briefed only while its reset lies ahead, and the last scan has published every such one."""
    if not previous or "scanner" not in previous:
        return -math.inf
    listed = [session["stopped_at"] for session in previous["sessions"] if snapshots.is_recent(session, now)]
    return min(min(now, time.time()) - snapshots.RECENT, *map(epoch, [previous["generated_at"], *listed])) - DAY


def _best_work(agent: Agent, scan: Scan, stop: Stop, before: Session | None) -> Work | None:
    """A quick reading never replaces what is published of the same stop, which may come from a whole one."""
    reader, file = agent.reader(), scan.found[stop.id]
    published = before.get("work") if before and reader.events else None
    return file.facts.get(WHOLE_WORK) or published or reader.work(scan, stop.id, file)


def _recall_work_trees(config: Config, index: IndexState) -> None:
    """Of a work tree that went before `exclude` was set, only its published stops still name the repository."""
    for snapshot in index.of_host(config.host) if config.exclude_rules else ():
        for session in snapshot["sessions"]:
            match session:
                case {"clues": {"checkout": {"top": str(top), "main": str(main)}}} if not os.path.lexists(top):
                    config.work_trees.remember(os.path.realpath(top), os.path.realpath(main))


def _is_of(session: Session, stop: Stop) -> bool:
    """Whether it tells of that very stop, not another of the same session."""
    is_same_time = epoch(session["stopped_at"]) == int(stop.failure.at)
    return is_same_time and (session["reason"], session.get("continued_in")) == (stop.failure.reason, stop.continued_in)


def _safe_id(name: str) -> str:
    """Ids come from file names, which people copy and rename."""
    return re.sub(r"[^A-Za-z0-9._:-]", "_", name).lstrip("._:-")[:128] or "unnamed"
