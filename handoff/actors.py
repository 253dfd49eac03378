"""Who acts: an agent's session, or a person."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from handoff.errors import HandoffError
from handoff.vocabulary import ACTOR

HUMAN = "human"
# The variable that only this client sets for its tools, and the one with its session. Several clients imitate
# CLAUDE_PROJECT_DIR and CLAUDE_SESSION_ID, so those prove nothing.
MARKERS = {
    "claude-code": ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID"),
    "codex": ("CODEX_THREAD_ID", "CODEX_THREAD_ID"),
    "codebuddy": ("CODEBUDDY_SESSION_ID", "CODEBUDDY_SESSION_ID"),
    "gemini": ("GEMINI_CLI", "GEMINI_SESSION_ID"),
    "opencode": ("OPENCODE", "OPENCODE_SESSION_ID"),
}


class Actor(NamedTuple):
    agent: str  # or HUMAN
    session: str | None  # or a person's name
    host: str | None  # None for an agent that was named but has not shown up yet

    def __str__(self) -> str:
        return f"{self.agent}:{self.session}" if self.session else self.agent

    @property
    def is_person(self) -> bool:
        return self.agent == HUMAN

    def is_exactly(self, other: "Actor") -> bool:
        return bool(self.session) and self[:2] == other[:2]

    def may_be(self, other: "Actor") -> bool:
        """Sessions tell agents apart. Where one is not known, hosts do; a person is the same on any."""
        if self.agent != other.agent:
            return False
        if self.session and other.session:
            return self.session == other.session
        return self.is_person or None in (self.host, other.host) or self.host == other.host


def named(text: str, host: str | None) -> Actor:
    agent, _, session = text.partition(":")
    return Actor(agent, session or None, host)


def parse(text: str, host: str | None, option: str = "--as") -> Actor:
    if not re.fullmatch(ACTOR, text):
        hint = "Write AGENT, AGENT:SESSION, human or human:NAME, without spaces."
        raise HandoffError("BAD_USAGE", f"{option}: {text[:80]!r} names nobody.", hint)
    return named(text, host)


def detect(env: Mapping[str, str]) -> list[str]:
    """More than one where an agent was started by another, and inherited its variables."""
    found = []
    for agent, (marker, session) in MARKERS.items():
        if env.get(marker):
            name = (
                "workbuddy" if agent == "codebuddy" and env.get("CODEBUDDY_HOST", "").startswith("workbuddy") else agent
            )
            found.append(f"{name}:{env[session]}" if env.get(session) else name)
    return found


def acting(given: str | None, env: Mapping[str, str], host: str) -> Actor:
    found = [given] if given is not None else detect(env)
    if len(found) != 1:
        cause = f"The environment is that of both {' and '.join(found)}." if found else "It is not known who is acting."
        raise HandoffError("ACTOR_REQUIRED", cause, "Add --as AGENT[:SESSION] or --as human[:NAME].")
    return parse(found[0], host)
