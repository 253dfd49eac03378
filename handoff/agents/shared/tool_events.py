"""Makes the events for tool calls, their results and to-do lists from what several clients record alike."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from handoff.agents.jsonl import Record, blocks, embedded, string
from handoff.base.commands import writes_outside
from handoff.formats.conversation import Outcome, Todos, ToolCall, ToolResult

_EXITS: dict[int, Outcome] = {0: "ok", 124: "timed out", 130: "interrupted"}
_TASK_ENDINGS: dict[str, Outcome] = {"completed": "ok", "failed": "failed", "timed_out": "timed out"}
_EDITED_FILES = ("file_path", "filePath", "path", "notebook_path")
_PATCHES = ("input", "patchText")
_PATCHED_FILE = re.compile(r"\n\*\*\* (?:Add File|Update File|Delete File|Move to): ([^\r\n]+)")
_NOTIFICATION = re.compile(r"(?s)<task-id>([^<]+)</task-id>.{0,2000}?<status>(\w+)</status>")
_MAX_WAITING = 500


class ToolNames(NamedTuple):
    """What a client calls its tools of each kind."""

    shells: Collection[str]
    editors: Collection[str]
    harmless: Collection[str]
    # Only arguments that name a target. Others may hold the text of a message or a file.
    main_arguments: tuple[str, ...] = (
        *("file_path", "filePath", "path", "dir_path"),
        *("url", "pattern", "query", "description"),
    )

    def call(self, id: str, tool: str, given: object) -> ToolCall:
        """Returns the event for a call. `normalised` completes the text and the paths of an edit."""
        arguments = arguments_in(given)
        if tool in self.shells:
            return ToolCall(id, "shell", string(arguments.get("command")) or tool, (), tool, arguments)
        if tool in self.editors:
            names = [string(arguments.get(key)) for key in _EDITED_FILES]
            for key in _PATCHES:
                names += patched_files(string(arguments.get(key)))
            return ToolCall(id, "edit", tool, tuple(names), tool, arguments)
        text = f"{tool} {self.main_argument(arguments)}".strip()
        return ToolCall(id, "harmless" if tool in self.harmless else "other", text, (), tool, arguments)

    def main_argument(self, arguments: Record) -> str:
        for key in self.main_arguments:
            if value := string(arguments.get(key)):
                return value
        return ""


class OpenCalls:
    """Keeps the calls that wait for a result, and the commands that go on in the background."""

    def __init__(self) -> None:
        self.waiting: dict[str, ToolCall] = {}  # by id, the latest last
        self._tasks: dict[str, tuple[str, str]] = {}  # by the client's name for the task: the call's id and text
        self.running: set[str] = set()

    def begin(self, call: ToolCall) -> ToolCall:
        self.waiting[call.id] = call
        if len(self.waiting) > _MAX_WAITING:
            del self.waiting[next(iter(self.waiting))]
        return call

    def answered(self, id: str) -> ToolCall:
        """Returns the call that a result belongs to. One that is not known has no tool."""
        return self.waiting.pop(id, None) or ToolCall(id, "other", "")

    def in_background(self, task: str, call: ToolCall) -> None:
        self._tasks[task] = call.id, call.text
        self.running.add(task)

    def ended(self, task: str, outcome: Outcome, output: str = "") -> Iterator[ToolResult]:
        """Yields the last result of the call that started a task. Its output may be fetched after it has ended."""
        if task in self.running or (task in self._tasks and output):
            self.running.discard(task)
            yield ToolResult(self._tasks[task][0], outcome, output)

    def reported(self, task: str, status: str, output: str = "") -> Iterator[ToolResult]:
        """Ends a task by the word that several clients have for its state."""
        if status != "running":
            yield from self.ended(task, _TASK_ENDINGS.get(status, "interrupted"), output)

    def stopped(self, task: str) -> Iterator[ToolResult]:
        """Ends a task that was stopped on purpose. A server that was shut down leaves no doubt, but a push does."""
        if task in self.running:
            _, command = self._tasks[task]
            yield from self.ended(task, "interrupted" if writes_outside(command) else "failed")


def arguments_in(given: object) -> Record:
    """Returns a call's arguments, which a client stores as an object, as JSON text or as plain text."""
    if isinstance(given, dict):
        return given
    if given in (None, "", "{}"):
        return {}
    return embedded(given) or {"input": given}


def notifications(text: str) -> list[tuple[str, str]]:
    """Returns each task that a `<task-notification>` names, with its status."""
    return _NOTIFICATION.findall(text[:20_000])


def outcome_of_exit(code: int) -> Outcome:
    return _EXITS.get(code, "failed")


def todos(items: object, text_field: str) -> Todos:
    """Returns a to-do list. A cancelled item is neither open nor done."""
    steps = [(string(item.get(text_field)), item.get("status")) for item in blocks(items)]
    return Todos(
        open=tuple(text for text, status in steps if text and status in ("pending", "in_progress", "blocked")),
        done=tuple(text for text, status in steps if text and status in ("completed", "done")),
    )


def patched_files(patch: str) -> list[str]:
    """Returns the files that a patch in the `*** Begin Patch` format names."""
    return [name.strip() for name in _PATCHED_FILE.findall(patch)]
