"""Sends the captures that are still unsent, and drops those whose work has provably arrived or ended."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handoff.errors import HandoffError, problem
from handoff.home import cleanup
from handoff.home.config import Config
from handoff.index.contents import IndexState
from handoff.index.layout import Change, marks_path
from handoff.index.store import Store
from handoff.operations.carry import arrival, erasing, storage, withdrawing
from handoff.operations.entries import new_mark
from handoff.operations.journal import expiring
from handoff.operations.scan.observation import Observation
from handoff.operations.scan.refresh import record
from handoff.operations.sharing.team import Audience
from handoff.rules import captures
from handoff.rules.fleet import in_force, not_undone

if TYPE_CHECKING:
    from handoff.formats.model import Mark
    from handoff.formats.results import Problem


def send_and_drop(seen: Observation) -> list[Problem]:
    """Returns why each waiting capture that is still unsent is so. Its id stands for the path."""
    config, marks = seen.config, seen.index.marks
    if cleanup.noted(config, cleanup.DUE):
        with Store(config) as store:
            withdrawing.clean_held(store)
    waiting = captures.carry_marks(in_force(marks))
    tasks = captures.tasks_by_capture(waiting, seen.index.cards)
    reasons = dict(arrival.reasons_to_drop(seen, waiting, tasks))
    held = set(storage.held(config))
    own = _to_send(seen, [mark for mark in captures.carry_marks(not_undone(marks)) if mark["mark"] in held])
    needed = {mark["mark"] for mark in waiting} - reasons.keys() - captures.replaced(waiting, tasks, held)
    sent, unsent = _send(config, own, needed)
    # Only the machine that has sent the newer capture knows that the remote has it.
    reasons |= dict.fromkeys(captures.replaced(waiting, tasks, sent) - reasons.keys(), "replaced")

    def edit(store: Store, index: IndexState) -> Change | None:
        if not (news := _news(config, in_force(index.marks), reasons, sent, unsent)):
            return None
        path = marks_path(config.host)
        subject = "Drop carried work that no longer waits" if reasons else "Say whether carried work was sent"
        return Change(subject, {path: store.appended(index.head or "", path, news)})

    if _news(config, in_force(marks), reasons, sent, unsent):
        seen = record(seen, edit).seen
    erasing.erase_overdue(seen)
    kept = [mark for mark in waiting if mark["mark"] not in reasons]
    expiring.expire_entries(config)
    expiring.expire_packs(config, {id for mark in kept for id in (mark["mark"], *mark["carried"].get("builds_on", ()))})
    return unsent


def _to_send(seen: Observation, held: list[Mark]) -> list[str]:
    """Returns the ids of those that the remote may have. One may be from before the index was a team's."""
    config, audience = seen.config, Audience(seen.config, seen.index)
    shared = {card["id"] for card in seen.index.cards if audience.has_task(card)}
    return [
        mark["mark"]
        for mark in held
        if not arrival.is_excluded(config, mark)
        and (mark.get("task") in shared or audience.has_project(mark.get("cwd", ""), mark["carried"]["repository"]))
    ]


def _send(config: Config, own: list[str], needed: set[str]) -> tuple[set[str], list[Problem]]:
    """Returns which captures the remote has, and why a `needed` one is not among them.

    Dropped ones go too, so that any machine can have them back. After a failure they wait for the next sync.
    """
    due = storage.unsent(config, own)
    sent, unsent, has_failed = set(own) - set(due), [], False
    for id in sorted(due, key=lambda id: id not in needed):
        if has_failed and id not in needed:
            break
        try:
            storage.send(config, id)
            sent.add(id)
        except HandoffError as error:
            has_failed = True
            if id in needed:
                unsent.append(problem(id, error))
    return sent, unsent


def _news(
    config: Config, marks: list[Mark], reasons: dict[str, str], sent: set[str], unsent: list[Problem]
) -> list[Mark]:
    """Returns the marks to add. A refusal is one, since the capture's own mark promises work that is not there."""
    refusals = [mark for mark in marks if mark["type"] == "unsent"]
    refused = {failure["path"] for failure in unsent if failure["code"] == "REMOTE_REFUSED"}
    refused -= {mark["capture"] for mark in refusals}
    news: list[Mark] = [{**new_mark(config, "unsent"), "capture": id} for id in sorted(refused)]
    if undone := [mark["mark"] for mark in refusals if mark["capture"] in sent]:
        news.append({**new_mark(config, "undo"), "undoes": undone})
    dropped: dict[str, list[str]] = {}
    for mark in captures.carry_marks(marks):
        if reason := reasons.get(mark["mark"]):
            dropped.setdefault(reason, []).append(mark["mark"])
    news += ({**new_mark(config, "drop"), "reason": reason, "drops": ids} for reason, ids in dropped.items())
    return news
