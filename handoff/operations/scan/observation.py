"""The one value that an operation starts from: a commit of the index, and a scan of this machine."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from handoff.agents.scan import Needs, Scope
from handoff.base.progress import shown
from handoff.base.times import span
from handoff.home import cache
from handoff.home.config import Config
from handoff.index.contents import IndexState, read_index
from handoff.index.layout import snapshot_path
from handoff.operations.scan import freshness
from handoff.operations.scan.local import LocalScan
from handoff.rules import expiry, snapshots
from handoff.rules.fleet import Fleet, in_force, retired

if TYPE_CHECKING:
    from handoff.formats.model import Snapshot
    from handoff.formats.results import Problem

FINDINGS = "findings"


class Observation(NamedTuple):
    """The scan was begun after the commit was read, so it is never older than this machine's entries there."""

    config: Config
    index: IndexState  # type: ignore[assignment]  # it hides tuple.index
    local: LocalScan
    problems: tuple[Problem, ...] = ()  # why the scan could not be published
    carrying: str | None = None  # a session that is about to get a capture, and so is published however old
    unstopped: Snapshot | None = None  # see `Fleet`. It is never published

    def fleet(self) -> Fleet:
        """What the pure rules decide on: the index, with the scan laid over this machine's entries."""
        config = self.config
        own = {(agent, config.host): new for agent, new in self.local.snapshots.items()}
        known, marks = self.index.snapshots | own, in_force(self.index.marks)
        gone = retired(marks, known.values())
        skews = {key: skew for key, skew in self.index.skews.items() if key not in own and key[1] not in gone}
        clocks = (_clock_problem(*item) for item in skews.items())
        return Fleet(
            host=config.host,
            now=config.now,
            snapshots=[known[key] for key in sorted(known) if key[1] not in gone],
            marks=marks,
            cards=self.index.cards,
            problems=[*self.local.problems, *self.index.problems, *clocks, *self.problems],
            scanned=self.local.scanned,
            labels=self.local.labels,
            skews=skews,
            remote=freshness.remote_state(config),
            findings=lambda: cache.load(config, FINDINGS) or {},
            person=config.person,
            unstopped=self.unstopped,
        )

    def due(self, only: str | None = None) -> list[Snapshot]:
        """Those of this machine's snapshots, or of `only` one agent's, that are worth a commit."""
        if self.local.is_partial:
            return []
        scans = (scan for agent, scan in sorted(self.local.snapshots.items()) if only in (None, agent))
        return list(filter(None, map(self._if_due, scans)))

    def _if_due(self, scan: Snapshot) -> Snapshot | None:
        """That a stop has aged is no news. It leaves with the next commit."""
        known, aged = self.index.snapshots, self.aged_stops(scan["agent"])
        old = known.get((scan["agent"], scan["host"]))
        new = snapshots.for_index(snapshots.without_ids(scan, aged), self.config.now)
        new = self.local.forgotten.value(new) if self.local.forgotten else new
        is_due = snapshots.worth_committing(new, old and snapshots.without_ids(old, aged), known.values())
        return new if is_due else None

    def aged_stops(self, agent: str) -> set[str]:
        """The ids of this machine's sessions that are still stopped, but too old for the index."""
        scan, index = self.local.snapshots[agent], self.index
        carried = {*expiry.carried_sessions(index.marks, agent, scan["host"]), self.carrying or ""}
        return expiry.aged_stops(scan, index.snapshots.get((agent, scan["host"])), index.cards, carried)

    def at(self, index: IndexState) -> Observation:
        """The same scan with a later commit. It scans again only if that holds a scan which disagrees with ours."""
        config = self.config
        if self.local.host == config.host and index.of_host(config.host) == self.index.of_host(config.host):
            return self._replace(index=index)
        joined = self._replace(index=index, local=self.local.joined_to(index))
        return self._replace(index=index, local=LocalScan(config, index, self.local.scope)) if joined.due() else joined

    def at_head(self) -> Observation:
        return self.at(read_index(self.config))


@shown("Reading sessions")
def look(config: Config, since: float | None = None, needs: Needs = "all") -> Observation:
    """Reads the index and scans this machine. It fetches and writes nothing."""
    index = read_index(config)
    return Observation(config, index, LocalScan(config, index, Scope(since, needs)))


@shown("Waiting for the remote")
def has_fetched(config: Config, fetch: freshness.Fetch, deadline: float) -> bool:
    """Waits for a fetch. That may rename this host, if another machine turns out to have its name."""
    if arrived := fetch.wait(deadline):
        config.host_name.read_again()
    return arrived


def _clock_problem(key: tuple[str, str], skew: float) -> Problem:
    message = f"The clock on {key[1]} is at least {span(skew)} ahead of this machine's. Set the one that is wrong."
    return {"path": snapshot_path(*key), "code": "CLOCK_SKEW", "message": message}
