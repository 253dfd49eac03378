"""Sends work back the way that it came, when a successor on another machine has ended."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handoff.errors import HandoffError
from handoff.home import runs
from handoff.operations.carry import awaited
from handoff.operations.carry.sending import Subject, carry_subject
from handoff.operations.journal import recording
from handoff.operations.scan.observation import Observation
from handoff.rules.listing import captures_among, shown_id
from handoff.rules.markdown import count
from handoff.rules.refs import resolve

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
    is_done, ref = card["status"] == "done", shown_id(seen.fleet(), run.task)
    by_hand = "Commit and push it." if is_done else f"`handoff carry {ref}` in {run.folder} sends it."
    if card["status"] == "stopped":
        return ["The task was stopped, so its work was not carried back."]
    if is_late:
        return [f"The work was not carried back, since the checkout may have changed after the run. {by_hand}"]
    if not run.journal:
        return [f"The work was not carried back, since it is not known which files are part of it. {by_hand}"]
    own = {run.journal, *(each.journal for each in runs.of_task(config, run.task) if each.journal)}
    paths = frozenset(path for name in own for path in recording.changes_so_far(config, run.checkout, name) or ())
    try:
        with_conversation = any("conversation" in mark["carried"] for mark in arrived)
        stop = resolve(seen.fleet(), run.task)[0]
        carried = carry_subject(seen, Subject(run.folder, stop, card, with_conversation, returns=paths))
    except (HandoffError, OSError) as error:
        return [f"The work was not carried back. {error} {by_hand}"]
    what = f"{count(carried['files'], 'changed file')} and {count(carried['commits'], 'commit')}"
    told = [f"The work {'was carried back' if carried['sent'] else 'is packed to go back'}: {what}."]
    if is_done:
        told.append(f"On {card['project']['host']}, `{awaited.fetch_finished(ref)}` restores it.")
    if carried["left_out"]:
        told.append(f"Left out: {', '.join(carried['left_out'])}.")
    return [*told, *carried["warnings"]]
