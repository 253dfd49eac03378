"""Finds out from the environment which agent is running us."""

from collections.abc import Mapping

from handoff.actors import Actor, parse
from handoff.errors import HandoffError

# The variable that only this client sets for its tools, and the one with its session. Several clients imitate
# CLAUDE_PROJECT_DIR and CLAUDE_SESSION_ID, so those prove nothing.
MARKERS = {
    "claude-code": ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID"),
    "codex": ("CODEX_THREAD_ID", "CODEX_THREAD_ID"),
    "codebuddy": ("CODEBUDDY_SESSION_ID", "CODEBUDDY_SESSION_ID"),
    "gemini": ("GEMINI_CLI", "GEMINI_SESSION_ID"),
    "opencode": ("OPENCODE", "OPENCODE_SESSION_ID"),
}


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
