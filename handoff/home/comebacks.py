"""What a prompt's hook and the process that takes the work back for it leave for each other.

That process outlives the hook, so the hook's deadline never cuts a claim short.
"""

from __future__ import annotations

import glob
import os
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, NamedTuple

from handoff.base import system
from handoff.base.times import DAY, MINUTE
from handoff.home import records, state, turns, wakeup
from handoff.home.places import Places

if TYPE_CHECKING:
    from handoff.formats.model import Card

FOLDER = ("state", "comebacks")
# "insist" also takes the work from an agent that is open and between turns. "tell" only says what was missed.
Wish = Literal["take", "insist", "tell"]

_SENT_AGAIN = 10 * MINUTE  # within which a message counts as the answer to a refusal


class Outcome(NamedTuple):
    """The latest word of that process. It says what to tell the model before the claim is made."""

    news: records.Told  # the state of the task for which it holds
    told: str = ""
    refusal: str = ""
    is_idle: bool = False  # whether the refusal has said that a second message takes the work
    lacks_work: bool = False  # whether the refusal is for carried work that is not restored, or not yet
    restored: str = ""  # what the restore did, for the person and the model


def news_of(card: Card) -> records.Told:
    """Returns the state of a task, of which each session is told once."""
    return records.Told(task=card["id"], epoch=card["epoch"], ended=card["status"] in ("done", "stopped"))


def lock_of(places: Places, session: str) -> str:
    return places.path(*FOLDER, f"{session}.lock")


def conversation_file(places: Places, session: str) -> str:
    return places.path(*FOLDER, f"{session}.md")


def _outcome_file(places: Places, session: str) -> str:
    return places.path(*FOLDER, f"{session}.json")


def start(places: Places, agent: str, session: str, task: str, wish: Wish, folder: str) -> None:
    """Starts that process, unless one is at work for the session."""
    if is_under_way(places, session):
        return
    os.makedirs(places.path(*FOLDER), 0o700, exist_ok=True)
    with suppress(FileNotFoundError):
        os.unlink(_outcome_file(places, session))
    words = [wakeup.WORKER, wakeup.COME_BACK, places.home, agent, session, task, wish, folder]
    command = [sys.executable, "-P", "-m", "handoff", "hook", *words]
    system.start_detached(command, places.env, lock_of(places, session), wait=1)


def is_under_way(places: Places, session: str) -> bool:
    return bool(system.is_locked(lock_of(places, session)))


def is_restoring(places: Places, session: str) -> bool:
    outcome = outcome_of(places, session) if is_under_way(places, session) else None
    return bool(outcome and outcome.lacks_work)


def await_end(places: Places, session: str, deadline: float) -> bool:
    """Returns False if that process is still at work at `deadline`, which is by the monotonic clock."""
    while is_under_way(places, session):
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.02)
    return True


def save(places: Places, session: str, outcome: Outcome) -> None:
    state.save_checked(_outcome_file(places, session), outcome._asdict())


def outcome_of(places: Places, session: str) -> Outcome | None:
    fields = state.load_checked(_outcome_file(places, session))
    return Outcome(**fields) if fields else None


def has_just_met_idle_owner(places: Places, session: str, news: records.Told) -> bool:
    outcome = outcome_of(places, session)
    if not (outcome and outcome.is_idle and outcome.news == news):
        return False
    return time.time() - os.path.getmtime(_outcome_file(places, session)) < _SENT_AGAIN


def remove_texts(places: Places, older_than: float = DAY) -> None:
    """Deletes the files that hold text of a conversation, also those that wait for a session's first tool call."""
    folder, unheard = glob.escape(places.path(*FOLDER)), glob.escape(places.path("state", turns.UNHEARD))
    for path in *glob.glob(f"{folder}/*.md"), *glob.glob(f"{folder}/*.json"), *glob.glob(f"{unheard}/*"):
        with suppress(FileNotFoundError):
            if abs(time.time() - os.path.getmtime(path)) >= older_than:
                os.unlink(path)
