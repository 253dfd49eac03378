"""Carrying at every stop, in the projects that asked for it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from handoff.agents import project
from handoff.errors import HandoffError, problem
from handoff.home.config import Config
from handoff.index.contents import read_index
from handoff.operations.carry.sending import Subject, destination, store_capture
from handoff.operations.carry.settings import Setting, Settings, switch
from handoff.operations.journal.checkout import cause
from handoff.operations.scan.observation import Observation
from handoff.operations.sharing.team import Audience
from handoff.operations.tasks import files
from handoff.rules.listing import all_sessions, is_taken, standing

if TYPE_CHECKING:
    from handoff.formats.model import Card
    from handoff.formats.results import CarrySetting, ListedSession, Problem

_OF_THE_INDEX = ("INDEX_BROKEN", "INDEX_BUSY", "INDEX_TOO_NEW")  # no other project would fare better


def set_always(config: Config, on: bool) -> CarrySetting:
    if not project.work_tree(os.getcwd()):
        raise HandoffError("NOT_A_REPOSITORY", "This folder is not in a git repository.", "Run this in the project.")
    top = os.path.realpath(files.project_here(config)["folder"])
    audience = Audience(config, read_index(config))
    if on:
        audience.require_project(top)
    switch(config, top, on)
    return {
        "project": top,
        "always": on,
        "destination": destination(config),
        "conversation": audience.gets_conversations,
    }


def carry_new_stops(seen: Observation) -> list[Problem]:
    """Carries each stop once, in the projects that asked for it.

    Returns a problem for each project in which that failed, with its folder as the path. The next call tries again.
    """
    settings = Settings(seen.config)
    if not settings.by_top:
        return []
    failures: dict[str, Problem] = {}
    for session, card in _uncarried(seen, min(setting.since for setting in settings.by_top.values())):
        folder = session["cwd"]
        try:
            if subject := _subject(seen.config, settings, session, card):
                folder = subject.folder
                store_capture(seen, subject, ())
        except Exception as error:  # even a fault of ours in one project must not keep the others' work at home
            if isinstance(error, HandoffError) and error.code in _OF_THE_INDEX:
                raise
            top = project.work_tree(folder) or folder
            failures.setdefault(top, _failure(top, error))
    return list(failures.values())


def _uncarried(seen: Observation, since: str) -> Iterator[tuple[ListedSession, Card | None]]:
    """Yields this machine's stops that still wait and have had no capture, each with its task."""
    fleet, host = seen.fleet(), seen.config.host
    cards = {card["id"]: card for card in fleet.cards}
    latest = {
        mark.get("task") or mark.get("session_id"): mark["at"]
        for mark in seen.index.marks
        if mark["type"] == "carry" and mark["carried"]["by"] == host
    }
    for session in standing(fleet, all_sessions(fleet, lambda stop: stop["stopped_at"] >= since)):
        carried_at = max(latest.get(name, "") for name in (session["id"], session.get("task", "")))
        if session["host"] == host and carried_at < session["stopped_at"] and not is_taken(session):
            yield session, cards.get(session.get("task", ""))


def _subject(config: Config, settings: Settings, session: ListedSession, card: Card | None) -> Subject | None:
    """Returns what to carry for a stop, wherever its project lies now. None if nobody asked for that."""
    recorded = settings.recorded_by(session)
    if recorded:
        session = _with_checkout(session, recorded)
    elif not os.path.isdir(session["cwd"]):  # this spares a search for every other project that has gone
        return None
    folder = files.own_folder(config, files.project_of(session))
    if folder and (setting := settings.of_folder(folder)):
        if session["stopped_at"] < setting.since:
            return None
        return Subject(folder, files.as_moved(config, session), card, setting.with_conversation)
    if recorded and session["stopped_at"] >= recorded.since:
        raise _out_of_reach(folder or session["cwd"], session["ref"])
    return None


def _with_checkout(session: ListedSession, setting: Setting) -> ListedSession:
    """A stop that was first seen after its project was renamed knows nothing of it, so it is given the setting's."""
    known = session.copy()
    known["clues"] = session.get("clues", {}).copy()
    known["clues"].setdefault("checkout", {"top": setting.top, "id": setting.id})
    return known


def _out_of_reach(folder: str, ref: str) -> HandoffError:
    try:
        os.listdir(folder)
    except PermissionError:
        return HandoffError("UNREADABLE", "The folder cannot be read.", "Check its permissions.")
    except OSError:
        hint = f"If it has moved, run `handoff carry {ref}` there. If not, run `handoff dismiss {ref}`."
        return HandoffError("PROJECT_NOT_FOUND", "The folder is no longer there.", hint)
    hint = f"Put it back, or run `handoff dismiss {ref}`."
    return HandoffError("NOT_A_REPOSITORY", "The git repository in which the session worked is no longer there.", hint)


def _failure(top: str, error: Exception) -> Problem:
    if isinstance(error, HandoffError):
        code, message, hint = error.code, error.message, error.hint
    elif isinstance(error, OSError):
        code, message, hint = "UNREADABLE", f"{cause(error)}.", ""
    else:
        code, message, hint = "INTERNAL", f"{type(error).__name__}: {error}", ""
    return problem(top, HandoffError(code, f"The work in {top} was not carried. {message}", hint))
