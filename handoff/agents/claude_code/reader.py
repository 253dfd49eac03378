"""Joins Claude Code's transcripts to Claude Desktop's records, so that a session appears once."""

import os
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from handoff.agents import project
from handoff.agents.claude_code import status_line
from handoff.agents.claude_code.desktop import read_desktop
from handoff.agents.claude_code.providers import may_hold_limit
from handoff.agents.claude_code.requests import IMPORTED_ID
from handoff.agents.claude_code.transcript import ends_well, read_about, read_ending, read_timeline
from handoff.agents.facts import About, Failure, Window
from handoff.agents.jsonl import string
from handoff.agents.scan import File, Reader, Scan
from handoff.agents.shared import projects
from handoff.base.text import headline
from handoff.formats.vocabulary import BLOCKING_REASONS
from handoff.home import state

if TYPE_CHECKING:
    from handoff.formats.conversation import Event

_DESKTOP_TITLE = "title in the app"


def scan(scan: Scan) -> None:
    stops = {stop[0]: stop for stop in projects.stops(scan, read_ending, "uuid", ends_well)}
    desktop = read_desktop(scan)
    for session, record in desktop.records.items():
        if "stop" in record.facts and _error_stands(scan, session, failure := Failure(*record.facts["stop"])):
            scan.witness({"limit" if failure.reason in BLOCKING_REASONS else "stop": failure})
            stops[session] = session, scan.files.setdefault(session, record), failure, lambda _: None
        if session in stops:
            scan.remember(scan.files[session], _DESKTOP_TITLE, record.facts["title"])
    for session, stop in stops.items():
        if session not in desktop.gone:
            scan.add_stop(*stop)
    for window in status_line.recorded(scan.places, scan.root):
        seen_at = os.path.getmtime(status_line.record_path(scan.places))
        scan.windows.append(Window(window.used, window.minutes, window.resets_at, seen_at))


def _error_stands(scan: Scan, session: str, failure: Failure) -> bool:
    """It is not known when the app clears its error, so it counts only where the transcript has no answer."""
    if not (file := scan.files.get(session)):
        return scan.root == scan.places.expand("~/.claude")
    return bool(file.known.get("open")) and failure.at >= file.facts["stop"][1]


def about(scan: Scan, session: str, file: File) -> About:
    if not file.path.endswith(".jsonl"):
        return About(file.facts["title"], [file.facts["cwd"]], resumable=False)
    found = About(*(scan.more(file, "about", partial(read_about, root=scan.root)) or ("", ())))
    found = found._replace(folders=_worktree_first(list(found.folders)))
    named = string(state.load(os.path.join(file.path[:-6], "custom-title.json")).get("customTitle"))
    if named.strip():
        return found._replace(title=headline(named), named=True)
    if not found.named and file.known.get(_DESKTOP_TITLE):
        return found._replace(title=file.known[_DESKTOP_TITLE])
    return found


def _worktree_first(folders: list[str]) -> list[str]:
    """The client makes its worktrees inside the project, but the work is then no longer in the project's own tree."""
    if len(folders) == 2 and folders[1].startswith(folders[0]):
        top = project.work_tree(folders[1])
        if top and top != project.work_tree(folders[0]) and project.main_work_tree(top) != top:
            return list(dict.fromkeys([top, *folders]))
    return folders


def _events(scan: Scan, session: str, file: File) -> Iterator["Event"]:
    from handoff.agents.claude_code.events import read_events

    if not file.path.endswith(".jsonl"):  # only the app's record is left of it
        return iter(())
    earlier = scan.earlier.get(session)
    return read_events(file.path, earlier.path if earlier else None)


_OWN_WORDS = (
    r"^\[Request interrupted by user(?: for tool use)?\]|^ExitPlanMode$|^Caveat: The |Error during compaction: "
    r"|</?(?:command-(?:name|message|args)|local-command-(?:std(?:out|err)|caveat)|bash-(?:input|stdout|stderr))>"
    r"|</?(?:task-notification|user-memory-input|system-reminder)>"
    f"|^{IMPORTED_ID}"
)
READER = Reader(
    scan,
    about,
    _events,
    projects.todo_list,
    read_timeline,
    other_files=projects.task_files,
    own_words=_OWN_WORDS,
    may_hold_limit=may_hold_limit,
)
