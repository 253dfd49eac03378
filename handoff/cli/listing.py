"""What `list` prints for a person. It does without typer, so that `quick.py` can use it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from handoff.base.system import command_line
from handoff.base.text import one_line
from handoff.base.times import DAY, ago, epoch
from handoff.cli.printing import note, say, warn_of
from handoff.cli.table import session_table
from handoff.rules.fleet import describe_remote
from handoff.rules.listing import is_taken, is_waiting, one_for_each_work
from handoff.rules.markdown import count

if TYPE_CHECKING:
    from handoff.formats.results import ListedSession, Listing


def print_table(listing: Listing, with_unfinished: bool, project: str | None) -> None:
    now = epoch(listing["generated_at"])
    if shown := one_for_each_work(listing["sessions"]):
        ids = _short_ids(shown)
        print(session_table(shown, now, listing["accounts"], ids))
        if first := next(filter(_needs_an_agent, shown), None):
            ref = ids.get(first["task"], first["task"]) if "task" in first else first["ref"]
            note(f"\nTo go on: handoff continue {ref}")
            if ref == first["ref"]:  # otherwise `show` would keep to the work's first stop
                note(f"To read its brief: handoff show {ref}")
        _suggest_tidying(listing, project)
        note_the_unshown(listing)
    elif listing["elsewhere_count"] or listing["older_count"]:
        say("\n".join(_unshown(listing)))
    else:
        _say_that_none_was_found(listing, with_unfinished, project)
    for source in listing["sources"]:
        if source["stale"]:
            when = ago(source["generated_at"], now)
            note(f"stale: {source['agent']} on {source['host']} was last heard from {when}.")
    remote = listing["remote"]
    if remote and (unsynced := describe_remote(remote, now)):
        note(f"{unsynced} {remote['error'] or ''}".strip())
    warn_of(listing["problems"])


def _short_ids(sessions: list[ListedSession]) -> dict[str, str]:
    if not any("task" in session for session in sessions):
        return {}
    from handoff.api import internal

    return internal.short_ids()


def _needs_an_agent(session: ListedSession) -> bool:
    return is_waiting(session) or (is_taken(session) and session["owner_left"])


def _say_that_none_was_found(listing: Listing, with_unfinished: bool, project: str | None) -> None:
    found = "Nothing is stopped" if with_unfinished else "Nothing is stopped by a limit"
    if project is not None:
        found += f" in the project {project}"
    if listing["problems"]:
        found += ", among the sessions that could be read"
    elif describe_remote(listing["remote"], epoch(listing["generated_at"])):
        found += ", as far as this machine has heard"
    say(one_line(f"{found}."))
    if project is not None:
        say("`handoff history` has the projects' names.")
        return
    absent = []
    for scanned in listing["scanned"]:
        if scanned["roots"]:
            sessions = count(scanned["sessions"], "session")
            say(one_line(f"{scanned['agent']}: read {sessions} in {', '.join(scanned['roots'])}"))
        else:
            absent.append(scanned["agent"])
    if absent:
        say(f"Not found on this machine: {', '.join(absent)}")


def note_the_unshown(listing: Listing) -> None:
    for line in _unshown(listing):
        note(line)


def _unshown(listing: Listing) -> Iterator[str]:
    if listing["elsewhere_count"]:
        yield f"{count(listing['elsewhere_count'], 'stop')} on other machines not shown; add --all-agents."
    if listing["older_count"]:
        yield f"{count(listing['older_count'], 'older stop')} not shown; add --since all."


def _suggest_tidying(listing: Listing, project: str | None) -> None:
    week_ago = epoch(listing["generated_at"]) - 7 * DAY
    if sum(epoch(session["stopped_at"]) < week_ago and not session["matters"] for session in listing["sessions"]) > 1:
        command = ["handoff", "dismiss", "--older-than", "7d"]
        if project is not None:
            command += ["--project", project]
        note(f"To clear old stops that left nothing behind: {command_line(command)}")
    if unchecked := listing["unchecked_count"]:
        note(f"{count(unchecked, 'stop')} not yet checked for uncommitted work; `handoff refresh` does that.")
