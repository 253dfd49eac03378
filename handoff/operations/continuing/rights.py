"""What a headless run may do: the permission that follows from the stopped sessions, and the terms that hold it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from handoff.agents import agent_named
from handoff.agents.agent import Agent
from handoff.agents.terms import HeadlessStart, Terms
from handoff.errors import HandoffError
from handoff.home import runs
from handoff.operations.continuing.jobs import Job
from handoff.operations.install import successors
from handoff.operations.scan.conversation import transcript_of
from handoff.operations.scan.observation import Observation
from handoff.operations.tasks.launch import Command
from handoff.rules import custody
from handoff.rules.actors import Actor

if TYPE_CHECKING:
    from handoff.formats.vocabulary import Permission

UNFIT = "AGENT_UNFIT"


def start_of(seen: Observation, job: Job, agent: Agent, session: Actor | None, place: Command) -> HeadlessStart:
    """Returns how a headless run starts. It may edit only if each session that counts could do so without asking."""
    known = _permissions(seen, job)
    permission: Permission = "edit" if set(known.values()) == {"edit"} else "read"
    start = successors.start_in(seen.config, agent, place.folder, place.env, permission)
    if agent.model_option in place.options:
        start = start._replace(args=_without_model(agent, start.args))
    if session and session.session and (found := transcript_of(seen, agent.name, session.session)):
        start = start._replace(resumed=(session.session, found[1]))
    if start.permission and known == {session: None} and agent.edits_by_its_settings(start):
        return start._replace(permission="edit")
    return start


def _without_model(agent: Agent, args: Sequence[str]) -> list[str]:
    """Returns a folder's `args` without their model, since the one that the person has just named comes first."""
    flags = agent.model_option, "-m"
    pairs = zip(["", *args], args, strict=False)
    return [word for before, word in pairs if before not in flags and word.partition("=")[0] not in flags]


def terms_of(seen: Observation, agent: Agent, start: HeadlessStart) -> Terms:
    """Returns all its options, the user's last, and its variables. It refuses an agent that is not fit to start."""
    if found := successors.obstacle(seen, agent, start):
        raise HandoffError(UNFIT, found.cause, found.cure)
    held = agent.terms(start) if start.permission else Terms()
    for_folder = [option for option in agent.options_for_folder(start) if option not in start.args]
    return held._replace(options=[*held.options, *for_folder, *start.args])


def warnings_about(agent: Agent, start: HeadlessStart) -> list[str]:
    warnings = []
    if start.permission == "read":
        cause = "the stopped session is not known to have been allowed to"
        warnings.append(f"{agent.title} may not edit files, because {cause}.")
    if caveat := successors.caveat_of(agent, start):
        warnings.append(caveat)
    return warnings


def _permissions(seen: Observation, job: Job) -> dict[Actor, Permission | None]:
    """Returns those of the sessions in which a person set them: the first, and the last unless we started it headless.

    What a person allowed on this machine is not narrowed by a session on another, whose mode cannot be read.
    """
    is_ours = any(not run.in_terminal and run.epoch == job.card["epoch"] for run in job.runs)
    sessions = [custody.origin_of(job.card)]
    if job.owner.session and not is_ours:
        sessions.append(job.owner)
    here = [session for session in sessions if session.host == seen.config.host]
    known = {session: _permission_of(seen, session) for session in here or sessions}
    if job.is_new or runs.began_with_prompt(job.runs):  # only this machine's own record can say so
        known[sessions[0]] = "edit"
    return known


def _permission_of(seen: Observation, session: Actor) -> Permission | None:
    id = session.session or ""
    if session.host != seen.config.host or not (found := transcript_of(seen, session.agent, id)):
        return None
    return agent_named(session.agent).permission_of(id, found[1])
