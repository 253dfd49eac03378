"""What a stopped session of Kimi Code was allowed to do, and whether its client is still at it."""

import glob
import os

from handoff.agents.jsonl import Record, Transcript, record
from handoff.agents.kimi.wire import TRANSCRIPT, retried, retry_time
from handoff.agents.scan import File, Scan
from handoff.base.times import MINUTE, moment
from handoff.formats.vocabulary import BLOCKING_REASONS, Permission, Standby

_RETRIES_WITHIN = 5 * MINUTE


def permission_of(path: str) -> Permission | None:
    """Its default mode asks before an edit only outside a git project, so that mode does not tell."""
    if _last(path, "plan_mode.enter", "plan_mode.exit", "plan_mode.cancel").get("type") == "plan_mode.enter":
        return "read"
    mode = _last(path, "permission.set_mode").get("mode")
    return "edit" if mode in ("yolo", "auto") else None


def standby(scan: Scan, file: File) -> Standby | None:
    """Its process leaves no sign, so a turn that waits to retry counts as asleep until that retry is overdue."""
    entry = _last(file.path, "turn.step.retrying", "turn.ended", "turn.prompt")
    if entry.get("type") != "turn.step.retrying":
        return None
    return "waiting" if scan.now < retry_time(entry, moment(entry.get("time")) or 0) + _RETRIES_WITHIN else None


def has_slept(root: str, session: str) -> bool:
    """A hook's payload does not name the transcript."""
    paths = glob.glob(os.path.join(glob.escape(root), "sessions", "*", glob.escape(session), TRANSCRIPT))
    return any(map(_has_slept, paths))


def _has_slept(path: str) -> bool:
    with Transcript(path) as transcript:
        for line in transcript.backward():
            if line.startswith(_starts("turn.prompt", "turn.ended")):
                break
            if line.startswith(_starts("turn.step.retrying")):
                entry = record(line)
                if retried(entry, moment(entry.get("time")) or 0).reason in BLOCKING_REASONS:
                    return True
    return False


def _starts(*types: str) -> tuple[bytes, ...]:
    return tuple(f'{{"type":"{name}"'.encode() for name in types)


def _last(path: str, *types: str) -> Record:
    starts = _starts(*types)
    with Transcript(path) as transcript:
        return record(next((line for line in transcript.backward(whole=True) if line.startswith(starts)), b""))
