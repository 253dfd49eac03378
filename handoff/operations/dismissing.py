"""Clears stops, their carried work and tasks that were left, one or many in one commit, and brings them back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from handoff.base.text import headline, title_with_id
from handoff.base.times import stamp
from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.index.contents import IndexState
from handoff.index.layout import Change, marks_path
from handoff.index.store import Store
from handoff.operations.entries import new_mark
from handoff.operations.scan.findings import note_findings
from handoff.operations.scan.observation import Observation
from handoff.operations.scan.refresh import record
from handoff.rules.absence import Absences
from handoff.rules.captures import (
    DISMISSED,
    carry_marks,
    drops_by_capture,
    reason_of,
    stop_titles,
    tasks_by_capture,
    title_of,
)
from handoff.rules.custody import ENDED, owner_of, work_title
from handoff.rules.fleet import Fleet, dismissals, in_force, is_about, not_undone, task_dismissals
from handoff.rules.listing import (
    Captures,
    Clearing,
    add_matters,
    all_sessions,
    holds_work,
    is_in_project,
    is_taken,
    one_for_each_work,
    open_tasks,
    party,
    project_of,
    short_ids,
    shown_id,
    standing,
    stop_key,
    stop_name,
)
from handoff.rules.markdown import count
from handoff.rules.overview import summaries
from handoff.rules.projects import is_called
from handoff.rules.refs import captures_named, find, full_name, titled
from handoff.rules.snapshots import in_order

if TYPE_CHECKING:
    from handoff.formats.model import Card, Mark
    from handoff.formats.results import Dismissals, Dismissed, ListedSession


class Choice(NamedTuple):
    """The stops that `refs` name, else all of this machine or of every one, as far as they fit the rest."""

    refs: Sequence[str] = ()
    project: str | None = None
    before: float | None = None
    all_agents: bool = False

    def is_given(self) -> bool:
        return bool(self.refs) or self.project is not None or self.before is not None

    def admits(self, session: ListedSession) -> bool:
        is_old = self.before is None or session["stopped_at"] < stamp(self.before)
        return is_old and (self.project is None or is_in_project(session, self.project))

    def admits_task(self, card: Card) -> bool:
        is_old = self.before is None or card["active_at"] < stamp(self.before)
        own = card["project"]
        if self.project is None:
            return is_old
        return is_old and is_called(self.project, own["repository"], own["folder"], own.get("checkout"))


class _Work(NamedTuple):
    """Stops, and tasks whose agent has left without one. A task whose owner has stopped goes with that stop."""

    stops: list[ListedSession]
    tasks: list[Card]


def dismiss(seen: Observation, ref: str, undo: bool) -> Dismissed:
    """What is named by itself goes whatever it has left behind. Carried work can be named without its stop."""
    fleet, marks = seen.fleet(), not_undone(seen.index.marks)
    try:
        work = _named(fleet, ref, _candidates(fleet, undo))
    except HandoffError as error:
        if error.code not in ("REF_NOT_FOUND", "TASK_OWNED") or not (carried := captures_named(marks, ref)):
            raise
        return _dismiss_work(seen, carried, undo)
    if work.stops:
        agent, host, id, _ = stop_key(work.stops[0])
        title = work.stops[0]["title"]
    else:
        card = work.tasks[0]
        agent, host, id, title = owner_of(card).agent, _host_of(card), card["id"], work_title(card)
    of_task = [mark["mark"] for mark in carry_marks(marks) if mark.get("task") == ref.strip()]
    captures = _commit(seen, work, undo, of_task)
    return {"id": id, "agent": agent, "host": host, "title": title, "dismissed": not undo, "captures": captures}


def _dismiss_work(seen: Observation, marks: list[Mark], undo: bool) -> Dismissed:
    ids, last = [mark["mark"] for mark in marks], marks[-1]
    if undo:
        drops = drops_by_capture(not_undone(seen.index.marks))
        reasons = [{reason_of(drop) for drop in drops.get(id, ())} - {DISMISSED} for id in ids]
        if all(reasons):
            message = f"That work was not dismissed, but dropped as {min(reasons[-1])}."
            raise HandoffError("BAD_USAGE", message, f"`handoff carry {last['mark']} --apply` restores it.")
    changed = _commit(seen, _Work([], []), undo, ids)
    return {
        "id": last.get("session_id") or last.get("task", ""),
        "agent": last.get("agent", ""),
        "host": last["carried"]["by"],
        "title": title_of(last, None, stop_titles(seen.index.snapshots.values())),
        "dismissed": not undo,
        "captures": changed,
    }


def dismiss_many(seen: Observation, choice: Choice, force: bool) -> Dismissals:
    if not choice.is_given():
        raise HandoffError("BAD_USAGE", "No stop was named.", "Give a REF, --project or --older-than.")
    fleet, findings = seen.fleet(), note_findings(seen)
    chosen, warnings = _chosen(fleet, choice, undo=False)
    add_matters(fleet, chosen.stops, findings)
    stops: list[ListedSession] = []
    passed_over: list[ListedSession] = []
    for session in chosen.stops:
        is_unchecked = session["host"] == fleet.host and stop_name(session) not in findings
        if is_unchecked:
            warnings.append(f"git could not say whether {session['ref']} has uncommitted work in {session['cwd']}.")
        (passed_over if (session["matters"] or is_unchecked) and not force else stops).append(session)
    found = summaries(fleet, chosen.tasks)
    going = {task["id"] for task in found if force or not task["matters"]}
    captures = _commit(seen, _Work(stops, [card for card in chosen.tasks if card["id"] in going]), undo=False)
    unpaid = {stop["agent"] for stop in stops if stop["reason"] == "billing" and not stop["resets_at"]}
    warnings += (f"If {agent} still needs credit, `handoff check` no longer knows." for agent in sorted(unpaid))
    return {
        "stops": stops,
        "passed_over": [stop for stop in passed_over if stop.get("task") not in going],
        "tasks": [task for task in found if task["id"] in going],
        "passed_over_tasks": [task for task in found if task["id"] not in going],
        "captures": captures,
        "warnings": warnings,
    }


def restore_many(seen: Observation, choice: Choice) -> Dismissals:
    """With no choice, it takes back this machine's latest dismissal."""
    fleet = seen.fleet()
    warnings: list[str] = []
    dropped: list[str] = []
    if choice.is_given():
        work, warnings = _chosen(fleet, choice, undo=True)
    else:
        work, dropped = _dismissed_last(fleet, not_undone(seen.index.marks))
    add_matters(fleet, work.stops, fleet.findings())
    return {
        "stops": work.stops,
        "passed_over": [],
        "tasks": summaries(fleet, work.tasks),
        "passed_over_tasks": [],
        "captures": _commit(seen, work, True, dropped),
        "warnings": warnings,
    }


