"""The messages of a Gemini CLI session that still stand, with those that a compaction took out of the chat."""

import glob
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from handoff.agents.jsonl import Record, UnknownFormat, blocks, mapping, read_document, record, string, text_of
from handoff.agents.whole_file import holds, lines, record_at, records

_SNAPSHOT = re.compile(r"(?s)<state_snapshot>(.*)</state_snapshot>")


class _Message(NamedTuple):
    place: int | Record  # the offset of its last version, or the message itself if it has no line of its own
    kind: str  # "user", "gemini", "copy" (of the model's words), "summary" or "notice"
    hidden: bool = False


def standing_messages(path: str, session: str) -> Iterator[Record]:
    seen: set[str] = set()
    for chat in [*earlier_chats(path, session), path]:
        for message in _messages(chat):
            if (id := string(message.get("id"))) not in seen:
                seen.add(id)
                yield message


def summary(message: Record) -> str:
    """A compaction stores its summary as a message of the user's."""
    found = _SNAPSHOT.search(text_of(message.get("content"))) if message.get("type") == "user" else None
    return found[1].strip() if found else ""


def earlier_chats(path: str, session: str) -> Iterator[str]:
    """A session can have several files. Resuming a `.json` chat copies it to a `.jsonl` one of the same name."""
    folder, own = os.path.split(path)
    for name in sorted(glob.glob(f"session-*-{glob.escape(session[:8])}.json*", root_dir=folder)):
        chat = os.path.join(folder, name)
        is_older = name < own and name.endswith((".json", ".jsonl"))
        if is_older and os.path.isfile(chat) and not os.path.exists(f"{chat}l") and _is_of(chat, session):
            yield chat


def _is_of(chat: str, session: str) -> bool:
    """A damaged chat that names the session counts, so that reading it reports the damage."""
    try:
        header = read_document(chat) if chat.endswith(".json") else next(records(chat), {})
    except UnknownFormat:
        return holds(chat, f'"{session}"'.encode(errors="replace"))
    return header.get("sessionId") == session


def _messages(path: str) -> Iterator[Record]:
    if path.endswith(".json"):
        yield from blocks(read_document(path).get("messages"))
        return
    log = _Log()
    for offset, line in lines(path):
        log.apply(offset, record(line))
    with open(path, "rb") as file:
        for place, _, hidden in (*log.messages.values(), *log.unanswered):
            if not hidden:
                yield record_at(file, place) if isinstance(place, int) else place


class _Log:
    """Replays the changes to the list of messages. Changes to their content only shorten it, and are passed over."""

    def __init__(self) -> None:
        self.messages: dict[str, _Message] = {}
        # The client itself rewinds a turn that failed. That is still the work in hand until something else is asked.
        self.unanswered: list[_Message] = []

    def apply(self, offset: int, line: Record) -> None:
        if "$rewindTo" in line:
            self._rewind(string(line["$rewindTo"]))
        elif "$patch" in line:
            if isinstance(removed := mapping(line["$patch"]).get("removeIds"), list):
                self._remove(set(map(string, removed)))
        elif "messages" in mapping(line.get("$set")):
            listed = {string(message.get("id")): message for message in blocks(line["$set"]["messages"])}
            self.messages |= {id: _Message(new, _kind(new)) for id, new in listed.items() if id not in self.messages}
            self._remove(self.messages.keys() - listed.keys())
        elif id := string(line.get("id")):
            self.messages[id] = _Message(offset, _kind(line))
            if self.messages[id].kind == "user":
                self.unanswered = []

    def _rewind(self, target: str) -> None:
        if target in self.messages:
            ids = list(self.messages)
            dropped = [self.messages.pop(id) for id in ids[ids.index(target) :]]
            turn = [message for message in dropped if message.kind != "notice"]
            self.unanswered = turn if turn and turn[-1].kind == "user" else []

    def _remove(self, removed: set[str]) -> None:
        """Removed messages stay: the client removes them to compact or resume a chat, and a person only rewinds."""
        ids = [id for id, message in self.messages.items() if message.kind != "notice"]
        later: list[str] = []
        while ids and ids[-1] not in removed:
            later.append(ids.pop())
        if ids and {"copy", "gemini"} & {self.messages[id].kind for id in later} == {"copy"}:
            # What a compaction keeps is written again under new ids.
            for id in later:
                self.messages[id] = self.messages[id]._replace(hidden=self.messages[id].kind != "summary")


def _kind(message: Record) -> str:
    if message.get("type") == "user":
        return "summary" if summary(message) else "user"
    if message.get("type") == "gemini":
        return "copy" if isinstance(message.get("content"), list) else "gemini"
    return "notice"
