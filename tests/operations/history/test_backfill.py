"""Backfill for the clients whose limits are not all in one transcript, on files that the real clients wrote."""

import json
import sqlite3
from contextlib import closing

import pytest
from support import CASES

from handoff import api

RECOVERED = {
    "gemini/recovered": ("usage_limit", "2026-12-25T11:43:55Z", "2026-12-25T11:44:28Z"),
    "opencode/recovered": ("billing", "2026-12-25T11:45:38Z", "2026-12-25T11:46:13Z"),
    "kimi/recovered": ("usage_limit", "2026-12-26T16:45:44Z", "2026-12-26T16:46:06Z"),
    "cline/recovered": ("usage_limit", "2026-12-26T16:49:40Z", "2026-12-26T16:49:58Z"),
    "pi/recovered": ("usage_limit", "2026-12-26T16:43:21Z", "2026-12-26T16:43:28Z"),
}
OTHERS = [f"{case.parent.name}/{case.name}" for agent in ("gemini", "opencode") for case in (CASES / agent).iterdir()]


def history(home):
    found = api.history(env=home.env)
    assert found["problems"] == []
    return found


def story(home):
    return [(b["reason"], b["stopped_at"], b["ended_at"]) for b in history(home)["blockages"]]


@pytest.mark.parametrize("case", RECOVERED)
def test_it_finds_a_stop_that_has_ended(home, case):
    home.load_case(case)
    assert story(home) == [] and history(home)["needs_backfill"]
    assert api.backfill(env=home.env) == 1
    assert story(home) == [RECOVERED[case]]
    [found] = history(home)["blockages"]
    assert (found["outcome"], found["project"], found["account"]) == ("resumed", "shop-api", "laptop")
    assert "coupon" in found["title"].lower()
    commits = home.commits()
    assert (api.backfill(env=home.env), home.commits()) == (0, commits)


@pytest.mark.parametrize("case", [case for case in sorted(OTHERS) if not case.endswith("recovered")])
def test_it_agrees_with_the_scan_about_the_present(home, case):
    home.load_case(case)
    before, commits = history(home), home.commits()
    assert (api.backfill(env=home.env), home.commits()) == (0, commits)
    assert history(home)["blockages"] == before["blockages"]


def answer_in_gemini(home):
    [chat] = home.path.glob(".gemini/tmp/*/chats/*.jsonl")
    filler = {"id": "a", "timestamp": "2026-12-25T12:00:00Z", "type": "gemini", "content": [{"text": "[The previous"}]}
    reply = {"id": "b", "timestamp": "2026-12-25T12:30:00Z", "type": "gemini", "content": "Done."}
    with chat.open("a") as file:
        file.writelines(json.dumps(line) + "\n" for line in (filler, reply))


@pytest.mark.parametrize("report", ["kept", "lost", "lost after a scan"])
def test_a_gemini_limit_in_both_the_chat_and_a_report_is_one_stop(home, report):
    home.load_case("gemini/tui-limit")
    [file] = home.path.glob("tmp/gemini-*")
    file = file.rename(file.with_name(file.name.replace("55-288Z", "54-988Z")))  # in the second before the chat's line
    if report == "lost after a scan":
        history(home)
    if report != "kept":
        file.unlink()
    answer_in_gemini(home)
    api.backfill(env=home.env)
    stopped = "2026-12-25T11:44:55Z" if report == "lost" else "2026-12-25T11:44:54Z"
    assert story(home) == [("usage_limit", stopped, "2026-12-25T12:30:00Z")]
    assert home.git("show", "main:history/gemini/laptop/2026-12.jsonl").count('"stopped"') == 1


@pytest.mark.parametrize("minutes, ends", [(60, ["2026-12-25T12:50:56Z"]), (1, [])])
def test_an_opencode_wait_that_only_the_log_shows_is_a_stop_if_it_was_long(home, minutes, ends):
    home.load_case("opencode/tui-limit")
    with closing(sqlite3.connect(home.path / ".local/share/opencode/opencode.db")) as database, database:
        query = "SELECT id, session_id, time_created FROM message ORDER BY time_created DESC"
        message, session, began = database.execute(query).fetchone()
        database.execute("UPDATE message SET data = json_set(data, '$.finish', 'stop') WHERE id = ?", [message])
        database.execute(
            "INSERT INTO part (id, message_id, session_id, time_created, time_updated, data) VALUES (?, ?, ?, ?, 0, ?)",
            ["prt_z", message, session, began + minutes * 60_000, '{"type": "text", "text": "Done."}'],
        )
    api.backfill(env=home.env)
    assert story(home) == [("usage_limit", "2026-12-25T11:50:56Z", end) for end in ends]


def test_a_chat_that_cannot_be_read_whole_is_named_and_hides_no_other(home):
    home.load_case("gemini/recovered")
    chats = ".gemini/tmp/shop-api/chats"
    home.write(f"{chats}/session-2026-12-25T10-00-00000000.json", '{"sessionId": "00000000", "messages": [')
    home.write(f"{chats}/session-2026-12-25T11-00-00000000.jsonl", [{"sessionId": "00000000"}])
    said = home.run("history", "--backfill").stderr
    assert "Added 1 earlier stop." in said and "T11-00-00000000.jsonl" in said
