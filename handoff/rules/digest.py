"""Pure: folds the events of any agent's conversation into a digest, and a digest into the published `work`."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from handoff.base.commands import hides_status, is_test, is_test_or_build, only_runs_handoff, writes_outside
from handoff.base.redact import redact
from handoff.base.text import cut, cut_middle, cut_start, headline, inert, publishable
from handoff.formats.conversation import Event, Folder, Plan, Reply, Request, Summary, Todos, ToolCall, ToolResult
from handoff.rules.launching import is_own_prompt

if TYPE_CHECKING:
    from handoff.formats.digest import Asked, Attempt, Check, Digest, Moment
    from handoff.formats.model import Work

NO_RESULT = "no result"
_IN_DOUBT = (NO_RESULT, "timed out", "interrupted", "still running")
_MAX_REQUESTS, _MAX_FILES, _MAX_WRITES, _MAX_DOUBTS, _MAX_TODOS, _MAX_MOMENTS = 500, 1000, 100, 50, 50, 40
_REQUESTS_ROOM = 50_000  # characters that the requests share
_MAX_REPLIES, _REPLIES_ROOM = 30, 16_000  # of those to one request
_OPEN_CALLS = 500  # how many calls later a result may still come, unless the call writes outside
_LOCAL_DOUBT = 40  # after this many more calls, the agent has dealt with a call that stays in the project
# Text is redacted with this much beyond each cut, so that a cut cannot leave half a secret unrecognised.
MARGIN = 4096
_LONGEST = 24_000


@dataclass(slots=True, eq=False)
class _Call:
    id: str
    kind: str
    text: str
    paths: tuple[str, ...]
    number: int
    outside: bool
    outcome: str = NO_RESULT
    output: str = ""
    attempt: int = 1


def fold(events: Iterable[Event]) -> Digest:
    """Its memory does not grow with the length of the conversation."""
    talk, calls = _Talk(), _Calls()
    recent: deque[Request | Reply | _Call] = deque(maxlen=_MAX_MOMENTS)
    summary, plan, folder, todos = "", "", "", Todos(())
    for event in events:
        match event:
            case Request() if is_own_prompt(event.text):
                pass
            case Request() | Reply() if event.text.strip():
                recent.append(talk.add(event))
            case ToolCall():
                recent.append(calls.begin(event))
            case ToolResult():
                calls.end(event)
            case Summary():
                summary = event.text
            case Plan():
                plan = event.text
            case Todos():
                todos = event
            case Folder():
                folder = event.path
    calls.close()
    return {
        "requests": talk.requests(),
        "requests_left_out": talk.left_out,
        "last_words": talk.last_words(),
        "is_answered": talk.is_answered,
        "recent": [_moment(each) for each in recent],
        "summary": _excerpt(summary, _LONGEST),
        "plan": _excerpt(plan, _LONGEST),
        "todos": _todos(todos.open),
        "todos_done": _todos(todos.done),
        "files": [publishable(path, 500) for path in reversed(calls.files)],
        "files_left_out": calls.files_left_out,
        "doubts": [_attempt(call) for call in sorted(calls.doubts.values(), key=_weight, reverse=True)],
        "outside_writes": [_attempt(call) for call in calls.writes],
        "outside_writes_left_out": calls.write_count - len(calls.writes),
        "check": _check(calls.check, calls.last_edit) if calls.check else None,
        "short_check": headline(calls.short_check),
        "folder": publishable(folder),
        "began_at": talk.first[0].at if talk.first else 0,
    }


def published_work(digest: Digest) -> Work:
    """The part of a digest that the index holds by default. It has no reply and no tool's output."""
    typed = [asked["text"] for asked in digest["requests"] if not asked["aside"]] or [""]
    return {
        "goal": headline(next(filter(states_goal, typed), typed[0]), 300),
        "latest_request": headline(typed[-1], 300),
        "todos": [headline(todo, 100) for todo in digest["todos"][:8]],
        "files_changed": [headline(path) for path in digest["files"][:12]],
        "unverified": [
            {"call": doubt["published"], "doubt": doubt["outcome"], "outside": doubt["outside"]}
            for doubt in digest["doubts"][:5]
        ],
        "check": digest["short_check"] or None,
    }


