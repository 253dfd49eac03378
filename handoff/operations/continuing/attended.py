"""`continue` as a person runs it: what it looks at first."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.operations import briefs
from handoff.operations.continuing import endings, jobs
from handoff.operations.continuing.jobs import Job
from handoff.operations.scan import freshness
from handoff.operations.scan.observation import Observation, look
from handoff.operations.scan.refresh import observe
from handoff.operations.sharing.mending import mend_and_tell
from handoff.operations.sharing.sync import pull, remote_of
from handoff.operations.sharing.team import news_of_team
from handoff.operations.tasks import owners
from handoff.rules import custody
from handoff.rules.actors import HUMAN, Actor
from handoff.rules.launching import is_own_question

if TYPE_CHECKING:
    from handoff.formats.model import Card

_SHORT_WAIT = 5


def look_now(config: Config) -> tuple[Observation, list[str]]:
    """Looks with the remote's latest, after ending the runs that were cut short. Also returns warnings."""
    if config.dry_run:
        return look(config, since=0), []
    mended = mend_and_tell(config, "offline" if config.offline else "online")
    is_reached = not config.offline
    if is_reached and (remote := remote_of(config, _SHORT_WAIT)):
        try:
            pull(remote, [])
        except HandoffError as error:
            freshness.note_failure(config, error)
            is_reached = False
    endings.recover(config)
    seen = observe(config, since=0)
    lost = endings.review_claims(seen) if is_reached else []
    return seen.at_head(), [*mended, *lost, *news_of_team(config, seen.index)]


def job_named(seen: Observation, ref: str) -> tuple[Observation, Job]:
    seen = briefs.with_ref_read(seen, ref)
    return seen, jobs.named(seen.config, seen.fleet(), ref)


def settle_question(config: Config, card: Card | None) -> None:
    """Whoever runs `continue` has answered what `watch` asked. An agent's own question stays open."""
    if card and custody.is_awaiting(card) and is_own_question(card["question"]["text"]):
        owners.answer(config, card["id"], Actor(HUMAN, None, config.host), approved=True)
