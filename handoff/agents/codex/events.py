"""A Codex thread as events."""

from collections.abc import Iterator

from handoff.agents.codex.tools import Calls
from handoff.agents.codex.history import standing_records
from handoff.agents.codex.rollout import event_of, prompt
from handoff.agents.shared.jsonl import Record, mapping, string, text_of
from handoff.formats.conversation import Event, Folder, Plan, Reply, Request, Summary

_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_SUMMARY_PREFACE = "Another language model started to solve this problem"


def read_events(root: str, path: str) -> Iterator[Event]:
    calls = Calls()
    for entry in standing_records(root, path):
        kind, payload = entry.get("type"), mapping(entry.get("payload"))
        if kind == "response_item":
            if payload.get("type") in _CALLS:
                yield from calls.call(payload)
            elif payload.get("type") in ("function_call_output", "custom_tool_call_output"):
                yield from calls.output(payload)
        elif kind == "event_msg":
            yield from _of_event(entry, calls)
        elif kind == "compacted":
            yield from _summary(string(payload.get("message")))
        elif kind == "turn_context" or (kind == "session_meta" and not calls.folder):
            folder = string(payload.get("cwd"))
            if folder and folder != calls.folder:
                calls.folder = folder
                yield Folder(folder)
    yield from calls.abandon_scripts()


def _of_event(entry: Record, calls: Calls) -> Iterator[Event]:
    """Older versions write an event of its own for what newer ones write as a completed item."""
    payload, part = mapping(entry.get("payload")), event_of(entry)
    item = mapping(payload.get("item")) if payload.get("type") == "item_completed" else payload
    if part == "start":
        yield from calls.abandon_scripts()
    elif part == "prompt":
        if text := prompt(entry):
            yield Request(text)
    elif part == "answer":
        if text := (string(item.get("message")) or text_of(item.get("content"))).strip():
            yield Reply(text)
    elif item.get("type") in ("exec_command_end", "patch_apply_end", "CommandExecution", "FileChange"):
        yield from calls.finished(string(item.get("call_id")) or string(item.get("id")), item)
    elif item.get("type") == "Plan" and (text := string(item.get("text")).strip()):
        yield Plan(text)


def _summary(text: str) -> Iterator[Summary]:
    """A compaction that the server made is encrypted, and has no text."""
    if text.startswith(_SUMMARY_PREFACE):
        text = text.partition("\n")[2]
    if text.strip():
        yield Summary(text.strip())
