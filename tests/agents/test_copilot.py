"""Copilot CLI, on files that the real client wrote."""

import json
import os
import sqlite3
from contextlib import closing

import pytest
from conversations import events_of, events_of_case, only, outcomes, paths, texts

from handoff import api
from handoff.agents import agent_named
from handoff.agents.scan import File
from handoff.base import system
from handoff.formats.conversation import Plan, Request, Summary, Todos

ASKED = "Add coupon support to the checkout"


def in_session(home, pattern):
    [path] = home.path.glob(f".copilot/session-state/*/{pattern}")
    return path


def cut_before(home, word):
    """Leaves the events before the last one that holds `word`."""
    path = in_session(home, "events.jsonl")
    text, written = path.read_text("utf-8"), path.stat().st_mtime
    path.write_text(text[: text.rfind("\n", 0, text.rindex(word)) + 1], "utf-8")
    os.utime(path, (written, written))


def test_the_brief_has_the_requests_the_todos_and_the_work(home):
    session = home.load_case("copilot/compacted")["session_id"]
    brief = home.run("show", session).stdout
    wanted = (ASKED, "Keep the old API", "Use cents", "Add the endpoint", "coupons.py", "pytest -q")
    assert [part for part in wanted if part not in brief] == []
    assert home.json("resume", session)["command"] == ["copilot", "--resume", session]


def test_a_compaction_hides_nothing_before_it(home):
    events = events_of_case(home, "copilot/compacted")
    assert texts(Request, events) == [ASKED, "Keep the old API", "Now the endpoint", "Use cents"]
    assert texts(Summary, events) == ["Done."]
    assert only(Todos, events) == [Todos(("Add the endpoint", "Write tests"), ("Add the model",))]
    assert paths(events) == ["/home/dev/work/shop-api/PLAN.md", "/home/dev/work/shop-api/coupons.py"]
    assert [outcome for _, outcome in outcomes(events)[2:]] == ["failed", "ok", "timed out", "timed out", "failed"]


@pytest.mark.parametrize(("case", "outcome"), [("killed", None), ("refused", "refused"), ("subagent-only", "failed")])
def test_how_its_own_last_call_ended(home, case, outcome):
    events = events_of_case(home, f"copilot/{case}")
    assert (texts(Request, events), outcomes(events)[-1][1]) == ([ASKED], outcome)


@pytest.mark.parametrize(
    ("shell", "command", "outcome"),
    [("bash", "sleep 100", "failed"), ("powershell", "sleep 100", "failed"), ("bash", "git push", "interrupted")],
)
def test_a_command_that_it_stopped_is_no_longer_running(home, shell, command, outcome):
    session = home.load_case("copilot/attached")["session_id"]
    path = in_session(home, "events.jsonl")
    path.write_text(path.read_text("utf-8").replace('bash"', f'{shell}"').replace("sleep 100", command), "utf-8")
    assert outcomes(events_of(home, "copilot", session)) == [(command, outcome), (f"stop_{shell}", "ok")]


def test_an_answer_and_a_plan_are_kept(home):
    events = events_of_case(home, "copilot/planning")
    assert only(Request, events)[-1][:2] == ("Euro", "Which currency?")
    assert texts(Plan, events) == ["1. Add the model"]


def test_a_message_that_the_client_wrote_for_the_model_ends_no_limit(home):
    home.load_case("copilot/rewound")
    cut_before(home, "session.error")
    assert "read_bash" in in_session(home, "events.jsonl").read_text("utf-8").rpartition("session.error")[2]
    assert home.verdict("copilot") == ("HOLD", "usage_limit")


def test_a_subagents_limit_holds_the_account_but_is_not_the_sessions_stop(home):
    home.load_case("copilot/subagent-only")
    cut_before(home, "subagent.failed")
    assert [session["reason"] for session in home.sessions()] == ["interrupted"]
    assert home.verdict("copilot") == ("HOLD", "usage_limit")


def test_an_open_turn_is_running_while_its_lock_is_held(home):
    home.load_case("copilot/killed-after-subagent")
    held = system.try_lock(str(in_session(home, "inuse.*.hold")))
    assert home.sessions() == []
    os.close(held)
    assert [session["reason"] for session in home.sessions()] == ["interrupted"]


@pytest.mark.parametrize("statement", ["UPDATE todos SET status = 'done'", "DROP TABLE todos"])
def test_a_session_with_no_open_todos_is_finished(home, statement):
    home.load_case("copilot/open-tasks")
    assert home.sessions()[0]["work"]["todos"] == ["Add the endpoint", "Write tests"]
    with closing(sqlite3.connect(in_session(home, "session.db"))) as database, database:
        database.execute(statement)
    listing = api.list_sessions(all_agents=True, unfinished=True, env=home.env)
    assert (listing["sessions"], listing["problems"]) == ([], [])


@pytest.mark.parametrize(("case", "permission"), [("planning", "read"), ("refused", "read"), ("weekly-limit", "edit")])
def test_what_it_was_allowed(home, case, permission):
    session = home.load_case(f"copilot/{case}")["session_id"]
    file = File(str(in_session(home, "events.jsonl")), 0, 0, {})
    assert agent_named("copilot").permission_of(session, file) == permission


@pytest.mark.parametrize("case", ["forked", "recovered"])
def test_backfill_counts_a_limit_once(home, case):
    home.load_case(f"copilot/{case}")
    home.run("history", "--backfill")
    assert [found["reason"] for found in home.json("history")["blockages"]] == ["usage_limit"]


def test_its_hooks_brief_and_fence_in_its_own_form_and_leave_no_trace(home):
    def fire(event, session):
        command = json.loads(settings.read_text("utf-8"))["hooks"][event][-1]["hooks"][0]["command"]
        payload = {"hook_event_name": event, "session_id": session, "cwd": "/home/dev/work/shop-api"}
        return json.loads(home.run_line(command, input=json.dumps(payload)).stdout)

    session = home.load_case("copilot/weekly-limit")["session_id"]
    original = '{"hooks":{"SessionStart":[{"type":"command","bash":"true"}]} }'
    settings = home.write(".copilot/settings.json", original)
    api.install_hooks(["copilot"], env=home.env)
    assert session in fire("SessionStart", "new")["additionalContext"]
    api.take(session, actor="human", env=home.env)
    home.settle()
    refusal = fire("UserPromptSubmit", session)
    assert (refusal["decision"], "handed over to a person" in refusal["reason"]) == ("block", True)
    api.uninstall_hooks(env=home.env)
    assert settings.read_text("utf-8") == original