def states_goal(request: str) -> bool:
    """An opening as short as "hi" or "continue" does not."""
    return len(request.encode()) > len("continue") or request.startswith("/")


def fair_share(lengths: Iterable[int], room: int) -> int:
    """The greatest length to which texts can be cut so that together they fit. Short ones stay whole."""
    ordered = sorted(lengths)
    for done, length in enumerate(ordered):
        if length * (len(ordered) - done) > room:
            return room // (len(ordered) - done)
        room -= length
    return ordered[-1] if ordered else 0


def drop_shortest(replies: list[str]) -> None:
    """Removes the shortest reply but for the last two. A finding or a list is longer than a word between two calls."""
    replies.remove(min(replies[:-2], key=len))


class _Talk:
    """The first request and the latest ones, each with the reply before it."""

    def __init__(self) -> None:
        self.first: tuple[Request, str] | None = None
        self._later: deque[tuple[Request, str]] = deque(maxlen=_MAX_REQUESTS - 1)
        self.replies: list[str] = []
        self.left_out = 0
        self.is_answered = False

    def add(self, said: Request | Reply) -> Request | Reply:
        said = said._replace(text=cut_middle(said.text.strip(), _LONGEST + 3 * MARGIN))
        if isinstance(said, Reply):
            if not self.is_answered:
                self.replies.clear()
            self.replies.append(said.text)
            if len(self.replies) > _MAX_REPLIES:
                drop_shortest(self.replies)
            self.is_answered = True
            return said
        before = self.replies[-1] if self.is_answered else ""
        entry = said, (said.about or before)[-2 * MARGIN :]
        if self.first:
            self.left_out += len(self._later) == self._later.maxlen
            self._later.append(entry)
        else:
            self.first = entry
        self.is_answered = self.is_answered and bool(said.about)
        return said

    def last_words(self) -> list[str]:
        share = min(4000, fair_share(map(len, self.replies[:-1]), _REPLIES_ROOM))
        earlier = [_excerpt(reply, share) for reply in self.replies[:-1]]
        return earlier + [_excerpt(reply, 4000) for reply in self.replies[-1:]]

    def requests(self) -> list[Asked]:
        entries = [self.first, *self._later] if self.first else []
        share = fair_share((len(request.text) for request, _ in entries), _REQUESTS_ROOM)
        typed = [number for number, (request, _) in enumerate(entries) if not request.about]
        lengths = dict.fromkeys(typed[:1], max(share, 4000)) | dict.fromkeys(typed[-2:], _LONGEST)
        requests: list[Asked] = []
        for number, (request, before) in enumerate(entries):
            after = ""
            if number in typed[-2:]:
                after = _ending(before, 3000)
            elif request.about or number >= len(entries) - 12:
                after = _ending(before, 600)
            text = _excerpt(request.text, lengths.get(number, share))
            requests.append({"text": text, "after": after, "aside": bool(request.about)})
        return requests


