"""What the scan and the events both read from OpenCode's rows."""

from collections.abc import Iterable

from handoff.agents.jsonl import Record, string

# The same file holds the user's credentials, in tables that the connection is not allowed to read.
TABLES = ("session", "message", "part", "todo", "session_v2", "session_message", "sqlite_master")
EDITORS = ("write", "edit", "multiedit", "patch", "apply_patch")

# The messages that handoff imports name this agent. A fork gives them new ids, and keeps that.
IMPORTED_AGENT = "handoff-import"
NOT_IMPORTED = f"""CASE WHEN json_valid(data)
    THEN coalesce(json_extract(data, '$.metadata.agent'), json_extract(data, '$.agent'))
    END IS NOT '{IMPORTED_AGENT}'"""

# A shell command that the person ran is stored as a request with this text, and an answer that no model gave.
NOT_A_SHELL_COMMAND = """NOT EXISTS (
    SELECT 1 FROM part WHERE part.message_id IN (
        message.id, CASE WHEN json_valid(message.data) THEN json_extract(message.data, '$.parentID') END
    ) AND length(part.data) < 200 AND part.data LIKE '%"The following tool was executed by the user"%synthetic%')"""


def request(parts: Iterable[Record]) -> str:
    """What was typed in a message of the user's. Attached files and reminders are `synthetic` parts."""
    texts = []
    for part in parts:
        if part.get("type") == "subtask" and part.get("command"):
            texts.append(f"/{part['command']}")
        elif part.get("type") == "text" and not part.get("synthetic") and not part.get("ignored"):
            texts.append(string(part.get("text")))
    return unquoted("\n".join(texts).strip())


def unquoted(text: str) -> str:
    """`opencode run` puts a prompt with spaces in quotes, and escapes those inside it."""
    quoted = len(text) > 1 and text[0] == text[-1] == '"' and '"' not in text[1:-1].replace('\\"', "")
    return text[1:-1].replace('\\"', '"') if quoted else text
