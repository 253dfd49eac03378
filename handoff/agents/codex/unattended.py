"""What a stopped thread of Codex was allowed to do, and whether its client is still at it."""

import os

from handoff.agents.codex.rollout import event_of
from handoff.agents.jsonl import Transcript, mapping, record, string
from handoff.agents.scan import Scan
from handoff.base import system
from handoff.formats.vocabulary import Permission

_WRITING = ("workspace-write", "danger-full-access")


def permission_of(path: str) -> Permission | None:
    """By the last turn. Under the approval policy `untrusted` it asks before each edit, whatever its sandbox."""
    with Transcript(path) as transcript:
        entries = (record(line) for line in transcript.backward(whole=True) if b'"turn_context"' in line)
        turn = next((mapping(entry.get("payload")) for entry in entries if entry.get("type") == "turn_context"), {})
    if not (sandbox := string(mapping(turn.get("sandbox_policy")).get("type"))):
        return None
    if sandbox not in _WRITING or mapping(turn.get("collaboration_mode")).get("mode") == "plan":
        return "read"
    return "read" if turn.get("approval_policy") == "untrusted" else "edit"


def ends_turn(line: bytes) -> bool:
    return event_of(record(line)) in ("end", "abort")


def is_loaded(scan: Scan, thread: str) -> bool | None:
    """None where there is no lock file to ask."""
    return system.is_locked(os.path.join(scan.root, "thread-writer-locks", f"{thread}.lock"))
