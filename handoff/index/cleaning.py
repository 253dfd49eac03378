"""What orders to forget make of each kind of file in the index. A file that was valid stays valid."""

from __future__ import annotations

import hashlib
import io
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from dulwich.object_format import SHA1, SHA256
from dulwich.pack import REF_DELTA, PackData, PackInflater, UnresolvedDeltas

from handoff.errors import HandoffError
from handoff.formats.forgotten import Forgotten, strings_in
from handoff.formats.load import load
from handoff.formats.parse import parse
from handoff.home.config import Config
from handoff.index.layout import CAPTURE_FILE, INFO, ORDERS_FOLDER, Change, card_path, is_digest, kind_of, writer_of
from handoff.rules import snapshots
from handoff.rules.brief import card_markdown
from handoff.rules.markdown import snapshot_markdown

if TYPE_CHECKING:
    from handoff.formats.model import Mark

Read = Callable[[str], bytes]  # another file of the same commit, or nothing

_FIXED = (INFO, "schema/", "hooks/", f"{ORDERS_FOLDER}/")
_OWN_NAMES = (
    *(name.rstrip("/") for name in _FIXED),
    "agents",
    "history",
    "marks",
    "tasks",
    "README.md",
    "AGENTS.md",
    CAPTURE_FILE,
)
PAGES: dict[str, Callable[[Any], str]] = {"snapshot": snapshot_markdown, "card": card_markdown}


class Cleaner:
    def __init__(self, config: Config, forgotten: Forgotten) -> None:
        self.config, self.forgotten = config, forgotten
        self._lines: dict[tuple[str, bytes], bytes | None] = {}

    def change(self, change: Change, read: Read) -> Change:
        """A change as it may be committed. `read` gives the files of its parent."""

        def read_new(path: str) -> bytes:
            return content if isinstance(content := change.files.get(path), bytes) else read(path)

        files = {path: content for path, content in change.files.items() if not isinstance(content, bytes)}
        written: dict[str, bytes] = {}
        for path in change.files.keys() - files.keys():
            if path == CAPTURE_FILE:  # its code was judged when it was packed
                written[path] = self._parcel(read_new(path))
            elif (clean := self.file(path, read_new(path), read_new)) is not None:
                written[self.path(path)] = clean
        return Change(self.message(change.message), {**files, **written})

    def message(self, message: str) -> str:
        return "Forgotten" if self.forgotten.is_named_in(message) else self.forgotten.text(message)

    def path(self, path: str) -> str:
        """Of a file or a folder. The names of agents and hosts stay."""
        match path.split("/"):
            case ["tasks", id, *rest]:
                return "/".join(["tasks", self.forgotten.task_id(id), *rest])
            case [top, *_] if top in _OWN_NAMES:
                return path
        return "/".join(map(self.forgotten.text, path.split("/")))

    def file(self, path: str, data: bytes, read: Read) -> bytes | None:
        """None if all of it goes."""
        if path.startswith(_FIXED):
            return data
        if path == CAPTURE_FILE:
            return None if self.is_in_pack(data.partition(b"\n")[2]) else self._parcel(data)
        if self.is_forgotten(path, read):
            return None
        if path.endswith(".jsonl"):
            return self._log(path, data)
        if path.endswith(".json"):
            return self._document(path, data)
        if path.endswith(".md") and (render := PAGES.get(kind_of(path.removesuffix("md") + "json") or "")):
            return self._page(path, data, read, render)
        return self._plain(data)

    def drops(self, mark: Mark | dict[str, Any]) -> bool:
        place = mark.get("agent"), mark.get("host"), mark.get("session_id")
        return self.forgotten.has_task(mark["task"]) if "task" in mark else self.forgotten.has_session(*place)

    def is_forgotten(self, path: str, read: Read) -> bool:
        """Whether a file or a folder is that of a forgotten session or task."""
        match path.split("/"):
            case ["agents", agent, host, name] if is_digest(path):
                id = name.removeprefix("digest-").removesuffix(".json").replace("+", ":")
                return self.forgotten.has_session(agent, host, id)
            case ["tasks", id, *_]:
                match parsed(read(card_path(id))):
                    case {"session": {"agent": agent, "host": host, "id": origin}}:
                        return self.forgotten.has_task(id) or self.forgotten.has_session(agent, host, origin)
                return self.forgotten.has_task(id)
        return False

    def _log(self, path: str, data: bytes) -> bytes | None:
        lines = data.splitlines()
        for line in lines:
            if (path, line) not in self._lines:
                self._lines[path, line] = self._document(path, line)
        if (clean := [self._lines[path, line] for line in lines]) == lines:
            return data
        return b"".join(line + b"\n" for line in dict.fromkeys(clean) if line) or None

    def _document(self, path: str, data: bytes) -> bytes | None:
        if not isinstance(value := parsed(data), dict):
            return self._plain(data)
        kind = kind_of(path)
        if kind == "mark" and self.drops(value):
            return None
        if kind == "event" and self.forgotten.has_session(path.split("/")[1], writer_of(path), value.get("session_id")):
            return None
        clean = self._without_sessions(path, value) if kind == "snapshot" else value
        if kind == "card" and isinstance(value.get("id"), str):
            clean = {**self.forgotten.value({**value, "id": ""}), "id": self.forgotten.task_id(value["id"])}
        else:
            clean = self.forgotten.value(clean)
        if clean == value:
            return data
        is_indented = kind in ("snapshot", "card")
        text = json.dumps(clean, ensure_ascii=False, indent=2 if is_indented else None) + "\n" * is_indented
        return text.encode(errors="replace")

    def _without_sessions(self, path: str, snapshot: Any) -> Any:
        """The limits that the sessions met still hold."""
        _, agent, host, _ = path.split("/")
        place, sessions = {"agent": agent, "host": host}, snapshot.get("sessions")
        if not isinstance(sessions, list) or (kept := self.forgotten.without_sessions(sessions, place)) == sessions:
            return snapshot
        try:
            valid = load("snapshot", json.dumps(snapshot).encode(), path)
        except HandoffError:
            return {**snapshot, "sessions": kept}
        label = self.config.account(agent) if host == self.config.host else host
        return snapshots.without_forgotten(valid, self.forgotten, label)

    def _page(self, path: str, data: bytes, read: Read, render: Callable[[Any], str]) -> bytes | None:
        """It is made anew if its source changes, which may have lost more than a text."""
        source = path.removesuffix("md") + "json"
        if (clean := self._document(source, before := read(source))) == before:
            return self._plain(data, by_line=True)
        try:
            valid = load(kind_of(source) or "", clean or b"", self.path(source))
        except HandoffError:
            return None
        return self._plain(render(valid).encode(), by_line=True)

    def _plain(self, data: bytes, by_line: bool = False) -> bytes:
        """`by_line` is quicker where most lines repeat from one commit to the next."""
        text = _decoded(data)
        clean = "".join(map(self.forgotten.text, text.splitlines(keepends=True) if by_line else [text]))
        return data if clean == text else clean.encode(errors="replace")

    def is_in_pack(self, pack: bytes) -> bool:
        return bool(pack) and self.forgotten.has_texts and any(map(self.is_in_file, _contents(pack)))

    def is_in_file(self, data: bytes) -> bool:
        return self.forgotten.is_in_text(_decoded(data))

    def _parcel(self, data: bytes) -> bytes:
        """Its plans and its conversation can be masked. Code that was changed would be another person's work."""
        line, _, pack = data.partition(b"\n")
        if not isinstance(header := parsed(line), dict):
            return self._plain(line) + b"\n" + pack
        clean = self.forgotten.value({key: header[key] for key in ("plans", "unknown") if key in header})
        if conversation := str(header.get("conversation") or ""):
            masked = self._document("conversation.json", conversation.encode(errors="replace")) or b""
            clean["conversation"] = "" if self.forgotten.is_named_in(_sessions_in(conversation)) else masked.decode()
        return data if header | clean == header else json.dumps(header | clean).encode() + b"\n" + pack


