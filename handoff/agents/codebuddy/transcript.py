"""Reads one CodeBuddy or WorkBuddy transcript."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from handoff.agents.facts import About, Failure, note_error, sent_after
from handoff.agents.jsonl import Record, Transcript, last_first, mapping, records_with, string, text_of
from handoff.agents.shared import wording
from handoff.agents.shared.wording import Row, by_field, failure_by
from handoff.agents.table import Facts
from handoff.base.text import headline
from handoff.base.times import moment
from handoff.formats.vocabulary import BLOCKING_REASONS

# A limit of hours is worded as a "frequency limit", and has come with codes that are not listed below.
ROWS = (
    Row("codebuddy/cancelled", "^interrupted by user", "interrupted"),
    Row("codebuddy/frequency-limit", "超出频率限制.{0,4}将在|frequency limit.{0,40}will reset at", "usage_limit"),
    Row("codebuddy/credits", "^(?:429 )?额度已用尽", "billing"),
)
_CODES = {
    **dict.fromkeys((14001, 14012, 14013, 14014, 14018), "billing"),
    **dict.fromkeys((6003, 6004, 6007, 6008), "usage_limit"),  # tokens or requests for each hour or day
    **dict.fromkeys((6001, 6002, 6005, 6006, 14003), "rate_limit"),  # for each second or minute
}
_DAILY_CODES = ("6004", "6008")
_TURN = ("message", "function_call", "function_call_result", "reasoning", "acp-terminal-state")
_KNOWN_TYPES = frozenset((*_TURN, "file-history-snapshot", "session-meta", "ai-title", "custom-title", "summary"))
_NOT_PROMPTS = ("<command-", "<local-command-", "<bash-", "<task-notification")
_INJECTED = ("skipRun", "isMeta", "isCompactInternal", "isCompacted", "isSummary", "teammateMessage")
_REMINDER = re.compile(r"(?s)<system-reminder\b.*?(?:</system-reminder>|\Z)")
_COMMAND = re.compile(r"(?s)<command-name>(.*?)</command-name>(?:\s*<command-args>(.*?)</command-args>)?")


def _failure(entry: Record, at: float) -> Failure | None:
    if entry.get("role") != "assistant" or not (error := mapping(mapping(entry.get("providerData")).get("error"))):
        return (
            Failure("interrupted", at)
            if entry.get("role") == "assistant" and entry.get("status") == "incomplete"
            else None
        )
    text, code = string(error.get("message")), str(error.get("code"))
    if coded := _CODES.get(int(code)) if code.isdecimal() else None:
        return failure_by(
            by_field(f"codebuddy/code={code}", coded, "daily" if code in _DAILY_CODES else None), text, at
        )
    return wording.classify(text, at, error.get("status"), ROWS)


def _is_reply(entry: Record) -> bool:
    by_model = entry.get("role") == "assistant" or entry["type"] in ("function_call", "reasoning")
    return by_model and not mapping(entry.get("providerData")).get("skipRun")


def _turn(transcript: Transcript, path: str, whole: bool = False) -> Iterator[tuple[Record, float]]:
    for entry in last_first(transcript.backward(whole)):
        if entry.get("type") in _TURN:
            yield entry, moment(entry.get("timestamp")) or os.path.getmtime(path)


def read_ending(path: str) -> Facts:
    facts: Facts = {}
    ended: str | None = None  # how WorkBuddy 5.12 says that the turn ended
    open_at: float | None = None
    with Transcript(path) as transcript:
        entries = _turn(transcript, path)
        for entry, at in entries:
            if entry["type"] == "acp-terminal-state":
                ended = ended or (None if open_at or facts else string(entry.get("stopReason")))
            elif failure := _failure(entry, at):
                if "stop" not in facts:
                    facts |= {"stop": failure, "record": string(entry.get("id")), "from": entry.get("sessionId")}
                note_error(facts, failure)
                if failure.reason in BLOCKING_REASONS:
                    # Cancelling a retry continues nothing.
                    facts["stop"] = failure if facts["stop"].reason == "interrupted" else facts["stop"]
            elif _is_reply(entry):
                with transcript.only_nearby():
                    facts |= {"replied": at, "sent": _sent(entries)}
                open_at = open_at or (at if entry["type"] != "message" else None)
                break
            elif entry["type"] == "function_call_result" or prompt(entry):
                open_at = open_at or at
        if not facts and not open_at:
            transcript.expect(_KNOWN_TYPES)
    if "stop" not in facts and (open_at or ended in ("error", "cancelled")) and ended != "end_turn":
        failure = Failure(
            "error" if ended == "error" else "interrupted", open_at or facts.get("replied") or os.path.getmtime(path)
        )
        facts |= {"stop": failure, "open": not ended}
    return facts


def _sent(earlier: Iterator[tuple[Record, float]]) -> float | None:
    """Returns the time of the prompt, result or error that came before a reply."""
    for entry, at in earlier:
        if entry["type"] == "function_call_result" or entry.get("role") == "user":
            return at
        if _failure(entry, at):
            return sent_after(at)
    return None


def read_timeline(path: str, after: float) -> list[Failure | float]:
    steps: list[Failure | float] = []
    with Transcript(path) as transcript:
        for entry, at in _turn(transcript, path, whole=True):
            if (failure := _failure(entry, at)) or _is_reply(entry):
                if at < after:
                    break
                copied = entry.get("sessionId") not in (None, os.path.basename(path)[:-6])
                if not failure or (failure.reason in BLOCKING_REASONS and not copied):
                    steps.append(failure or at)
    return steps[::-1]


def prompt(entry: Record) -> str:
    """WorkBuddy wraps what the user typed, and puts injected text beside it."""
    if entry.get("role") != "user" or mapping(entry.get("providerData")).get("skipRun"):
        return ""
    text = text_of(entry.get("content"))
    if wrapped := re.findall(r"(?s)<user_query>(.*?)</user_query>", text):
        return str(wrapped[-1]).strip()
    text = _REMINDER.sub("", text).strip()
    return "" if text.startswith(_NOT_PROMPTS) else text


def request(entry: Record) -> str:
    """What a person typed. Unlike `prompt`, it has slash commands, and no turn that the client started by itself."""
    about = mapping(entry.get("providerData"))
    if entry.get("role") != "user" or any(map(about.get, _INJECTED)) or about.get("agent") == "compact":
        return ""
    text = _REMINDER.sub("", text_of(entry.get("content"))).strip()
    if text.startswith("<command-") and (command := _COMMAND.search(text)):
        return f"{command[1]} {command[2] or ''}".strip()
    return prompt(entry)


def read_about(path: str) -> About:
    with Transcript(path) as transcript:
        ends = transcript.ends()
    titles = (
        string(e.get(field)) for field in ("customTitle", "aiTitle") for e in records_with(ends, f'"{field}"'.encode())
    )
    title = next(filter(str.strip, titles), "")
    cwd = next(filter(None, (string(entry.get("cwd")) for entry in records_with(ends, b'"cwd"'))), "")
    return About(headline(title), [cwd], named=bool(title))
