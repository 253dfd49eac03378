"""Gives Copilot CLI a conversation, through `copilot sessions import`."""

import uuid

from handoff.agents.importing import Import, Imported, Importer, ImportFailed
from handoff.agents.jsonl import Record, embedded, string
from handoff.base.times import stamp


def _run(job: Import) -> Imported:
    at, name = stamp(job.at), f"handoff-{uuid.uuid4()}"
    records: list[Record] = [{"type": "session", "version": 1, "externalId": name, "createdAt": at, "cwd": job.folder}]
    for number, message in enumerate(job.messages):
        content = [{"type": "text", "text": message.text}]
        records.append(
            {"type": "message", "id": str(number), "timestamp": at, "role": message.role, "content": content}
        )
    path = job.write("history.jsonl", records)
    report = job.output_of("copilot", "sessions", "import", path, "--working-directory", job.folder, "--output", "json")
    if not (session := string(embedded(report).get("sessionId"))):
        raise ImportFailed("it named no session")
    return Imported(session)


IMPORTER = Importer(_run, [(1, 0, 102)])
