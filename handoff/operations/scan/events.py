"""Turns the difference between two snapshots into events, and events into lines of the monthly logs."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, cast

from handoff.agents import agent_named
from handoff.agents.facts import Failure
from handoff.agents.jsonl import record
from handoff.agents.scan import File
from handoff.agents.shared.wording import users_rows
from handoff.base.text import headline, scrub
from handoff.base.times import epoch, stamp, stamp_or_none
from handoff.index.layout import history_path
from handoff.rules.snapshots import RECENT, SCAN

if TYPE_CHECKING:
    from handoff.formats.model import Card, Event, Session, Snapshot
    from handoff.home.config import Config
    from handoff.index.store import Store

DETAILS = "details"  # the type of a line that adds to an earlier stop, which it names by its session and time


def details_of(stop: Session | Event) -> dict[str, object]:
    """The account, window and model, as far as they are known."""
    return {name: value for name in ("account", "window", "model") if (value := stop.get(name))}


def with_details(event: Event, source: Session | Event) -> Event:
    return cast("Event", {**event, **details_of(source)})


def stop_events(sessions: Iterable[Session]) -> Iterator[Event]:
    for session in sessions:
        if session["state"] == "blocked":
            stop: Event = {
                "type": "stopped",
                "session_id": session["id"],
                "at": session["stopped_at"],
                "title": session["title"],
                "cwd": session["cwd"],
                "repository": session.get("clues", {}).get("repository"),
                "reason": session["reason"],
                "resets_at": session["resets_at"],
            }
            yield with_details(stop, session)


def task_events(card: Card) -> Iterator[tuple[str, str, Event]]:
    """How a task ended its sessions' blockages, each with the session's agent and host."""
    for former in [*card.get("returned", ()), *card["former"]]:
        agent, _, session = former["actor"].partition(":")
        yield agent, former["host"] or "", {"type": "taken_over", "session_id": session, "at": former["lost_at"]}
    if made := card.get("session"):
        kind = "dismissed" if card["epoch"] == 1 else "taken_over"
        if card["epoch"] > 1 or card["status"] == "stopped":
            at = max(card["created_at"], made["stopped_at"])
            yield made["agent"], made["host"], {"type": kind, "session_id": made["id"], "at": at}


def lapse_of(session: Session) -> Event:
    """The end that history has assumed since the stop left the default listing."""
    at = max(stamp(epoch(session["stopped_at"]) + RECENT), session["resets_at"] or "")
    return {"type": "expired", "session_id": session["id"], "at": at}


def events_between(config: Config, old: Snapshot | None, new: Snapshot, files: dict[str, File]) -> Iterator[Event]:
    """`files` has the transcripts of a scan, which say what became of a session and when."""
    before = {s["id"]: s for s in old["sessions"] if s["state"] == "blocked"} if old else {}
    after = {s["id"]: s for s in new["sessions"] if s["state"] == "blocked"}
    for id, session in before.items():
        if id in after and after[id]["stopped_at"] == session["stopped_at"]:
            continue
        at = max(new["generated_at"], session["stopped_at"])
        if config.excludes(session["cwd"]):
            yield {"type": "expired", "session_id": id, "at": at}
            continue
        yield from stop_events([session])  # already in the log, unless its writer keeps none
        scanned = session.get("recorded_by") == SCAN
        with users_rows(config.settings):
            read = _read_on(new["agent"], session, files[id]) if scanned and id in files else []
        yield from read
        if id not in after and not (read and read[-1]["type"] == "resumed"):
            yield {"type": "expired" if scanned else "resumed", "session_id": id, "at": at}
    for id, session in after.items():
        known = before.get(id)
        if not known or known["stopped_at"] != session["stopped_at"]:
            yield from stop_events([session])
        if (fork := session.get("continued_in")) and not (known and known.get("continued_in")):
            replied = files[fork].facts.get("replied") if fork in files else None
            yield {"type": "taken_over", "session_id": id, "at": stamp_or_none(replied) or new["generated_at"]}


def _read_on(agent: str, session: Session, file: File) -> list[Event]:
    since, replied = epoch(session["stopped_at"]), file.facts.get("replied", 0)
    timeline = agent_named(agent).reader().timeline
    later_reply = [replied] if replied >= since + 1 else []
    try:
        found = timeline(file.path, since) if timeline else later_reply
    except Exception:  # the scan reports a file that cannot be read, and history must not stop the commit
        return []
    # The stop's time is a whole second, in which the last reply before it may also lie.
    own = [n for n, step in enumerate(found) if isinstance(step, Failure) and int(step.at) == since]
    return list(timeline_events(session, found[own[-1] + 1 if own else 0 :], blocked=True))


def timeline_events(session: Session, timeline: Iterable[Failure | float], blocked: bool) -> Iterator[Event]:
    """Each limit in a transcript, and the first reply after it. A number is the time of a reply."""
    for step in timeline:
        if isinstance(step, Failure):
            blocked = True
            yield from stop_events([_stopped_by(step, session)])
        elif blocked:
            blocked = False
            yield {"type": "resumed", "session_id": session["id"], "at": stamp(step)}


def _stopped_by(failure: Failure, session: Session) -> Session:
    return {
        **session,
        "reason": failure.reason,
        "stopped_at": stamp(failure.at),
        "resets_at": stamp_or_none(failure.resets_at),
        "window": failure.window,
        "model": headline(failure.model or "", 80),
    }


def log_files(
    store: Store | None, commit: str | None, agent: str, host: str, events: Iterable[Event]
) -> dict[str, bytes]:
    """The monthly logs that gain a line. An event that is already there is not added again, but details may change."""
    months: dict[str, list[Event]] = {}
    for event in events:
        months.setdefault(history_path(agent, host, event["at"][:7]), []).append(event)
    files = {}
    for path, new in months.items():
        lines = store.read(commit, path).splitlines() if store and commit else []
        known = {key(record(line)) for line in lines}
        unknown = {key(event): event for event in new if key(event) not in known or event["type"] == DETAILS}
        lines += [json.dumps(scrub(event), ensure_ascii=False).encode() for event in unknown.values()]
        if unknown:
            files[path] = b"".join(line + b"\n" for line in lines)
    return files


def key(event: Event | dict[str, object]) -> str:
    return f"{event.get('type')} {event.get('session_id')} {event.get('at')}"
