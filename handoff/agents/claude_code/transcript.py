"""Reads one Claude Code transcript: how it ends, and what it is about."""

import os
import re
import sys
from collections.abc import Iterator
from itertools import takewhile

from handoff.agents.claude_code.failures import classify
from handoff.agents.claude_code.providers import read_providers
from handoff.agents.claude_code.refusals import MESSAGE_KEYS, is_failed_attempt, may_be_message, with_refusals
from handoff.agents.claude_code.requests import (
    INTERRUPTED,
    NOT_PROMPTS,
    is_own,
    text_in,
    without_injected,
)
from handoff.agents.facts import About, Failure, note_error, sent_after
from handoff.agents.jsonl import (
    Record,
    Transcript,
    blocks,
    last_first,
    mapping,
    record,
    records_with,
    string,
    text_of,
)
from handoff.agents.table import Facts
from handoff.base.text import headline
from handoff.base.times import moment
from handoff.formats.vocabulary import BLOCKING_REASONS

_KNOWN_TYPES = frozenset(
    ("user", "assistant", "system", "summary", "attachment", "progress", "queue-operation", "file-history-snapshot",
     "custom-title", "ai-title", "last-prompt", "mode", "permission-mode", "agent-name", "agent-setting", "agent-color",
     "api-request-route", "cost-state", "pr-link", "tag", "bridge-session", "worktree-state")
)  # fmt: skip
_TURN_ENDS = ("turn_duration", "stop_hook_summary")
_SIGNS_OF_ERRORS = (b'"isApiErrorMessage"', b'"api_error"', b"Error during compaction")


def ends_well(path: str) -> tuple[str, float] | None:
    """Returns the folder and the time of the last message, if that is a final reply."""
    with Transcript(path) as transcript:
        entry, rest = transcript.last_record_with(b'"assistant"')
    reply, at = mapping(entry.get("message")), moment(entry.get("timestamp"))
    if not at or entry.get("type") != "assistant" or not is_own(entry):
        return None
    if entry.get("isApiErrorMessage") or reply.get("model") == "<synthetic>" or _goes_on(reply):
        return None
    for key in MESSAGE_KEYS:
        if key in rest:
            return None
    return sys.intern(string(entry.get("cwd"))), at


def read_ending(path: str) -> Facts:
    """Walks back to the last real reply. The last API error after it, if there is one, is how the session stopped."""
    facts: Facts = {}
    latest: Record = {}  # the last record that leaves the turn unfinished
    ended = False  # whether the client has closed the turn since, as far as that has been looked up
    since: list[Record] = []  # the user records after the last reply
    answer: Record = {}
    with Transcript(path) as transcript:
        entries = _main_records(transcript)
        for entry in with_refusals(entries):
            if entry["type"] == "user":
                since.append(entry)
                if not latest and _awaits_reply(entry):
                    ended = ended or _ends_after(transcript, entry)
                    latest = entry if _is_interruption(entry) or not ended else {}
            elif entry.get("isApiErrorMessage") is True:
                failure = classify(entry, _time(entry, path))
                if "stop" not in facts:
                    facts |= {
                        "stop": failure,
                        "record": string(entry.get("uuid")),
                        "from": entry.get("requestSessionId"),
                    }
                note_error(facts, failure)
            elif (model := string((reply := mapping(entry.get("message"))).get("model"))) != "<synthetic>":
                facts |= {"replied": _time(entry, path), "model": model}
                with transcript.only_nearby():
                    facts["sent"] = _sent(reply, entries)
                answer = reply
                if not latest and _goes_on(reply) and not _ends_after(transcript, entry):
                    latest = entry
                latest = {} if _left_plan_mode(reply, since) else latest
                break
        else:
            # The session that carries out a plan starts with the interruption that ended the planning.
            latest = {} if all(map(_is_interruption, filter(_awaits_reply, since))) else latest
        if not facts and not latest:
            transcript.expect(_KNOWN_TYPES)
        facts |= read_providers(transcript, answer, facts.get("replied", 0), "stop" in facts) if facts else {}
    if "stop" not in facts and latest:
        facts |= {"stop": Failure("interrupted", _time(latest, path)), "open": not _is_interruption(latest)}
    return facts


def _sent(reply: Record, earlier: Iterator[Record]) -> float | None:
    """Returns the time of the prompt, result or error that came before the first block of a reply.

    A tool may finish while the reply that called it still streams, so a result can stand between two blocks.
    """
    sent = None
    for entry in earlier:
        at, message = moment(entry.get("timestamp")), mapping(entry.get("message"))
        if is_failed_attempt(entry):
            return sent or (at and sent_after(at))
        if entry.get("type") == "user":
            sent = sent or at
            if reply.get("stop_reason") == "end_turn":  # it called no tool
                break
        elif reply.get("id") and message.get("id") == reply["id"]:
            sent = None
        elif sent and entry.get("type") == "assistant":
            break
    return sent


