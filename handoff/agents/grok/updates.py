"""Reads how one Grok Build session ended.

Its own records are written at once and those of the conversation a little later, so an error can precede the call that
came before it. Only the end of a turn is in its place (seen in 1.0.41).
"""

import os
from collections.abc import Iterable, Iterator

from handoff.agents.facts import Failure, Timeline
from handoff.agents.jsonl import Record, Transcript, UnknownFormat, last_first, mapping, read_document, string
from handoff.agents.shared import turns
from handoff.agents.shared.wording import Row, classify
from handoff.agents.table import Facts
from handoff.base.times import moment
from handoff.formats.vocabulary import Permission

ROWS = (
    Row("grok/login", r"^unauthorized \(401\)", "auth"),
    Row("grok/free", "free-usage-exhausted", "usage_limit"),
    Row("grok/plan", "usage balance exhausted", "usage_limit", window="weekly"),
    Row("grok/credits", "(?:run|ran) out of credits|spending[ -]limit", "billing"),
)
_REPLIES = ("agent_message_chunk", "agent_thought_chunk", "tool_call")


def update_of(entry: Record) -> Record:
    return mapping(mapping(entry.get("params")).get("update"))


def time_of(entry: Record) -> float:
    return moment(_details(entry).get("agentTimestampMs")) or moment(entry.get("timestamp")) or 0


def is_hidden(update: Record) -> bool:
    """Whether a prompt is the client's own, as when a background command has ended."""
    return bool(mapping(update.get("_meta")).get("hideFromScrollback"))


def _details(entry: Record) -> Record:
    return mapping(mapping(entry.get("params")).get("_meta"))


def read_ending(path: str) -> Facts:
    with Transcript(path) as transcript:
        facts = turns.ending(_steps(last_first(transcript.backward())))
        if not facts and transcript.holds(b"\n") and not transcript.holds(b'"sessionUpdate"'):
            raise UnknownFormat("it holds no record of a known type")
    return facts


def read_timeline(path: str, after: float) -> Timeline:
    with Transcript(path) as transcript:
        return turns.timeline(_steps(last_first(transcript.backward(whole=True))), after)


def _steps(entries: Iterator[Record]) -> Iterator[turns.Step | turns.Failed]:
    for entry in entries:
        update, at = update_of(entry), time_of(entry)
        kind = update.get("sessionUpdate")
        if kind in _REPLIES:
            yield turns.Step("replied", at)
        elif kind == "user_message_chunk":
            yield turns.Step("sent" if is_hidden(update) else "asked", at)
        elif kind == "tool_call_update" and update.get("status") in ("completed", "failed"):
            yield turns.Step("sent", at)
        elif kind == "retry_state" and update.get("type") == "retrying":
            yield turns.Failed(classify(string(update.get("reason")), at, None, ROWS), will_retry=True)
        elif kind == "turn_completed":
            yield _end_of_turn(entry, entries)


def _end_of_turn(entry: Record, earlier: Iterable[Record]) -> turns.Step | turns.Failed:
    update, at = update_of(entry), time_of(entry)
    reason, id = update.get("stop_reason"), string(_details(entry).get("eventId"))
    if reason == "cancelled":
        return turns.Failed(Failure("interrupted", at), id)
    if reason == "rate_limit":
        return turns.Failed(classify(string(update.get("agent_result")) or _last_error(earlier), at, 429, ROWS), id)
    if reason == "error":
        return turns.Failed(classify(string(update.get("agent_result")), at, None, ROWS), id)
    return turns.Step("ended", at)


def _last_error(earlier: Iterable[Record]) -> str:
    for update in map(update_of, earlier):
        if update.get("sessionUpdate") in ("retry_state", "user_message_chunk"):
            return string(update.get("reason"))
    return ""


def summary_of(path: str) -> Record:
    try:
        return read_document(os.path.join(os.path.dirname(path), "summary.json"))
    except (OSError, UnknownFormat):  # it is rewritten all the time, and the stop matters more than its title
        return {}


def permission_of(path: str) -> Permission | None:
    """Of its modes, it records only whether a turn approved everything."""
    try:
        with Transcript(os.path.join(os.path.dirname(path), "events.jsonl")) as log:
            starts = (entry for entry in last_first(log.backward(whole=True)) if entry.get("type") == "turn_started")
            return "edit" if next(starts, {}).get("yolo_mode") else None
    except OSError:
        return None
