"""Drops stops and their carried work from the list, one or many in one commit, and brings them back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from handoff.base.text import headline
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
from handoff.rules.captures import (
    DISMISSED,
    carry_marks,
    drops_by_capture,
    reason_of,
    stop_titles,
    tasks_by_capture,
    title_of,
)
from handoff.rules.fleet import Fleet, dismissals, in_force, not_undone
from handoff.rules.listing import (
    Captures,
    add_matters,
    all_sessions,
    holds_work,
    is_in_project,
    project_of,
    standing,
    stop_key,
    stop_name,
)
from handoff.rules.markdown import count
from handoff.rules.refs import captures_named, find, full_name, titled
from handoff.rules.snapshots import in_order

if TYPE_CHECKING:
    from handoff.formats.model import Mark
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


def dismiss(seen: Observation, ref: str, undo: bool) -> Dismissed:
    """One stop that is named by itself goes whatever it has left behind. Carried work can be named without its stop."""
    sessions = all_sessions(fleet := seen.fleet())
    try:
        session = _named(ref, sessions, _candidates(fleet, sessions, undo))
    except HandoffError as error:
        if error.code != "REF_NOT_FOUND" or not (marks := captures_named(not_undone(seen.index.marks), ref)):
            raise
        return _dismiss_work(seen, marks, undo)
    captures = _commit(seen, [session], undo, is_batch=False)
    agent, host, id, _ = stop_key(session)
    title = session["title"]
    return {"id": id, "agent": agent, "host": host, "title": title, "dismissed": not undo, "captures": captures}


def _dismiss_work(seen: Observation, marks: list[Mark], undo: bool) -> Dismissed:
    ids, last = [mark["mark"] for mark in marks], marks[-1]
    if undo:
        drops = drops_by_capture(not_undone(seen.index.marks))
        reasons = [{reason_of(drop) for drop in drops.get(id, ())} - {DISMISSED} for id in ids]
        if all(reasons):
            message = f"That work was not dismissed, but dropped as {min(reasons[-1])}."
            raise HandoffError("BAD_USAGE", message, f"`handoff carry {last['mark']} --apply` restores it.")
    changed = _commit(seen, [], undo, is_batch=False, captures=ids)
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
    add_matters(fleet, chosen, findings)
    stops: list[ListedSession] = []
    passed_over: list[ListedSession] = []
    for session in chosen:
        is_unchecked = session["host"] == fleet.host and stop_name(session) not in findings
        if is_unchecked:
            warnings.append(f"git could not say whether {session['ref']} has uncommitted work in {session['cwd']}.")
        (passed_over if (session["matters"] or is_unchecked) and not force else stops).append(session)
    captures = _commit(seen, stops, undo=False, is_batch=True)
    unpaid = {stop["agent"] for stop in stops if stop["reason"] == "billing" and not stop["resets_at"]}
    warnings += (f"If {agent} still needs credit, `handoff check` no longer knows." for agent in sorted(unpaid))
    return {"stops": stops, "passed_over": passed_over, "captures": captures, "warnings": warnings}


def restore_many(seen: Observation, choice: Choice) -> Dismissals:
    """With no choice, it takes back this machine's latest dismissal."""
    fleet = seen.fleet()
    warnings: list[str] = []
    dropped: list[str] = []
    if choice.is_given():
        stops, warnings = _chosen(fleet, choice, undo=True)
    else:
        stops, dropped = _dismissed_last(fleet, not_undone(seen.index.marks))
    add_matters(fleet, stops, fleet.findings())
    captures = _commit(seen, stops, undo=True, is_batch=True, captures=dropped)
    return {"stops": stops, "passed_over": [], "captures": captures, "warnings": warnings}


def _dismissed_last(fleet: Fleet, marks: list[Mark]) -> tuple[list[ListedSession], list[str]]:
    """Returns the stops and the captures of the last dismissal that left any. A host's marks are in written order."""
    sessions = {stop_key(session): session for session in all_sessions(fleet)}
    stops = {mark["mark"]: sessions[key] for key, own in dismissals(marks).items() if key in sessions for mark in own}
    kept = {mark["mark"] for mark in carry_marks(marks)}
    own = [
        mark
        for mark in marks
        if mark.get("by") == fleet.host and (mark["mark"] in stops or kept.intersection(mark.get("drops", ())))
    ]
    last = [mark for mark in own if mark.get("batch", mark["mark"]) == own[-1].get("batch", own[-1]["mark"])]
    listed = [stops[mark["mark"]] for mark in last if mark["mark"] in stops]
    return listed, [id for mark in last for id in mark.get("drops", ())]


