"""Reads one Codex rollout: how it ends, and what it is about."""

import os
import re
import sys
from collections.abc import Iterator
from functools import partial

from handoff.agents.codex.failures import bucket, classify, given_by, reset_of, window_of, windows
from handoff.agents.codex.providers import HEAD, after_switches, outlasts_replies, read_switches
from handoff.agents.facts import About, Failure, Window, sent_after
from handoff.agents.jsonl import (
    LOOK_BACK,
    Record,
    Transcript,
    blocks,
    embedded,
    last_first,
    mapping,
    record,
    records_with,
    string,
    text_of,
)
from handoff.agents.table import Facts
from handoff.base.redact import without_credentials
from handoff.base.times import moment
from handoff.formats.vocabulary import BLOCKING_REASONS

IMPORTED_ID = "msg_handoff_"  # begins the id of each message that handoff has injected
IMPORTED_CALL = "call_handoff_"  # and that of each call
# Rollouts from before 0.32 hold bare `message` items with neither times nor errors, so they show no stop.
_KNOWN_TYPES = frozenset(("session_meta", "event_msg", "response_item", "turn_context", "message"))
_MODEL_OUTPUT = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call", "reasoning")
_EVENTS = {
    "task_started": "start",
    "turn_started": "start",
    "user_message": "prompt",
    "agent_message": "answer",
    "token_count": "usage",
    "error": "error",
    "turn_aborted": "abort",
    "task_complete": "end",
    "turn_complete": "end",
}
_NOT_TURN_ERRORS = ("thread_rollback_failed", "active_turn_not_steerable")
# The client writes this as the model's answer when a review fails, at a limit too.
_ITS_OWN_WORDS = "Review was interrupted. Please re-run /review"
_USED = ("rate_limits", "error", "last_agent_message")
_LOOK_FOR_USAGE = 8
_CWD = re.compile(rb'"cwd": ?"(?:[^"\\]|\\.)*"')
_may_be_event = re.compile(rb'"(?:event_msg|response_item)"').search
_may_cause_request = re.compile(rb'"(?:user_message|UserMessage|task_started|turn_started|error)"|_output"').search
# The editor extension and the app put open files, selections and attachments in front of this heading.
_REQUEST_HEADING = re.compile(r"(?m)^## My request(?: for Codex)?:")
_INJECTED = re.compile(
    r"(?s)\A(?:\s*<(system_instruction|system-reminder|environment_context|user_instructions|skill|turn_aborted"
    r"|subagent_notification|hook_prompt)(?: [^>]*)?>.*?</\1>)+"
)


def event_of(entry: Record) -> str | None:
    """The part that a record plays in a turn."""
    payload = mapping(entry.get("payload"))
    event = _event(entry.get("type"), payload)
    if event != "answer":
        return event
    words = string(payload.get("message")) or text_of(mapping(payload.get("item", payload)).get("content"))
    return None if words.startswith(_ITS_OWN_WORDS) else event


def _event(kind: object, payload: Record) -> str | None:
    inner = string(payload.get("type"))
    if kind == "response_item":
        if payload.get("role") == "assistant":
            return None if is_imported(payload) else "answer"
        return "output" if inner in _MODEL_OUTPUT and not is_imported(payload) else None
    if kind != "event_msg":
        return None
    if inner == "item_completed":
        return {"UserMessage": "prompt", "AgentMessage": "answer"}.get(string(mapping(payload.get("item")).get("type")))
    return _EVENTS.get(inner)


