"""Finds the captures that need wait no longer: their work has provably arrived, or a person has ended its task."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from handoff.base.times import epoch
from handoff.errors import HandoffError
from handoff.home import cache
from handoff.home.config import Config
from handoff.operations.carry import lineage
from handoff.operations.carry.filtering import Judge
from handoff.operations.carry.work import read_work
from handoff.operations.journal import checkout
from handoff.operations.scan.observation import Observation
from handoff.rules import captures
from handoff.rules.actors import HUMAN, named

if TYPE_CHECKING:
    from handoff.formats.model import Card, Mark

_NOT_IN_CHECKOUT = "not-in-checkout"  # by capture, the occasion on which its checkout lacked it


def reasons_to_drop(seen: Observation, waiting: list[Mark], tasks: dict[str, list[Card]]) -> Iterator[tuple[str, str]]:
    """Yields captures' ids, each with its reason. That a stop is no longer listed proves nothing."""
    config, tops = seen.config, _checkouts_by_capture(seen.config) if waiting else {}
    stopped = {(agent, stop["id"]) for agent, own in seen.local.snapshots.items() for stop in own["sessions"]}
    for mark in waiting:
        id, top = mark["mark"], tops.get(mark["mark"])
        if cards := tasks.get(id):
            if (ending := captures.ending_of(cards)) and _goes_with(config, mark, cards[-1], top):
                yield id, ending
        elif is_excluded(config, mark):
            yield id, "excluded"
        elif top and (mark.get("agent"), mark.get("session_id")) not in stopped and _went_on_with(seen, mark, top):
            yield id, "resumed"


def is_excluded(config: Config, mark: Mark) -> bool:
    return mark.get("host") == config.host and "cwd" in mark and config.excludes(mark["cwd"])


def _checkouts_by_capture(config: Config) -> dict[str, str]:
    """Returns, for each capture that was made or restored on this machine, a checkout that has had it."""
    return {id: top for top, standing in checkout.standings(config) for id in lineage.ancestry(standing.holdings)}


def _goes_with(config: Config, mark: Mark, ended: Card, top: str | None) -> bool:
    """Returns whether a capture goes with its task. `top` is a checkout here that has had it."""
    if top and mark["carried"]["by"] != config.host:
        return True
    if mark.get("returns") and ended["status"] == "done":
        return False
    if named(ended.get("ended_by", HUMAN), None).is_person:
        return True
    return bool(top and ended["owner_host"] == config.host and _still_shows(config, top, mark, ended["revision"]))


def _went_on_with(seen: Observation, mark: Mark, top: str) -> bool:
    """Returns whether its session has had a reply since the stop, and its checkout still shows the work."""
    if mark.get("host") != seen.config.host or not {"agent", "session_id", "stopped_at"} <= mark.keys():
        return False
    file = seen.local.file_of(mark["agent"], mark["session_id"])
    replied = file.facts.get("replied", 0) if file else 0
    return replied >= epoch(mark["stopped_at"]) + 1 and _still_shows(seen.config, top, mark, replied)


def _still_shows(config: Config, top: str, mark: Mark, occasion: float) -> bool:
    """A checkout that lacks the work is read again only on another `occasion`."""
    lacking = cache.load(config, _NOT_IN_CHECKOUT) or {}
    if lacking.get(mark["mark"]) == occasion or not os.path.isdir(top):
        return False
    try:
        with checkout.opened(config, top) as opened:
            work = read_work(opened.git, Judge(config, opened.git))
            if mark["mark"] in lineage.ancestry(lineage.still_here(opened, work)):
                return True
    except HandoffError:  # a checkout that cannot be read is no proof
        return False
    cache.save(config, _NOT_IN_CHECKOUT, lacking | {mark["mark"]: occasion})
    return False
