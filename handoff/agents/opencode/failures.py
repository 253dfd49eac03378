"""Says what an error of OpenCode means: one that it stored, or one that only its log or our plugin saw."""

import re
from collections.abc import Iterator

from handoff.agents.facts import Failure
from handoff.agents.jsonl import Record, Transcript, embedded, mapping, string
from handoff.agents.shared import wording
from handoff.agents.shared.wording import LONG_WAIT, Row
from handoff.agents.table import Facts
from handoff.base.times import moment
from handoff.formats.vocabulary import BLOCKING_REASONS

# Of a request that it keeps retrying, the log has no status. Unless the words name another fault, it may be a 429.
_MAY_BE_REFUSED = (
    r"(?is)\W*AI_APICallError(?!.*(?:connect|server error|internal|bad gateway|unavailable|time.{0,3}out))"
)
_BY_NAME = {"MessageAbortedError": "interrupted", "ProviderAuthError": "auth"}
_QUOTAS = ("quota", "chatgpt-limit", "free-limit", "go-limit", "budget-limit", "model-budget-limit")
_BY_TYPE = {f"provider.{name}": "usage_limit" for name in _QUOTAS}


def from_stored(error: Record, at: float) -> Failure:
    data, name = mapping(error.get("data")), string(error.get("name"))
    if name in _BY_NAME:
        return Failure(_BY_NAME[name], at, rule=f"opencode/name={name}", said=string(data.get("message"))[:500])
    wait = str(mapping(data.get("responseHeaders")).get("retry-after"))
    resets_at = moment(at + int(wait)) if wait.isdecimal() and int(wait) >= LONG_WAIT else None
    body = string(data.get("responseBody"))
    resets_at = moment(mapping(embedded(body).get("error")).get("resets_at")) or resets_at
    return from_text(f"{string(data.get('message'))} {body}", at, resets_at, data.get("statusCode"))


def from_v2(error: Record, at: float) -> Failure:
    """OpenCode 2 gives an error a type of its own. The provider's words tell a usage limit from billing."""
    kind, wait = string(error.get("type")), error.get("retryAfterMs")
    body = string(mapping(error.get("response")).get("body"))
    text = f"{string(error.get('message'))} {body}"
    if kind == "aborted":
        return Failure("interrupted", at)
    resets_at = moment(at + wait / 1000) if isinstance(wait, int) and wait >= LONG_WAIT * 1000 else None
    resets_at = moment(mapping(embedded(body).get("error")).get("resets_at")) or resets_at
    failure = from_text(text, at, resets_at, error.get("status"))
    is_throttle = failure.reason == "rate_limit" and isinstance(wait, int)
    if kind in _BY_TYPE and failure.reason not in BLOCKING_REASONS and not is_throttle:
        return wording.failure_by(Row(f"opencode/type={kind}", "", _BY_TYPE[kind]), text, at, resets_at)
    return failure


def from_text(text: str, at: float, resets_at: float | None, status: object = None) -> Failure:
    """The log and the plugin give no status, but a wait until a reset follows a 429."""
    failure = wording.classify(text, at, status or (429 if resets_at else None), resets_at=resets_at)
    is_unknown = failure.rule == wording.NO_RULE and re.match(_MAY_BE_REFUSED, text)
    return failure._replace(rule="opencode/retried-for-an-unknown-cause", unsure=True) if is_unknown else failure


def read_log(path: str) -> Facts:
    """By session, the times and texts of its latest failed requests. A wait for a reset leaves no other trace."""
    found: Facts = {}
    for fields in logged_errors(path):
        if at := moment(fields["timestamp"]):
            session = fields.get("session.id", "")
            found[session] = [*found.get(session, ()), [at, fields.get("error.error", "")[:2000]]][-20:]
    return found


def logged_errors(path: str) -> Iterator[dict[str, str]]:
    with Transcript(path) as transcript:
        tail = transcript.read(max(0, transcript.size - (4 << 20)), 4 << 20)
    for line in re.findall(rb'(?m)^timestamp=\S+ level=ERROR (?:run=\S+ )?message="stream error" .*', tail):
        fields = dict(reversed(re.findall(r'([\w.]+)=("(?:\\.|[^"\\])*"|\S*)', line.decode(errors="replace"))))
        if fields.get("small") != "true":  # `small` requests make titles
            yield fields
