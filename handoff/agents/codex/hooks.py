"""Which of Codex's hook events we use, and whether the user has approved them. We only ever read the approval."""

import hashlib
import json
import os
import re
import tomllib

from handoff.agents.installation import HookEntry, SettingsHooks
from handoff.agents.jsonl import mapping

# A limit fires PostModelRequest and not Stop. Versions without that event ignore it, and fire SessionEnd later.
_EVENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "call",
    "PostToolUse": "tool",
    "PostModelRequest": "request",
    "SessionEnd": "stop",
}


def _is_approved(file: str, entry: HookEntry) -> bool:
    """Codex ties an approval to the entry's position and to a digest of its definition (checked on 0.177.3)."""
    try:
        with open(os.path.join(os.path.dirname(file), "config.toml"), "rb") as config:
            states = mapping(mapping(tomllib.load(config).get("hooks")).get("state"))
    except (OSError, ValueError):
        return False
    label = re.sub("(?<=.)([A-Z])", r"_\1", entry.event).lower()
    definition = {"event_name": label, "hooks": [{"async": False, **entry.definition}]}
    text = json.dumps(definition, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    digest = f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"
    resolved = os.path.join(os.path.realpath(os.path.dirname(file)), os.path.basename(file))
    found = [mapping(states.get(f"{name}:{label}:{entry.group}:{entry.position}")) for name in (file, resolved)]
    return any(state.get("trusted_hash") == digest and state.get("enabled", True) for state in found)


HOOKS = SettingsHooks(
    "hooks.json",
    lambda root, env: _EVENTS,
    timeout=3,  # the most that it allows a SessionEnd hook
    windows_shells=("powershell", "cmd"),  # the session's shell, and cmd if it knows none
    is_approved=_is_approved,
    approval_note="Codex runs a hook only after you approve it, and asks again whenever one is changed or "
    'moves. Start `codex` and answer "Hooks need review".',
)
