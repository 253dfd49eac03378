"""Reads how one Droid session ended.

A failed turn ends in a message that only the person sees, and then in a record with the turn's outcome and no time.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from handoff.agents.facts import Failure, Timeline
from handoff.agents.jsonl import Record, Transcript, blocks, last_first, mapping, record, string, text_of
from handoff.agents.shared import turns
from handoff.agents.shared.settings import read_settings
from handoff.agents.shared.wording import Row, classify
from handoff.agents.table import Facts
from handoff.base.text import headline
from handoff.base.times import moment
from handoff.formats.vocabulary import Permission

ROWS = (
    Row("droid/five-hours", "reached your 5-hour .{0,20}usage limit", "usage_limit", window="five_hour"),
    Row("droid/plan", "reached your .{0,30}usage limit", "usage_limit"),
)
_TYPES = frozenset(("session_start", "message"))
# The HTTP status that an outcome stands for, where the message does not give one.
_STATUSES = {"model_usage_exhausted": 402, "model_rate_limited": 429, "model_authentication_failed": 401}
_NOT_FAILURES = ("completed", "spec_handoff", "prompt_rejected")
_CUT_SHORT = ("cancelled", "process_exit", "permission_rejected", "no_approver_available")
_OWN_PROVIDER = re.compile(r"[^:\n]{0,20}BYOK[^:\n]{0,20}: (\d{3}) ")  # in each of its languages


def is_in_conversation(message: Record) -> bool:
    """Whether both the person and the model see it."""
    return message.get("visibility") not in ("user_only", "llm_only") and message.get("isUserVisible") is not False


def read_ending(path: str) -> Facts:
    with Transcript(path) as transcript:
        if not (facts := turns.ending(_steps(last_first(transcript.backward())))):
            transcript.expect(_TYPES)
    return facts


def read_timeline(path: str, after: float) -> Timeline:
    with Transcript(path) as transcript:
        return turns.timeline(_steps(last_first(transcript.backward(whole=True))), after)


def _steps(entries: Iterable[Record]) -> Iterator[turns.Step | turns.Failed]:
    outcome = ""  # of a turn that did not end well, until the walk reaches that turn's last message
    for entry in entries:
        message, at = mapping(entry.get("message")), moment(entry.get("timestamp")) or 0
        if entry.get("type") == "agent_turn_outcome":
            outcome = "" if entry.get("reason") in _NOT_FAILURES else string(entry.get("reason"))
        if not message.get("content") or message.get("visibility") == "llm_only":
            continue
        if outcome:
            text = "" if is_in_conversation(message) else text_of(message["content"])
            yield turns.Failed(_failure(outcome, text, at), string(entry.get("id")))
            outcome = ""
        if not is_in_conversation(message):
            continue
        if message.get("role") == "assistant":
            yield from turns.reply(
                at, goes_on=any(part.get("type") == "tool_use" for part in blocks(message["content"]))
            )
        else:
            yield turns.Step("asked", at)


def _failure(outcome: str, text: str, at: float) -> Failure:
    """After a provider's own words comes advice, which speaks of billing and of quotas whatever the cause."""
    if outcome in _CUT_SHORT:
        return Failure("interrupted", at)
    if own := _OWN_PROVIDER.match(text):
        return classify(text[own.end() :].partition("\n\n")[0], at, int(own[1]))
    return classify(text, at, _STATUSES.get(outcome), ROWS)


def read_header(path: str) -> Facts:
    with Transcript(path) as transcript:
        start = record(next(transcript.forward()))
    is_named = bool(start.get("isSessionTitleManuallySet"))
    return {
        "title": headline(string(start.get("title"))) if is_named else "",
        "cwd": string(start.get("lastCwd")) or string(start.get("cwd")),
        "is_subagent": bool(start.get("callingSessionId")),
    }


def permission_of(path: str) -> Permission | None:
    """`droid exec` records the level `low` also where it may only read, so that level proves nothing."""
    settings = read_settings(Path(path).with_suffix(".settings.json"))
    if settings.get("interactionMode") == "spec" or settings.get("autonomyLevel") == "off":
        return "read"
    return "edit" if settings.get("autonomyLevel") in ("medium", "high") else None
