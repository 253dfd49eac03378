"""Pure: the long form of a brief, for `show --full`. Text from the session stays inside code spans and fences."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from handoff.base.text import cut, cut_middle, inert, one_line
from handoff.rules.brief import NOTICE
from handoff.rules.digest import fair_share
from handoff.rules.markdown import code, escape
from handoff.rules.story import files_of, within

if TYPE_CHECKING:
    from handoff.formats.digest import Attempt, Digest
    from handoff.formats.model import StoppedSession

LIMIT = 60_000  # characters
_SHORTEST = 60  # to which an entry is cut before others are left out


class _Entry(NamedTuple):
    label: str
    text: str


class _Section(NamedTuple):
    heading: str
    entries: list[_Entry]
    left_out: int = 0
    weight: int = 1  # its claim on the room, when not all fits
    keeps_end: bool = False


def long_brief(session: StoppedSession, digest: Digest) -> str:
    name = code("/".join((session["agent"], session["host"], session["id"])))
    transcript = code(cut(session.get("clues", {}).get("transcript") or "unknown", 500))
    head = f"# {escape(cut(session['title'], 200))}\n\nThe long brief of {name}, in {code(cut(session['cwd'], 500))}.\n"
    foot = f"… marks a cut. The whole conversation is in {transcript} on {code(session['host'])}.\n{NOTICE}\n"
    sections = [section for section in _sections(digest, session["cwd"]) if section.entries]
    whole = [_rendered(section, section.entries, LIMIT) for section in sections]
    # A section of weight 4 claims room as four sections of a quarter of its size would.
    claims = [len(text) // s.weight + 1 for s, text in zip(sections, whole, strict=True) for _ in range(s.weight)]
    share = fair_share(claims, LIMIT - len(head) - len(foot) - 100)
    return "\n".join([head, *(_fitted(section, share * section.weight) for section in sections), foot])


def _sections(digest: Digest, folder: str) -> Iterator[_Section]:
    yield _Section("Verify before repeating", [_attempt(doubt) for doubt in digest["doubts"]], weight=2)
    yield _Section("Requests, in order", list(_requests(digest)), digest["requests_left_out"], 6, keeps_end=True)
    yield _Section("The client's latest summary", _prose(digest["summary"]), weight=3)
    yield _Section("Plan", _prose(digest["plan"]), weight=2)
    todos = [_Entry("Open:", todo) for todo in digest["todos"]] + [_Entry("Done:", t) for t in digest["todos_done"]]
    yield _Section("To-dos", todos)
    if check := digest["check"]:
        label = f"{_outcome(check['outcome'])}{', and files were edited since' * check['edited_since']}:"
        yield _Section("Last test or build", [_Entry(label, check["call"]), *_prose(check["output"], "It ended:")])
    files, tree = files_of(digest, folder), digest.get("work_tree")
    yield _Section("Files changed", _listed(files.changed), digest["files_left_out"], 4)
    more = tree["more_uncommitted"] if tree else 0
    yield _Section("Also uncommitted (by the shell, a subagent or someone else)", _listed(files.also_changed), more)
    yield _Section("Changed and committed", _listed(files.committed), weight=4)
    yield _Section("Edited, but git shows no change now", _listed(files.unchanged), weight=2)
    writes = [_attempt(write) for write in digest["outside_writes"]]
    yield _Section("Outside writes that ran, in order", writes, digest["outside_writes_left_out"], keeps_end=True)
    yield _Section("The last turns", list(_turns(digest, folder)), weight=2, keeps_end=True)


def _requests(digest: Digest) -> Iterator[_Entry]:
    for asked in digest["requests"]:
        label = f"To {code(cut(one_line(asked['after']), 200))}:" if asked["aside"] else ""
        yield _Entry(label, asked["text"])


def _turns(digest: Digest, folder: str) -> Iterator[_Entry]:
    """The last reply is given at its greater length, also if many calls have followed it."""
    moments = digest["recent"]
    last = max((number for number, moment in enumerate(moments) if moment["kind"] == "reply"), default=None)
    if last is None and digest["last_words"]:
        yield _Entry("Agent, earlier:", digest["last_words"][-1])
    for number, moment in enumerate(moments):
        if moment["kind"] == "call":
            yield _Entry(f"Call, {_outcome(moment['outcome'])}:", cut(one_line(within(folder, moment["text"])), 200))
        elif moment["kind"] == "request":
            yield _Entry("Person:", moment["text"])
        else:
            yield _Entry(
                "Agent:", digest["last_words"][-1] if number == last and digest["last_words"] else moment["text"]
            )


def _outcome(outcome: str) -> str:
    return escape(cut(outcome, 40))


def _attempt(attempt: Attempt) -> _Entry:
    return _Entry(f"{_outcome(attempt['outcome'])}:", one_line(attempt["call"]))


def _prose(text: str, label: str = "") -> list[_Entry]:
    return [_Entry(label, text)] if text else []


def _listed(paths: list[str]) -> list[_Entry]:
    return [_Entry("", path) for path in paths]


def _fitted(section: _Section, room: int) -> str:
    """Long entries are cut first. Only then are entries left out: never the first, and the oldest before the latest."""
    entries, length = section.entries, min(room, max(len(entry.text) for entry in section.entries))
    while len(text := _rendered(section, entries, length)) > room and entries:
        if length > _SHORTEST:
            length = max(_SHORTEST, length * 19 // 20)
        else:
            gone = len(entries) // 20 + 1
            entries = [entries[0], *entries[gone + 1 :]] if section.keeps_end and entries[1:] else entries[:-gone]
    return text


def _rendered(section: _Section, entries: list[_Entry], length: int) -> str:
    lines = [f"## {section.heading}", "", *(_item(e.label, cut_middle(inert(e.text), length)) for e in entries)]
    if missing := section.left_out + len(section.entries) - len(entries):
        lines.append(f"- … {missing} {'earlier ones' if section.keeps_end else 'more'} are left out.")
    return "\n".join(lines) + "\n"


def _item(label: str, text: str) -> str:
    if "\n" not in text:
        return " ".join(filter(None, ("-", label, code(text))))
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    block = f"{fence}\n{text}\n{fence}"
    return f"- {label}\n{block}" if label else block