class Thread:
    """The state of a thread after the events that it was given, oldest first."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._usage: dict[str, tuple[Record, float]] = {}  # by bucket, the last `rate_limits` and its time
        self.replied: float | None = None
        self.sent: float | None = None  # the request for that reply
        self.failure: Failure | None = None  # it stands until the model replies again
        self.limit: Failure | None = None
        self.refusal: Failure | None = None  # the latest that is no known limit
        self.open_at: float | None = None  # the last event of a turn that has not ended
        self.unanswered = False
        self._metered_at: float | None = None  # when this turn last saw the account's windows

    def apply(self, event: str, payload: Record, at: float) -> None:
        if event == "sent":
            self.sent = sent_after(at) if payload.get("type") == "error" else at
        elif event == "usage":
            if limits := mapping(payload.get("rate_limits")):
                self._usage[name := bucket(limits)] = limits, at
                self._metered_at = self._metered_at if name else at
        elif event in ("start", "prompt"):
            self.open_at, self.unanswered, self._metered_at = at, event == "prompt" or self.unanswered, None
        elif event in ("output", "answer"):
            self.replied = self.open_at = at
            self.failure = self.limit = self.refusal = None
            self.unanswered = event == "output"
        elif event == "abort":
            self._end(self.failure or Failure("interrupted", at))
        elif event == "error" or payload.get("error"):
            error = payload if event == "error" else mapping(payload["error"]) or {"message": payload["error"]}
            if not any(name in str(error.get("codex_error_info")) for name in _NOT_TURN_ERRORS):
                self._end(given_by(partial(self._provider, at), classify(error, at, self._windows, self._zone)))
        elif self.open_at and not self.failure and _has_last_words(payload):
            if not self.replied:
                self.sent, self.replied = self.open_at, at
            self._end(None)
        else:
            self.end_silently(at)

    def end_silently(self, at: float | None = None) -> None:
        """Versions such as 0.120 store no error: their limit is an unanswered turn that ends at 100%."""
        if self.unanswered and self._metered_at and any(window.used >= 100 for window in self._windows("")):
            at = at or self._metered_at
            spent = self._windows("")
            self._end(
                Failure("usage_limit", at, reset_of(spent, at), window=window_of(spent), rule="codex/full-window")
            )
        elif at or not self.unanswered:
            self._end(self.failure)

    def _end(self, failure: Failure | None) -> None:
        self.failure, self.open_at, self.unanswered = failure, None, False
        if failure and failure.reason in BLOCKING_REASONS and not failure.unsure:
            self.limit = failure
        elif failure and (failure.is_refusal or failure.is_by_users_rule):
            self.refusal = failure

    def _windows(self, name: str) -> list[Window]:
        return windows(*self._usage[name]) if name in self._usage else []

    def _provider(self, at: float) -> str:
        switches = read_switches(self._transcript, self._transcript.tail(LOOK_BACK))
        return next(name for since, name in switches if since <= at)

    def _zone(self) -> str | None:
        for entry in records_with(self._transcript.ends(), b'"turn_context"'):
            if entry.get("type") == "turn_context":
                # The client records the system's zone but prints times in TZ, so the default proves nothing.
                zone = string(mapping(entry.get("payload")).get("timezone"))
                return zone if zone not in ("", "Etc/UTC") else None
        return None


def _has_last_words(end: Record) -> bool:
    return bool(words := end.get("last_agent_message")) and not string(words).startswith(_ITS_OWN_WORDS)


def _own_records(lines: Iterator[bytes]) -> Iterator[Record]:
    """Last first, back to another client's conversation that was imported. That bears the time of the import."""
    for entry in last_first(filter(_may_be_event, lines)):
        if is_imported(mapping(entry.get("payload"))):
            return
        yield entry


def is_imported(payload: Record) -> bool:
    """Whether it comes from another session, through handoff or through the client's own importer."""
    if string(payload.get("id")).startswith(IMPORTED_ID) or string(payload.get("call_id")).startswith(IMPORTED_CALL):
        return True
    if string(payload.get("turn_id")).startswith("external-import-turn"):
        return True
    return payload.get("type") == "agent_message" and payload.get("message") == "<EXTERNAL SESSION IMPORTED>"


def ends_well(path: str) -> tuple[str, float] | None:
    """Returns the thread's first folder and the time of its end, if its last record ends a turn with an answer."""
    with Transcript(path) as transcript:
        head, (last, rest) = transcript.read(0, HEAD), transcript.last_record_with(b'"payload"')
    end, at = mapping(last.get("payload")), moment(last.get("timestamp"))
    if rest or event_of(last) != "end" or end.get("error") or not _has_last_words(end) or is_imported(end) or not at:
        return None
    if b'"forked_from_id"' in head:  # it may hold only its parent's records
        return None
    folder = _CWD.search(head)
    return sys.intern(string(record(b"{%s}" % folder[0]).get("cwd")) if folder else ""), at


