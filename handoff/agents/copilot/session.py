"""Reads how one session of Copilot CLI ended. Its subagents' records are in the same file, marked with `agentId`."""

import os
from collections.abc import Iterator
from itertools import islice

from handoff.agents.facts import Failure, Timeline
from handoff.agents.jsonl import Record, Transcript, blocks, last_first, mapping, record, records_with, string
from handoff.agents.shared import turns
from handoff.agents.shared.wording import by_field, classify, failure_by
from handoff.agents.table import Facts
from handoff.base.times import moment
from handoff.formats.vocabulary import Permission
from handoff.rules.launching import IMPORTED

_TYPES = frozenset(("session.start", "user.message", "assistant.message"))
_OF_A_REQUEST = ("authentication", "authorization", "policy", "quota", "rate_limit", "context_limit", "query")
_QUOTAS = {
    "quota_exceeded": ("usage_limit", "monthly"),
    "session_quota_exceeded": ("usage_limit", None),
    "billing_not_configured": ("billing", None),
}


def is_by_model(data: Record) -> bool:
    """The client writes an assistant's message of its own when it fetches a background command's output."""
    calls = blocks(data.get("toolRequests"))
    return bool(data.get("model") or data.get("content") or not calls or any("type" in call for call in calls))


def imported_ids(transcript: Transcript) -> set[str]:
    """Returns the ids of the messages that handoff has imported, which follow the session's first record.

    The client keeps only their text. So the first is known by handoff's opening, and the rest by having nothing else.
    """
    ids: set[str] = set()
    for entry in map(record, islice(transcript.forward(), 1, None)):
        data = mapping(entry.get("data"))
        is_bare = "content" in data and data.keys() <= {"content", "messageId"}
        if not is_bare or not (ids or string(data["content"]).startswith(IMPORTED)):
            break
        ids.add(string(entry.get("id")))
    return ids


def read_ending(path: str) -> Facts:
    with Transcript(path) as transcript:
        if not (facts := turns.ending(_steps(transcript, path))):
            transcript.expect(_TYPES)
        elif facts.get("open"):
            facts["open"] = not _has_let_go(transcript)
    return facts


def _has_let_go(transcript: Transcript) -> bool:
    """No turn goes on across a shutdown or a resume."""
    for entry in last_first(transcript.backward()):
        if entry.get("type") in ("session.shutdown", "session.resume", "user.message", "assistant.message"):
            return entry["type"] in ("session.shutdown", "session.resume")
    return False


def read_timeline(path: str, after: float) -> Timeline:
    with Transcript(path) as transcript:
        return turns.timeline(_steps(transcript, path, whole=True), after)


def _steps(transcript: Transcript, path: str, whole: bool = False) -> Iterator[turns.Step | turns.Failed]:
    imported = imported_ids(transcript)
    for entry in last_first(transcript.backward(whole)):
        if string(entry.get("id")) in imported:
            return
        kind, data = entry.get("type"), mapping(entry.get("data"))
        at = moment(entry.get("timestamp")) or os.path.getmtime(path)
        if kind == "session.error" and (data.get("errorType") in _OF_A_REQUEST or "statusCode" in data):
            is_copy = at < (moment(record(next(transcript.forward())).get("timestamp")) or 0)  # a fork starts anew
            yield turns.Failed(
                _failure(data, at), string(entry.get("id")), is_aside="agentId" in entry, is_copy=is_copy
            )
        elif "agentId" in entry:
            continue
        elif kind == "assistant.message" and is_by_model(data):
            yield from turns.reply(at, goes_on=bool(data.get("toolRequests")))
        elif kind == "user.message":
            yield turns.Step("asked", at)
        elif kind == "assistant.turn_start":
            yield turns.Step("sent", at)
        elif kind == "session.task_complete":
            yield turns.Step("ended", at)
        elif kind == "abort":
            yield turns.Failed(Failure("interrupted", at))


def _failure(data: Record, at: float) -> Failure:
    """GitHub's own service has codes, and the client puts its `retry-after` into words. Another provider's is lost."""
    code, text = string(data.get("errorCode")), string(data.get("message"))
    if data.get("errorType") == "quota" and code in _QUOTAS:
        return failure_by(by_field(f"copilot/{code}", *_QUOTAS[code]), text, at)
    return classify(f"{text} {code}", at, data.get("statusCode"))


def read_context(path: str) -> Facts:
    """Where the session last started, was resumed or moved to."""
    with Transcript(path) as transcript:
        for entry in records_with(transcript.ends(), b'"cwd"'):
            data = mapping(entry.get("data"))
            context = data if entry.get("type") == "session.context_changed" else mapping(data.get("context"))
            if "agentId" not in entry and string(context.get("cwd")):
                return {"cwd": context["cwd"], "branch": string(context.get("branch")) or None}
    return {"cwd": "", "branch": None}


def read_permission(path: str) -> Permission:
    """By the last mode, and the last switch of "allow all" in the last run. Leave for single tools is not recorded."""
    mode, allows_all = None, None
    with Transcript(path) as transcript:
        for entry in last_first(line for line in transcript.backward(whole=True) if b'"session.' in line):
            kind, data = "" if "agentId" in entry else entry.get("type"), mapping(entry.get("data"))
            if kind == "session.mode_changed":
                mode = mode or data.get("newMode")
            elif kind in ("session.permissions_changed", "session.resume") and allows_all is None:
                allows_all = data.get("allowAllPermissions") is True
    return "edit" if allows_all and mode != "plan" else "read"
