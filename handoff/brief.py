"""The brief for whoever continues a session's work. It is built from the index alone, with no model."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

from handoff.agents import ADAPTERS
from handoff.markdown import DATA_NOTICE, clue_lines, code, escape, status

if TYPE_CHECKING:
    from handoff.results import ListedSession


def brief(session: ListedSession, here: str) -> str:
    agent, host = session["agent"], session["host"]
    lines = [
        f"# {escape(session['title'])}",
        "",
        f"- Session: {code(f'{agent}/{host}/' + session['id'])}",
        f"- State: {status(session)}",
        *clue_lines(session),
        "",
        "## What you may do",
        "",
        "- Observe: anyone may read this." + ("" if host == here else f" The paths are on {code(host)}."),
        "- Take over: a new session can continue from these clues. Look at the files before you repeat any step.",
        f"- Resume: {_resume(session, here)}",
        "",
        DATA_NOTICE,
    ]
    return "\n".join(lines) + "\n"


def _resume(session: ListedSession, here: str) -> str:
    agent, host = session["agent"], session["host"]
    if host != here:
        return f"not from here. Only {code(agent)} on {code(host)} can continue the original session."
    if agent in ADAPTERS and session.get("access", {}).get("resume"):
        return f"in that folder, run {code(shlex.join([*ADAPTERS[agent].resume, session['id']]))}."
    return f"only {code(agent)} itself can continue the original session; handoff knows no command for that."
