"""Which entry of `model_providers` a thread used: the one in its first record, until its settings name another."""

import re

from handoff.agents.facts import Failure, ModelCall, Timeline
from handoff.agents.jsonl import LOOK_BACK, Transcript, mapping, records_with
from handoff.agents.shared.calls import by_provider, provider_id
from handoff.agents.table import Facts
from handoff.base.times import moment

HEAD = 2048  # the first record names a thread's parent, folder and provider within this many bytes
_first = re.compile(rb'"model_provider": ?"([^"\\]*)"').search
_later = re.compile(rb'"model_provider_id": ?"([^"\\]*)"').findall

Switches = list[tuple[float, str]]  # from when on which provider was used, the last first


def may_hold_limit(path: str) -> bool:
    with Transcript(path) as transcript:
        recent = transcript.tail(LOOK_BACK)
        return outlasts_replies(recent, read_switches(transcript, recent))


def outlasts_replies(recent: bytes, switches: Switches) -> bool:
    """Says whether a limit may stand in spite of a later reply: that of another provider, or of one model alone."""
    return len(switches) > 1 or b"usage limit for " in recent


def _has_switched(head: bytes, tail: bytes) -> bool:
    """Says whether a file's end names a provider that its start does not."""
    if b'"model_provider_id"' not in tail:
        return False
    named = _first(head)
    return not set(_later(tail)) <= {named and named[1]}


def read_switches(transcript: Transcript, recent: bytes) -> Switches:
    """`recent` is the file's end. Older versions put the instructions first, and the name far into the line."""
    head = transcript.read(0, HEAD)
    head = head if _first(head) else next(transcript.forward())
    named = _first(head)
    first = (0.0, provider_id(named and named[1].decode(errors="replace")))
    if not _has_switched(head, recent):
        return [first]
    found = []
    for entry in records_with(recent, b'"model_provider_id"'):
        settings = mapping(mapping(entry.get("payload")).get("thread_settings"))
        if "model_provider_id" in settings and (at := moment(entry.get("timestamp"))):
            found.append((at, provider_id(settings["model_provider_id"])))
    return [*found, first]


def after_switches(switches: Switches, timeline: Timeline) -> Facts:
    def call(step: Failure | float) -> ModelCall:
        at = step.at if isinstance(step, Failure) else step
        provider = next(name for since, name in switches if since <= at)
        return ModelCall(provider, "", None, step) if isinstance(step, Failure) else ModelCall(provider, "", at)

    return by_provider(map(call, reversed(timeline)))
