"""Gives Claude Code a conversation: it forks a transcript that lies outside its folders."""

import uuid

from handoff.agents.claude_code.requests import IMPORTED_ID
from handoff.agents.importing import Import, Imported, Importer, Message
from handoff.agents.jsonl import Record
from handoff.base.times import stamp


def _run(job: Import) -> Imported:
    records: list[Record] = []
    parent = None
    for message in job.messages:
        id = IMPORTED_ID + str(uuid.uuid4())[len(IMPORTED_ID) :]
        records.append(
            {
                "type": message.role,
                "uuid": id,
                "parentUuid": parent,
                "timestamp": stamp(job.at),
                "message": {"role": message.role, "content": _content(message)},
            }
        )
        parent = id
    return Imported(job.write("history.jsonl", records), ["--fork-session"])


def _content(message: Message) -> list[Record]:
    content: list[Record] = [{"type": "text", "text": message.text}]
    for picture in message.pictures:
        source = {"type": "base64", "media_type": picture.media_type, "data": picture.data}
        content.append({"type": "image", "source": source})
    return content


IMPORTER = Importer(_run, [(2, 1, 358)], takes_pictures=True)
