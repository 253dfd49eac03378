"""Pure: the lines of a brief about the other sessions that have held its task."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from handoff.base.text import cut, cut_middle, headline, one_line
from handoff.rules.chain import files_in, not_known, requests_in, undone_among
from handoff.rules.markdown import code, escape
from handoff.rules.progress import stints_of

if TYPE_CHECKING:
    from handoff.formats.digest import Digest
    from handoff.formats.model import Card, Stint, StoppedSession

_ROOM = 2400  # characters that the sessions share in a brief
_MAX_SESSIONS = 4


def earlier_owners(
    card: Card, shown: StoppedSession | None, digests: Mapping[str, Digest], is_prompt: bool = False
) -> str:
    """`shown` is the session that the brief describes. `digests` has, by actor, the conversations that are at hand.

    A prompt has those below its brief, so their requests are then not repeated here.
    """
    by_actor: dict[str, list[Stint]] = {}
    for stint in stints_of(card):
        if not _is_described(stint, shown, digests):
            by_actor[stint["actor"]] = [*by_actor.pop(stint["actor"], ()), stint]
    sessions = list(reversed(by_actor.values()))
    if (left_out := len(sessions) - _MAX_SESSIONS) > 0:
        sessions = [*sessions[: _MAX_SESSIONS - 1], sessions[-1]]  # the first has the original instructions
    room = _ROOM // max(2, len(sessions))
    lines: list[str] = []
    for stints in sessions:
        digest = digests.get(stints[0]["actor"])
        requests = [] if digest and is_prompt else _requests(card, stints, digest, room // 4)
        lines += _lines(card, stints, requests, room)
    if left_out > 0:
        lines.append(f"- … and {left_out} more sessions; --json has them all.")
    return "".join(f"{line}\n" for line in lines)


def _is_described(stint: Stint, shown: StoppedSession | None, digests: Mapping[str, Digest]) -> bool:
    if not shown or stint["actor"] != f"{shown['agent']}:{shown['id']}":
        return False
    return stint["actor"] in digests or stint["stopped_at"] == shown["stopped_at"]


def _lines(card: Card, stints: list[Stint], requests: list[str], room: int) -> Iterator[str]:
    last = stints[-1]
    if "work" not in last:
        yield f"- {escape(not_known(last))}"
    if not (read := [stint for stint in stints if "work" in stint]):
        return
    work = read[-1]["work"]
    local = (call for call in work.get("unverified", ()) if not call["outside"])  # the others are effects
    runs = [run for run in card.get("changes", ()) if run["actor"] == last["actor"]]
    facts = [
        *_listed("Taken back", map(escape, undone_among(runs)), room // 4),
        *_listed("Was told, newest first", map(escape, requests), room // 2),
        *_listed("Files changed", map(code, files_in(read, runs)), room // 3),
        *_listed("Left open", map(escape, work.get("todos", ())), room // 8),
        *_listed("In doubt", (code(cut(call["call"], 160)) for call in local), room // 8),
    ]
    if facts:
        host = f" on {code(last['host'])}" if last["host"] else ""
        yield f"- Earlier, {code(last['actor'])}{host}, in {code(cut(read[-1].get('cwd', ''), 200))}:"
        yield from facts


def _requests(card: Card, stints: list[Stint], digest: Digest | None, length: int) -> list[str]:
    """The card has only a session's first and latest request. Its own host has those between."""
    if not digest:
        return [cut_middle(text, length) for text in requests_in(card, stints)]
    typed = (one_line(f"({cut(r['after'], 80)}) {r['text']}" if r["aside"] else r["text"]) for r in digest["requests"])
    asked = [text for text in typed if headline(text, 300) != card["goal"] or len(text) > 300]
    return [cut_middle(text, length) for text in dict.fromkeys(reversed(asked))]


def _listed(label: str, values: Iterable[str], room: int) -> Iterator[str]:
    """As many as fit, and at least one."""
    shown = (found := list(values))[: room // 4]
    while len(shown) > 1 and len("; ".join(shown)) > room:
        shown.pop()
    if shown:
        more = f" and {len(found) - len(shown)} more" if len(found) > len(shown) else ""
        yield f"  - {label}: {'; '.join(shown)}{more}"