def _dismissed_last(fleet: Fleet, marks: list[Mark]) -> tuple[_Work, list[str]]:
    """Returns the work and the captures of the last dismissal that left any. A host's marks are in written order."""
    sessions = {stop_key(session): session for session in all_sessions(fleet)}
    stops = {mark["mark"]: sessions[key] for key, own in dismissals(marks).items() if key in sessions for mark in own}
    cards = {card["id"]: card for card in _candidates(fleet, undo=True).tasks}
    tasks = {mark["mark"]: cards[id] for id, own in task_dismissals(marks).items() if id in cards for mark in own}
    kept, named = {mark["mark"] for mark in carry_marks(marks)}, {*stops, *tasks}
    own = [
        mark
        for mark in marks
        if mark.get("by") == fleet.host and (mark["mark"] in named or kept.intersection(mark.get("drops", ())))
    ]
    last = [mark for mark in own if mark.get("batch", mark["mark"]) == own[-1].get("batch", own[-1]["mark"])]
    ids = [mark["mark"] for mark in last]
    work = _Work([stops[id] for id in ids if id in stops], [tasks[id] for id in ids if id in tasks])
    return work, [id for mark in last for id in mark.get("drops", ())]


def _candidates(fleet: Fleet, undo: bool) -> _Work:
    """Returns what could be dismissed, or brought back."""
    sessions, clearing = all_sessions(fleet), Clearing(fleet)
    if undo:
        of_stops, of_tasks = dismissals(fleet.marks), task_dismissals(fleet.marks)
        tasks = [card for card in fleet.cards if card["id"] in of_tasks and card["status"] not in ENDED]
        stops = [session for session in sessions if stop_key(session) in of_stops]
        return _Work(stops, list(filter(clearing.dismissals_of, tasks)))
    left = filter(Absences(fleet).is_left, open_tasks(fleet))
    return _Work(standing(fleet, sessions), [card for card in left if not clearing.owner_stopped_at(card)])


