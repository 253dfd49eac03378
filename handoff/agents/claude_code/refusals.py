"""Finds the limits and refused logins that Claude Code stores in no API error record, and gives them that form."""

import json
import re
from collections.abc import Iterable, Iterator

from handoff.agents.claude_code.failures import classify
from handoff.agents.claude_code.requests import text_in
from handoff.agents.jsonl import Record, mapping, string
from handoff.base.times import moment
from handoff.formats.vocabulary import BLOCKING_REASONS

MESSAGE_KEYS = b'"assistant"', b'"user"', b'"api_error"', b'"local_command"'
may_be_message = re.compile(b"|".join(MESSAGE_KEYS)).search
_COMPACTION = re.compile(
    r"(?s)<local-command-stderr>(?:Error: )?Error during compaction: (?:Error: )?(.*)</local-command-stderr>"
)


def with_refusals(entries: Iterable[Record]) -> Iterator[Record]:
    """The messages among records that come last first, with an API error for each limit that has none.

    A person who gives up while the client retries leaves only the retries. The first refused one stands for them all.
    """
    retry: Record = {}
    is_settled = False  # whether the retries ended in an error record or a reply
    for entry in entries:
        if _is_retry(entry):
            retry = retry if is_settled else _if_lasting(_from_retry(entry)) or retry
        elif (message := _if_lasting(_from_compaction(entry)) or entry).get("type") in ("assistant", "user"):
            if retry:
                yield retry
            yield message
            retry, is_settled = {}, message["type"] == "assistant" and not _is_filler(message)
    if retry:
        yield retry


def is_failed_attempt(entry: Record) -> bool:
    return _is_retry(entry) or entry.get("isApiErrorMessage") is True


def _is_retry(entry: Record) -> bool:
    return entry.get("type") == "system" and entry.get("subtype") == "api_error"


def _is_filler(message: Record) -> bool:
    """A resume closes an unanswered turn with words of the client's own."""
    return mapping(message.get("message")).get("model") == "<synthetic>" and not message.get("isApiErrorMessage")


def _from_retry(entry: Record) -> Record:
    """Older versions keep the server's body in the place of a message."""
    error = mapping(entry.get("error"))
    said = string(error.get("message")) or f"{error.get('status')} {json.dumps(error.get('error'), ensure_ascii=False)}"
    if isinstance(wait := entry.get("retryInMs"), int | float) and 300_000 <= wait < 1e11:
        said += f" Retry in {wait / 1000:.0f}s"  # its own pauses are short, so the server has asked for this one
    return _api_error(entry, f"API Error: {said}") | {"apiErrorStatus": error.get("status")}


def _from_compaction(entry: Record) -> Record:
    """The failure of `/compact` is the output of a local command: a system record, or once a user's."""
    if entry.get("type") not in ("system", "user"):
        return {}
    failed = _COMPACTION.match(string(entry.get("content")) or text_in(entry))
    return _api_error(entry, failed[1]) if failed else {}


def _api_error(entry: Record, text: str) -> Record:
    message = {"model": "<synthetic>", "content": text}
    return {**entry, "type": "assistant", "isApiErrorMessage": True, "error": None, "message": message}


def _if_lasting(error: Record) -> Record:
    if not error:
        return {}
    failure = classify(error, moment(error.get("timestamp")) or 0)
    is_bad_login = failure.reason == "auth" and not failure.unsure
    return error if failure.reason in BLOCKING_REASONS or is_bad_login else {}
