"""What `list` prints for a person. It does without typer, so that `quick.py` can use it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handoff.base.system import command_line
from handoff.base.text import one_line
from handoff.base.times import DAY, ago, epoch
from handoff.cli.printing import note, say, warn_of
from handoff.cli.table import session_table
from handoff.rules.fleet import describe_remote
from handoff.rules.listing import is_waiting
from handoff.rules.markdown import count

if TYPE_CHECKING:
    from handoff.formats.results import Listing


def print_table(listing: Listing, kind: str, project: str | None) -> None:
    now = epoch(listing["generated_at"])
    if listing["sessions"]:
        print(session_table(listing["sessions"], now, listing["accounts"]))
        summary = f"\n{listing['blocked_count']} blocked."
        if first := next(filter(is_waiting, listing["sessions"]), None):
            summary += f" To go on: handoff continue {first['ref']}\nTo read its brief: handoff show {first['ref']}"
        note(summary)
        _suggest_tidying(listing, project)
    elif project is not None:
        is_known = listing["older_count"] or listing["elsewhere_count"]
        hint = "" if is_known else "`handoff history` has the projects' names."
        say(one_line(f"No {kind} sessions in the project {project}. {hint}"))
    else:
        _say_what_was_read(listing, kind)
    note_the_unshown(listing)
    for source in listing["sources"]:
        if source["stale"]:
            when = ago(source["generated_at"], now)
            note(f"stale: {source['agent']} on {source['host']} was last heard from {when}.")
    remote = listing["remote"]
    if remote and (unsynced := describe_remote(remote, now)):
        note(f"{unsynced} {remote['error'] or ''}".strip())
    warn_of(listing["problems"])


def _say_what_was_read(listing: Listing, kind: str) -> None:
    say(f"No {kind} sessions{' among those that could be read' if listing['problems'] else ''}.")
    absent = []
    for scanned in listing["scanned"]:
        if scanned["roots"]:
            sessions = count(scanned["sessions"], "session")
            say(one_line(f"{scanned['agent']}: read {sessions} in {', '.join(scanned['roots'])}"))
        else:
            absent.append(scanned["agent"])
    if absent:
        say(f"Not found on this machine: {', '.join(absent)}")
    say(f"The index has {count(len(listing['sources']), 'snapshot')} for this list.")


def note_the_unshown(listing: Listing) -> None:
    if listing["older_count"]:
        note(f"{count(listing['older_count'], 'older blocked session')} not shown; add --since all.")
    if listing["elsewhere_count"]:
        note(f"{count(listing['elsewhere_count'], 'stop')} on other machines not shown; add --all-agents.")


def _suggest_tidying(listing: Listing, project: str | None) -> None:
    week_ago = epoch(listing["generated_at"]) - 7 * DAY
    if sum(epoch(session["stopped_at"]) < week_ago and not session["matters"] for session in listing["sessions"]) > 1:
        command = ["handoff", "dismiss", "--older-than", "7d"]
        if project is not None:
            command += ["--project", project]
        note(f"To clear old stops that left nothing behind: {command_line(command)}")
    if unchecked := listing["unchecked_count"]:
        note(f"{count(unchecked, 'stop')} not yet checked for uncommitted work; `handoff refresh` does that.")
