"""What the scan and the events both read from OpenCode's rows."""

from collections.abc import Iterable

from handoff.agents.shared.jsonl import Record, string

# The same file holds the user's credentials, in tables that the connection is not allowed to read.
TABLES = ("session", "message", "part", "todo")
EDITORS = ("write", "edit", "multiedit", "patch", "apply_patch")


def request(parts: Iterable[Record]) -> str:
    """What was typed in a message of the user's. Attached files and reminders are `synthetic` parts."""
    texts = []
    for part in parts:
        if part.get("type") == "subtask" and part.get("command"):
            texts.append(f"/{part['command']}")
        elif part.get("type") == "text" and not part.get("synthetic") and not part.get("ignored"):
            texts.append(string(part.get("text")))
    text = "\n".join(texts).strip()
    # `opencode run` puts a prompt with spaces in quotes, and escapes those inside it.
    quoted = len(text) > 1 and text[0] == text[-1] == '"' and '"' not in text[1:-1].replace('\\"', "")
    return text[1:-1].replace('\\"', '"') if quoted else text
