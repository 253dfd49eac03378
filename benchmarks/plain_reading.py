"""What a Claude Code transcript says, read in file order. It shares no code with handoff, whose briefs it judges."""

import json
import re
from dataclasses import dataclass, field
from typing import NamedTuple

EDITORS = {"Edit", "MultiEdit", "Write", "NotebookEdit"}
INJECTED = re.compile(
    r"<(system[-_]\w+|ide_\w+|local-command-\w+|bash-\w+|task-notification|agent-notification|teammate-message"
    r"|user-prompt-submit-hook)\b[^>]*>.*?</\1>|\[Image[^\]\n]*\]",
    re.S,
)
NOT_TYPED = (
    "[Request interrupted",
    "This session is being continued",
    "Caveat: The messages",
    '{"task_id"',
    "Read the output file to retrieve the result",  # these two follow a task's notification
    "Full transcript available at",
    "The user wants to clarify these questions",
)
NOT_PROJECT = re.compile(r"/\.claude/(plans|projects)/|^(/private)?/(tmp|var/folders)/")
STARTED = re.compile(r"(?:background\w* .{0,30}?ID: |Async agent launched.*?agentId: )([\w-]+)", re.S)
ENDED = re.compile(r"<status>(completed|failed|killed)")
BROKEN_OFF = re.compile(r"timed out|interrupted|aborted|^Exit code (124|130|137|143)\b", re.I)
REFUSED = "The user doesn't want to proceed"


class Request(NamedTuple):
    line: int
    text: str
    kind: str  # prompt, command, mid-turn, or refusal: the words given when refusing a call


@dataclass
class Call:
    line: int
    name: str
    input: dict
    result: str | None = None
    failed: bool = False
    running: str | None = None  # the id of its background task, until that is reported to have ended

    @property
    def path(self):
        return self.input.get("file_path") or self.input.get("notebook_path")

    @property
    def in_doubt(self):
        """Esc during a call is recorded as a refusal without words, so such a call may have run."""
        if self.result is None or self.running:
            return True
        if self.result.startswith(REFUSED):
            return "the user said" not in self.result
        return self.failed and bool(BROKEN_OFF.search(self.result[:200]))


@dataclass
class Reading:
    requests: list[Request] = field(default_factory=list)
    queued: list[str] = field(default_factory=list)  # typed in mid-turn and not yet given to the model
    last_words: str = ""
    calls: list[Call] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)

    def edits(self):
        """Those that succeeded, but not of the client's plans and memory, nor of temporary files."""
        done = (call for call in self.calls if call.name in EDITORS and call.result is not None and not call.failed)
        return [call for call in done if call.path and not NOT_PROJECT.search(call.path.removeprefix(self.folders[0]))]

    def changed(self):
        return sorted({call.path for call in self.edits()})

    def touched(self):
        return {call.path for call in self.calls if isinstance(call.path, str)}


def parse(lines):
    """The main conversation's records by line number, without damaged lines and repeated records."""
    records, seen = {}, set()
    for number, line in enumerate(lines):
        try:
            record = json.loads(line)
        except ValueError:
            continue
        if isinstance(record, dict) and not record.get("isSidechain") and record.get("uuid", number) not in seen:
            seen.add(record.get("uuid", number))
            records[number] = record
    return records


def blocks(record, kind):
    content = (record.get("message") or {}).get("content")
    return [block for block in content if block.get("type") == kind] if isinstance(content, list) else []


def text_of(content):
    if isinstance(content, list):
        return "\n".join(block.get("text", "") for block in content if isinstance(block, dict))
    return content if isinstance(content, str) else ""


def typed(content):
    """The part of a message that a person wrote. A slash command is given as it was typed."""
    text = INJECTED.sub("", text_of(content)).strip()
    if text.startswith("<command-"):
        parts = dict(re.findall(r"<command-(\w+)>(.*?)</command-\1>", text, re.S))
        return f"/{parts.get('name', '').lstrip('/')} {parts.get('args', '')}".strip()
    return "" if text.startswith(NOT_TYPED) else text


