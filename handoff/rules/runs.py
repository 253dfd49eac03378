"""Pure: a run in words. One that ended is never called done, which is a person's word."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handoff.base.text import headline, one_line

if TYPE_CHECKING:
    from handoff.formats.continuing import BoardRun

OUTCOMES = {
    "running": "is running",
    "ended": "ended",
    "limit": "hit its own limit",
    "failed": "failed",
    "not_started": "could not be started",
    "timed_out": "ran out of time",
    "cancelled": "was cancelled",
    "lost": "was lost",
}
_MAX_FILES = 8


def outcome_of(run: BoardRun, agent: str) -> str:
    """Returns the sentence that says how it ended. `agent` is the name that people know its agent by."""
    cause = f": {run['detail'].rstrip('.')}" if run["detail"] else ""
    return f"{agent} {OUTCOMES[run['outcome']]} on “{headline(run['title'], 60)}”{cause}."


def left_behind(run: BoardRun) -> list[str]:
    """The files that changed while it ran, its last words, and what became of its work."""
    if run["outcome"] in ("running", "not_started"):
        return [one_line(note) for note in _later_notes(run)]
    lines = [files_of(run), run["last_words"] and f"Last words: {run['last_words']}", *_later_notes(run)]
    return [one_line(line) for line in lines if line]


def _later_notes(run: BoardRun) -> list[str]:
    """Returns its notes without the warnings of its start, which would read as part of its outcome."""
    return [note for note in run["notes"] if note not in run["warnings"]]


def files_of(run: BoardRun) -> str:
    files, more = run["files_changed"][:_MAX_FILES], len(run["files_changed"]) - _MAX_FILES
    if not files:
        return "No file changed." if run["files_known"] else "Which files changed is not known."
    changed = f"Changed: {', '.join(files)}{f', and {more} more' if more > 0 else ''}."
    if run["undone"]:
        return f"{changed} That was undone."
    return f"{changed} `handoff diff` shows that, and `handoff undo` takes it back." if run["files_known"] else changed


def notice_of(run: BoardRun, agent: str) -> str:
    if run["outcome"] in ("running", "not_started"):
        return one_line(" ".join(["Run:", outcome_of(run, agent), *run["notes"]]))
    return one_line(" ".join(["Run:", outcome_of(run, agent), files_of(run), *_later_notes(run)]))
