"""Finds the command, the folder and the account with which a session is resumed."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from handoff.agents import agent_named
from handoff.errors import HandoffError
from handoff.operations.scan.conversation import transcript_of
from handoff.operations.scan.observation import Observation
from handoff.operations.tasks.launch import Command
from handoff.rules import custody
from handoff.rules.refs import session_to_resume

if TYPE_CHECKING:
    from handoff.formats.results import Resumable


def resume(seen: Observation, ref: str) -> Resumable:
    session, card = session_to_resume(seen.fleet(), ref)
    if not session or not session.session:
        raise HandoffError(
            "NOT_RESUMABLE", "That task has no stopped session.", f"`handoff take {ref}` continues its work."
        )
    agent, id = session.agent, session.session
    hint = f"`handoff take {card['id'] if card else id}` continues its work in a new session."
    if session.host not in (None, seen.config.host):
        message = f"Only {agent} on {session.host} can resume that session, because its conversation is there."
        raise HandoffError("NOT_RESUMABLE", message, hint)
    if not (command := resume_command(seen, agent, id)):
        raise HandoffError("NOT_RESUMABLE", f"handoff knows no command that resumes that session of {agent}.", hint)
    refused = custody.refusal(card, session) if card else None
    warnings = [f"{refused.code}: {refused.message}"] if refused else []
    return {"command": command.words, "cwd": command.folder, "env": command.env, "warnings": warnings}


def resume_command(seen: Observation, agent: str, session: str) -> Command | None:
    """None unless the conversation is on this machine, and its client has such a command."""
    client, found = agent_named(agent), transcript_of(seen, agent, session)
    about = client.reader().about(found[0], session, found[1]) if found and client.resume else None
    if not found or not about or not about.resumable:
        return None
    folder = about.folders[0] if about.folders else os.getcwd()
    return Command([*client.resume, session], folder, client.variables_for(seen.config, found[0].root))
