"""One session's rows and log lines, masked, for `handoff explain --case`."""

import json
import os
import re
import sqlite3
from contextlib import closing

from handoff.agents.jsonl import Record, embedded, mapping, string
from handoff.agents.opencode.failures import logged_errors
from handoff.agents.opencode.parts import TABLES
from handoff.agents.opencode.waits import noted_wait
from handoff.agents.shared.database import read_only
from handoff.agents.shared.mask import Mask
from handoff.home.places import Places

_MESSAGES = "SELECT id FROM message WHERE session_id = :id ORDER BY time_created DESC, id DESC LIMIT :last"
_ROWS = {
    "session": "id = :id",
    "message": f"id IN ({_MESSAGES}) ORDER BY id",
    "part": f"message_id IN ({_MESSAGES}) ORDER BY id",
    "todo": "session_id = :id",
    "session_v2": "id = :id",
    "session_message": "session_id = :id ORDER BY seq DESC LIMIT :last",
}


def masked(path: str, session: str, mask: Mask) -> bytes | None:
    if path.endswith(".log"):
        return _log(path, session, mask)
    if path.endswith("waits.json"):
        return _wait(path, session, mask)
    return _database(path, session, mask) if path.endswith(".db") else None


def _wait(path: str, session: str, mask: Mask) -> bytes:
    """`path` is the `path_of_waits` of the home that has noted the wait."""
    home = os.path.dirname(os.path.dirname(path))
    wait = noted_wait(Places({"HANDOFF_HOME": home}, dry_run=True), session)
    wait["message"] = mask.text(wait["message"], may_be_error=True)
    return json.dumps({session: wait}).encode()


def _database(path: str, session: str, mask: Mask) -> bytes:
    """A new one: the client's also holds credentials and other sessions."""
    with read_only(path, TABLES) as original, closing(sqlite3.connect(":memory:")) as copy:
        present = {name for (name,) in original.execute("SELECT name FROM sqlite_master")}
        for table, wanted in (each for each in _ROWS.items() if each[0] in present):
            rows = original.execute(f"SELECT * FROM {table} WHERE {wanted}", {"id": session, "last": mask.last})
            columns = [json.dumps(column[0]) for column in rows.description]
            copy.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
            cells = ([_cell(column, cell, mask) for column, cell in dict(row).items()] for row in rows)
            copy.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", cells)
        copy.commit()
        return copy.serialize()


def _cell(column: str, cell: object, mask: Mask) -> object:
    if not isinstance(cell, str):
        return None if isinstance(cell, bytes) else cell
    if record := embedded(cell):
        return json.dumps(_with_error_bodies(record, mask.value(record), mask))
    return mask.value({column: cell})[column] if column in ("type", "status") else mask.text(cell)


def _with_error_bodies(original: Record, masked: Record, mask: Mask) -> Record:
    """The mask takes every `response` for a tool's, and empties it. In OpenCode 2 an error has one too."""
    for before, after in (original, masked), (mapping(original.get("retry")), mapping(masked.get("retry"))):
        if body := string(mapping(mapping(before.get("error")).get("response")).get("body")):
            after["error"]["response"] = {"body": mask.text(body, may_be_error=True)}
    return masked


def _log(path: str, session: str, mask: Mask) -> bytes:
    errors = [fields for fields in logged_errors(path) if fields.get("session.id") == session]
    lines = []
    for fields in errors:
        provider = re.sub(r"[^\w.-]", "", fields.get("providerID", ""))
        said = mask.text(fields.get("error.error", ""), may_be_error=True)
        head = f'timestamp={fields["timestamp"]} level=ERROR message="stream error" providerID={provider}'
        lines.append(f"{head} session.id={session} error.error={said}\n")
    return "".join(lines).encode(errors="replace")
