"""Pure: the lines of a brief that come from a digest. `scale` stretches or shrinks every allowance."""

from __future__ import annotations

import posixpath
from bisect import bisect_right
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from handoff.base.text import cut, cut_middle, cut_start, one_line
from handoff.rules.digest import fair_share, states_goal
from handoff.rules.markdown import code, count, escape

if TYPE_CHECKING:
    from handoff.formats.digest import Asked, Digest


class Files(NamedTuple):
    """Each list has the latest first."""

    changed: list[str]  # by the session's edit tools
    committed: list[str]
    also_changed: list[str]  # uncommitted, but not by an edit tool
    unchanged: list[str]


def files_of(digest: Digest, folder: str) -> Files:
    if not (tree := digest.get("work_tree")):
        return Files([within(folder, path) for path in digest["files"]], [], [], [])
    edited, settled = set(digest["files"]), {*tree["committed"], *tree["unchanged"]}
    groups = (
        [path for path in digest["files"] if path not in settled],
        tree["committed"],
        [path for path in tree["uncommitted"] if path not in edited],
        tree["unchanged"],
    )
    return Files(*([within(folder, path) for path in group] for group in groups))


def within(folder: str, text: str) -> str:
    """With paths relative to the session's folder, which is shorter and also holds on another machine."""
    top = folder.rstrip("/\\")
    for start in (f"{top}/", f"{top}\\") if top else ():
        text = text.removeprefix(start).replace(f" {start}", " ")
    return text


def said(text: str) -> str:
    """As it is where it has no markup, and otherwise in a code span, which is easier to read than escapes."""
    return text if escape(text) == text else code(text)


def talk_lines(digest: Digest, has_goal: bool, scale: float) -> Iterator[str]:
    """`has_goal` says that the brief has a goal from elsewhere, so that the first request is one like any other."""
    requests = digest["requests"]
    typed = [number for number, asked in enumerate(requests) if not asked["aside"]]
    goals = [] if has_goal else [number for number in typed if states_goal(requests[number]["text"])] or typed
    goal = next(iter(goals), None)
    latest = typed[-1] if typed and typed[-1] != goal else None
    if goal is not None:
        yield f"- Goal: {_excerpt(requests[goal]['text'], 450 * scale)}"
    between = [asked for number, asked in enumerate(requests[:latest]) if number != goal]
    yield from _request_lines("Asked along the way", between, digest["requests_left_out"], 1000 * scale)
    if latest is not None:
        asked = requests[latest]
        yield f"- Latest request: {_excerpt(asked['text'], 700 * scale)}"
        if asked["after"] and digest["is_answered"]:
            room = (350 if len(asked["text"]) < 200 else 150) * scale
            yield f"  - It answers: {said(cut_start(one_line(asked['after']), int(room)))}"
        yield from _request_lines("Decided since", requests[latest + 1 :], 0, 400 * scale)
    yield from _last_words(digest, 650 * scale)


def progress_lines(digest: Digest, folder: str, scale: float) -> Iterator[str]:
    if steps := _last_steps(digest, folder, int(110 * scale)):
        yield f"- Last steps: {'; '.join(steps)}"
    if (plan := one_line(digest["plan"])) and not any(plan[:60] in one_line(r["text"]) for r in digest["requests"][:1]):
        yield f"- Plan: {said(cut(plan, int(250 * scale)))}"
    if todos := [said(cut(todo, 100)) for todo in digest["todos"]]:
        done = f" ({len(digest['todos_done'])} done)" if digest["todos_done"] else ""
        yield f"- Open to-dos: {_joined(todos, 450 * scale)}{done}"
    if check := digest["check"]:
        command = code(cut(one_line(within(folder, check["call"])), int(160 * scale)))
        stale = ", and files were edited since" if check["edited_since"] else ""
        end = cut_start(one_line(check["output"]), int((120 if check["outcome"] == "ok" else 250) * scale))
        yield f"- Last test or build: {command}: {said(cut(check['outcome'], 40))}{stale}." + (
            f" It ended: {code(end)}" if end else ""
        )
    yield from _file_lines(digest, files_of(digest, folder), 900 * scale)