def _named(fleet: Fleet, ref: str, candidates: _Work) -> _Work:
    """Returns a stop, a task, or a stop with its task. Words from a title are looked for among the `candidates`."""
    sessions = all_sessions(fleet)
    if card := next((card for card in fleet.cards if card["id"] == ref.strip()), None):
        return _named_task(fleet, card, candidates)
    ids = short_ids(fleet.cards, fleet.snapshots)
    begun_here = next((task for task, id in ids.items() if id == ref.strip()), None)
    try:
        stop = find(sessions, ref)
    except HandoffError as error:
        if error.code != "REF_NOT_FOUND" or not (name := begun_here or _name_among(candidates, ref)):
            raise
        return _named(fleet, name, candidates)
    stops = [stop]
    if begun_here and is_taken(stop):  # the id names the work, which now waits at its owner's stop
        stops += [each for each in candidates.stops if each.get("task") == begun_here and not is_taken(each)]
    return _Work(stops, [card for card in candidates.tasks if card["id"] == stop.get("task")])


def _name_among(candidates: _Work, ref: str) -> str | None:
    """Returns the one piece of work whose task's id begins so, or whose title has those words."""
    tasks = {card["id"]: work_title(card) for card in candidates.tasks}
    begun = [id for id in tasks if ref.strip() and id.startswith(ref.strip())]
    if len(begun) == 1:
        return begun[0]
    stops = one_for_each_work([stop for stop in candidates.stops if stop.get("task") not in tasks])
    return titled([*tasks.items(), *((full_name(stop), stop["title"]) for stop in stops)], ref)


def _named_task(fleet: Fleet, card: Card, candidates: _Work) -> _Work:
    """Returns its owner's stop if there is one, and otherwise the task. It refuses one that is not left."""
    id = shown_id(fleet, card["id"])
    if card["status"] in ENDED:
        raise HandoffError("REF_NOT_FOUND", f"{title_with_id(work_title(card), id)} is closed already.")
    if card not in candidates.tasks and not Absences(fleet).is_left(card) and card in open_tasks(fleet):
        message = f"Somebody is working on {title_with_id(work_title(card), id)}."
        raise HandoffError("TASK_OWNED", message, f"`handoff stop {id}` ends it for good.")
    stops = [stop for stop in all_sessions(fleet) if party(stop) == owner_of(card)]
    return _Work(stops, [card] if card in candidates.tasks or not stops else [])


def _host_of(card: Card) -> str:
    return card["owner_host"] or card["project"]["host"]


def _chosen(fleet: Fleet, choice: Choice, undo: bool) -> tuple[_Work, list[str]]:
    """Returns the work, and a warning for what the user may have meant too."""
    candidates = _candidates(fleet, undo)
    fitting = _Work(list(filter(choice.admits, candidates.stops)), list(filter(choice.admits_task, candidates.tasks)))
    if choice.refs:
        return _chosen_by_name(fleet, choice.refs, candidates, fitting, undo)
    people = fleet.people()

    def is_reached(host: str) -> bool:
        return people.is_mine(host) and (choice.all_agents or host == fleet.host)

    warnings: list[str] = []
    hosts = {stop.get("task") or stop_name(stop): stop["host"] for stop in fitting.stops}
    hosts |= {card["id"]: _host_of(card) for card in fitting.tasks}
    if theirs := sum(not people.is_mine(host) for host in hosts.values()):
        warnings.append(f"{count(theirs, 'stop')} of other people would fit too; each needs its REF.")
    if elsewhere := sum(people.is_mine(host) and not is_reached(host) for host in hosts.values()):
        warnings.append(f"{count(elsewhere, 'stop')} on other machines would fit too; add --all-agents.")
    project = choice.project
    if project is not None and not fitting.tasks and not any(is_in_project(s, project) for s in all_sessions(fleet)):
        names = ", ".join(sorted(set(map(project_of, candidates.stops)))) or "none"
        warnings.append(f"No stop is in a project named {headline(project)!r}. There are: {names}.")
    stops = in_order(stop for stop in fitting.stops if is_reached(stop["host"]))
    return _Work(stops, [card for card in fitting.tasks if is_reached(_host_of(card))]), warnings


