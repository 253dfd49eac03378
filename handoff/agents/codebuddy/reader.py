"""Finds CodeBuddy's and WorkBuddy's stopped sessions. WorkBuddy's database adds titles and deletions."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from handoff.agents.codebuddy.transcript import read_about, read_ending, read_timeline
from handoff.agents.facts import About
from handoff.agents.jsonl import string
from handoff.agents.scan import File, Reader, Scan
from handoff.agents.shared import projects
from handoff.agents.table import Facts
from handoff.base.text import headline

if TYPE_CHECKING:
    from handoff.formats.conversation import Event


def scan(scan: Scan) -> None:
    for session, file, failure, find_fork in projects.stops(scan, read_ending, "id"):
        _, is_gone = _row_of(scan, session)
        if not is_gone:
            scan.add_stop(session, file, failure, find_fork)


def _row_of(scan: Scan, session: str) -> tuple[str, bool]:
    """Returns the session's title in WorkBuddy, and whether it was deleted or archived there."""
    rows = scan.read_database(os.path.join(scan.root, "workbuddy.db"), _read_rows)
    title, is_gone = rows.facts.get(session, ("", False)) if rows else ("", False)
    return title.strip(), is_gone


def _read_rows(path: str, _: Facts) -> Facts:
    """Older versions lack some columns. A row's status says nothing reliable about how its session ended."""
    from handoff.agents.shared.database import read_only

    with read_only(path, ("sessions",)) as database:
        rows = [dict(row) for row in database.execute("SELECT * FROM sessions")]
    return {
        str(row["id"]): (
            string(row.get("custom_title") or row.get("title"))[:1000],
            bool(row.get("deleted_at")) or row.get("status") == "archived",
        )
        for row in rows
    }


def about(scan: Scan, session: str, file: File) -> About:
    found = About(*(scan.more(file, "about", read_about) or ("", ())))
    if title := _row_of(scan, session)[0]:
        return found._replace(title=headline(title))
    if not found.title and (earlier := scan.earlier.get(session)):  # it was resumed from another folder
        return found._replace(title=About(*(scan.more(earlier, "about", read_about) or found)).title)
    return found


def _events(scan: Scan, session: str, file: File) -> Iterator[Event]:
    from handoff.agents.codebuddy.events import read_events

    return read_events(scan.root, file.path)


_OWN_WORDS = (
    r"</?(?:command-(?:name|message|args)|local-command-std(?:out|err)|bash-(?:input|stdout|stderr))>"
    r"|</?(?:task-notification|system-reminder)>"
)
READER = Reader(
    scan, about, _events, projects.todo_list, read_timeline, other_files=projects.task_files, own_words=_OWN_WORDS
)
