"""Reads how one Qwen Code chat ended. An error is a telemetry record, written for each failed attempt."""

import os
from collections.abc import Iterator

from handoff.agents.facts import Failure, Timeline
from handoff.agents.jsonl import Record, Transcript, blocks, last_first, mapping, record, records_with, string
from handoff.agents.shared import turns
from handoff.agents.shared.wording import classify
from handoff.agents.table import Facts
from handoff.base.text import headline
from handoff.base.times import moment
from handoff.formats.vocabulary import Permission

_TYPES = frozenset(("user", "assistant", "tool_result", "system"))
_ATTEMPTS = 7  # at a request that fails in a way that may pass


def parts_of(entry: Record) -> list[Record]:
    return blocks(mapping(entry.get("message")).get("parts"))


def read_ending(path: str) -> Facts:
    with Transcript(path) as transcript:
        if not (facts := turns.ending(_steps(transcript, path))):
            transcript.expect(_TYPES)
    return facts


def read_timeline(path: str, after: float) -> Timeline:
    with Transcript(path) as transcript:
        return turns.timeline(_steps(transcript, path, whole=True), after)


def _steps(transcript: Transcript, path: str, whole: bool = False) -> Iterator[turns.Step | turns.Failed]:
    errors: list[turns.Failed] = []  # the attempts at one request, the last first
    for entry in last_first(transcript.backward(whole)):
        for step in _steps_of(entry, moment(entry.get("timestamp")) or os.path.getmtime(path)):
            if isinstance(step, turns.Failed) and step.will_retry:
                errors.append(step)
            else:
                yield from (*_attempts(errors), step)
                errors = []
    yield from _attempts(errors)


def _attempts(errors: list[turns.Failed]) -> list[turns.Failed]:
    """Only their number shows that the client has given up."""
    return [error._replace(will_retry=len(errors) < _ATTEMPTS) for error in errors]


def _steps_of(entry: Record, at: float) -> turns.Steps:
    kind, event = entry.get("type"), mapping(mapping(entry.get("systemPayload")).get("uiEvent"))
    if kind == "assistant":
        return turns.reply(at, goes_on=any("functionCall" in part for part in parts_of(entry)))
    if kind == "tool_result" and mapping(entry.get("toolCallResult")).get("status") == "cancelled":
        return [turns.Failed(Failure("interrupted", at))]
    # What is typed in mid-turn is written after the error of the request that took it along.
    if kind == "tool_result" or (kind == "user" and entry.get("subtype") != "mid_turn_user_message"):
        return [turns.Step("asked", at)]
    return [_failed(entry, event, at)] if event.get("event.name") == "qwen-code.api_error" else []


def _failed(entry: Record, event: Record, at: float) -> turns.Failed:
    status = event.get("status_code")
    is_aside = bool(event.get("subagent_name")) or string(event.get("prompt_id")).startswith("compress-")
    if event.get("error_type") == "APIUserAbortError":
        return turns.Failed(Failure("interrupted", at), is_aside=is_aside)
    may_pass = not isinstance(status, int) or status == 429 or status >= 500
    return turns.Failed(
        classify(string(event.get("error_message")), at, status),
        string(entry.get("uuid")),
        will_retry=may_pass and not is_aside,
        is_aside=is_aside,
        is_copy="forkedFrom" in entry,
    )


def read_header(path: str) -> Facts:
    """The client repeats a title near the end of the file."""
    with Transcript(path) as transcript:
        ends = transcript.ends()
    titled = (e for e in records_with(ends, b'"custom_title"') if e.get("subtype") == "custom_title")
    last = next((entry for entry in records_with(ends, b'"cwd"') if string(entry.get("cwd"))), {})
    return {
        "title": headline(string(mapping(next(titled, {}).get("systemPayload")).get("customTitle"))),
        "cwd": string(last.get("cwd")),
        "branch": string(last.get("gitBranch")) or None,
    }


def permission_of(path: str) -> Permission | None:
    """It records no mode, but it does record whether its last edit was approved with no question."""
    with Transcript(path) as transcript:
        for line in transcript.backward(whole=True):
            entry = record(line) if b'"qwen-code.tool_call"' in line else {}
            call = mapping(mapping(entry.get("systemPayload")).get("uiEvent"))
            if call.get("function_name") in ("edit", "write_file") and call.get("decision"):
                return "edit" if call["decision"] == "auto_accept" else "read"
    return None
