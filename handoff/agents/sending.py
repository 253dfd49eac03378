"""When the request for a reply was sent. A reply that was under way when a limit was met says nothing of its end."""

from typing import Any

from handoff.base.times import MINUTE

_LONG_REPLY = 10 * MINUTE


def sent_after(error_at: float) -> float:
    """Returns when a retry was sent, if all that is known is that it followed an error. The index has whole seconds."""
    return error_at + 1


def sent_at(facts: dict[str, Any]) -> float:
    """Returns the earliest that the request for the last reply can have been sent, or 0 if there is no reply.

    A reader leaves `sent` out if `replied` is already the time of the request, and gives None if it found no request.
    """
    replied: float = facts.get("replied", 0)
    sent: float | None = facts.get("sent", replied)
    return max(0, replied - _LONG_REPLY) if sent is None else min(sent, replied)
