"""Gives Claude Code a conversation: it forks a transcript that lies outside its folders."""

import uuid
from collections.abc import Iterable, Iterator

from handoff.agents.claude_code.requests import IMPORTED_ID
from handoff.agents.importing import Import, Imported, Importer, Message
from handoff.agents.jsonl import Record
from handoff.base.times import stamp


def _run(job: Import) -> Imported:
    records: list[Record] = []
    parent = None
    for role, content in _contents(job.messages):
        id = IMPORTED_ID + str(uuid.uuid4())[len(IMPORTED_ID) :]
        records.append(
            {
                "type": role,
                "uuid": id,
                "parentUuid": parent,
                "timestamp": stamp(job.at),
                "message": {"role": role, "content": content},
            }
        )
        parent = id
    return Imported(job.write("history.jsonl", records), ["--fork-session"])


def _contents(messages: Iterable[Message]) -> Iterator[tuple[str, list[Record]]]:
    """Yields each record's role and content. A call's result is a record of the user's."""
    for message in messages:
        if not message.call:
            yield message.role, _content(message)
            continue
        id = f"toolu_{uuid.uuid4().hex}"
        call = {"type": "tool_use", "id": id, "name": message.call.tool, "input": message.call.arguments}
        yield "assistant", [*_content(message), call]
        yield "user", [{"type": "tool_result", "tool_use_id": id, "content": message.call.result}]


def _content(message: Message) -> list[Record]:
    content: list[Record] = [{"type": "text", "text": message.text}] if message.text else []
    for picture in message.pictures:
        source = {"type": "base64", "media_type": picture.media_type, "data": picture.data}
        content.append({"type": "image", "source": source})
    return content


IMPORTER = Importer(_run, [(2, 1, 358)], takes_pictures=True, takes_calls=True)
