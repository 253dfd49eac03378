"""Notes a stop's project when the stop is first seen. Later scans take that from the published stop."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, cast

from handoff.agents import project
from handoff.agents.scan import Stop
from handoff.base.text import publishable
from handoff.home.config import Config

if TYPE_CHECKING:
    from handoff.formats.model import Checkout, Clues

_KEPT = ("repository", "branch", "head", "checkout")


class Memory:
    """It serves one scan, in which many stops share a folder."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._checkout_of = functools.cache(lambda folder: checkout_now(config, folder))
        self._repository_of, self._head_in = functools.cache(project.repository), functools.cache(project.head)
        self._branch_of, self._switches_in = functools.cache(project.branch), functools.cache(project.switches)

    def clues(self, stop: Stop, published: Clues, is_recent: bool) -> Clues:
        """Of a stop that is not recent, git can no longer say how its folder stood."""
        known = cast("Clues", {key: value for key, value in published.items() if value and key in _KEPT})
        if "checkout" in known:
            return {"repository": None, "branch": None, "head": None, **known}
        about = stop.about
        folder = about.folders[0] if about.folders else ""
        branch, head = self._position(folder, stop) if is_recent else (about.branch, about.head)
        found: Clues = {
            "repository": publishable(about.repository or self._repository_of(folder) or "", 500) or None,
            "branch": publishable(branch or "", 200) or None,
            "head": publishable(head or "", 64) or None,
        }
        if is_recent and (checkout := self._checkout_of(folder)):
            found["checkout"] = checkout
        return found | known

    def _position(self, folder: str, stop: Stop) -> tuple[str | None, str | None]:
        """Returns the branch and the commit. Some clients name no branch, and some only the one they began on."""
        about, switches = stop.about, self._switches_in(folder)
        since = next((each for each in switches if stop.failure.at < each.at <= self._config.now), None)
        branch = since.branch if since else self._branch_of(folder)
        if about.branch and (about.follows_switches or not switches):
            branch = about.branch
        if since and since.branch == branch:
            return branch, since.commit
        return branch, self._head_in(folder, branch) or about.head


def checkout_now(config: Config, folder: str) -> Checkout | None:
    """Returns what will identify the checkout around `folder` later. None if there is no such folder."""
    from handoff.base.folder_ids import folder_id

    if not (top := project.checkout_around(folder)):
        return None
    checkout: Checkout = {"top": publishable(top), "id": folder_id(top)}
    main = project.main_work_tree(top)
    if main and main != top:
        checkout["main_id"] = folder_id(main)
        checkout["main"] = publishable(main)
    if main and not project.repository(top):
        checkout["root"] = project.root_commit(top, config.env)
    return checkout