def _candidates(fleet: Fleet, sessions: list[ListedSession], undo: bool) -> list[ListedSession]:
    dismissed = dismissals(fleet.marks)
    return [session for session in sessions if stop_key(session) in dismissed] if undo else standing(fleet, sessions)


def _named(ref: str, sessions: list[ListedSession], candidates: list[ListedSession]) -> ListedSession:
    """Words from a title are looked for among the `candidates` alone."""
    try:
        return find(sessions, ref)
    except HandoffError as error:
        titles = [(full_name(session), session["title"]) for session in candidates]
        if error.code != "REF_NOT_FOUND" or not (name := titled(titles, ref)):
            raise
    return find(sessions, name)


def _chosen(fleet: Fleet, choice: Choice, undo: bool) -> tuple[list[ListedSession], list[str]]:
    """The stops, and a warning for what the user may have meant too."""
    candidates = _candidates(fleet, sessions := all_sessions(fleet), undo)
    fitting = list(filter(choice.admits, candidates))
    warnings: list[str] = []
    if choice.refs:
        named = [_named(ref, sessions, candidates) for ref in choice.refs]
        cause = "is not dismissed" if undo else "is not listed"
        warnings += (f"{s['ref']} {cause}." for s in named if s not in candidates)
        warnings += (f"{s['ref']} does not fit the options." for s in named if s in candidates and s not in fitting)
        return in_order(session for session in fitting if session in named), warnings
    people = fleet.people()
    if theirs := [session for session in fitting if not people.is_mine(session["host"])]:
        warnings.append(f"{count(len(theirs), 'stop')} of other people would fit too; each needs its REF.")
    fitting = [session for session in fitting if people.is_mine(session["host"])]
    chosen = [session for session in fitting if choice.all_agents or session["host"] == fleet.host]
    if elsewhere := len(fitting) - len(chosen):
        warnings.append(f"{count(elsewhere, 'stop')} on other machines would fit too; add --all-agents.")
    if choice.project is not None and not any(is_in_project(session, choice.project) for session in sessions):
        names = ", ".join(sorted(set(map(project_of, candidates)))) or "none"
        warnings.append(f"No stop is in a project named {headline(choice.project)!r}. There are: {names}.")
    return in_order(chosen), warnings


def _commit(
    seen: Observation, stops: list[ListedSession], undo: bool, is_batch: bool, captures: Sequence[str] = ()
) -> list[str]:
    """Dismisses stops and captures, or brings them back. Returns the captures with work that this has changed."""
    config = seen.config
    changed: list[str] = []

    def edit(store: Store, index: IndexState) -> Change | None:
        marks = _undoing(config, index, stops, captures) if undo else _dismissing(config, index, stops, captures)
        before, after = _waiting_work(index.marks), _waiting_work([*index.marks, *marks])
        changed[:] = sorted(before ^ after)
        if not marks:
            return None
        if is_batch and not undo:
            marks = [{**mark, "batch": marks[0]["mark"]} for mark in marks]
        what = full_name(stops[0]) if len(stops) == 1 else count(len(stops), "stop")
        subject = f"{'Restore' if undo else 'Dismiss'} {what if stops else 'carried work'}"
        path = marks_path(config.host)
        return Change(subject, {path: store.appended(index.head or "", path, marks)})

    record(seen, edit)
    return changed


def _waiting_work(marks: list[Mark]) -> set[str]:
    return {mark["mark"] for mark in carry_marks(in_force(marks)) if holds_work(mark)}


def _dismissing(config: Config, index: IndexState, stops: list[ListedSession], captures: Sequence[str]) -> list[Mark]:
    """A dismissal names the captures that it drops, so it drops none that this machine has not heard of."""
    marks = in_force(index.marks)
    dismissed, waiting, of_tasks = dismissals(marks), Captures(marks), tasks_by_capture(marks, index.cards)
    news = []
    for stop in stops:
        drops = [mark["mark"] for mark in waiting.of(stop, None) if mark["mark"] not in of_tasks]
        if drops or stop_key(stop) not in dismissed:
            news.append(_dismissal(new_mark(config, "dismiss"), stop, config.host))
        if drops:
            news[-1]["drops"] = drops
    if drops := [mark["mark"] for mark in carry_marks(marks) if mark["mark"] in captures]:
        news.append({**new_mark(config, "drop"), "reason": DISMISSED, "by": config.host, "drops": drops})
    return news


def _undoing(config: Config, index: IndexState, stops: list[ListedSession], captures: Sequence[str]) -> list[Mark]:
    marks = not_undone(index.marks)
    dismissed, drops = dismissals(marks), drops_by_capture(marks)
    undone = [mark["mark"] for stop in stops for mark in dismissed.get(stop_key(stop), ())]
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
