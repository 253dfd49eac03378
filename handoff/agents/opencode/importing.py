"""Gives OpenCode a conversation: its own command imports a file in the shape of its export."""

import uuid

from handoff.agents.importing import Import, Imported, Importer, ImportFailed
from handoff.agents.jsonl import Record, embedded, string
from handoff.agents.opencode.parts import IMPORTED_AGENT
from handoff.base.times import stamp

_NO_USAGE = {"cost": 0, "tokens": {"input": 0, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}}}
_NO_MODEL = "imported"


def _run(job: Import) -> Imported:
    session, at = f"ses_{uuid.uuid4().hex[:26]}", int(job.at * 1000)
    title = f"New session - {stamp(job.at)}"  # as the client names one that has no title yet
    info: Record = {"id": session, "projectID": "global", "title": title, "time": {"created": at, "updated": at}}
    if job.version >= (2,):
        info |= {"location": {"directory": job.folder}, **_NO_USAGE}
        path = job.write("history.json", [{"info": info, "messages": _messages_for_v2(job, session)}])
        job.output_of("opencode", "session", "import", "--standalone", "--directory", job.folder, path)
    else:
        info |= {"slug": "handoff", "directory": job.folder, "version": ".".join(map(str, job.version))}
        path = job.write("history.json", [{"info": info, "messages": _messages_for_v1(job, session)}])
        if session not in job.output_of("opencode", "import", path):
            raise ImportFailed("it named no session")
    return Imported(session)


def _id_and_time(job: Import, session: str, number: int) -> tuple[str, int]:
    """Returns those of a message. Both sort before any that the client will make."""
    return f"msg_000000{number:06}{session[-14:]}", int(job.at * 1000) - len(job.messages) + number


def _messages_for_v1(job: Import, session: str) -> list[Record]:
    model = _configured_model(job)
    messages: list[Record] = []
    for number, message in enumerate(job.messages):
        id, at = _id_and_time(job, session, number)
        info: Record = {"id": id, "sessionID": session, "role": message.role, "agent": IMPORTED_AGENT}
        if message.role == "user":
            info |= {"time": {"created": at}, "model": model}
        else:
            info |= {"time": {"created": at, "completed": at}, "parentID": messages[-1]["info"]["id"], **_NO_USAGE}
            info |= {"providerID": _NO_MODEL, "modelID": _NO_MODEL, "mode": IMPORTED_AGENT, "finish": "stop"}
            info["path"] = {"cwd": job.folder, "root": job.folder}
        part = {"id": f"prt{id[3:]}", "sessionID": session, "messageID": id, "type": "text", "text": message.text}
        messages.append({"info": info, "parts": [part]})
    return messages


def _configured_model(job: Import) -> Record:
    """Version 1 goes on with the model that the last request names, and fails if there is no such model."""
    settings = embedded(job.output_of("opencode", "debug", "config"))
    provider, _, model = string(settings.get("model")).partition("/")
    if not model:
        raise ImportFailed("its settings name no `model`")
    return {"providerID": provider, "modelID": model}


def _messages_for_v2(job: Import, session: str) -> list[Record]:
    messages = []
    for number, message in enumerate(job.messages):
        id, at = _id_and_time(job, session, number)
        stored: Record = {"id": id, "type": message.role, "metadata": {"agent": IMPORTED_AGENT}}
        if message.role == "user":
            stored |= {"time": {"created": at}, "text": message.text}
        else:
            stored |= {"time": {"created": at, "completed": at}, "content": [{"type": "text", "text": message.text}]}
            stored |= {"agent": IMPORTED_AGENT, "model": {"providerID": _NO_MODEL, "id": _NO_MODEL}, "finish": "stop"}
        messages.append(stored)
    return messages


# In a terminal it sometimes drops the first prompt of a session that it resumes.
IMPORTER = Importer(_run, [(1, 19, 5), (2, 2, 5)], in_terminal=False)
