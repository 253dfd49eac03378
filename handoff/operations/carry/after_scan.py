"""Does what carrying needs after a scan or a sync. It costs next to nothing where nothing was ever carried."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from handoff.formats.vocabulary import CARRY_REFS, CHECKOUTS
from handoff.home import records, state_db
from handoff.home.config import Config
from handoff.index.contents import read_index
from handoff.index.layout import read_ref
from handoff.operations.scan.observation import Observation, look

if TYPE_CHECKING:
    from handoff.formats.results import Problem


def carry_after_scan(config: Config, seen: Observation | None) -> tuple[bool, list[Problem]]:
    """Carries new stops where that was asked for, and deletes what is spent.

    Returns whether main moved, and what is only on this machine: unsent captures by their ids, and projects that could
    not be captured by their folders. Without the caller's scan it makes its own, if it needs one.
    """
    index = read_index(config)
    traces = config.path(CHECKOUTS), os.path.join(config.store, CARRY_REFS)
    has_carried = any(map(os.path.exists, traces)) or state_db.read(config, records.CARRY_ALWAYS)
    if not has_carried and all(mark["type"] != "carry" for mark in index.marks):
        return False, []
    from handoff.operations.carry.always import carry_new_stops
    from handoff.operations.carry.pending import send_and_drop

    seen = seen.at(index) if seen else look(config)
    try:
        uncarried = carry_new_stops(seen)
    finally:
        unsent = send_and_drop(seen.at_head())
    return read_ref(config.store) != index.head, [*unsent, *uncarried]