def read_ending(path: str) -> Facts:
    with Transcript(path) as transcript:
        thread = Thread(transcript)
        last = None
        for event, entry in reversed(list(_since_last_reply(transcript))):
            last = moment(entry.get("timestamp"))
            thread.apply(event, entry["payload"], last or os.path.getmtime(path))
        if last is None:
            transcript.expect(_KNOWN_TYPES)
        if thread.open_at and not marks_turns(transcript):
            thread.end_silently()
        meta = _meta(transcript) if b'"forked_from_id"' in transcript.read(0, HEAD) else {}
        recent = transcript.tail(LOOK_BACK)
        switches = read_switches(transcript, recent)
    facts: Facts = {"last": last or 0, "provider": sys.intern(switches[0][1])}
    if outlasts_replies(recent, switches):
        facts |= after_switches(switches, read_timeline(path, 0))
    if meta.get("forked_from_id") and not is_subagent(meta):
        facts["fork"] = [string(meta["forked_from_id"]), moment(meta.get("timestamp")) or 0]
    # Older forks copy their parent's records and stamp them with the time of the fork.
    copied_until = meta.get("written", 0)
    if thread.replied and thread.replied > copied_until:
        facts |= {"replied": thread.replied, "sent": thread.sent}
    if thread.limit and thread.limit.at > copied_until:
        facts["limit"] = thread.limit
    if thread.refusal and thread.refusal.at > copied_until:
        facts["refusal"] = thread.refusal
    if thread.failure:
        if thread.failure.at > copied_until:
            facts["stop"] = thread.failure
            facts["open"] = bool(thread.open_at) and thread.failure.reason not in BLOCKING_REASONS
    elif thread.open_at and thread.open_at > copied_until:
        facts |= {"stop": Failure("interrupted", thread.open_at), "open": True}
    return facts


def _since_last_reply(transcript: Transcript) -> Iterator[tuple[str, Record]]:
    """Events, last first, back to the model's last output, its request as `sent`, and the nearest usage record."""
    lines = transcript.backward()
    has_usage = False
    for entry in _own_records(lines):
        if event := event_of(entry):
            yield event, entry
            if event == "usage":
                has_usage = has_usage or not bucket(mapping(entry["payload"].get("rate_limits")))
            elif event in ("output", "answer"):
                break
    with transcript.only_nearby():
        earlier = list(_before_reply(lines, has_usage))
    yield from earlier


def _before_reply(lines: Iterator[bytes], has_usage: bool) -> Iterator[tuple[str, Record]]:
    has_request = False
    for number, line in enumerate(lines):
        wants_usage = not has_usage and number < _LOOK_FOR_USAGE
        if has_request and not wants_usage:
            return
        if wants_usage and b'"token_count"' in line and event_of(entry := record(line)) == "usage":
            has_usage = True
            yield "usage", entry
        elif not has_request and _may_cause_request(line) and _causes_request(entry := record(line)):
            has_request = True
            yield "sent", entry


def _causes_request(entry: Record) -> bool:
    """Returns whether it is a turn's start, an error, or a tool's result, which follows the whole reply."""
    kind = string(mapping(entry.get("payload")).get("type"))
    is_result = entry.get("type") == "response_item" and kind.endswith("_output")
    return is_result or event_of(entry) in ("start", "prompt", "error")