def _sessions_in(conversation: str) -> str:
    """Returns the part of a packed conversation that names its stop, and the names of its other sessions."""
    match parsed(conversation.encode(errors="replace")):
        case {"others": dict(others)}:
            return " ".join([conversation[:400], *others])
    return conversation[:400]


def texts_in_capture(data: bytes) -> Iterator[str]:
    """Yields the code, the plans and the conversation of a capture, in parts whose order no mask changes."""
    line, _, pack = data.partition(b"\n")
    yield from map(_decoded, _contents(pack) if pack else ())
    if isinstance(header := parsed(line), dict):
        conversation = parsed(str(header.get("conversation") or "").encode(errors="replace"))
        yield from strings_in([header.get("plans"), header.get("unknown"), conversation])


def parsed(data: bytes) -> object:
    with suppress(HandoffError):
        return parse(data, "any.json")
    return None


def _decoded(data: bytes) -> str:
    return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8", errors="replace")


def _contents(pack: bytes) -> Iterator[bytes]:
    """Yields each object in a git pack, and what its deltas add to files outside it. A damaged pack is given whole."""
    object_format = SHA256 if hashlib.sha256(pack[:-32]).digest() == pack[-32:] else SHA1
    try:
        with PackData.from_file(io.BytesIO(pack), object_format, len(pack)) as opened:
            try:
                yield from (each.as_raw_string() for each in PackInflater.for_pack_data(opened))
            except UnresolvedDeltas:
                deltas = (each for each in opened.iter_unpacked() if each.pack_type_num == REF_DELTA)
                yield from (_added_by(b"".join(delta.decomp_chunks)) for delta in deltas)
    except Exception:  # dulwich raises many unrelated types for damaged data
        yield pack


def _added_by(delta: bytes) -> bytes:
    """Returns the bytes that a git delta inserts, without the instructions between them."""
    stream, added = io.BytesIO(delta), []
    for _ in ("the source's size", "the result's size"):
        while stream.read(1)[0] & 0x80:
            pass
    while instruction := stream.read(1):
        if instruction[0] & 0x80:  # a copy, whose other bits each announce one byte of its offset or size
            stream.read(instruction[0].bit_count() - 1)
        else:
            added.append(stream.read(instruction[0]))
    return b"".join(added)
