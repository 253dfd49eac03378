"""One commit of the index, and a scan of this machine that was begun after that commit was read."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handoff import snapshots
from handoff.config import Config
from handoff.index.view import read_view
from handoff.picture import Picture, in_force
from handoff.survey import Survey

if TYPE_CHECKING:
    from handoff.index.layout import Change
    from handoff.model import Snapshot


class Look:
    def __init__(self, config: Config, since: float | None = None, blocked_only: bool = False) -> None:
        self.config, self.since = config, since
        self.view = read_view(config)
        self.survey = Survey(config, self.view, since, blocked_only)
        self.committed: Change | None = None

    def picture(self) -> Picture:
        config = self.config
        known = self.view.snapshots | {(agent, config.host): new for agent, new in self.survey.snapshots.items()}
        return Picture(
            host=config.host,
            now=config.now,
            snapshots=[known[key] for key in sorted(known)],
            marks=in_force(self.view.marks),
            problems=[*self.survey.problems, *self.view.problems],
            scanned=self.survey.scanned,
            labels=self.survey.labels,
        )

    def due(self) -> list[Snapshot]:
        """All of this machine's snapshots if any is worth a commit, so that they share one heartbeat."""
        known = self.view.snapshots
        new = [snapshots.for_index(snapshot, self.config.now) for snapshot in self.survey.snapshots.values()]
        changed = any(snapshots.worth_committing(s, known.get((s["agent"], s["host"])), known.values()) for s in new)
        return new if changed else []
