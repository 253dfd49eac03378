"""Gives Gemini CLI a conversation: it starts a new chat from a session file."""

import uuid

from handoff.agents.gemini.chat import IMPORTED_ID
from handoff.agents.importing import Import, Imported, Importer, Message
from handoff.agents.jsonl import Record
from handoff.base.times import stamp


def _run(job: Import) -> Imported:
    at = stamp(job.at)
    chat = {
        "sessionId": str(uuid.uuid4()),
        "projectHash": "handoff",
        "startTime": at,
        "lastUpdated": at,
        "messages": [_stored(message, at) for message in job.messages],
    }
    return Imported(None, ["--session-file", job.write("history.json", [chat])])


def _stored(message: Message, at: str) -> Record:
    kind = "user" if message.role == "user" else "gemini"
    return {"id": IMPORTED_ID + uuid.uuid4().hex, "timestamp": at, "type": kind, "content": [{"text": message.text}]}


# In a terminal it sends the first prompt before it has loaded the history (seen in 0.72.0).
IMPORTER = Importer(_run, [(0, 72, 0)], in_terminal=False)
