"""Finds OpenCode's stopped sessions, in its database and its log."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from handoff.agents.facts import About, Failure, ModelCall, Timeline
from handoff.agents.jsonl import UnknownFormat, string
from handoff.agents.opencode.databases import paths_of, read_sessions
from handoff.agents.opencode.failures import from_text, read_log
from handoff.agents.scan import File, Reader, Scan
from handoff.agents.shared.wording import LONG_WAIT
from handoff.agents.table import Facts
from handoff.base.text import headline
from handoff.formats.vocabulary import BLOCKING_REASONS

if TYPE_CHECKING:
    from handoff.agents.agent import Agent
    from handoff.agents.shared.mask import Mask
    from handoff.formats.conversation import Event


def _scan(agent: Agent, scan: Scan) -> None:
    databases = [scan.read_database(path, read_sessions) for path in paths_of(scan, agent)]
    if not any(databases) and not scan.problems and os.path.isdir(old := os.path.join(scan.root, "storage", "session")):
        scan.failed(old, UnknownFormat("this version keeps no database"), scan.now)
    sessions: dict[str, File] = {}
    for database in filter(None, databases):
        for id, facts in database.facts.items():
            if id not in sessions or facts["last"] > sessions[id].modified:  # one database may be a copy of another
                sessions[id] = File(database.path, database.size, facts["last"], facts)
    failures = {id: _witnessed(scan, id, file.facts) for id, file in sessions.items()}
    # A subagent's id sorts before its parent's, so a wait is passed up through any depth.
    for id in sorted(id for id, file in sessions.items() if file.facts["parent"] in sessions):
        child, failure = sessions[id].facts, failures[id]
        parent = sessions[child["parent"]]
        if failure and _holds_up(failure, parent.facts):
            wait = {"waiter": id} | {key: child[key] for key in ("waiter", "unanswered", "retry") if key in child}
            sessions[child["parent"]], failures[child["parent"]] = parent.with_facts(parent.facts | wait), failure
    for id, file in sessions.items():
        if not file.facts["parent"]:
            _judge(scan, id, file, failures[id])


def _witnessed(scan: Scan, id: str, facts: Facts) -> Failure | None:
    """How the session stopped. What it says about the account goes to the scan."""
    waiting = _waiting(scan, id, facts["unanswered"]) if "unanswered" in facts else None
    failure = (
        waiting or _limit_behind_overflow(scan, id, facts) or (Failure(*facts["stop"]) if "stop" in facts else None)
    )
    blocked = failure and failure.reason in BLOCKING_REASONS
    scan.witness({**facts, "limit" if blocked else "stop": failure} if failure else facts)
    for provider, model, since, until in facts.get("given_up", ()):
        if (left := _waiting(scan, id, since, until)) and left.reason in BLOCKING_REASONS and not left.unsure:
            scan.witness({"calls": [ModelCall(provider, model, None, left)]})
    return failure


def _has_overflowed(facts: Facts) -> bool:
    return "stop" in facts and Failure(*facts["stop"]).said.startswith("Session too large to compact")


def _limit_behind_overflow(scan: Scan, session: str, facts: Facts) -> Failure | None:
    """The client takes a limit of "too many tokens" for a full context. The provider's words are only in its log.

    It writes that once a second, so a run that ends with the error often leaves nothing to tell the two apart.
    """
    if not _has_overflowed(facts):
        return None
    logged = [error for file in _logs(scan) for error in file.facts.get(session, ())]
    at, text = max((error for error in logged if error[0] > facts.get("replied", 0)), default=(0, ""))
    if (failure := from_text(text, at, None)).reason in BLOCKING_REASONS:
        return failure
    overflow = Failure(*facts["stop"])
    is_its_cause = at > overflow.at - 1  # an earlier error was retried, which takes two seconds or more
    return None if is_its_cause else overflow._replace(rule="opencode/overflow-of-an-unknown-cause", unsure=True)


def _holds_up(failure: Failure, parent: Facts) -> bool:
    """Whether a subagent's failure is a limit that its parent's last call never got past."""
    is_cut_short = "stop" in parent and parent["stop"][0] == "interrupted"
    return is_cut_short and failure.reason in BLOCKING_REASONS and failure.at >= parent.get("replied", 0)


def _judge(scan: Scan, id: str, file: File, failure: Failure | None) -> None:
    scan.files[id], facts = file, file.facts
    blocked = failure and failure.reason in BLOCKING_REASONS
    may_go_on = facts.get("open") or (failure and failure.reason == "open_tasks")
    running = may_go_on and not blocked and scan.is_working(file, None)
    if failure and not running and not facts["archived"]:
        scan.add_stop(id, file, failure)


def _waiting(scan: Scan, session: str, since: float, until: float = math.inf) -> Failure | None:
    """An error counts only if it is no older than the request that is still unanswered."""
    from handoff.agents.opencode.waits import noted_wait

    errors = sorted(error for file in _logs(scan) for error in file.facts.get(session, ()) if since <= error[0] < until)
    wait = noted_wait(scan.places, session)
    if since - 1 <= wait["at"] < until:
        resets_at = wait["until"] if wait["until"] - wait["at"] >= LONG_WAIT else None
        if errors:
            return from_text(errors[-1][1], errors[0][0], resets_at)
        return from_text(wait["message"], wait["at"], resets_at)
    logged = from_text(errors[-1][1], errors[0][0], None) if errors else None
    if logged and (logged.resets_at or logged.reason == "billing"):
        return logged
    # The note of the wait may be lost, and then only the index still has its reset.
    published = scan.published_failure(session, since)
    return published if published and published.at < until and published.reason in BLOCKING_REASONS else logged


def _logs(scan: Scan) -> Iterator[File]:
    paths = (entry.path for entry in scan.entries(os.path.join(scan.root, "log")) if entry.name.endswith(".log"))
    return filter(None, (scan.read(path, read_log) for path in sorted(paths, reverse=True)[:10]))


def _traces_of_wait(scan: Scan, session: str, file: File) -> list[str]:
    from handoff.agents.opencode.waits import noted_wait, path_of_waits

    if "unanswered" not in file.facts and not _has_overflowed(file.facts):
        return []
    logs = [log.path for log in _logs(scan) if session in log.facts]
    return [*logs, path_of_waits(scan.places)] if noted_wait(scan.places, session)["at"] else logs


def about(scan: Scan, session: str, file: File) -> About:
    title = file.facts["title"]
    return About("" if title.startswith("New session - ") else headline(title, 120), [string(file.facts["cwd"])])


def _todo_list(scan: Scan, session: str, file: File) -> list[list[str]] | None:
    return [file.facts["todos"], []] if file.facts.get("todos") else None


def _events(scan: Scan, session: str, file: File) -> Iterator[Event]:
    from handoff.agents.opencode import events, v2_events

    read = v2_events.read_events if file.facts["v2"] else events.read_events
    return read(file.path, session)


def _timelines(scan: Scan) -> dict[str, Timeline]:
    from handoff.agents.opencode.timelines import read_timelines

    return read_timelines(scan)


def _masked(path: str, session: str, mask: Mask) -> bytes | None:
    from handoff.agents.opencode import case

    return case.masked(path, session, mask)


_OWN_WORDS = "^plan_exit$|^The following tool was executed by the user$|^MessageAbortedError$|^ProviderAuthError$"
_OWN_WORDS += "|^interrupted$|^handoff-import$"


def reader_of(agent: Agent) -> Reader:
    return Reader(
        partial(_scan, agent),
        about,
        _events,
        _todo_list,
        timelines=_timelines,
        other_files=_traces_of_wait,
        own_words=_OWN_WORDS,
        masked=_masked,
    )
