"""Carries a project's uncommitted work to whoever takes its task over."""

import os

from handoff.config import Config
from handoff.index.layout import read_ref
from handoff.index.view import read_view
from handoff.vocabulary import CARRY_ALWAYS

REFS = "refs/handoff/carry"
CHECKOUTS = "checkouts"


def upkeep(config: Config, unattended: bool) -> bool:
    """Carries new stops where that was asked for, and deletes spent captures. Whether main moved."""
    view = read_view(config)
    traces = config.path(CARRY_ALWAYS), os.path.join(config.store, REFS)
    if not any(map(os.path.exists, traces)) and all(mark["type"] != "carry" for mark in view.marks):
        return False
    from handoff.carry.operations import carry_new_stops, tend
    from handoff.look import Look

    carry_new_stops(look := Look(config))
    tend(look, unattended)
    return read_ref(config.store) != view.head
