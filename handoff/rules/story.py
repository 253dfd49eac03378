"""Pure: the lines of a brief that come from a digest. `scale` stretches or shrinks every allowance."""

from __future__ import annotations

import posixpath
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from handoff.base.text import cut, cut_middle, cut_start, inert, one_line
from handoff.rules.digest import drop_shortest, fair_share, states_goal
from handoff.rules.markdown import code, count, escape, fenced

if TYPE_CHECKING:
    from handoff.formats.digest import Asked, Attempt, Digest

_A_FEW_WORDS, _SHORT = 24, 200  # characters of a request that says nothing, or little, without what it answers


class Files(NamedTuple):
    """Each list has the latest first."""

    changed: list[str]  # by the session's edit tools
    committed: list[str]
    unchanged: list[str]
    # The uncommitted ones that its edit tools did not write:
    by_others: list[str]
    older: list[str]
    also_changed: list[str]  # the rest


def files_of(digest: Digest, folder: str) -> Files:
    if not (tree := digest.get("work_tree")):
        return Files([within(folder, path) for path in digest["files"]], [], [], [], [], [])
    edited, settled = set(digest["files"]), {*tree["committed"], *tree["unchanged"]}
    foreign = [path for path in tree["uncommitted"] if path not in edited]
    by_others = set(tree.get("by_others", ()))
    older = set(tree.get("older", ())) - by_others
    groups = (
        [path for path in digest["files"] if path not in settled],
        tree["committed"],
        tree["unchanged"],
        [path for path in foreign if path in by_others],
        [path for path in foreign if path in older],
        [path for path in foreign if path not in by_others and path not in older],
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


def current_request(digest: Digest) -> str:
    """Returns the latest thing that the person typed, or with a word such as "continue" the one that this repeats."""
    number = _current(digest["requests"])
    return "" if number is None else digest["requests"][number]["text"]


def now_lines(digest: Digest, folder: str, scale: float) -> Iterator[str]:
    """Yields the current request, whole, and where the work on it had got to."""
    requests = digest["requests"]
    current = _current(requests)
    if current is not None:
        asked = requests[current]
        yield _whole("Current request", asked["text"])
        is_latest = all(later["aside"] for later in requests[current + 1 :])
        if asked["after"] and (digest["is_answered"] or not is_latest):
            room = 1500 if len(asked["text"]) < _SHORT else 200
            yield f"  - It answers: {said(cut_start(one_line(asked['after']), int(room * scale)))}"
        yield from _request_lines("Said since", requests[current + 1 :], 0, 500 * scale)
    yield from _reply_lines(digest, 2000 * scale)
    if steps := _last_steps(digest, folder, int(110 * scale)):
        yield f"- Last steps: {'; '.join(steps)}"
    if check := digest["check"]:
        command = code(cut(one_line(within(folder, check["call"])), int(160 * scale)))
        stale = ", and files were edited since" if check["edited_since"] else ""
        end = cut_start(one_line(check["output"]), int((120 if check["outcome"] == "ok" else 250) * scale))
        ending = f" It ended: {code(end)}" if end else ""
        yield f"- Last test or build: {command}: {said(cut(check['outcome'], 40))}{stale}.{ending}"
    if todos := [said(cut(todo, 100)) for todo in digest["todos"]]:
        done = f" ({len(digest['todos_done'])} done)" if digest["todos_done"] else ""
        yield f"- Open to-dos: {_joined(todos, 450 * scale)}{done}"
    if (plan := one_line(digest["plan"])) and plan[:60] not in one_line(current_request(digest)):
        yield f"- Plan: {said(cut(plan, int(400 * scale)))}"


def in_force_lines(digest: Digest, folder: str, scale: float) -> Iterator[str]:
    if not (in_force := digest.get("in_force")):
        return
    if in_force["goal"]:
        yield f"- Goal in force, to work towards until it is met: {_excerpt(in_force['goal'], 700 * scale)}"
    groups = {
        "Skills that it follows, the latest first": in_force["skills"],
        "Denied by the person, so ask before trying these": in_force["denied"],
    }
    for label, texts in groups.items():
        if texts:
            yield f"- {label}: {_joined([code(cut(within(folder, text), 200)) for text in texts], 600 * scale)}"


def running_lines(digest: Digest) -> Iterator[str]:
    """Yields the commands in the background. One that writes outside is among the doubts instead."""
    commands = [doubt["call"] for doubt in digest["doubts"] if is_left_running(doubt)]
    commands += digest["in_force"]["running"] if "in_force" in digest else []
    outside = {one_line(doubt["call"]) for doubt in digest["doubts"] if doubt["outside"]}
    if shown := [code(cut(text, 160)) for text in dict.fromkeys(map(one_line, commands)) if text not in outside]:
        yield f"- Left running, and not seen to end: {_joined(shown, 500)}"


def is_left_running(doubt: Attempt) -> bool:
    return doubt["outcome"] == "still running" and not doubt["outside"]


def earlier_lines(digest: Digest, scale: float) -> Iterator[str]:
    """Yields the requests before the current one. The first only says how the session began."""
    earlier = digest["requests"][: _current(digest["requests"]) or 0]
    first = next((asked for asked in earlier if not asked["aside"] and states_goal(asked["text"])), None)
    between = [asked for asked in earlier if asked is not first]
    yield from _request_lines("Asked before", between, digest["requests_left_out"], 1000 * scale)
    if first:
        yield f"- The session began with: {_excerpt(first['text'], 450 * scale)}"


def file_lines(digest: Digest, folder: str, scale: float, agents: Mapping[str, str]) -> Iterator[str]:
    """`agents` has, by path, the other agent that the journal saw change a file."""
    files, tree = files_of(digest, folder), digest.get("work_tree")
    more = tree["more_uncommitted"] if tree else 0
    by_agent: dict[str, list[str]] = {}
    for unexplained in files.also_changed, files.by_others:
        for path in list(unexplained):
            if agent := agents.get(path.replace("\\", "/")):
                by_agent.setdefault(agent, []).append(path)
                unexplained.remove(path)
    groups = [
        ("Files changed", files.changed, digest["files_left_out"]),
        ("Changed and committed", files.committed, 0),
        *((f"Changed by {code(agent)}", paths, 0) for agent, paths in by_agent.items()),
        ("Also uncommitted (by the shell, a subagent or someone else)", files.also_changed, more),
        ("Edited by another session", files.by_others, 0),
        ("Uncommitted since before it began", files.older, 0),
    ]
    share = fair_share((sum(len(path) + 4 for path in paths) for _, paths, _ in groups), int(900 * scale))
    for label, paths, left_out in groups:
        if paths:
            yield f"- {label}: {_paths(paths, left_out, share)}"
    if files.unchanged:
        yield f"- Edited, but git shows no change now: {count(len(files.unchanged), 'file')}"


def _current(requests: list[Asked]) -> int | None:
    """A last word that states nothing and answers no reply, as "continue" after a limit, leaves the one before."""
    typed = [number for number, asked in enumerate(requests) if not asked["aside"]]
    while len(typed) > 1 and not (requests[typed[-1]]["after"] or states_goal(requests[typed[-1]]["text"])):
        typed.pop()
    return typed[-1] if typed else None


def _whole(label: str, text: str) -> str:
    return f"- {label}:\n{fenced(inert(text))}" if "\n" in text else f"- {label}: {said(one_line(text))}"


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
        yield from (f"  - {_excerpt(text, share)}" for text in shown)
    if more := len(texts) - len(shown) + left_out:
        yield f"  - … and {more} earlier"


def _with_question(asked: Asked) -> str:
    text, before = one_line(asked["text"]), one_line(asked["after"])
    if asked["aside"]:
        return f"({cut(before, 80)}) {text}"
    return f"({cut_start(before, 140)}) {text}" if before and len(text) <= _A_FEW_WORDS else text


def _reply_lines(digest: Digest, room: float) -> Iterator[str]:
    """Yields what the agent said in its last turn. Of much, that is the end and the longest remarks."""
    replies = [one_line(reply) for reply in digest["last_words"]]
    while len(replies) > 3 and sum(min(len(reply), 500) + 5 for reply in replies) > room:
        drop_shortest(replies)
    share = fair_share(map(len, replies), int(room))
    when = "" if digest["is_answered"] else " (before the latest request)"
    if earlier := replies[:-1]:
        left_out = len(digest["last_words"]) - len(replies)
        without = f", without {count(left_out, 'short remark')}" if left_out else ""
        yield f"- What it had said in that turn{when}, in order{without}:"
        yield from (f"  - {_excerpt(reply, share)}" for reply in earlier)
    if replies:
        yield f"- Last words{when}: {_excerpt(replies[-1], share)}"


def _last_steps(digest: Digest, folder: str, length: int) -> list[str]:
    """The last calls since the latest request that states anything, in order."""
    steps: list[str] = []
    for moment in digest["recent"]:
        if moment["kind"] == "request" and states_goal(moment["text"]):
            steps = []
        elif moment["kind"] == "call":
            outcome = "" if moment["outcome"] == "ok" else f" ({escape(cut(moment['outcome'], 20))})"
            steps.append(code(cut_middle(one_line(within(folder, moment["text"])), length)) + outcome)
    return list(dict.fromkeys(reversed(steps)))[:4][::-1]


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
