"""Pure: folds a session's events into the conversation that a successor gets, and joins those of a task's sessions."""

from __future__ import annotations

import json
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Literal, get_args

from handoff.base.commands import is_test_or_build
from handoff.formats.conversation import (
    Event,
    Goal,
    Outcome,
    Picture,
    Plan,
    Reply,
    Request,
    Summary,
    Todos,
    ToolCall,
    ToolResult,
)
from handoff.rules.budget import MAX_ARGUMENT, MAX_OUTPUT, selected, trimmed
from handoff.rules.digest import NO_RESULT
from handoff.rules.launching import is_own_prompt

if TYPE_CHECKING:
    from handoff.formats.digest import Conversation, Digest, Entry

    Kind = Literal["request", "reply", "call", "picture", "goal", "plan", "todos", "summary"]

_OPEN_CALLS = 500  # how many calls later a result may still come
_SAME_ID = 20  # how many earlier calls with one id may still get a result
_MAX_ARGUMENTS = 8
_LATEST_TIME, _MAX_COUNT = 2**32, 10**9
_MAX_PICTURES, _PICTURES_ROOM = 20, 20_000_000  # characters of base64
# Tools that only read, and commands, whose results come from beyond the checkout
_FETCHING_TOOL = re.compile(r"(?i)fetch|web_?search|codesearch|mcp|agent|taskoutput")
_FETCHING_COMMAND = re.compile(r"(?:^|[;&|]\s*)(?:curl|wget|gh api|(?:gh|glab) \w+ (?:view|list|checks))\s")


class Fold:
    """Collects one session's entries, in memory that does not grow with its length. They are not yet redacted."""

    def __init__(self, agent: str, room: int) -> None:
        self._agent, self._room = agent, room
        self._entries: Conversation = []
        self._added = 0  # about how many characters, since entries were last left out
        self._at = 0.0
        self._calls: dict[str, list[tuple[ToolCall, Entry]]] = {}  # by id, the latest last
        self._early: deque[ToolResult] = deque(maxlen=20)  # a result can be written before its call
        self._failed_test: Entry | None = None
        self._pictures: deque[Entry] = deque()  # those that have their bytes
        self._todos = Todos(())

    def passing(self, events: Iterable[Event]) -> Iterator[Event]:
        """Takes in the events and passes them on, so that one reading serves another fold too."""
        for event in events:
            self._take(event)
            yield event

    def conversation(self) -> Conversation:
        items = [*(f"[x] {todo}" for todo in self._todos.done), *(f"[ ] {todo}" for todo in self._todos.open)]
        todos = [self._entry("todos", "\n".join(items))] if self._todos.open else []
        return [*self._entries, *todos]

    def _take(self, event: Event) -> None:
        if isinstance(event, Request | Reply):
            self._at = max(self._at, event.at)
        match event:
            case Request() if is_own_prompt(event.text):
                pass
            case Request() if event.about:
                self._add("request", event.text)["after"] = trimmed(event.about, self._room)
            case Request():
                self._add("request", event.text)
            case Reply():
                self._add("reply", event.text)
            case Goal():
                self._add("goal", event.text)
            case Plan():
                self._add("plan", event.text)
            case Summary():
                self._add("summary", event.text)
            case Todos():
                self._todos = event
            case Picture():
                self._add_picture(event)
            case ToolCall() if event.tool:
                self._begin(event)
            case ToolResult():
                self._end(event)

    def _entry(self, kind: Kind, text: str) -> Entry:
        return {"kind": kind, "agent": self._agent, "at": self._at, "text": trimmed(text, self._room)}

    def _add(self, kind: Kind, text: str = "") -> Entry:
        if self._added > 4 * self._room:
            self._entries, self._added = selected(self._entries, self._room), 0
        self._added += len(text) + 100
        self._entries.append(self._entry(kind, text))
        return self._entries[-1]

    def _add_picture(self, picture: Picture) -> None:
        """Until the picture is named, its text is the path that the client gave."""
        entry = self._add("picture", picture.source)
        entry["data"] = picture.data
        self._pictures.append(entry)
        while len(self._pictures) > _MAX_PICTURES or sum(len(each["data"]) for each in self._pictures) > _PICTURES_ROOM:
            self._pictures.popleft().update({"text": "", "data": ""})

    def _begin(self, call: ToolCall) -> None:
        if call.kind == "other" and "cmd" in call.arguments and not call.text.startswith(call.tool):
            call = call._replace(kind="shell", text=str(call.arguments["cmd"]))  # a command whose exit is not known
        entry = self._add("call")
        entry.update({"tool": call.tool, "arguments": _arguments(call), "outcome": NO_RESULT})
        if _is_as_given(entry["arguments"], call):
            entry["is_as_given"] = True
        same_id = self._calls.pop(call.id, [])[-_SAME_ID:]
        self._calls[call.id] = [*same_id, (call._replace(text=call.text[:8000], arguments={}), entry)]
        if len(self._calls) > _OPEN_CALLS:
            del self._calls[next(iter(self._calls))]
        for result in [result for result in self._early if result.id == call.id][:1]:
            self._early.remove(result)
            self._end(result)

    def _end(self, result: ToolResult) -> None:
        result = result._replace(output=trimmed(result.output, MAX_OUTPUT))
        if not (found := self._call_of(result)):
            self._early.append(result)
            return
        call, entry = found
        entry["outcome"] = result.outcome
        if not result.output.strip():
            return
        if _is_fetched(call):
            entry["output"] = result.output
            self._added += len(result.output)
        elif call.kind == "shell" and result.outcome == "failed" and is_test_or_build(call.text):
            if self._failed_test:
                del self._failed_test["output"]
            self._failed_test = entry
            entry["output"] = result.output

    def _call_of(self, result: ToolResult) -> tuple[ToolCall, Entry] | None:
        """Some clients use an id again. Its result then belongs to the first of those calls that has none."""
        named = self._calls.get(result.id, [])
        waiting = [pair for pair in named if pair[1]["outcome"] == NO_RESULT]
        return next(iter(waiting or named[-1:]), None)


