"""Reads a session's events in-process, and picks from them."""

import json
import sqlite3
from contextlib import closing
from functools import partial

from handoff.agents import agent_named
from handoff.agents.scan import Scan, Scope
from handoff.agents.table import Table
from handoff.base.times import epoch
from handoff.formats.conversation import ToolCall, ToolResult
from handoff.home.places import Places
from handoff.operations.scan.conversation import conversation_of

FOLDERS = {"opencode": ".local/share/opencode"}


def event_readers(home, agent):
    """Returns for each session of the agent a function that reads its events."""
    places, client = Places(home.env), agent_named(agent)
    root, now = client.active_folder(places), epoch(home.env["HANDOFF_NOW"])
    scan = Scan(places, agent, client.reader(), root, Table(places), now, Scope())
    scan.run()
    return {session: partial(conversation_of, scan, session, file) for session, file in scan.files.items()}


def events_of(home, agent, session):
    return list(event_readers(home, agent)[session]())


def events_of_case(home, name):
    expected = home.load_case(name)
    return events_of(home, expected["agent"], expected["session_id"])


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def texts(kind, events):
    return [event.text for event in only(kind, events)]


def outcomes(events):
    """The text of each call that is not harmless, with its last outcome."""
    last = {event.id: event.outcome for event in only(ToolResult, events)}
    return [(call.text, last.get(call.id)) for call in only(ToolCall, events) if call.kind != "harmless"]


def paths(events):
    return [path for call in only(ToolCall, events) for path in call.paths]


def add_to_opencode(home, session, *messages):
    """Adds messages, each with its parts, a second apart to a session that the real client wrote."""
    with closing(sqlite3.connect(home.path / FOLDERS["opencode"] / "opencode.db")) as database, database:
        last, count = database.execute("SELECT max(time_created), count(*) FROM message").fetchone()
        for number, (message, *parts) in enumerate(messages):
            id, times = f"msg_z{count + number}", [last + 1000 * (number + 1)] * 2
            own = {"parentID": f"msg_z{count + number - 1}", "time": {"created": times[0], "completed": times[0]}}
            data = json.dumps(own | message)
            database.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", [id, session, *times, data])
            rows = [[f"prt_{id}{n}", id, session, *times, json.dumps(part)] for n, part in enumerate(parts)]
            database.executemany("INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)", rows)
