"""What a stopped session of Claude Code was allowed to do, and whether its client is still at it."""

from handoff.agents.claude_code.requests import request_in
from handoff.agents.jsonl import Transcript, record, string
from handoff.agents.scan import File, Scan
from handoff.agents.shared import projects
from handoff.formats.vocabulary import Permission, Standby

_MODES: dict[str, Permission] = {"acceptEdits": "edit", "auto": "edit", "bypassPermissions": "edit"}


def permission_of(path: str) -> Permission | None:
    """Each prompt names the mode, and so does a record that is written when the mode changes."""
    with Transcript(path) as transcript:
        entries = (record(line) for line in transcript.backward(whole=True) if b'"permissionMode"' in line)
        modes = (string(entry.get("permissionMode")) for entry in entries if not entry.get("isSidechain"))
        return _MODES.get(mode, "read") if (mode := next(filter(None, modes), "")) else None


def standby(scan: Scan, session: str, file: File) -> Standby | None:
    """By the last notice or prompt after the error. A closed client forgets that it was set to continue."""
    if not projects.may_be_open(scan, session):
        return None
    with Transcript(file.path) as transcript:
        for entry in map(record, transcript.backward()):
            notice = string(entry.get("content")).lower() if entry.get("subtype") == "informational" else ""
            if entry.get("type") == "assistant" or "automatic continue cancelled" in notice:
                break
            if "continue automatically" in notice or "continuing automatically" in notice:
                return "waiting"
            if request_in(entry):
                return "in_use"
    return None
