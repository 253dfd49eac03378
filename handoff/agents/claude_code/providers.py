"""Tells a subscription from a key, a gateway or a cloud. A provider is named ENDPOINT/CREDENTIAL/MODELS.

The first two parts come from `api-request-route` records, which older versions do not write.
"""

import math
import re
import sys
from collections.abc import Iterator

from handoff.agents.claude_code.failures import classify
from handoff.agents.claude_code.refusals import is_failed_attempt, may_be_message, with_refusals
from handoff.agents.claude_code.requests import is_own
from handoff.agents.facts import Failure, ModelCall, sent_after
from handoff.agents.jsonl import LOOK_BACK, TAIL, Record, Transcript, last_first, lines_with, mapping, record, string
from handoff.agents.shared.calls import by_provider, provider_id
from handoff.agents.table import Facts
from handoff.base.times import moment
from handoff.formats.vocabulary import BLOCKING_REASONS

_ROUTE = b'"api-request-route"'
_ERROR = b'"isApiErrorMessage"'
_NO_ROUTE, _SEVERAL = "*/*", "several/several"
_UNRECORDED = "unrecorded/unrecorded"  # stands for the messages that it found in a file, and serves no request
_BY_MESSAGE_ID = {"msg_bdrk_": "bedrock", "msg_vrtx_": "vertex", "gen-": "gateway", "chatcmpl-": "gateway"}
_PLAN_RULES = tuple(f"claude-code/{name}" for name in ("quota-rejected", "limit", "session-limit", "extra-usage"))
_MAKERS = ("glm", "kimi", "minimax")  # whose errors are their own, and whose models bear their name


def may_hold_limit(path: str) -> bool:
    """Says whether a session that ended well has met an error, or used several routes."""
    with Transcript(path) as transcript:
        recent = transcript.tail(LOOK_BACK)
    return _ERROR in recent or len(set(lines_with(recent[-TAIL:], _ROUTE))) > 1


def read_providers(transcript: Transcript, reply: Record, replied: float, has_failed: bool) -> Facts:
    """`reply` is the last one. Most sessions have had one route and no error, and then it says all."""
    recent = transcript.tail(LOOK_BACK)
    tail, reach = recent[-TAIL:], _distance_to_limit(recent, replied)
    lines = set(lines_with(tail, _ROUTE)) or set(lines_with(transcript.read(0, 4096), _ROUTE))
    routes = set(filter(None, (_route(record(line)) for line in lines)))
    route = min(routes) if len(routes) == 1 else _NO_ROUTE
    if len(routes) < 2 and not has_failed and not reach:
        return {"provider": sys.intern(f"{route}/{_models(reply)}")} if reply else {}
    entries = _recent(transcript, LOOK_BACK if len(routes) > 1 else reach + TAIL)
    messages = list(with_refusals(reversed(list(_with_sending(_routed(entries[::-1], route))))))
    return by_provider(reversed(list(_calls(messages[::-1]))))


def _distance_to_limit(recent: bytes, replied: float) -> int:
    """Returns how far back the first limit lies that had not been reset by the last reply, or 0 if there is none."""
    for line in reversed(list(lines_with(recent, _ERROR))):
        entry = record(line)
        if entry.get("isApiErrorMessage") is True and (at := moment(entry.get("timestamp"))):
            failure = classify(entry, at)
            if failure.reason in BLOCKING_REASONS and (failure.resets_at or math.inf) > replied:
                return len(recent) - recent.index(line)
    return 0


def _route(entry: Record) -> str | None:
    if entry.get("type") != "api-request-route":
        return None
    return f"{provider_id(entry.get('provider'))}/{provider_id(entry.get('credential'))}"


def _models(reply: Record) -> str:
    """Whose models they are, as `claude` or `glm`, unless the id of the message shows who served them."""
    id, maker = string(reply.get("id")), re.search("[A-Za-z]+", string(reply.get("model")))
    served_by = next((name for prefix, name in _BY_MESSAGE_ID.items() if id.startswith(prefix)), None)
    return served_by or provider_id(maker and maker[0])


def _is_reply(entry: Record) -> bool:
    is_real = mapping(entry.get("message")).get("model") != "<synthetic>" and entry.get("isApiErrorMessage") is not True
    return entry.get("type") == "assistant" and is_real


def _recent(transcript: Transcript, size: int) -> list[Record]:
    """Last first: the records in the last `size` bytes, or back to the last reply if that lies before them."""
    found = list(_relevant(reversed(transcript.read(max(0, transcript.size - size), size).split(b"\n"))))
    if any(map(_is_reply, found)):
        return found
    found = []
    for entry in _relevant(transcript.backward()):
        found.append(entry)
        if _is_reply(entry):
            break
    return found


def _relevant(lines: Iterator[bytes]) -> Iterator[Record]:
    wanted = (line for line in lines if may_be_message(line) or _ROUTE in line or b'"cost-state"' in line)
    return filter(is_own, last_first(wanted))


def _routed(entries: list[Record], route: str) -> Iterator[Record]:
    """The client notes a route when it first uses it, and then repeats the whole set.

    So a new route holds until the client exits, which it marks with `cost-state`. After that it may be any of them.
    """
    known: set[str] = set()
    for entry in entries:
        if (named := _route(entry)) and named not in known:
            known.add(route := named)
        elif entry.get("type") == "cost-state" and len(known - {_UNRECORDED}) > 1:
            route = _SEVERAL
        yield entry | {"route": route}


def _with_sending(entries: Iterator[Record]) -> Iterator[Record]:
    """Gives each record, as `sent`, the time of the last prompt, result or error up to it."""
    sent = None
    for entry in entries:
        at = moment(entry.get("timestamp"))
        if entry.get("type") == "user":
            sent = at
        elif at and is_failed_attempt(entry):
            sent = sent_after(at)
        yield entry | {"sent": sent}


def _calls(messages: list[Record]) -> Iterator[ModelCall]:
    """An error names no model, so it is put down to the reply before it on the same route."""
    replies: dict[str, Record] = {}
    for entry in messages:
        route, at = entry["route"], moment(entry.get("timestamp"))
        if at and _is_reply(entry):
            reply = replies[route] = mapping(entry.get("message"))
            yield ModelCall(f"{route}/{_models(reply)}", string(reply.get("model")), min(entry["sent"] or at, at))
        elif at and entry.get("isApiErrorMessage") is True:
            yield _refused(classify(entry, at), route, replies.get(route, {}))


def _refused(failure: Failure, route: str, before: Record) -> ModelCall:
    rule = (failure.rule or "").partition(",")[0]
    if rule in _PLAN_RULES:  # only a subscription has these
        return ModelCall(f"{'*/login' if route in (_NO_ROUTE, _SEVERAL) else route}/claude", "claude", None, failure)
    maker = rule.partition("/")[0]
    models = maker if maker in _MAKERS and not before else _models(before)
    return ModelCall(f"{route}/{models}", string(before.get("model")), None, failure)
