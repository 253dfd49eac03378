"""What a capture's mark on main says about it, to this release and to earlier ones."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handoff.agents import project
from handoff.operations.carry import lineage
from handoff.operations.carry.capture import Capture
from handoff.operations.carry.shelf import Parcel
from handoff.operations.carry.travel import described
from handoff.operations.journal.checkout import Checkout, Holding
from handoff.operations.journal.scratch import Scratch

if TYPE_CHECKING:
    from handoff.formats import model
    from handoff.formats.model import Mark

_MAX_FOLLOWS, _MAX_ANCESTORS = 20, 100


def describe(
    checkout: Checkout, taken: Capture, parcel: Parcel, built_on: list[Holding], earlier: list[Mark]
) -> model.Carried:
    # Earlier releases replace any tree that `follows` lists, and take the capture with the longest list for the latest.
    follows = [tree for holding in built_on for tree in _checked_trees(holding.carried)]
    if any(_hides_work(checkout.git, holding, taken) for holding in built_on):
        follows = []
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


def _hides_work(git: Scratch, holding: Holding, taken: Capture) -> bool:
    """Whether a path that is left out may hold earlier work, which a release that ignores `unknown` would revert."""
    trees = holding.carried["tree"], taken.tree
    return any(path in holding.unknown or len({git.files(t).get(path) for t in trees}) > 1 for path in taken.unknown)


def _checked_trees(carried: model.Carried) -> list[str]:
    return [carried["tree"]] if lineage.is_unchecked(carried) else [*carried["follows"], carried["tree"]]
