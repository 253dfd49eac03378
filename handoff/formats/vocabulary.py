"""Names and limits of the format that the fast paths need without loading the models."""

import re
from typing import Literal

from handoff.errors import HandoffError

FORMAT_VERSION = 1

BLOCKING_REASONS = ("usage_limit", "billing")
UNFINISHED_REASONS = ("rate_limit", "overloaded", "auth", "error", "interrupted", "open_tasks", "manual")
NOT_STOPPED = "not_stopped"  # the reason of a session that was named without having stopped. No snapshot has one
ANY_PROVIDER = "*"  # stands for a provider, or a part of its name, that the client does not record
UNRECOGNISED = "unrecognised_error"  # among an account's limits, a refusal that may or may not be one
WINDOWS = ("five_hour", "daily", "weekly", "monthly")  # the periods that a usage limit or a budget is counted over

# What a session may do with nobody there, the least first: only read; what the user's own rules allow; also edit
# the project's files.
Permission = Literal["read", "edit"]
# What a client is still doing with a stopped session: it will go on by itself, or a person has typed in it.
Standby = Literal["waiting", "in_use"]

# Agent and host names become paths, and ids appear in commands, so none may hold a separator or start with a dash.
PROMPT_WORD = "{prompt}"  # in a command of `config.yaml`, it stands for the line that names the brief's file
SLUG = r"[a-z0-9](?:[a-z0-9._-]{0,62}[a-z0-9])?"
HOST = r"[A-Za-z0-9](?:[A-Za-z0-9._-]{0,62}[A-Za-z0-9])?"
SESSION_ID = r"[A-Za-z0-9][A-Za-z0-9._:-]{0,127}"
ACTOR = rf"(?:human(?::[^\s:/]{{1,64}})?|{SLUG}(?::{SESSION_ID})?)"
TIME = (
    r"(?:19[7-9][0-9]|2[0-8][0-9]{2})-[0-9]{2}-[0-9]{2}[T ](?:[01][0-9]|2[0-3]):[0-5][0-9]"
    r"(?::[0-5][0-9](?:\.[0-9]{1,9})?)?(?:Z| ?[+-](?:[01][0-9]|2[0-3])(?::?[0-5][0-9])?)"
)

CARRY_REFS = "refs/handoff/carry"
CHECKOUTS = "checkouts"

HistoryOutcome = Literal["resumed", "taken_over", "dismissed", "expired", "open"]  # of a blockage

MAX_BYTES = 8 * 1024 * 1024
MAX_DEPTH = 32
MAX_SESSIONS = 5000


def require_agent_name(agent: str) -> None:
    if not re.fullmatch(SLUG, agent):
        hint = "Use lower-case letters, digits and dashes, as in my-agent."
        raise HandoffError("BAD_USAGE", f"{agent[:80]!r} cannot name an agent.", hint)
