"""Pure: finds what still holds at the end of a conversation, however long ago it began to."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from handoff.base.text import headline, publishable
from handoff.formats.conversation import Event, Goal, Skill, ToolCall, ToolResult

if TYPE_CHECKING:
    from handoff.formats.digest import InForce

_MAX_CALLS = 500  # how many calls later a first result may still come
_MAX_EACH = 10


class InForceFold:
    """Takes the patterns of the conversation's agent: `Agent.denial_pattern` and `Agent.server_pattern`."""

    def __init__(self, denial_pattern: str, server_pattern: str) -> None:
        self._denial_pattern, self._server_pattern = denial_pattern, server_pattern
        self._calls: dict[str, str] = {}  # by id, the text of those that can change something
        self._goal = ""
        # Each has the latest last.
        self._skills: dict[str, str] = {}  # by name, its file
        self._denied: dict[str, None] = {}
        self._running: dict[str, str] = {}  # by id, the command
        self._servers: dict[str, None] = {}

    def noting(self, events: Iterable[Event]) -> Iterator[Event]:
        """Passes the events on."""
        for event in events:
            match event:
                case Goal():
                    self._goal = event.text
                case Skill():
                    self._skills.pop(event.name, None)
                    self._skills[event.name] = event.path or event.name
                case ToolCall() if event.kind != "harmless":
                    self._note_call(event)
                case ToolResult():
                    self._note_result(event)
            yield event

    def result(self) -> InForce:
        return {
            "goal": publishable(self._goal),
            "skills": _latest(self._skills.values()),
            "denied": _latest(self._denied),
            "running": _latest(self._running.values()),
            "servers": _latest(self._servers),
        }

    def _note_call(self, call: ToolCall) -> None:
        self._calls[call.id] = call.text[:8000]
        if len(self._calls) > _MAX_CALLS:
            del self._calls[next(iter(self._calls))]
        if call.kind == "other" and (server := re.match(self._server_pattern, call.tool)):
            self._servers[server[1]] = None

    def _note_result(self, result: ToolResult) -> None:
        """A denial ends when the same call is allowed to run."""
        text = self._calls.get(result.id) or self._running.get(result.id)
        if not text:
            return
        self._running.pop(result.id, None)
        if result.outcome == "still running":
            self._running[result.id] = text
        if result.outcome != "refused":
            self._denied.pop(text, None)
        elif self._denial_pattern and re.search(self._denial_pattern, result.output[:8000]):
            self._denied[text] = None


def _latest(texts: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(reversed(list(texts))))
    return [headline(text, 400) for text in distinct[:_MAX_EACH]]
