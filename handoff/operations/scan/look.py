"""One commit of the index, and a scan of this machine that was begun after that commit was read."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from handoff.agents.cache import Cache
from handoff.base.times import span
from handoff.home.config import Config
from handoff.home.identity import host_of
from handoff.index.contents import read_index
from handoff.index.layout import snapshot_path
from handoff.operations.scan import freshness
from handoff.operations.scan.local import LocalScan
from handoff.rules import snapshots
from handoff.rules.fleet import Fleet, in_force, retired

if TYPE_CHECKING:
    from handoff.formats.model import Snapshot
    from handoff.formats.results import Problem
    from handoff.index.layout import Change


class Look:
    def __init__(
        self,
        config: Config,
        since: float | None = None,
        blocked_only: bool = False,
        caches: Iterable[Cache] | None = None,
    ) -> None:
        self.config, self.since, self._blocked_only = config, since, blocked_only
        self.index = read_index(config)
        self.local = LocalScan(config, self.index, since, blocked_only, caches)
        self.committed: Change | None = None

    def fleet(self) -> Fleet:
        config = self.config
        own = {(agent, config.host): new for agent, new in self.local.snapshots.items()}
        known, marks = self.index.snapshots | own, in_force(self.index.marks)
        gone = retired(marks, known.values())
        skews = {key: skew for key, skew in self.index.skews.items() if key not in own and key[1] not in gone}
        return Fleet(
            host=config.host,
            now=config.now,
            snapshots=[known[key] for key in sorted(known) if key[1] not in gone],
            marks=marks,
            cards=self.index.cards,
            problems=[*self.local.problems, *self.index.problems, *(_clock_problem(*item) for item in skews.items())],
            scanned=self.local.scanned,
            labels=self.local.labels,
            skews=skews,
            remote=freshness.remote_state(config),
        )

    def catch_up(self, fetch: freshness.Fetch, deadline: float) -> None:
        """Takes in what a fetch brings in time, without scanning again unless this machine's own entries changed."""
        if fetch.wait(deadline):
            before, self.index = self.index, read_index(self.config)
            self.config.host = host_of(self.config)
            if not self._blocked_only and before.of_host(self.config.host) != self.index.of_host(self.config.host):
                self.local = LocalScan(self.config, self.index, self.since)

    def due(self) -> list[Snapshot]:
        """All of this machine's snapshots if any is worth a commit, so that they share one heartbeat."""
        known = self.index.snapshots
        new = [snapshots.for_index(snapshot, self.config.now) for _, snapshot in sorted(self.local.snapshots.items())]
        changed = any(snapshots.worth_committing(s, known.get((s["agent"], s["host"])), known.values()) for s in new)
        return new if changed else []


def _clock_problem(key: tuple[str, str], skew: float) -> Problem:
    message = f"The clock on {key[1]} is at least {span(skew)} ahead of this machine's. Set the one that is wrong."
    return {"path": snapshot_path(*key), "code": "CLOCK_SKEW", "message": message}
