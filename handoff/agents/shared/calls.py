"""Says which provider gave a session's replies and limits, where the client can use several."""

from collections.abc import Iterable

from handoff.agents.facts import ModelCall
from handoff.agents.table import Facts
from handoff.formats.vocabulary import ANY_PROVIDER, BLOCKING_REASONS


def provider_id(name: object) -> str:
    """A name that the client records, as one part of a provider's name."""
    return name.lower().replace("/", "-")[:40] if name and isinstance(name, str) else ANY_PROVIDER


def by_provider(calls: Iterable[ModelCall]) -> Facts:
    """`calls` come last first. It keeps each provider's last reply with each model, and its limits since."""
    replies: dict[tuple[str, str], ModelCall] = {}
    limits: dict[tuple[str, str, str | None], ModelCall] = {}
    last = None
    for call in calls:
        last = last or call.provider
        if call.answered:
            replies.setdefault((call.provider, call.model), call)
        elif (failure := call.failure) and failure.reason in BLOCKING_REASONS and not failure.unsure:
            is_over = not failure.model and any(provider == call.provider for provider, _ in replies)
            if not is_over:
                limits.setdefault((call.provider, failure.reason, failure.model), call)
    return {"provider": last, "calls": [*replies.values(), *limits.values()]} if last else {}