def prompt_of(record):
    by_client = record.get("isMeta") or record.get("isCompactSummary") or blocks(record, "tool_result")
    if record.get("type") != "user" or by_client or (record.get("origin") or {}).get("kind", "human") != "human":
        return ""
    return typed(record["message"]["content"])


def alive(records):
    """A prompt that follows the same message as an earlier prompt rewinds that one and everything since."""
    kept, follows, prompts = {}, {}, {}
    for number, record in records.items():
        before = follows.get(record.get("parentUuid"))
        is_message = record.get("type") in ("user", "assistant") or record.get("subtype") == "compact_boundary"
        if id := record.get("uuid"):
            follows[id] = id if is_message else before or id
        if before and prompt_of(record):
            if before in prompts:
                kept = {line: old for line, old in kept.items() if line < prompts[before]}
            prompts[before] = number
        kept[number] = record
    return kept


def read(records):
    reader = Reader()
    for number, record in alive(records).items():
        reader.take(number, record)
    return reader.reading


class Reader:
    def __init__(self):
        self.reading, self.waiting, self.early, self.command = Reading(), {}, {}, None

    def take(self, number, record):
        if (folder := record.get("cwd")) and folder not in self.reading.folders:
            self.reading.folders.append(folder)
        match record.get("type"):
            case "assistant" if record["message"].get("model") != "<synthetic>":
                self.assistant(number, record)
            case "user":
                self.user(number, record)
            case "queue-operation":
                self.queue(number, record)
            case "attachment" if record["attachment"].get("type") == "queued_command":
                self.notice(text_of(prompt := record["attachment"].get("prompt")))
                self.ask(number, typed(prompt), "mid-turn")

    def ask(self, number, text, kind):
        if text:
            self.reading.requests.append(Request(number, text, kind))

    def assistant(self, number, record):
        if self.command:
            self.reading.requests.append(self.command)
            self.command = None
        for block in blocks(record, "text"):
            if re.search(r"\w", block["text"]) and block["text"].strip() != "(no content)":
                self.reading.last_words = block["text"].strip()
        for block in blocks(record, "tool_use"):
            call = Call(number, block["name"], block["input"] if isinstance(block["input"], dict) else {})
            self.reading.calls.append(call)
            self.waiting.setdefault(block["id"], []).append(call)
            if early := self.early.pop(block["id"], None):
                self.result(number, early)

    def user(self, number, record):
        """A slash command is a request only if the model answers it, and not the client itself."""
        raw = text_of(record["message"]["content"])
        self.notice(raw)
        for block in blocks(record, "tool_result"):
            self.result(number, block)
        if "<local-command-std" in raw[:40]:
            self.command = None
        elif text := prompt_of(record):
            self.command = Request(number, text, "command") if "<command-name>" in raw and text[0] == "/" else None
            self.ask(number, "" if self.command or text.startswith("/compact") else text, "prompt")

    def result(self, number, block):
        """A result can be written before its call, and redaction can give many calls the same id."""
        if not (calls := self.waiting.get(block["tool_use_id"])):
            self.early[block["tool_use_id"]] = block
            return
        call = calls.pop(0)
        call.result, call.failed = text_of(block.get("content")), bool(block.get("is_error"))
        if call.name in ("Bash", "Task", "Agent") and (started := STARTED.search(call.result[:300])):
            call.running = started[1]
        elif call.name in ("TaskStop", "KillShell") or (call.name.endswith("Output") and ENDED.search(call.result)):
            self.end(str(call.input))
        elif call.result.startswith(REFUSED):
            self.ask(number, typed(call.result.partition("the user said:")[2]), "refusal")

    def queue(self, number, record):
        """`remove` gives the queue to the running turn. After `dequeue` it comes as a prompt, and `popAll` drops it."""
        if record.get("operation") == "enqueue":
            self.notice(text_of(record.get("content")))
            if (text := typed(record.get("content"))) and not text.startswith("/"):
                self.reading.queued.append(text)
            return
        for text in self.reading.queued if record.get("operation") == "remove" else ():
            self.ask(number, text, "mid-turn")
        self.reading.queued = []

    def notice(self, text):
        if "-notification>" in text and "<status>" in text:
            self.end(text)

    def end(self, text):
        for call in self.reading.calls:
            if call.running and call.running in text:
                call.running = None
