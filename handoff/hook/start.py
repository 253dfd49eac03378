"""The session-start hook: a fresh scan, and a briefing. Committing is left to the worker."""

import os

from handoff.agents import project
from handoff.agents.agent import Agent
from handoff.agents.payload import Payload
from handoff.home import hook_log, wakeup
from handoff.home.config import Config
from handoff.home.places import Places
from handoff.operations.scan.freshness import Fetch
from handoff.operations.scan.observation import look_for_blocked
from handoff.rules.briefing import Project, briefing


def briefing_for(places: Places, agent: Agent, payload: Payload, deadline: float) -> str:
    try:
        # After a compaction the session has already been told, and a subagent has no user to offer work to.
        if payload.get("source") == "compact" or payload.get("agent_id"):
            return ""
        cwd = payload.get("cwd") or places.env.get(agent.project_variable)
        folder = cwd if isinstance(cwd, str) and cwd else os.getcwd()
        here = Project(folder, project.work_tree(folder), project.repository(folder))
        fetch = Fetch(config := Config(places.env))
        return briefing(look_for_blocked(config, fetch, deadline).fleet(), here, payload.get("session_id"))
    finally:
        try:
            wakeup.wake(places)
        except OSError as error:  # a full disk must not cost the briefing
            hook_log.log(places, wakeup.WORKER, "start", error)
