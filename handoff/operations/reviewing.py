"""`diff` and `undo`: what the agents that handoff started changed in this checkout, and taking that back."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile
from typing import TYPE_CHECKING, NamedTuple

from handoff.agents import title_of
from handoff.base.text import some
from handoff.errors import HandoffError
from handoff.home import runs
from handoff.home.config import Config
from handoff.index.contents import read_index
from handoff.operations.carry import awaited, recalling
from handoff.operations.continuing import endings
from handoff.operations.journal import entries, guard, recording, undoing
from handoff.operations.journal.checkout import KEPT_DAYS, Checkout, opened_at, top_of
from handoff.operations.journal.entries import AgentRun, Operation
from handoff.operations.journal.locating import recorded_top
from handoff.operations.journal.patches import patch_of
from handoff.operations.journal.position import Position
from handoff.operations.scan.observation import look
from handoff.operations.tasks import owners
from handoff.rules.fleet import not_undone
from handoff.rules.listing import captures_among, restorable, short_ids
from handoff.rules.refs import resolve, titled

if TYPE_CHECKING:
    from handoff.formats.continuing import Run
    from handoff.formats.model import Mark, RunChanges
    from handoff.formats.reviewing import Change, Diff, RunDiff, Undone


class _Task(NamedTuple):
    id: str
    captures: set[str]  # the ids of all that it has had
    changes: Sequence[RunChanges] = ()  # of its runs on all machines
    waiting: Sequence[Mark] = ()  # its captures that can be restored

    def has(self, operation: Operation) -> bool:
        return operation.run.task == self.id if operation.run else not self.captures.isdisjoint(operation.captures)


def _task_named(config: Config, ref: str) -> _Task:
    """A session that was resumed is no longer a stop and may have no task, so the records of runs count too."""
    seen = look(config, since=0)
    try:
        session, card = resolve(seen.fleet(), ref)
    except HandoffError as error:
        if error.code != "REF_NOT_FOUND" or not (id := _task_of_run(config, ref.strip())):
            raise
        return _Task(id, set())
    fleet = seen.fleet()
    captures = {mark["mark"] for mark in captures_among(seen.index.marks, session, card)}
    waiting = restorable(fleet.marks, captures_among(fleet.marks, session, card))
    card = owners.card_for(fleet, ref)
    return _Task(card["id"], captures, card.get("changes", ()), waiting)


def _task_of_run(config: Config, ref: str) -> str | None:
    every = runs.every(config)
    names = ((run.task, name) for run in every for name in (run.task, run.session or ""))
    by_id = {task for task, name in names if ref and name.startswith(ref.rpartition("/")[2])}
    if len(by_id) > 1:
        raise HandoffError("REF_AMBIGUOUS", f"{len(by_id)} tasks match {ref!r}.", f"Name one: {some(sorted(by_id))}")
    return next(iter(by_id), None) or titled([(run.task, run.title) for run in every], ref)


def diff(config: Config, ref: str | None, with_patch: bool, binary: bool) -> Diff:
    """A run that has not ended is compared with the checkout as it is now."""
    task = None if ref is None else _task_named(config, ref)
    found = _diff_here(config, task, with_patch, binary)
    if task and not found["runs"]:
        found["elsewhere"] = list(_elsewhere(config, task, found["project"]))
    return found


def _elsewhere(config: Config, task: _Task, top: str) -> Iterator[str]:
    """Says where agents ran on the task, and how to see the work that was carried from other machines."""
    yield from _where_it_ran(config, task, top)
    had = awaited.had_in(config, top)
    for mark in task.waiting:
        source = mark["carried"]["by"]
        if mark["mark"] not in had and source != config.host:
            command = f"handoff carry {mark['mark']} --apply"
            yield f"To see what {source} carried before you restore it, run `{command}` in a spare clone."
        elif source != config.host:
            yield f"What {source} carried is restored here: `git status` and `git diff` show it."


def _where_it_ran(config: Config, task: _Task, top: str) -> Iterator[str]:
    """Yields a sentence for each place but `top`."""
    places = [(run["actor"], run["cwd"], run["host"]) for run in task.changes if run["host"] != config.host]
    places += [(run.agent, run.checkout, config.host) for run in runs.of_task(config, task.id) if run.checkout != top]
    for agent, folder, host in dict.fromkeys((title_of(actor), folder, host) for actor, folder, host in places):
        yield f"{agent} worked on it in {folder} on {host}: run this command there."


def _diff_here(config: Config, task: _Task | None, with_patch: bool, binary: bool) -> Diff:
    if not (top := recorded_top(config, os.getcwd())):
        return {"project": top_of(os.getcwd()), "runs": []}
    endings.end_finished_turns(config)
    with opened_at(config, top) as checkout, tempfile.TemporaryDirectory(prefix="handoff-") as scratch:
        newest_first = (each for each in _runs(checkout, scratch) if not task or task.has(each))
        shown = list(islice(newest_first, None if task else 1))
        described = [_described(checkout, each, with_patch, binary) for each in reversed(shown)]
        if described and _has_earlier_changes(checkout, newest_first, described[-1]["task"]):
            command = f"handoff diff {_shown_id(config, described[-1]['task'])}"
            described[-1]["warnings"].append(f"Earlier runs on this work changed files too: `{command}` shows all.")
        return {"project": top, "runs": described}


def _has_earlier_changes(checkout: Checkout, earlier: Iterable[Operation], task: str) -> bool:
    """Looks no further back than to a run on other work."""
    same_work = takewhile(lambda each: each.run and each.run.task == task, earlier)
    return any(each.name not in checkout.standing.undone and entries.changes(each) for each in same_work)


def _shown_id(config: Config, task: str) -> str:
    index = read_index(config)
    return short_ids(index.cards, index.snapshots.values()).get(task, task)


def _runs(checkout: Checkout, scratch: str) -> Iterator[Operation]:
    for name in reversed(recording.open_runs(checkout)):
        yield from filter(None, [recording.compared(checkout, name, os.path.join(scratch, name))])
    yield from (operation for operation in entries.history(checkout) if operation.run)


def _described(checkout: Checkout, operation: Operation, with_patch: bool, binary: bool) -> RunDiff:
    run = operation.run
    assert run
    warnings = [undoing.unsure_notice(run.unsure)] if run.unsure else []
    if run.not_kept:
        warnings.append(f"There is no copy of {some(run.not_kept)}, so the patch leaves that out.")
    if run.dropped_stashes:
        warnings.append(f"It dropped from git's stash: {some(run.dropped_stashes.values())}.")
    before, after = operation.before.position, operation.after.position
    if before and after:
        warnings += _unseen_in_git(run, before, after, operation.before.items.keys())
    changes, patch = entries.changes(operation), patch_of(checkout, operation, binary) if with_patch else None
    put_back: dict[str, Change] = {}
    title = run.task
    for own in runs.of_task(config := checkout.config, run.task):
        title = own.title
        if own.journal == operation.name and own.alarm:
            put_back = guard.findings(config, own).put_back
            patch = None if patch is None else "".join(guard.patch_lines(config, own)) + patch
            copies = os.path.join(runs.path_of(config, own, "guard"), "after")
            warnings.append(f"{own.alarm} To keep such a change, copy its file from {copies}.")
    first = operation.heads[0] if operation.heads else ""
    return {
        "task": run.task,
        "title": title,
        "agent": run.agent,
        "started_at": run.started_at,
        "ended_at": run.ended_at,
        "files": [{"path": path, "change": change} for path, change in sorted((changes | put_back).items())],
        "put_back": sorted(put_back),
        "commits": run.commits,
        "dropped_commits": run.dropped_commits,
        "branch_before": _branch(first),
        "branch_after": _branch(after.head if after else first),
        "undone": operation.name in checkout.standing.undone,
        "patch": patch,
        "warnings": [*warnings, *run.warnings],
    }


def _unseen_in_git(run: AgentRun, before: Position, after: Position, changed: Iterable[str]) -> Iterator[str]:
    """Yields what it did in git that neither the patch nor a commit shows."""
    if deleted := [name for name, tip in before.branches.items() if tip and not after.branches[name]]:
        yield f"It deleted the branch {some(name.removeprefix('refs/heads/') for name in deleted)}."
    if not run.commits and not run.dropped_commits and (restaged := sorted(before.staged.keys() - changed)):
        yield f"It changed what git has staged for {some(restaged)}."


def _branch(head: str) -> str | None:
    return head.removeprefix("refs/heads/") if head.startswith("refs/") else None


def undo(config: Config, ref: str | None, force: bool, only_restores: bool = False) -> Undone:
    task = None if ref is None else _task_named(config, ref)
    with opened_at(config, _top_to_undo(config)) as checkout:
        if task and not any(map(task.has, entries.history(checkout))) and not _is_running(checkout, task):
            elsewhere = " ".join(_where_it_ran(config, task, checkout.top))
            raise _nothing_to_undo(checkout.top, "nothing", task, elsewhere)
        if not only_restores:
            _require_nobody_working(checkout)
        while half_done := undoing.unfinished(checkout):
            if half_done.kind == "restore":
                break
            result = undoing.roll_back(checkout, half_done, force)
            if half_done.kind == "redo":
                return result
        wanted = (each for each in undoing.in_force(checkout) if not (only_restores and each.run))
        operations = list(filter(task.has, wanted)) if task else _latest(config, wanted)
        if not operations:
            hint = "It was undone already." if task and not only_restores else ""
            raise _nothing_to_undo(checkout.top, "no restore" if only_restores else "nothing", task, hint)
        carried = recalling.made_after(checkout, not_undone(read_index(config).marks), operations)
        undone = undoing.undo(checkout, operations, force)
    if carried:
        undone["warnings"].append(_recalled(config, carried))
    return undone


def _latest(config: Config, newest_first: Iterable[Operation]) -> list[Operation]:
    """Returns the latest one that changed anything, or else the empty runs, so that the undo succeeds.

    It never passes from an empty run to a run on other work, which `diff` has not shown.
    """
    empty: list[Operation] = []
    for operation in newest_first:
        if empty and empty[0].run and operation.run and operation.run.task != empty[0].run.task:
            break
        if not _is_empty(config, operation):
            return [operation]
        empty.append(operation)
    return empty


def _is_empty(config: Config, operation: Operation) -> bool:
    """Returns whether it is a run that is known to have changed nothing, not even what the guard has put back."""
    run, before, after = operation.run, operation.before, operation.after
    if not run or before != after or run.not_kept or run.dropped_stashes or run.warnings:
        return False
    return not any(own.alarm for own in runs.of_task(config, run.task) if own.journal == operation.name)


def _recalled(config: Config, carried: list[Mark]) -> str:
    ids = some(mark["mark"] for mark in carried)
    try:
        recalling.recall(config, carried)
    except HandoffError as error:
        return f"The carried work {ids} still has those changes: `handoff dismiss` drops it. {error.message}"
    return f"The carried work {ids} had those changes, and is dropped. Where it was restored already, undo that too."


def redo(config: Config, force: bool) -> Undone:
    with opened_at(config, _top_to_undo(config)) as checkout:
        _require_nobody_working(checkout)
        while (half_done := undoing.unfinished(checkout)) and half_done.kind != "restore":
            is_half_undo = half_done.kind == "undo" and not half_done.previous.unfinished
            result = undoing.roll_back(checkout, half_done, force)
            if is_half_undo:
                return result
        were_undone = checkout.standing.undone
        redone = undoing.redo(checkout, force)
        operations = (each for each in undoing.in_force(checkout) if each.name in were_undone)
        carried = recalling.made_after(checkout, not_undone(read_index(config).marks), operations)
    if carried:
        recalling.reinstate(config, carried)
    return redone


def _top_to_undo(config: Config) -> str:
    if not (top := recorded_top(config, os.getcwd())):
        raise _nothing_to_undo(top_of(os.getcwd()), "nothing", None)
    endings.recover(config)
    return top


def _is_running(checkout: Checkout, task: _Task) -> bool:
    return any(run.task == task.id for run in recording.open_runs(checkout).values())


def _nothing_to_undo(top: str, what: str, task: _Task | None, hint: str = "") -> HandoffError:
    hint = hint or f"Run it in the folder where the agent worked. Copies are kept for {KEPT_DAYS} days."
    whose = " of that work" if task else ""
    return HandoffError("NOTHING_TO_UNDO", f"There is {what}{whose} to undo in {top}.", hint)


def _require_nobody_working(checkout: Checkout) -> None:
    """Runs whose handoff was killed are entered in the journal now."""
    for left in runs.every(checkout.config):
        if left.checkout == checkout.top and (left.is_open or left.is_unsettled) and _goes_on(checkout.config, left):
            raise _still_working(checkout.config, left.agent, left.task)
    recording.end_abandoned(checkout)
    for run in recording.open_runs(checkout).values():
        raise _still_working(checkout.config, run.agent, run.task)


def _goes_on(config: Config, run: Run) -> bool:
    """An agent in a terminal or in its own window outlives its handoff."""
    return runs.is_alive(run) or (run.is_woken and endings.is_still_working(config, run))


def _still_working(config: Config, agent: str, task: str) -> HandoffError:
    hint = "Let it end, or quit it."
    if any(not run.in_terminal for run in runs.of_task(config, task)[-1:]):
        hint = f"Let it end, or cancel it with `handoff take {_shown_id(config, task)}`."
    return HandoffError("TASK_OWNED", f"Nothing was changed, because {title_of(agent)} is still working here.", hint)
