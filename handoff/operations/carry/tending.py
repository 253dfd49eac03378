"""Sends the captures that are still unsent, and drops those whose work has provably arrived or ended."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from handoff.base.times import epoch
from handoff.errors import HandoffError, problem
from handoff.home import cleanup, state
from handoff.home.config import Config
from handoff.index.contents import IndexState
from handoff.index.layout import Change, marks_path
from handoff.index.store import Store
from handoff.operations.carry import erasing, lineage, shelf, withdrawing
from handoff.operations.carry.travel import Judge
from handoff.operations.carry.work import read_work
from handoff.operations.entries import new_mark
from handoff.operations.journal import checkout, expiring
from handoff.operations.scan.observation import Observation
from handoff.operations.scan.refresh import record
from handoff.rules import captures
from handoff.rules.fleet import in_force, not_undone

if TYPE_CHECKING:
    from handoff.formats.model import Card, Mark
    from handoff.formats.results import Problem

_NOT_IN_CHECKOUT = "cache", "not-in-checkout.json"  # by capture, the reply after which its checkout lacked it


def tend(seen: Observation, unattended: bool = False) -> list[Problem]:
    """Returns why each waiting capture that is still unsent is so. Its id stands for the path."""
    config, marks = seen.config, seen.index.marks
    if cleanup.noted(config, cleanup.DUE):
        with Store(config) as store:
            withdrawing.clean_held(store)
    waiting = captures.carry_marks(in_force(marks))
    tasks = captures.tasks_by_capture(waiting, seen.index.cards)
    reasons = dict(_reasons_to_drop(seen, waiting, tasks))
    held = set(shelf.held(config))
    own = [mark["mark"] for mark in captures.carry_marks(not_undone(marks)) if _may_be_sent(config, mark, held)]
    needed = {mark["mark"] for mark in waiting} - reasons.keys() - captures.replaced(waiting, tasks, held)
    sent, unsent = _send(config, own, needed, unattended)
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
    erasing.erase_overdue(seen, unattended)
    kept = [mark for mark in waiting if mark["mark"] not in reasons]
    expiring.expire_entries(config)
    expiring.expire_packs(config, {id for mark in kept for id in (mark["mark"], *mark["carried"].get("builds_on", ()))})
    return unsent


def _may_be_sent(config: Config, mark: Mark, held: set[str]) -> bool:
    return mark["mark"] in held and not _is_excluded(config, mark)


def _is_excluded(config: Config, mark: Mark) -> bool:
    return mark.get("host") == config.host and "cwd" in mark and config.excludes(mark["cwd"])


def _send(config: Config, own: list[str], needed: set[str], unattended: bool) -> tuple[set[str], list[Problem]]:
    """Returns which captures the remote has, and why a `needed` one is not among them.

    Dropped ones go too, so that any machine can have them back. After a failure they wait for the next sync.
    """
    due = shelf.unsent(config, own)
    sent, unsent, has_failed = set(own) - set(due), [], False
    for id in sorted(due, key=lambda id: id not in needed):
        if has_failed and id not in needed:
            break
        try:
            shelf.send(config, id, unattended)
            sent.add(id)
        except HandoffError as error:
            has_failed = True
            if id in needed:
                unsent.append(problem(id, error))
    return sent, unsent


def _reasons_to_drop(seen: Observation, waiting: list[Mark], tasks: dict[str, list[Card]]) -> Iterator[tuple[str, str]]:
    """Yields captures' ids, each with its reason. That a stop is no longer listed proves nothing."""
    config = seen.config
    stopped = {(agent, stop["id"]) for agent, own in seen.local.snapshots.items() for stop in own["sessions"]}
    for mark in waiting:
        if cards := tasks.get(mark["mark"]):
            if ending := captures.ending_of(cards):
                yield mark["mark"], ending
        elif _is_excluded(config, mark):
            yield mark["mark"], "excluded"
        elif (mark.get("agent"), mark.get("session_id")) not in stopped and _went_on_with(seen, mark):
            yield mark["mark"], "resumed"


def _went_on_with(seen: Observation, mark: Mark) -> bool:
    """Returns whether its session has had a reply since the stop, and its checkout still shows the work."""
    config = seen.config
    if mark.get("host") != config.host or not {"agent", "session_id", "stopped_at", "cwd"} <= mark.keys():
        return False
    file = seen.local.file_of(mark["agent"], mark["session_id"])
    replied = file.facts.get("replied", 0) if file else 0
    if replied < epoch(mark["stopped_at"]) + 1 or not os.path.isdir(mark["cwd"]):
        return False
    lacking = state.load_cache(path := config.path(*_NOT_IN_CHECKOUT))
    if lacking.get(mark["mark"]) == replied:
        return False
    try:
        with checkout.opened(config, mark["cwd"]) as opened:
            work = read_work(opened.git, Judge(config, opened.git))
            if mark["mark"] in lineage.ancestry(lineage.still_here(opened, work)):
                return True
    except HandoffError:  # a checkout that cannot be read is no proof
        return False
    state.save_cache(path, lacking | {mark["mark"]: replied})
    return False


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
