"""Makes events of a Claude Code conversation."""

from collections.abc import Iterator

from handoff.agents.claude_code.history import living_records
from handoff.agents.claude_code.requests import SUMMARY, command_in, is_from_person, request_in, text_in, typed
from handoff.agents.claude_code.tools import Tools
from handoff.agents.scan import File, Scan
from handoff.agents.shared.jsonl import Record, blocks, mapping, string, text_of
from handoff.agents.shared.projects import own_tasks
from handoff.base.times import moment
from handoff.formats.conversation import Event, Folder, Plan, Reply, Request, Summary, Todos


def read(scan: Scan, session: str, file: File) -> Iterator[Event]:
    if not file.path.endswith(".jsonl"):
        return
    conversation, earlier, done = _Conversation(), scan.earlier.get(session), Todos(()).done
    for entry in living_records(file.path, earlier.path if earlier else None):
        for event in conversation.read(entry):
            done = event.done if isinstance(event, Todos) else done
            yield event
    yield from conversation.end()
    if tasks := own_tasks(scan, session):
        yield Todos(tuple(tasks), tuple(todo for todo in done if todo not in tasks))


class _Conversation:
    """What is typed in mid-turn waits in a queue, until it is removed for the model, made a prompt, or taken back.

    Older versions record only the queue. Newer ones repeat the message in an attachment.
    """

    def __init__(self) -> None:
        self._tools = Tools()
        self._folder = ""
        self._command: Request | None = None  # a slash command that has not been answered
        self._is_local = False  # whether the client has answered that itself
        self._queued: list[str] = []
        self._delivered: list[str] = []  # from the queue, since the model last spoke

    def read(self, entry: Record) -> Iterator[Event]:
        if (folder := string(entry.get("cwd"))) and folder != self._folder:
            self._folder = folder
            yield Folder(folder)
        match entry.get("type"):
            case "assistant":
                yield from self._assistant(entry)
            case "user":
                yield from self._user(entry)
            case "queue-operation":
                yield from self._queue(string(entry.get("operation")), text_of(entry.get("content")))
            case "attachment" if (attached := mapping(entry.get("attachment"))).get("type") == "queued_command":
                yield from self._tools.notified(text := text_of(attached.get("prompt")))
                if attached.get("commandMode", "prompt") == "prompt" and is_from_person(attached):
                    yield from self._request(typed(text), entry)

    def end(self) -> Iterator[Event]:
        yield from self._settle_command(is_answered=False)
        yield from map(Request, self._queued)
        yield from self._tools.unanswered()

    def _assistant(self, entry: Record) -> Iterator[Event]:
        message = mapping(entry.get("message"))
        is_error = entry.get("isApiErrorMessage") is True
        if message.get("model") == "<synthetic>" and not is_error:
            return
        yield from self._settle_command(is_answered=True)
        self._delivered.clear()
        if not is_error and (said := text_of(message.get("content")).strip()) not in ("", "(no content)"):
            yield Reply(said)
        for block in blocks(message.get("content")):
            if block.get("type") == "tool_use":
                yield from self._tools.called(block, self._folder)

    def _user(self, entry: Record) -> Iterator[Event]:
        for block in blocks(mapping(entry.get("message")).get("content")):
            if block.get("type") == "tool_result":
                yield from self._tools.answered(block, entry)
        if not (text := text_in(entry)):
            return
        if entry.get("isCompactSummary") or text.startswith(SUMMARY):
            yield Summary(text.partition("\n")[2].strip() if text.startswith(SUMMARY) and "\n" in text else text)
        elif text.startswith("<task-notification"):
            yield from self._tools.notified(text)
        elif text.startswith(("<local-command-std", "Unknown skill: ")):
            self._is_local = True
        elif command := command_in(entry):
            yield from self._settle_command(is_answered=False)
            self._command, self._is_local = Request(command, at=moment(entry.get("timestamp")) or 0), False
        else:
            yield from self._request(request_in(entry), entry)
            if plan := string(entry.get("planContent")):
                yield Plan(plan)

    def _request(self, text: str, entry: Record) -> Iterator[Event]:
        if not text:
            return
        yield from self._settle_command(is_answered=False)
        self._queued = [queued for queued in self._queued if queued not in text]
        if text in self._delivered:
            self._delivered.remove(text)
        else:
            yield Request(text, at=moment(entry.get("timestamp")) or 0)

    def _queue(self, operation: str, text: str) -> Iterator[Event]:
        if operation == "enqueue":
            yield from self._tools.notified(text)
            if (said := typed(text)) and not said.startswith(("/", '{"')):  # the client queues commands and JSON too
                self._queued = [*self._queued[-20:], said]
        elif operation == "remove":
            removed = [queued for queued in self._queued if not text or queued in text]
            self._queued = [queued for queued in self._queued if queued not in removed]
            self._delivered += removed
            yield from map(Request, removed)
        elif operation == "popAll":
            self._queued = []

    def _settle_command(self, is_answered: bool) -> Iterator[Event]:
        if self._command and (is_answered or not self._is_local):
            yield self._command
        self._command = None
