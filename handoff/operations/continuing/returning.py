"""Sends work back the way that it came, when a successor on another machine has ended."""

from __future__ import annotations

from contextlib import chdir
from typing import TYPE_CHECKING

from handoff.errors import HandoffError
from handoff.operations.carry import awaited
from handoff.operations.carry.sending import carry
from handoff.operations.scan.observation import Observation
from handoff.rules.custody import ENDED
from handoff.rules.listing import captures_among
from handoff.rules.markdown import count

if TYPE_CHECKING:
    from handoff.formats.continuing import Run


def carry_back(seen: Observation, run: Run, is_late: bool) -> list[str]:
    """Returns what to tell the person. It sends nothing unless the work came to the run's checkout by `carry`."""
    config = seen.config
    card = next((card for card in seen.index.cards if card["id"] == run.task), None)
    if not card or card["project"]["host"] == config.host or (run.state == "failed" and not run.files):
        return []
    had = awaited.had_in(config, run.folder)
    captures = captures_among(seen.index.marks, None, card)
    arrived = [mark for mark in captures if mark["mark"] in had and mark["carried"]["by"] != config.host]
    if not arrived:
        return []
    by_hand = f"`handoff carry {run.task}` in {run.folder} sends it."
    if card["status"] in ENDED:
        return [f"The task is {card['status']}, so its work was not carried back. Commit and push it."]
    if is_late:
        return [f"The work was not carried back, since the checkout may have changed after the run. {by_hand}"]
    try:
        with chdir(run.folder):
            with_conversation = any("conversation" in mark["carried"] for mark in arrived)
            carried = carry(seen, run.task, with_conversation=with_conversation)
    except (HandoffError, OSError) as error:
        return [f"The work was not carried back. {error} {by_hand}"]
    what = f"{count(carried['files'], 'changed file')} and {count(carried['commits'], 'commit')}"
    told = [f"The work {'was carried back' if carried['sent'] else 'is packed to go back'}: {what}."]
    if carried["left_out"]:
        told.append(f"Left out: {', '.join(carried['left_out'])}.")
    return [*told, *carried["warnings"]]
