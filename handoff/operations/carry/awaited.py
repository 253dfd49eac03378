"""Says when carried work is not in a folder yet. Hooks ask, so it reads the checkout's record and never runs git."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from handoff.agents import project
from handoff.home.config import Config
from handoff.rules.custody import ENDED
from handoff.rules.listing import captures_among, restorable

if TYPE_CHECKING:
    from handoff.formats.model import Card, Mark
    from handoff.formats.results import ListedSession


def not_applied(
    config: Config, marks: list[Mark], session: ListedSession | None, card: Card | None, folder: str
) -> list[Mark]:
    """The captures of a session or its task that wait to be restored, and that `folder` has never had."""
    wanted = restorable(marks, captures_among(marks, session, card))
    if not wanted or (card and card["status"] in ENDED) or not project.work_tree(folder):
        return []
    had = had_in(config, folder)
    return [mark for mark in wanted if mark["mark"] not in had and not _may_be_from_here(config, mark)]


def had_in(config: Config, folder: str) -> set[str]:
    """The ids of the captures that were made or restored in the checkout around `folder`."""
    from handoff.operations.journal.checkout import standing_of  # a hook needs it only once there is carried work

    top = project.work_tree(folder)
    holdings = standing_of(config, os.path.realpath(top)).holdings if top else ()
    return {id for held in holdings for id in (held.id, *held.carried.get("builds_on", ()))}


def _may_be_from_here(config: Config, mark: Mark) -> bool:
    """Version 0.1.0 kept no record of the checkout in which it made a capture."""
    return "builds_on" not in mark["carried"] and mark["carried"]["by"] == config.host


def notice(missing: list[Mark], ref: str) -> str:
    """Empty if nothing is missing."""
    if not missing:
        return ""
    hosts = " and ".join(dict.fromkeys(mark["carried"]["by"] for mark in missing))
    return (
        f"Work that was carried from {hosts} at {missing[-1]['at']} is not in this folder yet."
        f" Run `handoff carry {ref} --apply` here before you go on."
    )


def fetch_finished(task: str) -> str:
    """Returns the command that restores the work of a task that is done, which `continue` no longer offers."""
    return f"handoff carry {task} --apply --with-commits"