def read_timeline(path: str, after: float) -> list[Failure | float]:
    steps: list[Failure | float] = []
    with Transcript(path) as transcript:
        meta, marked, thread, events = _meta(transcript), marks_turns(transcript), Thread(transcript), []
        for entry in _own_records(transcript.backward(whole=True)):
            if (event := event_of(entry)) and (at := moment(entry.get("timestamp"))):
                if at < after:
                    break
                # Only these fields are kept, so that a long thread does not fill the memory.
                events.append(
                    (event, {k: v for k, v in entry["payload"].items() if event == "error" or k in _USED}, at)
                )
        for event, payload, at in reversed(events):
            if event == "prompt" and not marked:
                thread.end_silently()
            if thread.limit and thread.limit not in steps[-1:]:
                steps.append(thread.limit)
            thread.apply(event, payload, at)
            if event in ("output", "answer"):
                steps.append(at)
        if not marked:
            thread.end_silently()
        if thread.limit and thread.limit not in steps[-1:]:
            steps.append(thread.limit)
    copied_until = meta["written"] if meta.get("forked_from_id") else 0
    return [step for step in steps if (step.at if isinstance(step, Failure) else step) > copied_until]


def read_windows(path: str) -> list[Window]:
    with Transcript(path) as transcript:
        for event, entry in _since_last_reply(transcript):
            if event == "usage" and not bucket(limits := mapping(entry["payload"].get("rate_limits"))):
                return windows(limits, moment(entry.get("timestamp")) or os.path.getmtime(path))
    return []


def marks_turns(transcript: Transcript) -> bool:
    """Versions such as 0.46 store neither the start of a turn nor its end."""
    events = (event_of(record(line)) for line in transcript.forward())
    return next((event for event in events if event in ("start", "output", "answer")), None) == "start"


def _meta(transcript: Transcript) -> Record:
    """The first line names the thread. A second `session_meta` is a copy of its parent's."""
    first = record(next(transcript.forward()))
    if first.get("type") != "session_meta":
        return {}
    meta = mapping(first.get("payload"))
    copies = "history_base" not in meta
    return {**meta, "written": (moment(first.get("timestamp")) or 0) + 0.25 if copies else 0}


def is_subagent(meta: Record) -> bool:
    source = meta.get("source")
    return (
        meta.get("thread_source") == "subagent"
        or source == "subagent"
        or bool({"subagent", "internal"} & mapping(source).keys())
    )


def prompt(entry: Record) -> str:
    """What the user asked in this record. A `response_item` with their role also holds injected text."""
    if event_of(entry) != "prompt":
        return ""
    text = string(entry["payload"].get("message")) or text_of(mapping(entry["payload"].get("item")).get("content"))
    return _INJECTED.sub("", _REQUEST_HEADING.split(text)[-1]).strip()


def turns_rolled_back(entry: Record) -> int:
    payload = mapping(entry.get("payload"))
    count = payload.get("num_turns") if payload.get("type") == "thread_rolled_back" else 0
    return max(count, 0) if isinstance(count, int) else 0


def read_about(path: str) -> About | list[str]:
    """Empty for a subagent, which is never a session of its own."""
    with Transcript(path) as transcript:
        meta = _meta(transcript)
        if is_subagent(meta):
            return []
        ends = transcript.ends()
    turns = (entry for entry in records_with(ends, b'"turn_context"') if entry.get("type") == "turn_context")
    latest = string(mapping(next(turns, {}).get("payload")).get("cwd"))
    folders = list(dict.fromkeys(filter(None, (latest, string(meta.get("cwd"))))))
    git = mapping(meta.get("git"))
    return About(
        title="",
        folders=folders,
        branch=string(git.get("branch")) or None,
        head=string(git.get("commit_hash")) or None,
        repository=without_credentials(string(git.get("repository_url"))) or None,
    )


def has_open_steps(path: str) -> bool:
    """Only the end is read. A plan from the start of a long thread may have been finished in the middle.

    Called from JavaScript, the plan is readable only where the script happens to spell it as JSON.
    """
    with Transcript(path) as transcript, transcript.only_nearby():
        for entry in last_first(line for line in transcript.backward() if b"update_plan" in line):
            call = mapping(entry.get("payload"))
            if call.get("type") in ("function_call", "custom_tool_call"):
                script = string(call.get("input")).rpartition("update_plan(")[2]
                if plan := blocks((embedded(call.get("arguments")) or embedded(script)).get("plan")):
                    return any(step.get("step") and step.get("status") != "completed" for step in plan)
    return False
