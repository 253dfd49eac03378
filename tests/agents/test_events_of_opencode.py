import json
import sqlite3
from contextlib import closing

import pytest
from conversations import events_of, events_of_case, only, outcomes, paths, texts

from handoff.formats.conversation import Folder, Reply, Request, Summary, Todos

ASKED = "Add coupon validation to the checkout endpoint"
USER, MODEL = {"role": "user"}, {"role": "assistant", "finish": "tool-calls"}


def read(home, *messages, revert=None):
    """Adds messages, each with its parts, to a session that the real client wrote."""
    session = home.load_case("opencode/killed")["session_id"]
    with closing(sqlite3.connect(home.path / ".local/share/opencode/opencode.db")) as database, database:
        (last,) = database.execute("SELECT max(time_created) FROM message").fetchone()
        for number, (message, *parts) in enumerate(messages):
            id, times = f"msg_z{number}", [last + 1 + number] * 2
            database.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", [id, session, *times, json.dumps(message)])
            rows = [[f"prt_z{number}{n}", id, session, *times, json.dumps(part)] for n, part in enumerate(parts)]
            database.executemany("INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)", rows)
        database.execute("UPDATE session SET revert = ?", [revert and json.dumps(revert)])
    return events_of(home, "opencode", session)


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def tool(name, arguments, status="completed", **state):
    return {"type": "tool", "tool": name, "callID": "1", "state": {"status": status, "input": arguments, **state}}


def test_a_real_session_that_was_killed(home):
    events = events_of_case(home, "opencode/killed")
    assert (events[0], events[1].text) == (Folder("/home/dev/work/shop-api"), ASKED)
    assert only(Todos, events) == [Todos(("Add coupon validation", "Write tests"), ("Read the checkout code",))]
    assert outcomes(events)[-1] == ("sleep 60", None)


def test_what_was_undone_or_injected_is_no_request(home):
    events = read(
        home,
        (USER, text("A file's contents", synthetic=True), text('"A" or "B"')),
        (USER, {"type": "compaction"}),
        ({**MODEL, "summary": True}, text("Half done")),
        (USER, text("Continue if you have next steps", synthetic=True)),
        (USER, text("Drop it")),
        (MODEL, text("Dropping")),
        revert={"messageID": "msg_z4"},
    )
    assert texts(Request, events) == [ASKED, '"A" or "B"']
    assert (texts(Summary, events), texts(Reply, events)) == (["Half done"], [])
    home.set_time(2000)
    assert home.sessions()[0]["work"]["latest_request"] == '"A" or "B"'


@pytest.mark.parametrize(
    ("state", "outcome"),
    [
        ({"metadata": {"exit": 0}}, "ok"),
        ({"metadata": {"exit": 1}}, "failed"),
        ({"metadata": {"exit": None}, "output": "shell tool terminated command after exceeding timeout"}, "timed out"),
        ({"metadata": {"exit": None}, "output": "User aborted the command"}, "interrupted"),
        ({"status": "error", "error": "Tool execution aborted"}, "interrupted"),
        ({"status": "error", "error": "The user rejected permission to use this specific tool call."}, "refused"),
    ],
)
def test_how_a_command_ended(home, state, outcome):
    assert outcomes(read(home, (MODEL, tool("bash", {"command": "make"}, **state))))[-1] == ("make", outcome)


def test_edits_have_their_paths(home):
    patch = tool("apply_patch", {"patchText": "*** Begin Patch\n*** Add File: b.py\n+1\n*** End Patch"})
    events = read(home, (MODEL, tool("edit", {"filePath": "/a.py"}), patch, {"type": "patch", "files": ["/c.py"]}))
    assert paths(events)[-3:] == ["/a.py", "/home/dev/work/shop-api/b.py", "/c.py"]
