"""One commit of the index, and a scan of this machine that was begun after that commit was read."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from handoff.agents.cache import Cache
from handoff.base.times import span
from handoff.home.config import Config
from handoff.home.identity import host_of
from handoff.index.layout import snapshot_path
from handoff.index.view import read_view
from handoff.operations.scan import freshness
from handoff.operations.scan.survey import Survey
from handoff.rules import snapshots
from handoff.rules.picture import Picture, in_force, retired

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
        self.view = read_view(config)
        self.survey = Survey(config, self.view, since, blocked_only, caches)
        self.committed: Change | None = None

    def picture(self) -> Picture:
        config = self.config
        own = {(agent, config.host): new for agent, new in self.survey.snapshots.items()}
        known, marks = self.view.snapshots | own, in_force(self.view.marks)
        gone = retired(marks, known.values())
        skews = {key: skew for key, skew in self.view.skews.items() if key not in own and key[1] not in gone}
        return Picture(
            host=config.host,
            now=config.now,
            snapshots=[known[key] for key in sorted(known) if key[1] not in gone],
            marks=marks,
            cards=self.view.cards,
            problems=[*self.survey.problems, *self.view.problems, *(_clock_problem(*item) for item in skews.items())],
            scanned=self.survey.scanned,
            labels=self.survey.labels,
            skews=skews,
            remote=freshness.remote_state(config),
        )

    def catch_up(self, fetch: freshness.Fetch, deadline: float) -> None:
        """Takes in what a fetch brings in time, without scanning again unless this machine's own entries changed."""
        if fetch.wait(deadline):
            before, self.view = self.view, read_view(self.config)
            self.config.host = host_of(self.config)
            if not self._blocked_only and before.of_host(self.config.host) != self.view.of_host(self.config.host):
                self.survey = Survey(self.config, self.view, self.since)

    def due(self) -> list[Snapshot]:
        """All of this machine's snapshots if any is worth a commit, so that they share one heartbeat."""
        known = self.view.snapshots
        new = [snapshots.for_index(snapshot, self.config.now) for _, snapshot in sorted(self.survey.snapshots.items())]
        changed = any(snapshots.worth_committing(s, known.get((s["agent"], s["host"])), known.values()) for s in new)
        return new if changed else []


def _clock_problem(key: tuple[str, str], skew: float) -> Problem:
    message = f"The clock on {key[1]} is at least {span(skew)} ahead of this machine's. Set the one that is wrong."
    return {"path": snapshot_path(*key), "code": "CLOCK_SKEW", "message": message}