def _chosen_by_name(
    fleet: Fleet, refs: Sequence[str], candidates: _Work, fitting: _Work, undo: bool
) -> tuple[_Work, list[str]]:
    named = [_named(fleet, ref, candidates) for ref in refs]
    warnings = []
    for work in named:
        name = work.stops[0]["ref"] if work.stops else work.tasks[0]["id"]
        if not any(_among(candidates, [work])):
            warnings.append(f"{name} {'is not dismissed' if undo else 'is not listed'}.")
        elif not any(_among(fitting, [work])):
            warnings.append(f"{name} does not fit the options.")
    return _among(fitting, named), warnings


def _among(whole: _Work, named: list[_Work]) -> _Work:
    """Returns the part of `whole` that is named."""
    stops = in_order(stop for stop in whole.stops if any(stop in work.stops for work in named))
    return _Work(stops, [card for card in whole.tasks if any(card in work.tasks for work in named)])


def _commit(seen: Observation, work: _Work, undo: bool, captures: Sequence[str] = ()) -> list[str]:
    """Dismisses work and captures, or brings them back. Returns the captures with work that this has changed."""
    config = seen.config
    changed: list[str] = []

    def edit(store: Store, index: IndexState) -> Change | None:
        marks = _undoing(config, index, work, captures) if undo else _dismissing(config, index, work, captures)
        before, after = _waiting_work(index.marks), _waiting_work([*index.marks, *marks])
        changed[:] = sorted(before ^ after)
        if not marks:
            return None
        if len(marks) > 1:
            marks = [{**mark, "batch": marks[0]["mark"]} for mark in marks]
        path = marks_path(config.host)
        subject = f"{'Restore' if undo else 'Dismiss'} {_subject(work)}"
        return Change(subject, {path: store.appended(index.head or "", path, marks)})

    record(seen, edit)
    return changed


def _subject(work: _Work) -> str:
    """Returns what a commit's subject calls it. It names no task, whose id may be private."""
    parts = [count(len(work.tasks), "task")] if work.tasks else []
    if work.stops:
        parts.insert(0, full_name(work.stops[0]) if len(work.stops) == 1 else count(len(work.stops), "stop"))
    return " and ".join(parts) or "carried work"


def _waiting_work(marks: list[Mark]) -> set[str]:
    return {mark["mark"] for mark in carry_marks(in_force(marks)) if holds_work(mark)}


def _dismissing(config: Config, index: IndexState, work: _Work, captures: Sequence[str]) -> list[Mark]:
    """A dismissal names the captures that it drops, so it drops none that this machine has not heard of."""
    marks = in_force(index.marks)
    dismissed, waiting, of_tasks = dismissals(marks), Captures(marks), tasks_by_capture(marks, index.cards)
    news = []
    for stop in work.stops:
        drops = [mark["mark"] for mark in waiting.of(stop, None) if mark["mark"] not in of_tasks]
        if drops or stop_key(stop) not in dismissed:
            news.append(_dismissal(new_mark(config, "dismiss"), stop, config.host))
        if drops:
            news[-1]["drops"] = drops
    for card in work.tasks:
        if not any(is_about(mark, card) for mark in task_dismissals(marks).get(card["id"], ())):
            mark = new_mark(config, "dismiss-task")
            mark |= {"task": card["id"], "through": card["active_at"], "revision": card["revision"], "by": config.host}
            news.append(mark)
    if drops := [mark["mark"] for mark in carry_marks(marks) if mark["mark"] in captures]:
        news.append({**new_mark(config, "drop"), "reason": DISMISSED, "by": config.host, "drops": drops})
    return news


def _undoing(config: Config, index: IndexState, work: _Work, captures: Sequence[str]) -> list[Mark]:
    marks = not_undone(index.marks)
    dismissed, drops = dismissals(marks), drops_by_capture(marks)
    undone = [mark["mark"] for stop in work.stops for mark in dismissed.get(stop_key(stop), ())]
    undone += [mark["mark"] for card in work.tasks for mark in task_dismissals(marks).get(card["id"], ())]
    undone += [drop["mark"] for id in captures for drop in drops.get(id, ()) if reason_of(drop) == DISMISSED]
    return [{**new_mark(config, "undo"), "undoes": list(dict.fromkeys(undone))}] if undone else []


def _dismissal(mark: Mark, stop: ListedSession, by: str) -> Mark:
    agent, host, id, at = stop_key(stop)
    return {
        **mark,
        "agent": agent,
        "host": host,
        "session_id": id,
        "stopped_at": at,
        "reason": stop["reason"],
        "by": by,
    }
