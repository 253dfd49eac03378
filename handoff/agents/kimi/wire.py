"""Reads how the turns in a `wire.jsonl` ended. Its `agent.*` records repeat the others, and are passed over."""

import os
from collections.abc import Iterator

from handoff.agents.facts import Failure
from handoff.agents.jsonl import Record, Transcript, blocks, mapping, record, string
from handoff.agents.shared import turns, wording
from handoff.agents.shared.turns import Failed, Step
from handoff.agents.table import Facts
from handoff.base.times import moment

TRANSCRIPT = os.path.join("agents", "main", "wire.jsonl")  # below a session's folder
_KNOWN_TYPES = frozenset(("turn.prompt", "profile.bind", "config.update", "runtime.set_binding", "permission.set_mode"))
_OUT_OF_CREDIT = "APIProviderQuotaExhaustedError"


def read_ending(path: str) -> Facts:
    with Transcript(path) as transcript:
        facts = turns.ending(_steps(transcript.backward()))
        if not facts:
            transcript.expect(_KNOWN_TYPES)
    return facts


def read_timeline(path: str, after: float) -> list[Failure | float]:
    with Transcript(path) as transcript:
        return turns.timeline(_steps(transcript.backward(whole=True)), after)


def read_open_todos(path: str) -> bool:
    with Transcript(path) as transcript:
        stores = (record(line) for line in transcript.backward(whole=True) if b'"tools.update_store"' in line[:40])
        items = next((blocks(store.get("value")) for store in stores if store.get("key") == "todo"), [])
    return any(item.get("status") in ("pending", "in_progress") for item in items)


def _steps(lines: Iterator[bytes]) -> Iterator[Step | Failed]:
    prompt = ""  # its id is in the record after the turn's end
    for entry in (record(line) for line in lines if not line.startswith(b'{"message":')):
        kind, event = entry.get("type"), mapping(entry.get("event")).get("type")
        if not (at := moment(entry.get("time"))):
            continue
        if kind in ("prompt.completed", "prompt.aborted"):
            prompt = string(entry.get("promptId"))
        elif kind == "turn.ended":
            yield _end_of_turn(entry, at, prompt)
        elif event == "step.end" and entry["event"].get("finishReason") == "end_turn":
            yield Step("ended", at)  # protocol 1.4 has no `turn.ended`
        elif kind == "turn.step.retrying":
            yield Failed(retried(entry, at), will_retry=True)
        elif kind == "turn.prompt" or event == "tool.result":
            yield Step("asked", at)
        elif kind == "llm.request":
            yield Step("sent", at)
        elif event in ("content.part", "tool.call"):
            yield Step("replied", at)


def _end_of_turn(entry: Record, at: float, prompt: str) -> Step | Failed:
    if entry.get("reason") == "cancelled":
        return Failed(Failure("interrupted", at), prompt)
    if entry.get("reason") != "failed":
        return Step("ended", at)
    error = mapping(entry.get("error"))
    status = mapping(error.get("details")).get("statusCode")
    return Failed(_failure(error.get("name"), string(error.get("message")), status, at), prompt)


def retry_time(entry: Record, at: float) -> float:
    """When the client tries again, after a `turn.step.retrying`. It sleeps for as long as `retry-after` says."""
    delay = entry.get("delayMs")
    return (moment(at + delay / 1000) if isinstance(delay, int | float) else None) or at


def retried(entry: Record, at: float) -> Failure:
    until = retry_time(entry, at)
    resets_at = until if until - at >= wording.LONG_WAIT else None
    return _failure(entry.get("errorName"), string(entry.get("errorMessage")), entry.get("statusCode"), at, resets_at)


def _failure(name: object, text: str, status: object, at: float, resets_at: float | None = None) -> Failure:
    """Its codes follow the status, so that a plan's limit is an `auth_error`. Only one name says more."""
    failure = wording.classify(text, at, status, resets_at=resets_at)
    if name == _OUT_OF_CREDIT and failure.unsure:
        return wording.failure_by(wording.by_field(f"kimi/name={name}", "billing"), text, at)
    return failure
