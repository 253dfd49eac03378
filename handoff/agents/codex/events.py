"""A Codex thread as events."""

import re
from collections.abc import Iterator

from handoff.agents.codex.history import standing_records
from handoff.agents.codex.rollout import event_of, is_imported, prompt
from handoff.agents.codex.tools import Tools
from handoff.agents.jsonl import Record, blocks, mapping, string, text_of
from handoff.agents.shared.events import normalised, picture
from handoff.base.times import moment
from handoff.formats.conversation import Event, Folder, Goal, Picture, Plan, Reply, Request, Skill, Summary

_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_SUMMARY_PREFACE = "Another language model started to solve this problem"
_SKILL = re.compile(r"(?s)<skill>\n<name>(.*?)</name>\n<path>(.*?)</path>\n(.*)\n</skill>")
_GOAL_COMMAND = '<codex_internal_context source="user_goal">\n'


def read_events(root: str, path: str) -> Iterator[Event]:
    return normalised(_Thread().events(standing_records(root, path)))


class _Thread:
    """A message to the model comes before the event that says whose it is, and alone holds a picture's bytes."""

    def __init__(self) -> None:
        self._tools = Tools()
        self._pictures: list[Picture] = []  # of the latest message to the model
        self._person_set_goal = False  # the model can set one too

    def events(self, records: Iterator[Record]) -> Iterator[Event]:
        for number, entry in enumerate(records):
            payload, at = mapping(entry.get("payload")), moment(entry.get("timestamp")) or 0
            match entry.get("type"):
                case "response_item" if is_imported(payload):
                    pass
                case "response_item" if payload.get("type") in _CALLS:
                    yield from self._tools.call(payload)
                case "response_item" if payload.get("type") in ("function_call_output", "custom_tool_call_output"):
                    yield from self._tools.output(payload, at)
                case "response_item" if payload.get("role") == "user":
                    yield from self._of_message(payload)
                case "event_msg":
                    yield from self._of_event(entry, at)
                case "retained_context" if payload.get("type") == "verified_answer":
                    yield from self._tools.verified_answers(payload, at)
                case "compacted":
                    yield _summary(string(payload.get("message")))
                case "turn_context":
                    yield Folder(string(payload.get("cwd")))
                case "session_meta" if number == 0:
                    yield Folder(string(payload.get("cwd")))
        yield from self._tools.abandon_scripts()

    def _of_message(self, message: Record) -> Iterator[Event]:
        text = text_of(message.get("content"))
        if loaded := _SKILL.match(text):
            yield Skill(*loaded.groups())
        elif text.startswith(f"{_GOAL_COMMAND}User cleared the goal."):
            yield Goal("")
        self._person_set_goal = text.startswith(f"{_GOAL_COMMAND}User set the goal:")
        self._pictures = []
        for part in blocks(message.get("content")):
            if part.get("type") == "input_image":
                self._pictures += picture("", part.get("image_url"))

    def _of_event(self, entry: Record, at: float) -> Iterator[Event]:
        """Older versions write an event of its own for what newer ones write as a completed item."""
        payload, part = mapping(entry.get("payload")), event_of(entry)
        item = mapping(payload.get("item")) if payload.get("type") == "item_completed" else payload
        if part == "start":
            yield from self._tools.abandon_scripts()
        elif part == "prompt":
            yield Request(prompt(entry), at=at)
            yield from self._pictures
            self._pictures = []
        elif part == "answer":
            yield Reply(string(item.get("message")) or text_of(item.get("content")), at)
        elif item.get("type") in ("exec_command_end", "patch_apply_end", "CommandExecution", "FileChange"):
            yield from self._tools.finished(string(item.get("call_id")) or string(item.get("id")), item)
        elif item.get("type") == "Plan":
            yield Plan(string(item.get("text")))
        elif item.get("type") == "thread_goal_updated":
            goal = mapping(item.get("goal"))
            objective = string(goal.get("objective"))
            if self._person_set_goal:
                yield Request(f"/goal {objective}", at=at)
            self._person_set_goal = False
            yield Goal("" if goal.get("status") == "complete" else objective)


def _summary(text: str) -> Summary:
    """A compaction that the server made is encrypted, and has no text."""
    return Summary(text.partition("\n")[2] if text.startswith(_SUMMARY_PREFACE) else text)
