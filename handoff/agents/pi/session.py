"""Reads how the turns in one of pi's session files ended."""

from collections.abc import Iterator

from handoff.agents.facts import Failure, ModelCall
from handoff.agents.jsonl import (
    LOOK_BACK,
    Record,
    Transcript,
    blocks,
    last_first,
    mapping,
    record,
    records_with,
    string,
)
from handoff.agents.shared import turns, wording
from handoff.agents.shared.calls import by_provider, provider_id
from handoff.agents.shared.turns import Failed, Step
from handoff.agents.table import Facts
from handoff.base.text import headline
from handoff.base.times import moment
from handoff.formats.vocabulary import Permission

_WRITING_TOOLS = {"bash", "powershell", "edit", "write"}


def read_ending(path: str) -> Facts:
    with Transcript(path) as transcript:
        facts = turns.ending(_steps(transcript.backward()))
        facts |= by_provider(_calls(transcript))
        if not facts:
            transcript.expect(frozenset(("session",)))
        elif "stop" in facts:
            facts["from"] = string(record(next(transcript.forward())).get("parentSession")) or None
    return facts


def read_timeline(path: str, after: float) -> list[Failure | float]:
    with Transcript(path) as transcript:
        return turns.timeline(_steps(transcript.backward(whole=True)), after)


def read_header(path: str) -> Facts:
    """Its folder, and the name that the user gave it."""
    with Transcript(path) as transcript:
        header, ends = record(next(transcript.forward())), transcript.ends()
    names = (
        entry.get("name") for entry in records_with(ends, b'"session_info"') if entry.get("type") == "session_info"
    )
    return {"cwd": string(header.get("cwd")), "title": headline(string(next(names, "")))}


def permission_of(path: str) -> Permission | None:
    """It never asks, so the tools that it had say what it was allowed. System messages add and remove them."""
    with Transcript(path) as transcript:
        changes = [mapping(record(line).get("message")) for line in transcript.backward(True) if b'"system"' in line]
    tools: set[object] = set()
    for change in reversed(changes):
        tools -= {string(tool.get("name")) for tool in blocks(change.get("toolsRemoved"))}
        tools |= {string(tool.get("name")) for tool in blocks(change.get("toolsAdded"))}
    return ("edit" if tools & _WRITING_TOOLS else "read") if tools else None


def _steps(lines: Iterator[bytes]) -> Iterator[Step | Failed]:
    retried: set[str] = set()  # before it tries again, the client takes the error out of the context
    for entry in last_first(lines):
        message, at = mapping(entry.get("message")), moment(entry.get("timestamp"))
        role, reason, id = message.get("role"), message.get("stopReason"), string(entry.get("id"))
        if entry.get("type") == "context_edit":
            retried.add(string(entry.get("targetId")))
        elif not at or role not in ("user", "toolResult", "assistant"):
            continue
        elif role != "assistant":
            yield Step("asked", at)
        elif reason == "error":
            yield Failed(_failure(message, at), id, will_retry=id in retried)
        elif reason == "aborted":
            yield Failed(Failure("interrupted", at), id)
        else:
            yield from [Step("replied", at)] if reason == "toolUse" else [Step("ended", at), Step("replied", at)]


def _calls(transcript: Transcript) -> Iterator[ModelCall]:
    """Last first: those back to the last reply, and then the others since the first recent error."""
    for call in _calls_in(transcript.backward()):
        yield call
        if call.answered:
            break
    recent = transcript.tail(LOOK_BACK)
    if (first_error := recent.find(b'"errorMessage"')) >= 0:
        yield from _calls_in(reversed(recent[recent.rfind(b"\n", 0, first_error) + 1 :].split(b"\n")))


def _calls_in(lines: Iterator[bytes]) -> Iterator[ModelCall]:
    for entry in last_first(lines):
        message, at = mapping(entry.get("message")), moment(entry.get("timestamp"))
        if at and message.get("role") == "assistant" and (reason := message.get("stopReason")) != "aborted":
            provider, model = provider_id(message.get("provider")), string(message.get("model"))
            if reason == "error":
                yield ModelCall(provider, model, None, _failure(message, at))
            else:
                yield ModelCall(provider, model, _sent(message) or at)


def _sent(message: Record) -> float | None:
    """A reply's own time is that of its request. The time of its record is when it was complete."""
    return moment(message.get("timestamp"))


def _failure(message: Record, at: float) -> Failure:
    """The text has the status and the body. Only our extension keeps `retry-after`."""
    wait = str(mapping(message.get("handoff")).get("retryAfter"))
    resets_at = moment(at + int(wait)) if wait.isdecimal() and int(wait) >= wording.LONG_WAIT else None
    return wording.classify(string(message.get("errorMessage")), at, resets_at=resets_at)
