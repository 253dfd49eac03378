"""Sends the captures that are still unsent, and deletes those that nobody will need, here and on the remote."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handoff.base.times import DAY, epoch
from handoff.errors import HandoffError, problem
from handoff.home import cleanup
from handoff.home.config import Config
from handoff.index.contents import IndexState
from handoff.index.layout import Change, marks_path
from handoff.index.store import Store
from handoff.operations.carry import shelf, withdrawing
from handoff.operations.entries import new_mark
from handoff.operations.journal import expiring
from handoff.operations.scan.observation import Observation
from handoff.operations.scan.refresh import record
from handoff.rules.custody import ENDED
from handoff.rules.fleet import Fleet, dismissals, in_force
from handoff.rules.listing import all_sessions, captures_of, stop_key, unsent_marks

if TYPE_CHECKING:
    from handoff.formats.model import Mark
    from handoff.formats.results import Problem

_TIME_TO_UNDO = 7 * DAY  # for which the work of stops that were dismissed in bulk is kept


def tend(seen: Observation, unattended: bool = False) -> list[Problem]:
    """Returns why each capture that is still unsent is so. Its id stands for the path."""
    config, fleet = seen.config, seen.fleet()
    if cleanup.noted(config, cleanup.DUE):
        with Store(config) as store:
            withdrawing.clean_held(store)
    marks = [mark for mark in fleet.marks if mark["type"] == "carry"]
    wanted = [mark for mark in marks if _is_wanted(fleet, mark)]
    own = set(shelf.held(config))
    replaced_here = {id for mark in wanted if mark["mark"] in own for id in _replaced_by(fleet, mark)}
    unsent = _send(config, [mark["mark"] for mark in wanted if mark["mark"] in own - replaced_here], unattended)
    sent = own - replaced_here - {failure["path"] for failure in unsent}
    # Only the machine that has sent the newer capture knows that the remote has it.
    replaced = {id for mark in wanted if mark["mark"] in sent for id in _replaced_by(fleet, mark)}
    replaced |= {id for id in replaced_here if unsent_marks(fleet.marks, id)}
    spent = [mark["mark"] for mark in marks if mark not in wanted or mark["mark"] in replaced]
    spent = _drop(config, fleet, spent, unattended)

    def edit(store: Store, index: IndexState) -> Change | None:
        withdrawing.clean_held(store)
        current = in_force(index.marks)
        for id in set(shelf.held(config)) - ({mark["mark"] for mark in current} - set(spent)):
            shelf.drop_here(config, id)
        if not (news := _news(config, current, spent, sent, unsent)):
            return None
        path = marks_path(config.host)
        subject = "Delete carried work that is no longer needed" if spent else "Say whether carried work was sent"
        return Change(subject, {path: store.appended(index.head or "", path, news)})

    if own - {mark["mark"] for mark in marks} or _news(config, fleet.marks, spent, sent, unsent):
        record(seen, edit)
    expiring.expire_entries(config)
    expiring.expire_packs(
        config, {id for mark in wanted for id in (mark["mark"], *mark["carried"].get("builds_on", ()))}
    )
    return unsent


def _send(config: Config, ids: list[str], unattended: bool) -> list[Problem]:
    unsent = []
    for id in ids:
        try:
            shelf.send(config, id, unattended)
        except HandoffError as error:
            unsent.append(problem(id, error))
    return unsent


def _drop(config: Config, fleet: Fleet, ids: list[str], unattended: bool) -> list[str]:
    """Returns those that the remote no longer has. The next sync tries the others again."""
    dropped = []
    for id in ids:
        try:
            if not unsent_marks(fleet.marks, id):
                shelf.drop_there(config, id, unattended)
            dropped.append(id)
        except HandoffError as error:
            if error.code != "REMOTE_REFUSED":
                break
    return dropped


def _news(config: Config, marks: list[Mark], spent: list[str], sent: set[str], unsent: list[Problem]) -> list[Mark]:
    """A refusal goes on main, where the capture's own mark would otherwise promise work that is not there."""
    refused = [failure["path"] for failure in unsent if failure["code"] == "REMOTE_REFUSED"]
    news: list[Mark] = [{**new_mark(config, "unsent"), "capture": id} for id in refused if not unsent_marks(marks, id)]
    if undone := [*spent, *(mark["mark"] for id in {*sent, *spent} for mark in unsent_marks(marks, id))]:
        news.append({**new_mark(config, "undo"), "undoes": undone})
    return news


def _replaced_by(fleet: Fleet, mark: Mark) -> set[str]:
    """The captures of the same session or task that it builds on."""
    alike = {other["mark"] for other in _siblings(fleet, mark)}
    return alike.intersection(mark["carried"].get("builds_on", ()))


def _siblings(fleet: Fleet, mark: Mark) -> list[Mark]:
    groups = [captures_of(fleet, None, card) for card in fleet.cards if card["status"] not in ENDED]
    if found := [other for group in groups if mark in group for other in group]:
        return found
    names = "agent", "host", "session_id", "task"
    carries = (other for other in fleet.marks if other["type"] == "carry")
    return [other for other in carries if all(other.get(name) == mark.get(name) for name in names)]


def _is_wanted(fleet: Fleet, mark: Mark) -> bool:
    """Whether its task is still open, or its session still stopped."""
    if cards := [card for card in fleet.cards if mark in captures_of(fleet, None, card)]:
        return any(card["status"] not in ENDED for card in cards)
    place = mark.get("agent"), mark.get("host")
    for session in all_sessions(fleet):
        if (session["agent"], session["host"]) == place and session["id"] == mark.get("session_id"):
            dismissed = dismissals(fleet.marks).get(stop_key(session), ())
            return all("batch" in each and fleet.now < epoch(each["at"]) + _TIME_TO_UNDO for each in dismissed)
    # Only a snapshot that can be read shows that the session went on.
    return all((snapshot["agent"], snapshot["host"]) != place for snapshot in fleet.snapshots)
