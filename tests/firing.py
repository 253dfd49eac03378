"""Fires the commands that `hooks install` wrote, as a client would."""

import json
import sys
from pathlib import Path

PAYLOADS = Path(__file__).parent / "hook" / "payloads"
FILES = {"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json"}
PYTHON = json.dumps(sys.executable)[1:-1]  # as it stands in the settings
SHELLS = {"claude-code": "sh", "codex": "cmd"}  # on Windows


def recorded(name):
    """Payloads that a real client sent."""
    text = (PAYLOADS / name).read_text(encoding="utf-8")
    return [json.loads(line) for line in text.splitlines()] if name.endswith(".jsonl") else [json.loads(text)]


def settings(home, agent):
    return json.loads((home.path / FILES[agent]).read_text(encoding="utf-8"))


def fire(home, agent, event, payload=None, status=0, **fields):
    installed = settings(home, agent)
    entry = installed[event] if event == "statusLine" else installed["hooks"][event][-1]["hooks"][0]
    if not isinstance(payload, str):
        payload = json.dumps({"session_id": "new", "cwd": "/work/shop", **(payload or {}), **fields})
    return home.run_line(entry["command"], SHELLS[agent], input=payload, status=status)


def context(home, agent, event, payload=None, **fields):
    """What the hook tells the model."""
    output = fire(home, agent, event, payload, **fields).stdout
    if not output:
        return ""
    told = json.loads(output)["hookSpecificOutput"]
    assert told["hookEventName"] == event
    return told["additionalContext"]
