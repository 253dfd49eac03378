"""Reads one Gemini CLI chat, which is a log of changes to a list of messages."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from handoff.agents.facts import About, Failure, sent_after
from handoff.agents.jsonl import (
    WINDOW,
    Record,
    Transcript,
    UnknownFormat,
    blocks,
    mapping,
    read_document,
    record,
    records_in,
    string,
    text_of,
)
from handoff.agents.shared import wording
from handoff.agents.shared.wording import by_field, failure_by
from handoff.agents.table import Facts
from handoff.base.text import headline
from handoff.base.times import moment
from handoff.formats.vocabulary import BLOCKING_REASONS

IMPORTED_ID = "handoff-"  # begins the id of each message that handoff has imported
_NUDGES = ("Please continue.", "System: Please continue.")
_INJECTED = (
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "I ran the following shell command:",
    "System: Potential loop detected.",
    "[System: You ",
)
FAILED_REQUESTS = ("[API Error", "Failed to compress chat history: ")


def classify(text: str, at: float, stack: str = "") -> Failure:
    """`stack` starts with the client's name for the error. Of a refusal that it has retried, it keeps no status."""
    failure = wording.classify(text, at, 429 if stack.startswith("RetryableQuotaError") else None)
    if stack.startswith("TerminalQuotaError") and (failure.unsure or failure.reason not in BLOCKING_REASONS):
        return failure_by(by_field("gemini/TerminalQuotaError", "usage_limit")._replace(short_wait="ignore"), text, at)
    return failure


def is_own(message: Record) -> bool:
    """Whether the message is the chat's own, and not one that handoff imported."""
    return not string(message.get("id")).startswith(IMPORTED_ID)


def typed(content: object) -> str:
    """What the user typed, without what the client and hooks put around it."""
    return re.sub(r"(?s)<(session_context|hook_context)>.*?</\1>", "", text_of(content)).strip()


def request(message: Record) -> str:
    """What a person typed. `displayContent` has it where the client expanded a slash command or an @ reference."""
    if message.get("type") != "user":
        return ""
    text = typed(message.get("displayContent") or message.get("content"))
    if hint := re.match(r"(?s)User (?:steering update|hints):\s*<user_input>(.*)</user_input>", text):
        return hint[1].strip()
    beside_results = any("functionResponse" in part for part in blocks(message.get("content")))
    if beside_results or text in _NUDGES or text.startswith(_INJECTED) or "</state_snapshot>" in text:
        return ""
    return text.partition("--- Content from referenced files ---")[0].strip()


def signature(content: object) -> str:
    """Identifies a request, in a chat and in an error report alike. Empty if the model owes it no answer."""
    results = [
        str(mapping(part["functionResponse"]).get("id")) for part in blocks(content) if "functionResponse" in part
    ]
    text = results[-1] if results else typed(content)
    import hashlib  # only a changed file needs it, and it would cost every hook 5 ms

    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16] if text else ""


def _log(path: str) -> list[Record]:
    if path.endswith(".json"):  # older versions rewrite one document
        document = read_document(path)
        return [document, *blocks(document.get("messages"))]
    with Transcript(path) as transcript:
        entries = (entry for line in transcript.ends().split(b"\n") for entry in records_in(line) or [{}])
        return list(filter(is_own, entries))


def _replay(log: list[Record]) -> list[Record]:
    messages: dict[str, Record] = {}
    for line in log:
        if (target := line.get("$rewindTo")) is not None:
            ids = list(messages)
            messages = {id: messages[id] for id in (ids[: ids.index(target)] if target in ids else ids)}
        elif patch := mapping(line.get("$patch")):
            for update in (
                u for u in (patch, *blocks(patch.get("updates"))) if "content" in u and u.get("id") in messages
            ):
                messages[update["id"]] = {**messages[update["id"]], "content": update["content"]}
            messages = {id: message for id, message in messages.items() if id not in (patch.get("removeIds") or ())}
        elif "messages" in mapping(line.get("$set")):
            messages = {string(message.get("id")): message for message in blocks(line["$set"]["messages"])}
        elif isinstance(line.get("id"), str):
            messages[line["id"]] = line
    return list(filter(is_own, messages.values()))


