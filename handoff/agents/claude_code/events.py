"""Makes events of a Claude Code conversation."""

from collections.abc import Iterator

from handoff.agents.claude_code.history import standing_records
from handoff.agents.claude_code.requests import SUMMARY, command_in, is_from_person, request_in, text_in, typed
from handoff.agents.claude_code.tools import Tools
from handoff.agents.jsonl import Record, blocks, mapping, string, text_of
from handoff.agents.shared.events import SKILL_FOLDER, normalised, picture, skill
from handoff.base.times import moment
from handoff.formats.conversation import Event, Folder, Goal, Plan, Reply, Request, Summary


def read_events(path: str, earlier: str | None = None) -> Iterator[Event]:
    """Returns the events of a transcript. `earlier` is another file of the same session."""
    return normalised(_Conversation().events(standing_records(path, earlier)))


class _Conversation:
    """What is typed in mid-turn waits in a queue, until it is removed for the model, made a prompt, or taken back.

    Older versions record only the queue. Newer ones repeat the message in an attachment.
    """

    def __init__(self) -> None:
        self._tools = Tools()
        self._command: Request | None = None  # a slash command that has not been answered
        self._is_local = False  # whether the client has answered that itself
        self._queued: list[Request] = []
        self._delivered: list[str] = []  # from the queue, since the model last spoke

    def events(self, records: Iterator[Record]) -> Iterator[Event]:
        for entry in records:
            yield Folder(string(entry.get("cwd")))
            at = moment(entry.get("timestamp")) or 0
            match entry.get("type"):
                case "assistant":
                    yield from self._assistant(entry, at)
                case "user":
                    yield from self._user(entry, at)
                case "queue-operation":
                    yield from self._queue(string(entry.get("operation")), text_of(entry.get("content")), at)
                case "attachment":
                    yield from self._attachment(mapping(entry.get("attachment")), at)
        yield from self._settle_command(is_answered=False)
        yield from self._queued
        yield from self._tools.unanswered()

    def _attachment(self, attached: Record, at: float) -> Iterator[Event]:
        if attached.get("type") == "queued_command":
            text = text_of(attached.get("prompt"))
            yield from self._tools.notified(text)
            if attached.get("commandMode", "prompt") == "prompt" and is_from_person(attached):
                yield from self._request(typed(text), at)
                yield from _pictures(attached.get("prompt"))
        elif attached.get("type") == "goal_status":
            yield Goal("" if attached.get("met") or attached.get("failed") else string(attached.get("condition")))
        elif attached.get("type") == "file" and mapping(attached.get("content")).get("type") == "image":
            file = mapping(attached["content"].get("file"))  # named in the prompt with an @
            yield from picture(file.get("type"), file.get("base64"), attached.get("filename"))

    def _assistant(self, entry: Record, at: float) -> Iterator[Event]:
        message = mapping(entry.get("message"))
        is_error = entry.get("isApiErrorMessage") is True
        if message.get("model") == "<synthetic>" and not is_error:
            return
        yield from self._settle_command(is_answered=True)
        self._delivered.clear()
        if not is_error and (said := text_of(message.get("content")).strip()) != "(no content)":
            yield Reply(said, at)
        for block in blocks(message.get("content")):
            if block.get("type") == "tool_use":
                yield from self._tools.called(block)

    def _user(self, entry: Record, at: float) -> Iterator[Event]:
        content, text = mapping(entry.get("message")).get("content"), text_in(entry)
        results = [block for block in blocks(content) if block.get("type") == "tool_result"]
        for result in results:
            yield from self._tools.answered(result, entry, at)
        if results and not text:
            return
        if entry.get("isCompactSummary") or text.startswith(SUMMARY):
            yield Summary(text.partition("\n")[2] if text.startswith(SUMMARY) and "\n" in text else text)
        elif text.startswith("<task-notification"):
            yield from self._tools.notified(text)
        elif text.startswith(("<local-command-std", "Unknown skill: ")):
            self._is_local = True
        elif entry.get("isMeta") and text.startswith(SKILL_FOLDER):
            yield from self._settle_command(is_answered=False)
            yield skill(text)
        elif command := command_in(entry):
            yield from self._settle_command(is_answered=False)
            self._command, self._is_local = Request(command, at=at), False
        else:
            yield from self._request(request_in(entry), at)
            yield Plan(string(entry.get("planContent")))
        if is_from_person(entry) and not results:
            yield from _pictures(content)

    def _request(self, text: str, at: float) -> Iterator[Event]:
        if not text:
            return
        yield from self._settle_command(is_answered=False)
        self._queued = [queued for queued in self._queued if queued.text not in text]
        if text in self._delivered:
            self._delivered.remove(text)
        else:
            yield Request(text, at=at)

    def _queue(self, operation: str, text: str, at: float) -> Iterator[Event]:
        if operation == "enqueue":
            yield from self._tools.notified(text)
            if (said := typed(text)) and not said.startswith(("/", '{"')):  # the client queues commands and JSON too
                self._queued = [*self._queued[-20:], Request(said, at=at)]
        elif operation == "remove":
            removed = [queued for queued in self._queued if not text or queued.text in text]
            self._queued = [queued for queued in self._queued if queued not in removed]
            self._delivered += (request.text for request in removed)
            yield from removed
        elif operation == "popAll":
            self._queued = []

    def _settle_command(self, is_answered: bool) -> Iterator[Event]:
        if self._command and (is_answered or not self._is_local):
            yield self._command
        self._command = None


def _pictures(content: object) -> Iterator[Event]:
    for block in blocks(content):
        if block.get("type") == "image":
            source = mapping(block.get("source"))
            yield from picture(source.get("media_type"), source.get("data"))
