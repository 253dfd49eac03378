"""Says why `continue` has found nothing to go on with, and what it may have missed."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from handoff.agents import title_of
from handoff.base.text import headline, title_with_id
from handoff.base.times import ago, epoch
from handoff.home import runs
from handoff.home.config import Config
from handoff.operations.carry import awaited
from handoff.operations.continuing import jobs
from handoff.operations.scan import freshness
from handoff.operations.scan.observation import Observation
from handoff.operations.tasks import files
from handoff.rules import captures, custody
from handoff.rules.absence import Absences
from handoff.rules.fleet import Fleet
from handoff.rules.listing import all_sessions, holds_work, is_waiting, open_tasks, shown_id, standing, waiting_captures
from handoff.rules.markdown import count

if TYPE_CHECKING:
    from handoff.formats.continuing import Continuation
    from handoff.formats.model import Card

_MAX_TOLD = 5


def unasked_remote(seen: Observation) -> list[str]:
    """Says how old the knowledge of other machines is, if the remote was not asked or did not answer."""
    config = seen.config
    remote = freshness.remote_state(config)
    if not remote:
        return []
    if config.offline:
        cause = "The remote is not asked with --offline"
    elif config.dry_run:
        cause = "The remote is not asked in a dry run"
    elif freshness.is_shunned(config):
        cause = "The remote could not be asked"
    else:
        return []
    last = f"was last reached {ago(remote['synced_at'], config.now)}" if remote["synced_at"] else "was never reached"
    return [f"{cause}. It {last}, and what other machines did since is not known."]


def nothing_here(seen: Observation) -> Continuation:
    return _nothing(seen.fleet(), why_nothing(seen, "Nothing was started."))


def why_nothing(seen: Observation, before_causes: str) -> list[str]:
    """Says why nothing goes on, and where else to look. `before_causes` opens a list of work that is not offered."""
    config, fleet = seen.config, seen.fleet()
    causes = list(_not_offered(config, fleet))
    doubts = [*_failed_scans(fleet), *unasked_remote(seen)]
    if causes:
        told = [before_causes, *causes[:_MAX_TOLD]]
    elif doubts:
        told = ["No stop was found in this project."]
    else:
        told = ["Nothing is stopped in this project."]
    if len(causes) > _MAX_TOLD:
        told.append(f"`handoff board` has {len(causes) - _MAX_TOLD} more.")
    told += doubts
    if elsewhere := jobs.waiting(config, fleet):
        told.append(f"Other projects have {count(len(elsewhere), 'stop')}; see `handoff list --all-agents`.")
    return told


def no_session_here(seen: Observation) -> Continuation:
    fleet = seen.fleet()
    return _nothing(fleet, ["No agent has a session in this folder.", *_failed_scans(fleet)])


def gone_on(seen: Observation) -> Continuation:
    return _nothing(seen.fleet(), ["It has gone on meanwhile, or was dismissed, so nothing was started."])


def _nothing(fleet: Fleet, told: list[str]) -> Continuation:
    return {
        "action": "none",
        "ref": None,
        "agent": None,
        "at": None,
        "command": [],
        "reason": " ".join(told),
        "cwd": None,
        "env": {},
        "warnings": [f"{problem['path']}: {problem['message']}" for problem in fleet.problems],
        "told": "",
    }


def _not_offered(config: Config, fleet: Fleet) -> Iterator[str]:
    """Yields a sentence for each task and stop of this project, none of which `continue` takes unless it is named."""
    left = {job.card["id"]: job for job in jobs.left(config, fleet) if files.is_current(config, job.card["project"])}
    people = fleet.people()
    for job in sorted(left.values(), key=lambda job: job.left_at, reverse=True):
        title = f"“{headline(job.title, 60)}”"
        if runs.is_reserved(config, job.card["id"]):
            yield f"`handoff run` is going on with {title}."
        elif run := jobs.run_at_work(config, job):
            work = title_with_id(job.title, shown_id(fleet, run.task))
            yield f"{title_of(run.agent)} is working on {work}; see `handoff board`."
        elif teammate := jobs.teammate_of(people, job):
            yield f"{title} is {headline(teammate)}'s: `handoff continue {job.name}` takes it up."
        elif not jobs.is_offered(job, fleet.now):
            when = ago(job.left_at, fleet.now)
            yield f"{title} stopped {when}, which is over 14 days: `handoff continue {job.name}` goes on."
    yield from _finished_elsewhere(config, fleet)
    yield from _carried_without_stop(config, fleet)
    absences = Absences(fleet)
    for card in open_tasks(fleet):
        if card["id"] not in left and files.is_current(config, card["project"]):
            yield _who_has(fleet, card, absences.is_left(card))
    stops = [stop for stop in standing(fleet, all_sessions(fleet)) if stop["state"] != "blocked"]
    stops = [stop for stop in stops if is_waiting(stop) and people.is_mine(stop["host"])]
    if stops := [stop for stop in stops if files.is_current(config, files.project_of(stop))]:
        newest = max(stops, key=lambda stop: stop["stopped_at"])
        yield f"For the last session that ended unfinished: `handoff continue {newest['ref']}`."


def _finished_elsewhere(config: Config, fleet: Fleet) -> Iterator[str]:
    """Names the tasks that are done, and whose work has come back but is not in this folder."""
    had = awaited.had_in(config, os.getcwd())
    returned = (mark for mark in fleet.marks if mark.get("returns") and "carried" in mark and holds_work(mark))
    latest = {mark.get("task"): mark for mark in returned}
    for card in fleet.cards:
        mark = latest.get(card["id"]) if card["status"] == "done" else None
        if mark and mark["mark"] not in had and files.is_current(config, card["project"]):
            command = awaited.fetch_finished(shown_id(fleet, card["id"]))
            title = headline(custody.work_title(card), 60)
            yield f"“{title}” was finished on {mark['carried']['by']}: `{command}` brings its work here."


def _carried_without_stop(config: Config, fleet: Fleet) -> Iterator[str]:
    """Names the carried work that this folder lacks, and whose stop is listed no more, as when its transcript went."""
    marks, top = captures.carry_marks(fleet.marks), files.checkout_of(os.getcwd())
    known = {*captures.tasks_by_capture(marks, fleet.cards), *captures.drops_by_capture(fleet.marks)}
    known |= awaited.had_in(config, top)
    listed = {stop["id"] for stop in all_sessions(fleet)}
    for mark in filter(holds_work, waiting_captures(marks)):
        carried, session = mark["carried"], mark.get("session_id")
        is_lost = session and session not in listed and mark["mark"] not in known
        if is_lost and files.has_remote(config, top, carried["repository"]):
            yield f"Work from {carried['by']} has no stop any more: `handoff carry {session} --apply` restores it."


def _who_has(fleet: Fleet, card: Card, is_left: bool) -> str:
    id, owner = shown_id(fleet, card["id"]), custody.owner_of(card)
    title = f"“{headline(custody.work_title(card), 60)}”"
    if custody.is_awaiting(card):
        return f"{title} awaits approval: `handoff task approve {id}`."
    if owner.is_person:
        return f"A person has {title}: `handoff continue {id}` hands it over to an agent."
    if is_left:
        return f"The stop of {title} was dismissed, or has gone on in a fork: `handoff continue {id}` takes it up."
    place = f" on {owner.host}" if owner.host not in (None, fleet.host) else ""
    if epoch(card["active_at"]) > fleet.now + custody.LEASE:
        place += ", by a sign that is dated in the future, so a clock is wrong"
    return f"{title_of(owner.agent)} is working on {title}{place}. If not, run `handoff take {id} --launch AGENT`."


def _failed_scans(fleet: Fleet) -> Iterator[str]:
    if any(problem["code"] != "CLOCK_SKEW" for problem in fleet.problems):
        yield "Not everything could be read here, so a stop may have been missed."
    hosts = set()
    for snapshot in fleet.snapshots:
        if snapshot["host"] != fleet.host and any(each.get("scan_failed") for each in snapshot.get("accounts", ())):
            hosts.add(snapshot["host"])
    if hosts:
        yield f"A scan failed on {', '.join(sorted(hosts))}, so a stop there may have been missed."
