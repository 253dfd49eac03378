"""Finds the command, the folder and the account with which a session is resumed."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from handoff.agents import agent_named, title_of
from handoff.errors import HandoffError
from handoff.operations.scan.conversation import transcript_of
from handoff.operations.scan.observation import Observation
from handoff.operations.tasks import files
from handoff.operations.tasks.launch import Command
from handoff.rules import custody
from handoff.rules.actors import Actor
from handoff.rules.listing import party
from handoff.rules.refs import session_to_resume

if TYPE_CHECKING:
    from handoff.formats.model import Project, StoppedSession
    from handoff.formats.results import Resumable


def resume(seen: Observation, ref: str) -> Resumable:
    session, card = session_to_resume(seen.fleet(), ref)
    if not session or not session.session:
        raise HandoffError(
            "NOT_RESUMABLE", "That task has no stopped session.", f"`handoff take {ref}` continues its work."
        )
    agent, id, title = session.agent, session.session, title_of(session.agent)
    hint = f"`handoff take {card['id'] if card else id}` continues its work in a new session."
    if session.host not in (None, seen.config.host):
        message = f"Only {title} on {session.host} can resume that session, because its conversation is there."
        raise HandoffError("NOT_RESUMABLE", message, hint)
    if not (command := resume_command(seen, agent, id)):
        raise HandoffError("NOT_RESUMABLE", f"handoff knows no command that resumes that session of {title}.", hint)
    refused = custody.refusal(card, session, title_of(card["owner"])) if card else None
    warnings = [f"{refused.code}: {refused.message}"] if refused else []
    return {"command": command.words, "cwd": command.folder, "env": command.env, "warnings": warnings}


def resume_command(seen: Observation, agent: str, session: str) -> Command | None:
    """None unless the conversation is on this machine, and its client can resume it where its project is now.

    If the project is nowhere to be found, the command names the folder that is gone.
    """
    client, found = agent_named(agent), transcript_of(seen, agent, session)
    about = client.reader().about(found[0], session, found[1]) if found and client.resume else None
    if not found or not about or not about.resumable:
        return None
    recorded = about.folders[0] if about.folders else os.getcwd()
    command = Command([*client.resume, session], recorded, client.variables_for(seen.config, found[0].root))
    folder = _folder_now(seen, Actor(agent, session, seen.config.host), recorded)
    if folder == recorded or not (folder or os.path.isdir(recorded)):
        return command
    options = client.options_to_resume_in(folder) if folder else None
    if not folder or options is None or seen.config.excludes(folder):
        return None
    return Command([*client.resume, *options, session], folder, command.env, options)


def _folder_now(seen: Observation, session: Actor, recorded: str) -> str | None:
    """A session that has gone on since its stop is known by the stop that its task keeps."""
    config, snapshot = seen.config, seen.local.snapshots.get(session.agent)
    own = [stop for stop in snapshot["sessions"] if stop["id"] == session.session] if snapshot else []
    stops: list[StoppedSession] = [{**stop, "agent": session.agent, "host": config.host} for stop in own]
    stops += [card["session"] for card in seen.index.cards if "session" in card and party(card["session"]) == session]
    if not stops or (not own and stops[0]["cwd"] != recorded):
        return recorded
    wanted: Project = {**files.project_of(stops[0]), "folder": recorded}
    return files.own_folder(config, wanted) or files.replacement(
        config, wanted, stops[0].get("clues", {}).get("branch")
    )
