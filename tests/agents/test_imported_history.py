"""What handoff has imported into a session counts for nothing. In each case the first own request was refused."""

import sqlite3
from contextlib import closing

import pytest
from conversations import events_of_case, texts

from handoff.formats.conversation import Folder, Request
from handoff.home.config import Config
from handoff.operations.scan.observation import look
from handoff.rules.launching import OPENING

CASES = [f"{agent}/imported" for agent in ("claude-code", "codex", "copilot", "gemini", "opencode")]
each_case = pytest.mark.parametrize("case", [*CASES, "opencode/v2-imported"])
LAST_IMPORTED = "The earlier sessions end here."


def scan_of(home, case):
    [scan] = look(Config(home.env), since=0).local.scans[case.partition("/")[0]]
    assert not scan.problems
    return scan


@each_case
def test_imported_messages_are_no_events_and_no_success(home, case):
    events = [event for event in events_of_case(home, case) if not isinstance(event, Folder)]
    assert len(events) == 1 and texts(Request, events)[0].startswith(OPENING)
    scan = scan_of(home, case)
    assert not scan.successes
    assert [file.facts.get("replied") for file in scan.files.values()] == [None]


@each_case
def test_an_import_whose_client_never_started_is_no_stop_and_no_evidence(home, case):
    agent = home.load_case(case)["agent"]
    for path in home.path.rglob("*.jsonl"):
        lines = path.read_text("utf-8").splitlines(keepends=True)
        last = next(number for number, line in enumerate(lines) if LAST_IMPORTED in line)
        path.write_text("".join(lines[: last + 1]), "utf-8")
    for path in home.path.rglob("opencode.db"):
        with closing(sqlite3.connect(path)) as database, database:
            table = "session_message" if "v2" in case else "message"
            database.execute(f"DELETE FROM {table} WHERE data NOT LIKE '%handoff-import%'")
    scan = scan_of(home, case)
    assert (scan.stops, scan.successes) == ([], {})
    assert home.verdict(agent) == ("HOLD", "no_evidence")