def read_timeline(path: str, after: float) -> list[Failure | float]:
    steps: list[Failure | float] = []
    with Transcript(path) as transcript:
        may_have_stopped = after or any(map(transcript.holds, _SIGNS_OF_ERRORS))
        for entry in _conversation(transcript, whole=True) if may_have_stopped else ():
            if entry["type"] != "assistant":
                continue
            if (at := _time(entry, path)) < after:
                break
            if entry.get("isApiErrorMessage") is True:
                copied = entry.get("requestSessionId") not in (None, entry.get("sessionId"))
                if (failure := classify(entry, at)).reason in BLOCKING_REASONS and not copied:
                    steps.append(failure)
            elif mapping(entry.get("message")).get("model") != "<synthetic>":
                steps.append(at)
    return steps[::-1]


def _conversation(transcript: Transcript, whole: bool = False) -> Iterator[Record]:
    return with_refusals(_main_records(transcript, whole))


def _main_records(transcript: Transcript, whole: bool = False) -> Iterator[Record]:
    """Last first: the messages and errors, less those of subagents and those that were imported."""
    return filter(is_own, last_first(filter(may_be_message, transcript.backward(whole))))


def _ends_after(transcript: Transcript, message: Record) -> bool:
    for entry in takewhile(message.__ne__, last_first(transcript.backward())):
        if (
            entry.get("type") == "system"
            and entry.get("subtype") in _TURN_ENDS
            and entry.get("isSidechain") is not True
        ):
            return True
    return False


def _time(entry: Record, path: str) -> float:
    return moment(entry.get("timestamp")) or os.path.getmtime(path)


def _content(entry: Record) -> object:
    return mapping(entry.get("message")).get("content")


def _goes_on(reply: Record) -> bool:
    kinds = [block.get("type") for block in blocks(reply.get("content"))]
    reason = reply.get("stop_reason")
    return reason == "tool_use" or "tool_use" in kinds or (reason is None and kinds == ["thinking"])


def _left_plan_mode(reply: Record, since: list[Record]) -> bool:
    """Whether the turn ended at its plan. To accept one with a cleared context is stored as a rejection."""
    plans = [block.get("id") for block in blocks(reply.get("content")) if block.get("name") == "ExitPlanMode"]
    results = (block for entry in since for block in blocks(_content(entry)))
    rejected = any(block.get("is_error") and block.get("tool_use_id") in plans for block in results)
    return rejected and not any(_is_prompt(entry) and not _is_interruption(entry) for entry in since)


def _is_interruption(entry: Record) -> bool:
    return entry["type"] == "user" and text_of(_content(entry)).startswith(INTERRUPTED)


def _awaits_reply(entry: Record) -> bool:
    if any(block.get("type") == "tool_result" for block in blocks(_content(entry))):
        return True
    return _is_interruption(entry) or _is_prompt(entry)


def _is_prompt(entry: Record) -> bool:
    """Whether the record starts a turn, whoever wrote it."""
    if entry.get("isMeta") or entry.get("isCompactSummary"):
        return False
    return not (text := text_in(entry)).startswith(NOT_PROMPTS) and bool(without_injected(text))


def read_about(path: str, root: str) -> About:
    with Transcript(path) as transcript:
        ends = transcript.ends()
        opening = (record(line) for line in transcript.forward() if b'"cwd"' in line)
        first = next(filter(None, opening), {})
        last = next((entry for entry in _conversation(transcript) if entry.get("cwd")), first)
    started, ended = string(first.get("cwd")), string(last.get("cwd"))
    # A `cd` moves the recorded folder within the project; only a resume elsewhere moves the project.
    within = started and ended.startswith((started + "/", started + "\\"))
    folders = [started, ended] if within else [ended, started]
    slug = string(last.get("slug"))
    own_plan = os.path.join(root, "plans", f"{slug}.md")
    named = _title(ends, "custom-title", "customTitle")
    return About(
        title=headline(named or _title(ends, "ai-title", "aiTitle") or _summary(ends)),
        folders=list(dict.fromkeys(filter(None, folders))),
        plans=[own_plan] if re.fullmatch(r"[\w-]+", slug) and os.path.isfile(own_plan) else [],
        named=bool(named),
        branch=string(last.get("gitBranch")) or None,
    )


def _title(ends: bytes, kind: str, field: str) -> str:
    titles = (string(e.get(field)) for e in records_with(ends, f'"{field}"'.encode()) if e.get("type") == kind)
    return next(filter(str.strip, titles), "")


def _summary(ends: bytes) -> str:
    """Versions before 2.1 also file the summaries of other sessions here."""
    for entry in records_with(ends, b'"summary"'):
        if entry.get("type") == "summary" and ends.count(f'"{entry.get("leafUuid")}"'.encode("ascii", "replace")) > 1:
            return string(entry.get("summary"))
    return ""
