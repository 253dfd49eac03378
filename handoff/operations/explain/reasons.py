"""Says which record and which rule gave a session its state and its reset. It publishes nothing."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

from handoff.agents.facts import USERS_RULE, Failure
from handoff.agents.jsonl import records_in
from handoff.agents.shared.reset_time import needs_zone, reset_time
from handoff.agents.shared.wording import Row, provider_rows, rows_in
from handoff.base.text import inert, publishable
from handoff.base.times import moment, stamp
from handoff.errors import HandoffError
from handoff.formats.explanation import DecidingRecord, Explanation
from handoff.home.config import Config
from handoff.operations.explain.case import write_case
from handoff.operations.explain.finding import Local, Name, entry_of, local_session, named
from handoff.operations.scan.observation import look
from handoff.rules.fleet import Fleet
from handoff.rules.listing import standing
from handoff.rules.snapshots import SCAN, is_recent

if TYPE_CHECKING:
    from handoff.formats.results import ListedSession

_LAST_LINES = 2000
_WITHOUT_AN_ERROR = {
    "interrupted": "its last turn was cancelled, or never ended",
    "open_tasks": "its last turn ended, and its task list has open items",
}


def explain(config: Config, ref: str, case: str | None = None) -> Explanation:
    seen = look(config, since=0)
    fleet = seen.fleet()
    name = named(seen, fleet, ref)
    entry, local = entry_of(fleet, name), local_session(seen, name)
    explanation = _as_listed(fleet, name, entry)
    if local and local.about and any(map(config.excludes, local.about.folders)):
        explanation["rule"] = "its folder is under `exclude` in config.yaml"
    elif local and seen.local.forgotten and seen.local.forgotten.has_session(name.agent, name.host, name.id):
        explanation["rule"] = "it was forgotten with `handoff forget`"
    elif local:
        _add_evidence(explanation, config, local, is_a_stop=bool(entry))
    if case is not None:
        if not local:
            hint = f"Run this on {name.host}, while its client still has them."
            raise HandoffError("REF_NOT_FOUND", f"The files of {name.id} are not on this machine.", hint)
        explanation["case"] = write_case(config, local, entry, case)
    return explanation


def _as_listed(fleet: Fleet, name: Name, entry: ListedSession | None) -> Explanation:
    """What the index alone says."""
    listed = entry if entry and standing(fleet, [entry]) else None
    notes = []
    if entry and not listed:
        notes.append(f"It stopped as {entry['reason']}, but that stop was dismissed or its task has ended.")
    elif entry and not is_recent(entry, fleet.now):
        notes.append("It is old, so `list` shows it only with --since.")
    if not entry or entry.get("recorded_by") == SCAN:
        rule = f"a scan on {name.host}; only there, and while the files last, is the record known"
    else:
        rule = "it was reported or published, and no scan judged it"
    return {
        "agent": name.agent,
        "host": name.host,
        "id": name.id,
        "state": listed["state"] if listed else "unlisted",
        "reason": listed["reason"] if listed else None,
        "resets_at": listed["resets_at"] if listed else None,
        "unsure": bool(listed and listed.get("unsure")),
        "record": None,
        "rule": rule,
        "pattern": None,
        "source": None,
        "reset_from": None,
        "notes": notes,
    }


def _add_evidence(explanation: Explanation, config: Config, local: Local, is_a_stop: bool) -> None:
    failure, replied = local.failure, local.file.facts.get("replied")
    if not failure:
        explanation["rule"] = "no error and no open turn follows the model's last reply"
        explanation["record"] = _record(local, Failure("", replied or local.file.modified))
        return
    explanation["record"] = _record(local, failure)
    explanation["rule"] = failure.rule or _WITHOUT_AN_ERROR.get(
        failure.reason, "the client's word on how the turn ended"
    )
    if row := _row_behind(failure, config):
        explanation["pattern"], explanation["source"] = row.pattern, row.source or None
    if explanation["resets_at"]:
        explanation["reset_from"] = _origin_of_reset(failure, row.zone if row else None)
    if not is_a_stop:
        explanation["notes"].append(_why_passed_over(local, failure))
    elif failure.unsure:
        explanation["notes"].append("No rule says whether this is a limit. A row under `errors` in config.yaml can.")


def _why_passed_over(local: Local, failure: Failure) -> str:
    if local.file.facts.get("open"):
        return "Its turn is still open, and it is taken to be running."
    return f"It stopped as {failure.reason}, but it is archived, a subagent or an unused copy of another session."


def _row_behind(failure: Failure, config: Config) -> Row | None:
    """A rule's name may go on, as in "azure/throttle, with a long wait"."""
    rows = rows_in(config.settings) if (failure.rule or "").startswith(USERS_RULE) else provider_rows()
    return next((row for row in rows if f"{failure.rule},".startswith(f"{row.name},")), None)


def _origin_of_reset(failure: Failure, zone: str | None) -> str:
    if reset_time(failure.said, failure.at, zone) != failure.resets_at:
        return "what the client recorded beside the error's text"
    return "the error's text" + (
        f", read in {zone or 'the local zone'}" if needs_zone(failure.said, failure.at) else ""
    )


def _record(local: Local, failure: Failure) -> DecidingRecord:
    """An error that is in no line of the transcript came from a file beside it."""
    line = _line_at(local.file.path, failure.at) if local.file.path.endswith(".jsonl") else None
    elsewhere = local.other_files() if failure.rule and not line else []
    path = elsewhere[0] if elsewhere else local.file.path
    return {"path": inert(path), "line": line, "at": stamp(failure.at), "text": publishable(failure.said) or None}


def _line_at(path: str, at: float) -> int | None:
    """The number of the last line that bears this time. One that speaks of an error comes first."""
    with open(path, "rb") as file:
        last = deque(enumerate(file, 1), maxlen=_LAST_LINES)
    found = [
        (b"error" in line.lower(), number)
        for number, line in last
        if any(moment(value) == at for entry in records_in(line.strip()) for value in entry.values())
    ]
    return max(found)[1] if found else None