def _excerpt(text: str, limit: float) -> str:
    return said(cut_middle(one_line(text), int(limit)))


def _request_lines(label: str, requests: list[Asked], left_out: int, room: float) -> Iterator[str]:
    """As many as can each have a sentence or two."""
    texts = list(dict.fromkeys(map(_with_question, reversed(requests))))
    shown = texts[: int(room // 25)]
    while len(shown) > 1 and sum(min(len(text), 160) + 5 for text in shown) > room:
        shown.pop()
    share = max(160, fair_share(map(len, shown), int(room) - 5 * len(shown)))
    if shown:
        yield f"- {label}, newest first:"
        yield from (f"  - {_excerpt(text, min(share, 400))}" for text in shown)
    if more := len(texts) - len(shown) + left_out:
        yield f"  - … and {more} earlier"


def _with_question(asked: Asked) -> str:
    text = one_line(asked["text"])
    return f"({cut(one_line(asked['after']), 80)}) {text}" if asked["aside"] else text


def _last_words(digest: Digest, room: float) -> Iterator[str]:
    """A last line such as "Now the tests:" says little alone, so the replies before it fill the room."""
    *earlier, last = [one_line(reply) for reply in digest["last_words"]] or [""]
    if last:
        when = "" if digest["is_answered"] else " (which the latest request answers)"
        yield f"- Last words{when}: {_excerpt(last, room)}"
        if earlier and digest["is_answered"] and (left := room - len(last)) > room / 2:
            yield f"  - Before that: {said(cut_start(' / '.join(earlier), int(left * 0.7)))}"


def _last_steps(digest: Digest, folder: str, length: int) -> list[str]:
    """The last calls since the latest request, in order."""
    steps: list[str] = []
    for moment in digest["recent"]:
        if moment["kind"] == "request":
            steps = []
        elif moment["kind"] == "call":
            outcome = "" if moment["outcome"] == "ok" else f" ({escape(cut(moment['outcome'], 20))})"
            steps.append(code(cut_middle(one_line(within(folder, moment["text"])), length)) + outcome)
    return list(dict.fromkeys(reversed(steps)))[:4][::-1]


def _file_lines(digest: Digest, files: Files, room: float) -> Iterator[str]:
    tree = digest.get("work_tree")
    groups = [
        ("Files changed", files.changed, digest["files_left_out"]),
        (
            "Also uncommitted (by the shell, a subagent or someone else)",
            files.also_changed,
            tree["more_uncommitted"] if tree else 0,
        ),
        ("Changed and committed", files.committed, 0),
    ]
    share = fair_share((sum(len(path) + 4 for path in paths) for _, paths, _ in groups), int(room))
    for label, paths, left_out in groups:
        if paths:
            yield f"- {label}: {_paths(paths, left_out, share)}"
    if files.unchanged:
        yield f"- Edited, but git shows no change now: {count(len(files.unchanged), 'file')}"


def _paths(paths: list[str], left_out: int, room: int) -> str:
    """In full where they fit, and otherwise with each folder named once."""
    shown, text = paths, "; ".join(map(code, paths))
    if len(text) > room:
        fitting = bisect_right(range(1, len(paths) + 1), room, key=lambda number: len(_by_folder(paths[:number])))
        text = _by_folder(shown := paths[: max(1, fitting)])
    more = len(paths) - len(shown) + left_out
    return f"{text} and {more} more" if more else text


def _by_folder(paths: list[str]) -> str:
    folders: dict[str, list[str]] = {}
    for path in paths:
        folders.setdefault(posixpath.dirname(path), []).append(posixpath.basename(path))
    return "; ".join(
        code(posixpath.join(folder, names[0] if len(names) == 1 else f"{{{', '.join(names)}}}"))
        for folder, names in folders.items()
    )


def _joined(items: list[str], room: float) -> str:
    shown = items[:]
    while len(shown) > 1 and len("; ".join(shown)) > room:
        shown.pop()
    return "; ".join(shown) + (f" and {len(items) - len(shown)} more" if shown != items else "")
