"""The limits that Gemini CLI's sessions have met: in their chats, and in the error reports that are still there."""

import math
import os
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from handoff.agents.facts import Failure, Timeline
from handoff.agents.gemini import chat
from handoff.agents.gemini.history import earlier_chats
from handoff.agents.jsonl import Record, blocks, read_document, record, string, text_of
from handoff.agents.scan import File, Scan
from handoff.agents.whole_file import lines
from handoff.base.times import DAY, moment
from handoff.formats.vocabulary import BLOCKING_REASONS


class _Past(NamedTuple):
    requests: list[tuple[float, str]]  # each with its signature
    replies: list[float]
    errors: list[Failure]
    reported: list[Failure]


def read_timelines(scan: Scan, reports: list[File]) -> dict[str, Timeline]:
    pasts = {id: past for id, file in scan.files.items() if (past := scan.attempt(file, partial(_read, id, file)))}
    for report in reports:
        failure = Failure(*report.facts["failure"])
        askers = [
            (at, id)
            for id, past in pasts.items()
            if report.facts["project"] in ("", _project(scan.files[id]))
            for at, signature in past.requests
            if signature == report.facts["request"] and -1 < failure.at - at < DAY
        ]
        if askers:
            pasts[max(askers)[1]].reported.append(failure)
    return {id: _timeline(past) for id, past in pasts.items()}


def _project(file: File) -> str:
    return os.path.basename(os.path.dirname(os.path.dirname(file.path)))


def _read(session: str, file: File) -> _Past:
    past = _Past([], [], [], [Failure(*file.facts["report"])] if "report" in file.facts else [])
    if "folder" in file.facts:  # the client has deleted the chat, and the file is its error report
        return past
    for at, message in _messages(file.path, session):
        kind, content = message.get("type"), message.get("content")
        if kind == "user" and (signature := chat.signature(content)):
            past.requests.append((at, signature))
        elif chat.is_reply(message):
            past.replies.append(at)
        elif kind == "error" and (text := text_of(content)).startswith(chat.FAILED_REQUESTS):
            past.errors.append(chat.classify(text, at))
    return past


def _messages(path: str, session: str) -> Iterator[tuple[float, Record]]:
    """Each as first written, also those that were rewound or compacted away."""
    seen: set[str] = set()
    for name in [*earlier_chats(path, session), path]:
        is_document = name.endswith(".json")
        log = blocks(read_document(name).get("messages")) if is_document else (record(text) for _, text in lines(name))
        for message in filter(chat.is_own, log):
            if (id := string(message.get("id"))) not in seen and (at := moment(message.get("timestamp"))):
                seen.add(id)
                yield at, message


def _timeline(past: _Past) -> Timeline:
    """A failure can leave a report and, a moment later, a line in the chat. The report says more, and counts."""

    def is_reported(error: Failure) -> bool:
        asked = max((at for at, _ in past.requests if at <= error.at), default=-math.inf)
        return any(asked - 1 < report.at < error.at + 1 for report in past.reported)

    failures = [*dict.fromkeys(past.reported), *(error for error in past.errors if not is_reported(error))]
    steps: Timeline = [*past.replies, *(failure for failure in failures if failure.reason in BLOCKING_REASONS)]
    return sorted(steps, key=lambda step: step.at if isinstance(step, Failure) else step)
