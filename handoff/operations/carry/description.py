"""Describes a capture for its mark on main."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handoff.agents import project
from handoff.operations.carry import lineage
from handoff.operations.carry.capture import Capture
from handoff.operations.carry.shelf import Parcel
from handoff.operations.carry.travel import described
from handoff.operations.journal.checkout import Checkout, Holding

if TYPE_CHECKING:
    from handoff.formats import model
    from handoff.formats.model import Mark

_MAX_FOLLOWS, _MAX_ANCESTORS = 20, 100


def describe(
    checkout: Checkout, taken: Capture, parcel: Parcel, built_on: list[Holding], earlier: list[Mark]
) -> model.Carried:
    follows = [tree for holding in built_on for tree in _checked_trees(holding.carried)]
    # The length of `follows` orders a task's captures, so it is padded to exceed every earlier one's.
    length = max((len(old["carried"]["follows"]) + 1 for old in earlier), default=0)
    return {
        "by": checkout.config.host,
        "repository": project.repository(checkout.top),
        "branch": checkout.git.branch(),
        "base": taken.base,
        "commits": taken.commits,
        "tree": taken.tree,
        "builds_on": lineage.ancestry(built_on)[:_MAX_ANCESTORS],
        "follows": ([taken.tree] * (length - len(follows)) + follows)[-_MAX_FOLLOWS:],
        "files": taken.files + len(parcel.plans),
        "bytes": len(taken.pack) + sum(map(len, parcel.plans.values())),
        "plans": list(parcel.plans),
        "left_out": described(taken.left_out),
    }


def _checked_trees(carried: model.Carried) -> list[str]:
    return [carried["tree"]] if lineage.is_unchecked(carried) else [*carried["follows"], carried["tree"]]
