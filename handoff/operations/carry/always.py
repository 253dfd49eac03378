"""Carrying at every stop, in the projects that asked for it."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from handoff.agents import project
from handoff.base.times import stamp
from handoff.errors import HandoffError
from handoff.formats.vocabulary import CARRY_ALWAYS
from handoff.home import state
from handoff.home.config import Config
from handoff.operations.carry.sending import Subject, destination, store_capture
from handoff.operations.scan.observation import Observation
from handoff.operations.tasks import files
from handoff.rules.custody import ENDED
from handoff.rules.listing import all_sessions, is_taken
from handoff.rules.refs import resolve

if TYPE_CHECKING:
    from handoff.formats.results import CarrySetting

# The first release carried only code, so `--always` sends a conversation only where it was asked for since.
_WITH_CONVERSATION = ("state", "carry-conversations.json")


def set_always(config: Config, on: bool) -> CarrySetting:
    if not project.work_tree(os.getcwd()):
        raise HandoffError("NOT_A_REPOSITORY", "This folder is not in a git repository.", "Run this in the project.")
    top = os.path.realpath(files.project_here(config)["folder"])
    others = {folder: since for folder, since in state.load(config.path(CARRY_ALWAYS)).items() if folder != top}
    if not state.save(config.path(CARRY_ALWAYS), others | ({top: stamp(config.now)} if on else {})):
        raise HandoffError("INDEX_READ_ONLY", f"{config.home} cannot be written from here.")
    state.save(path := config.path(*_WITH_CONVERSATION), state.load(path) | {top: on})
    return {"project": top, "always": on, "destination": destination(config)}


def carry_new_stops(seen: Observation, unattended: bool) -> None:
    """In the projects that asked for it, each stop once."""
    config, fleet, always = seen.config, seen.fleet(), state.load(seen.config.path(CARRY_ALWAYS))
    latest = {
        (m["carried"]["by"], m.get("task") or m.get("session_id")): m["at"]
        for m in seen.index.marks
        if m["type"] == "carry"
    }
    for session in all_sessions(fleet) if always else ():
        tops = project.work_tree(session["cwd"]), project.main_work_tree(session["cwd"])
        top = next((real for real in map(os.path.realpath, filter(None, tops)) if real in always), "")
        since = always.get(top)
        if session["host"] != config.host or not since or session["stopped_at"] < since:
            continue
        card = resolve(fleet, session["ref"])[1]
        carried_at = max(latest.get((config.host, name), "") for name in (session["id"], session.get("task")))
        if carried_at < session["stopped_at"] and not is_taken(session) and not (card and card["status"] in ENDED):
            agreed = state.load(config.path(*_WITH_CONVERSATION)).get(top) is True
            store_capture(seen, Subject(session["cwd"], session, card, agreed), (), unattended)