class _Calls:
    """Pairs calls with their results. A call is counted once it is too old for a result, or the events end."""

    def __init__(self) -> None:
        self._open: deque[_Call] = deque()
        self._by_id: dict[str, list[_Call]] = {}
        self._early: deque[ToolResult] = deque(maxlen=20)  # a result can be written before its call
        self._count = 0
        self.files: dict[str, None] = {}  # the latest last
        self.doubts: dict[str, _Call] = {}  # by text, the latest last
        self._attempts: Counter[int] = Counter()  # how often each outside write, by its hash, was left in doubt
        self.writes: deque[_Call] = deque(maxlen=_MAX_WRITES)
        self.check: _Call | None = None
        self.short_check = ""
        self.files_left_out = self.write_count = self.last_edit = 0

    def begin(self, event: ToolCall) -> _Call:
        self._count += event.kind != "harmless"
        text = event.text[: 2 * MARGIN]
        outside = event.kind in ("shell", "other") and writes_outside(_public(event.kind, text))
        paths = event.paths if event.tool else ()  # anyone may have made a change that the client only saw
        call = _Call(event.id, event.kind, text, paths, self._count, outside)
        self._open.append(call)
        self._by_id.setdefault(call.id, []).append(call)
        if early := next((result for result in self._early if result.id == call.id), None):
            self._early.remove(early)
            self.end(early)
        if len(self._open) > _OPEN_CALLS:
            self._retire()
        return call

    def end(self, result: ToolResult) -> None:
        """Some clients use an id again. Its result then belongs to the first of those calls that has none."""
        if named := self._by_id.get(result.id):
            call = next((call for call in named if call.outcome == NO_RESULT), named[-1])
            call.outcome, call.output = result.outcome, result.output[-2 * MARGIN :] if call.kind == "shell" else ""
        elif late := next((call for call in self.doubts.values() if call.id == result.id), None):
            late.outcome = result.outcome
            self._note(late)
        else:
            self._early.append(result._replace(output=result.output[-2 * MARGIN :]))

    def close(self) -> None:
        while self._open:
            self._retire()

    def _retire(self) -> None:
        call = self._open.popleft()
        self._by_id[call.id].remove(call)
        if not self._by_id[call.id]:
            del self._by_id[call.id]
        if call.kind == "harmless" or call.outcome == "refused":
            return
        self._note(call)
        if call.kind == "edit" and call.outcome != "failed":
            self._note_edit(call)
        elif call.kind == "shell" and is_test_or_build(call.text):
            self.check = call
            if len(call.text) <= 120 and is_test(call.text):
                self.short_check = call.text

    def _note(self, call: _Call) -> None:
        """Only the last attempt at a command says whether it is still in doubt."""
        self.doubts.pop(call.text, None)
        if call.outcome not in _IN_DOUBT:
            self.write_count += call.outside
            self.writes.extend([call] if call.outside else ())
        elif call.outside or (self._count - call.number < _LOCAL_DOUBT and not only_runs_handoff(call.text)):
            self._attempts[hash(call.text)] += call.outside
            call.attempt = self._attempts[hash(call.text)] or 1
            self.doubts[call.text] = call
            if len(self.doubts) > _MAX_DOUBTS:
                del self.doubts[min(self.doubts.values(), key=_weight).text]

    def _note_edit(self, call: _Call) -> None:
        self.last_edit = call.number
        for path in filter(None, call.paths):
            self.files.pop(path, None)
            self.files[path] = None
            if len(self.files) > _MAX_FILES:
                del self.files[next(iter(self.files))]
                self.files_left_out += 1


def _public(kind: str, text: str) -> str:
    """The argument of an arbitrary tool is the agent's prose: it says nothing sure, and is not published."""
    return text.partition(" ")[0] if kind == "other" else text


def _weight(doubt: _Call) -> tuple[bool, int]:
    return doubt.outside, doubt.number


def _safe(text: str) -> str:
    return redact(inert(text)).strip()


def _excerpt(text: str, limit: int) -> str:
    return cut_middle(_safe(cut_middle(text, limit + 3 * MARGIN)), limit)


def _ending(text: str, limit: int) -> str:
    return cut_start(_safe(text[-limit - MARGIN :]), limit)


def _todos(todos: tuple[str, ...]) -> list[str]:
    kept = [headline(todo) for todo in todos if todo.strip()]
    return kept if len(kept) <= _MAX_TODOS else [*kept[:_MAX_TODOS], f"… and {len(kept) - _MAX_TODOS} more"]


def _command(call: _Call) -> str:
    return cut(_safe(call.text), 400)


def _attempt(call: _Call) -> Attempt:
    return {
        "call": _command(call),
        "published": headline(_public(call.kind, call.text), 160),
        "outcome": call.outcome,
        "outside": call.outside,
        "attempt": call.attempt,
    }


def _check(call: _Call, last_edit: int) -> Check:
    output = _ending(call.output, 1500)
    outcome = "ran, but its exit status is hidden" if call.outcome == "ok" and hides_status(call.text) else call.outcome
    return {"call": _command(call), "outcome": outcome, "output": output, "edited_since": last_edit > call.number}


def _moment(event: Request | Reply | _Call) -> Moment:
    if isinstance(event, _Call):
        return {"kind": "call", "text": _command(event), "outcome": event.outcome}
    return {
        "kind": "reply" if isinstance(event, Reply) else "request",
        "text": _excerpt(event.text, 1500),
        "outcome": "",
    }
