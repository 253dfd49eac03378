"""`continue` as a command inside a client, such as `!handoff continue`. It has no terminal, so it takes nothing."""

from __future__ import annotations

import os
from contextlib import suppress

from handoff.agents import agent_named, title_of
from handoff.agents.detection import detect
from handoff.errors import HandoffError
from handoff.operations import unstopped
from handoff.operations.continuing import locating, offer, opening
from handoff.operations.continuing.plans import Plan, Wishes
from handoff.operations.scan.conversation import transcript_of
from handoff.operations.scan.observation import Observation
from handoff.rules.actors import Actor, parse


def calling_session(seen: Observation, wishes: Wishes) -> Actor | None:
    """Returns the session that runs this command, if an agent that needs a terminal would have none."""
    config = seen.config
    if wishes.is_headless or os.isatty(0) or os.isatty(1):
        return None
    for session in (parse(found, config.host) for found in detect(config.env)):
        if transcript_of(seen, session.agent, session.session or "") or locating.runs_us(agent_named(session.agent)):
            return session
    return None


def own_work(seen: Observation, session: Actor) -> str | None:
    """Returns the session's REF if it has stopped, or has another's work. A bare `continue` then means that."""
    with suppress(HandoffError):
        _, job = offer.job_of(seen, session)
        if job.owner == session and (job.stop or not job.is_only_a_stop):
            return session.full_name
    return None


def pass_on(seen: Observation, caller: opening.Caller, plan: Plan, wishes: Wishes, wait: bool) -> Plan:
    """Opens the same `continue` where the person is. Returns the plan, as a wait if the person has yet to run it."""
    config, job = seen.config, plan.job
    ref = job.name
    if job.is_unstopped or not job.is_task:
        ref = unstopped.short_ref(seen, job.owner)
    arguments = [ref, *wishes.as_options(wait, config.offline)]
    opened = opening.open_beside(config, caller, arguments, may_end=job.owner == caller.session)
    heir = plan.open_window or plan.option
    goal = f"Going on with {title_of(heir.agent)}" if heir and plan.action != "wait" else "Going on"
    return plan._replace(action=plan.action if opened.has_begun else "wait", reason=f"{goal}{opened.where}", at=None)