def _arguments(call: ToolCall) -> dict[str, str]:
    """Returns what says what a call did. The content of an edit is in the checkout."""
    if call.kind == "shell":
        name = next((name for name, value in call.arguments.items() if value == call.text), "command")
        return {name: trimmed(call.text, MAX_ARGUMENT)}
    if call.kind == "edit":
        return {"file_path": trimmed(", ".join(call.paths), MAX_ARGUMENT)}
    arguments = {}
    for name, value in islice(call.arguments.items(), _MAX_ARGUMENTS):
        if isinstance(value, str):
            arguments[name] = trimmed(value, MAX_ARGUMENT)
        elif _is_fetched(call):
            arguments[name] = trimmed(_as_text(value), MAX_ARGUMENT)
    return arguments


def _is_as_given(kept: dict[str, str], call: ToolCall) -> bool:
    """Returns whether the call's own client could have written it so. A tool that takes plain text has `input`."""
    if call.kind == "edit" or not kept or "input" in kept:
        return False
    return all(call.arguments.get(name) == value and len(value) <= MAX_ARGUMENT for name, value in kept.items())


def _as_text(value: object) -> str:
    """Line breaks are not escaped, since a secret right after `\\n` would not be seen to begin."""
    return re.sub(r"\\[nrt]", " ", json.dumps(value, ensure_ascii=False, default=str))


def _is_fetched(call: ToolCall) -> bool:
    """Returns whether a call's result cannot be had again from the checkout."""
    if call.kind == "shell":
        return bool(_FETCHING_COMMAND.search(call.text))
    return call.kind == "other" or (call.kind == "harmless" and bool(_FETCHING_TOOL.search(call.tool)))


def joined(sessions: Iterable[Conversation]) -> Conversation:
    """Returns the conversations of a task's sessions, given in the order in which they began, as one.

    It goes by time, since a session may have had the task twice. A fork or a copy repeats its source, with the times.
    """
    timed: list[tuple[float, Entry]] = []
    known: set[tuple[object, ...]] = set()
    at = 0.0
    for session in sessions:
        for entry in session:
            at = entry["at"] or at
            if not entry["at"] or _identity(entry) not in known:
                timed.append((at, entry))
        known.update(map(_identity, session))
    return [entry for _, entry in sorted(timed, key=lambda pair: pair[0])]


def for_another_machine(conversation: Conversation, agent: str) -> Conversation:
    """Returns a session's conversation as it may leave a machine or arrive on one: without the pictures' files.

    Another machine may have written anything, so the fields that are never redacted get values that are known.
    """
    entries: Conversation = []
    for entry in conversation:
        at = entry["at"] if 0 < entry["at"] < _LATEST_TIME else 0
        plain: Entry = {"kind": entry["kind"], "agent": agent, "at": at, "text": ""}
        if entry["kind"] == "call":
            plain["tool"], plain["arguments"] = entry.get("tool", ""), entry.get("arguments", {})
            plain["outcome"] = entry["outcome"] if entry.get("outcome") in get_args(Outcome) else NO_RESULT
            plain["output"], plain["is_as_given"] = entry.get("output", ""), entry.get("is_as_given", False)
        elif entry["kind"] == "gap":
            plain["count"] = min(max(0, entry.get("count", 0)), _MAX_COUNT)
        elif entry["kind"] != "picture":
            plain["text"], plain["after"] = entry["text"], entry.get("after", "")
        entries.append(plain)
    return entries


def from_digest(digest: Digest, agent: str) -> Conversation:
    """Returns what a digest has of a conversation, for one that 0.3.0 shared or carried alone."""
    entries: Conversation = [{"kind": "gap", "agent": agent, "at": 0, "text": ""}]

    def add(kind: Kind, text: str) -> None:
        if text:
            entries.append({"kind": kind, "agent": agent, "at": digest["began_at"], "text": text})

    add("summary", digest["summary"])
    add("plan", digest["plan"])
    for asked in digest["requests"]:
        add("reply", asked["after"])
        add("request", asked["text"])
    for reply in digest["last_words"] if digest["is_answered"] else ():
        add("reply", reply)
    return entries


def _identity(entry: Entry) -> tuple[object, ...]:
    return entry["agent"], entry["kind"], entry["at"], entry["text"][:100], str(entry.get("arguments"))
