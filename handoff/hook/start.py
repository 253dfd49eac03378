"""The session-start hook: it scans for this project's blocked sessions, and says what waits. The worker commits."""

from __future__ import annotations

import os
from functools import cache
from typing import TYPE_CHECKING

from handoff.agents import project
from handoff.agents.agent import Agent
from handoff.agents.payload import Payload
from handoff.agents.scan import Scope
from handoff.home import hook_log, wakeup
from handoff.home.config import Config
from handoff.home.forgotten import masked
from handoff.home.places import Places
from handoff.index.contents import read_index
from handoff.operations.carry import awaited
from handoff.operations.scan.freshness import Fetch
from handoff.operations.scan.local import LocalScan
from handoff.operations.scan.observation import Observation, has_fetched
from handoff.rules.actors import Actor
from handoff.rules.briefing import MAX_LENGTH, Place, briefing, place
from handoff.rules.custody import is_open_task, owner_of, owns, present_claim
from handoff.rules.fleet import Fleet, describe_remote
from handoff.rules.listing import build_listing, card_of, is_waiting, party, shown_id

if TYPE_CHECKING:
    from handoff.formats.model import Card
    from handoff.formats.results import ListedSession


def briefing_for(places: Places, agent: Agent, payload: Payload, deadline: float) -> str:
    try:
        # After a compaction the session has already been told, and a subagent has no user to offer work to.
        if payload.get("source") == "compact" or payload.get("agent_id"):
            return ""
        cwd = payload.get("cwd") or places.env.get(agent.project_variable)
        folder = cwd if isinstance(cwd, str) and cwd else os.getcwd()
        config = Config(places.env)
        here = _place_of(config, folder)
        fleet = _look_near(config, here, deadline).fleet()
        return _text(config, fleet, folder, here, Actor(agent.name, str(payload.get("session_id")), config.host))
    finally:
        try:
            wakeup.wake(places)
        except OSError as error:  # a full disk must not cost the briefing
            hook_log.log(places, wakeup.WORKER, "start", error)


def _place_of(config: Config, folder: str) -> Place:
    return place(folder, project.work_tree(folder), masked(config, project.repository(folder) or ""))


def _look_near(config: Config, here: Place, deadline: float) -> Observation:
    """The worker fetches, if that is due, while this scans."""

    @cache
    def is_near(folder: str) -> bool:
        """A session may have changed to a folder below its project's, or may enter a work tree there."""
        other = _place_of(config, folder) if here.address else place(folder, None, None)
        shorter, longer = sorted((f"{here.folder}/", f"{other.folder}/"), key=len)
        return here.holds(other) or longer.startswith(shorter)

    fetch, index = Fetch(config), read_index(config)
    local = LocalScan(config, index, Scope(needs="blocked", is_wanted=is_near))
    if has_fetched(config, fetch, deadline):
        index = read_index(config)
    return Observation(config, index, local)


def _text(config: Config, fleet: Fleet, folder: str, here: Place, session: Actor) -> str:
    """A session that is resumed hears first if the carried work of its own task is missing."""

    def lacks_work(stop: ListedSession) -> bool:
        card = card_of(fleet.cards, party(stop), stop["stopped_at"])
        return bool(awaited.not_applied(config, fleet.marks, stop, card, folder))

    own, notice = card_of(fleet.cards, session, None), ""
    if own and owns(own, session) and (missing := awaited.not_applied(config, fleet.marks, None, own, folder)):
        notice = f"handoff: {awaited.notice(missing, shown_id(fleet, own['id']))}\n"
    waiting = [stop for stop in build_listing(fleet)["sessions"] if is_waiting(stop) and stop["id"] != session.session]
    if waiting and _was_started_by_handoff(config, fleet, own, session, folder):
        return notice.strip()  # it has its work, and the other stops are not its to offer
    warning, room = describe_remote(fleet.remote, fleet.now), MAX_LENGTH - len(notice)
    return (notice + briefing(waiting, here, fleet.now, warning, lacks_work, room)).strip()


def _was_started_by_handoff(config: Config, fleet: Fleet, own: Card | None, session: Actor, folder: str) -> bool:
    """Goes by the records, since a client's hooks may have another window's environment.

    A new session is not tied to its task yet, so it is known by its agent and its folder.
    """
    if own and is_open_task(own) and owns(own, session) and present_claim(own):
        return True
    from handoff.home import runs

    tied = {card["id"] for card in fleet.cards if owner_of(card).session}
    for run in runs.every(config):
        if run.agent == session.agent and runs.is_at_work(config, run):
            is_here = os.path.realpath(run.folder) == os.path.realpath(folder)
            if run.session == session.session or (is_here and not run.session and run.task not in tied):
                return True
    return False