def read_ending(path: str) -> Facts:
    log, sent = _finished(path) or (_log(path), None)
    if not (id := string(log[0].get("sessionId"))):
        raise UnknownFormat("its first record names no session")
    facts: Facts = {"id": id, "subagent": log[0].get("kind") == "subagent"}
    # When a request fails the client may rewind it away, so the last one is taken from the log, not the replay.
    for line in reversed(log):
        at = moment(line.get("timestamp")) or 0
        if is_reply(line) and at >= facts.get("replied", 0):
            facts["replied"] = at
        elif line.get("type") == "user" and "request" not in facts and (asked := signature(line.get("content"))):
            facts["request"] = [asked, at]
    if "replied" in facts:
        facts["sent"] = sent or _sent(facts["replied"], reversed(log))
    for message in reversed(_replay(log)):
        kind, at = message.get("type"), moment(message.get("timestamp")) or os.path.getmtime(path)
        text = text_of(message.get("content"))
        if kind == "error" and text.startswith("[API Error"):
            facts["stop"] = classify(text, at)
        elif kind == "info" and text.startswith("Request cancelled"):
            facts["stop"] = Failure("interrupted", at)
        elif (kind == "user" and signature(message.get("content"))) or (kind == "gemini" and message.get("toolCalls")):
            facts |= {"stop": Failure("interrupted", at), "open": True}
        elif kind != "gemini":
            continue
        break
    errors = _errors_since(log, facts.get("replied", 0))
    if refusal := next((error for error in errors if error.is_refusal), None):
        facts["refusal"] = refusal
    if limit := next((error for error in errors if error.reason in BLOCKING_REASONS), None):
        facts |= {"stop": limit, "open": False}
    elif "stop" in facts and facts["stop"].reason == "interrupted" and _left_plan_mode(log):
        del facts["stop"]
    return facts


def is_reply(message: Record) -> bool:
    """The client also writes in the model's name, as lists of parts: copies, and a filler for an unanswered turn."""
    return message.get("type") == "gemini" and ("model" in message or not isinstance(message.get("content"), list))


def _sent(replied: float, log: Iterable[Record]) -> float | None:
    """Returns the time of the prompt, result or error before a reply. `log` comes last first."""
    for line in log:
        at = moment(line.get("timestamp"))
        if not at or at > replied:
            continue
        if line.get("type") == "user":
            return at
        if line.get("type") == "error":
            return sent_after(at)
        if at < replied and (calls := blocks(line.get("toolCalls"))):  # older versions keep results only here
            return max(moment(call.get("timestamp")) or at for call in calls)
    return None


def _errors_since(log: list[Record], replied: float) -> list[Failure]:
    """Those since the last reply, last first. Asking again, cancelling and `/compress` end none, and may meet one."""
    errors = []
    for line in reversed(log):
        if line.get("type") == "error" and (at := moment(line.get("timestamp"))) and at >= replied:
            text = text_of(line.get("content"))
            if text.startswith(FAILED_REQUESTS):
                errors.append(classify(text, at))
    return errors


def _left_plan_mode(log: list[Record]) -> bool:
    """Whether the last thing that the model did was to offer a plan, which the person turned down."""
    last = next((line for line in reversed(log) if is_reply(line) or request(line)), {})
    calls = blocks(last.get("toolCalls"))
    return any(call.get("name") == "exit_plan_mode" and call.get("status") == "cancelled" for call in calls)


def _finished(path: str) -> tuple[list[Record], float | None] | None:
    """Most chats end in a plain answer. Then their first line, that answer and the time of its request say all."""
    if path.endswith(".jsonl"):
        with Transcript(path) as transcript:
            lines = map(record, transcript.backward())
            last = next((line for line in lines if mapping(line.get("$set")).keys() != {"lastUpdated"}), {})
            if is_reply(last) and last.get("content") and not last.get("toolCalls"):
                return [record(next(transcript.forward())), last], _sent(moment(last.get("timestamp")) or 0, lines)
    return None


def read_about(path: str) -> About:
    log = _log(path)
    summary = next(filter(None, (string(mapping(line.get("$set", line)).get("summary")) for line in reversed(log))), "")
    return About(headline(summary), [])


def has_open_todos(path: str) -> bool:
    """Only the end counts. A list from the start of a long chat may have been finished in the middle."""
    with Transcript(path) as transcript:
        end = transcript.read(max(0, transcript.size - WINDOW), WINDOW)
    if b'"write_todos"' not in end:
        return False
    calls = [call for message in _replay(_log(path)) for call in blocks(message.get("toolCalls"))]
    last = next((call for call in reversed(calls) if call.get("name") == "write_todos"), {})
    todos = blocks(mapping(last.get("args")).get("todos"))
    return any(todo.get("description") and todo.get("status") in ("pending", "in_progress") for todo in todos)
