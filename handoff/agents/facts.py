"""What a reader says of a transcript's ending, and the types that it says it with.

The facts that the scan itself reads are `stop`, `limit` and `refusal`, each a `Failure`; `open`, for a turn that has
not ended; `replied` and `sent`, the times of the last reply and of its request; and `provider`, `model` and `calls`.
"""

from collections.abc import Sequence
from typing import NamedTuple

from handoff.agents.table import Facts
from handoff.base.times import MINUTE
from handoff.formats.vocabulary import ANY_PROVIDER, BLOCKING_REASONS

USERS_RULE = "config.yaml: errors, row"  # with a number, the name of a rule that the user wrote
_LONG_REPLY = 10 * MINUTE


class Failure(NamedTuple):
    """Why a turn ended early. With a model, the limit holds for that model alone."""

    reason: str
    at: float
    resets_at: float | None = None
    model: str | None = None
    window: str | None = None  # one of `WINDOWS`, only where the client or the provider states it
    rule: str | None = None  # what gave the reason, where an error did
    said: str = ""  # that error's text, which is never published
    unsure: bool = False  # a refusal that may or may not be a limit; the reason is then only the likeliest
    provider: str = ANY_PROVIDER  # `Scan.witness` fills in these two
    requested_model: str = ""

    @property
    def is_refusal(self) -> bool:
        """Whether it keeps the agent from being clear without being a known limit."""
        return self.unsure or self.reason == "auth"

    @property
    def is_by_users_rule(self) -> bool:
        return (self.rule or "").startswith(USERS_RULE)


class ModelCall(NamedTuple):
    """A request to a model: when it was sent if it was answered, or else how it failed."""

    provider: str
    model: str
    answered: float | None
    failure: Failure | None = None


def note_error(facts: Facts, failure: Failure) -> None:
    """For a reader that walks back through errors: keeps the latest limit, and the latest other refusal.

    A refusal that the user's rule explains is kept too, since it may have been published before there was that rule.
    """
    if failure.reason in BLOCKING_REASONS and not failure.unsure:
        facts.setdefault("limit", failure)
    elif failure.is_refusal or failure.is_by_users_rule:
        facts.setdefault("refusal", failure)


Timeline = list[Failure | float]  # a session's limits and the times of its replies, in order


class Window(NamedTuple):
    """How much of a usage window was spent, in percent."""

    used: float
    minutes: int | None
    resets_at: float | None
    seen_at: float


class About(NamedTuple):
    """What a client records about a session, beside its conversation."""

    title: str  # empty unless a person or the client gave it one
    folders: Sequence[str]  # the project first, then any other folder that the session ran in
    plans: Sequence[str] = ()  # those that the client keeps for it
    branch: str | None = None
    repository: str | None = None
    head: str | None = None
    named: bool = False  # whether a person gave it that title
    resumable: bool = True


def sent_after(error_at: float) -> float:
    """Returns when a retry was sent, if all that is known is that it followed an error. The index has whole seconds."""
    return error_at + 1


def sent_at(facts: Facts) -> float:
    """Returns the earliest that the request for the last reply can have been sent, or 0 if there is no reply.

    A reply that was under way when a limit was met says nothing of that limit's end. A reader leaves `sent` out if
    `replied` is already the time of the request, and gives None if it found no request.
    """
    replied: float = facts.get("replied", 0)
    sent: float | None = facts.get("sent", replied)
    return max(0, replied - _LONG_REPLY) if sent is None else min(sent, replied)
