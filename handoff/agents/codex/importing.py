"""Gives Codex a conversation: its app server starts a thread and injects the messages, with no model request."""

import json
import subprocess
import uuid
from collections.abc import Iterable, Iterator
from itertools import pairwise

from handoff import __version__
from handoff.agents.codex.rollout import IMPORTED_CALL, IMPORTED_ID
from handoff.agents.codex.terms import trusts
from handoff.agents.importing import Import, Imported, Importer, ImportFailed, Message
from handoff.agents.jsonl import Record, mapping, record, string
from handoff.agents.terms import project_folders

_OTHER_MODELS = frozenset(("-p", "--profile", "--oss", "--local-provider"))  # these choose a model too


def _run(job: Import) -> Imported:
    with job.process("codex", "app-server", *_overrides(job)) as server:
        _call(server, "initialize", {"clientInfo": {"name": "handoff", "version": __version__}})
        if job.in_terminal:
            _require_trust(server, job.folder)
        # The thread gets the server's folder. A request that named it could make Codex trust it.
        thread = string(mapping(_call(server, "thread/start", {}).get("thread")).get("id"))
        _call(server, "thread/inject_items", {"threadId": thread, "items": list(_items(job.messages))})
        server.communicate()  # it holds the thread's lock until it has exited
    return Imported(thread)


def _require_trust(server: subprocess.Popen[bytes], folder: str) -> None:
    """In a terminal a thread keeps the rights of its start, also if the person then trusts the folder (0.177.4)."""
    if not trusts(mapping(_call(server, "config/read", {}).get("config")), project_folders(folder)):
        raise ImportFailed("it does not trust this folder yet, and would keep the session read-only")


def _overrides(job: Import) -> list[str]:
    """Returns the run's settings and its model as options of the server.

    It would otherwise start the MCP servers that they switch off. A thread that begins with another model than the
    run's is first sent to that one, to be compacted (seen in 0.177.4).
    """
    words = [part for word in job.options for part in (word.split("=", 1) if word.startswith("--") else [word])]
    if not _OTHER_MODELS.isdisjoint(words):
        raise ImportFailed("its app server takes no profile and no local provider")
    settings = [value for flag, value in pairwise(words) if flag in ("-c", "--config")]
    settings += [f"model={json.dumps(value)}" for flag, value in pairwise(words) if flag in ("-m", "--model")]
    return [word for setting in settings for word in ("-c", setting)]


def _call(server: subprocess.Popen[bytes], method: str, params: Record) -> Record:
    assert server.stdin and server.stdout
    server.stdin.write(json.dumps({"id": method, "method": method, "params": params}).encode() + b"\n")
    server.stdin.flush()
    reply = next((reply for reply in map(record, server.stdout) if reply.get("id") == method), {})
    if "result" not in reply:
        raise ImportFailed(f"its app server did not accept `{method}`")
    return mapping(reply["result"])


def _items(messages: Iterable[Message]) -> Iterator[Record]:
    for message in messages:
        if message.text:
            yield _item(message)
        if call := message.call:
            id = IMPORTED_CALL + uuid.uuid4().hex
            yield {"type": "function_call", "call_id": id, "name": call.tool, "arguments": json.dumps(call.arguments)}
            yield {"type": "function_call_output", "call_id": id, "output": call.result}


def _item(message: Message) -> Record:
    content = [{"type": "input_text" if message.role == "user" else "output_text", "text": message.text}]
    for picture in message.pictures:
        content.append({"type": "input_image", "image_url": f"data:{picture.media_type};base64,{picture.data}"})
    return {"type": "message", "id": IMPORTED_ID + uuid.uuid4().hex, "role": message.role, "content": content}


IMPORTER = Importer(_run, [(0, 177, 3)], takes_pictures=True, takes_calls=True)
