"""Qwen Code, on files that the real client wrote."""

import json
import os

import pytest
from conversations import events_of, events_of_case, only, outcomes, paths, texts

from handoff import api
from handoff.base.times import epoch
from handoff.formats.conversation import Plan, Request, Summary, Todos

ASKED = "Add coupon support to the checkout"


def rewrite(home, change):
    [path] = home.path.glob(".qwen/projects/*/chats/*.jsonl")
    lines = change(path.read_text("utf-8").splitlines(keepends=True))
    path.write_text("".join(lines), "utf-8")


def test_the_brief_has_the_requests_the_todos_and_the_work(home):
    session = home.load_case("qwen/compacted")["session_id"]
    brief = home.run("show", session).stdout
    wanted = (ASKED, "Keep the old API", "Use cents", "Add the endpoint", "coupons.py", "pytest -q")
    assert [part for part in wanted if part not in brief] == []
    assert home.verdict("qwen") == ("HOLD", "usage_limit")
    assert home.json("resume", session)["command"] == ["qwen", "--resume", session]


def test_a_compaction_hides_nothing_before_it(home):
    events = events_of_case(home, "qwen/compacted")
    assert texts(Request, events) == [ASKED, "Keep the old API", "Now the endpoint", "Use cents"]
    assert texts(Summary, events) == ["Done."]
    assert only(Todos, events) == [Todos(("Add the endpoint", "Write tests"), ("Add the model",))]
    assert paths(events) == ["/home/dev/work/shop-api/PLAN.md", "/home/dev/work/shop-api/coupons.py"]
    assert outcomes(events)[2:5] == [
        ("pytest -q", "failed"),
        ("sleep 2; echo built", "ok"),
        ("timeout 50 tail -f README.md", "timed out"),
    ]


@pytest.mark.parametrize(("case", "outcome"), [("cancelled", "interrupted"), ("killed", None), ("refused", "refused")])
def test_how_the_last_command_ended(home, case, outcome):
    assert outcomes(events_of_case(home, f"qwen/{case}"))[-1][1] == outcome


def test_a_rewound_turn_is_left_out(home):
    events = events_of_case(home, "qwen/rewound")
    assert (texts(Request, events), only(Todos, events)) == ([ASKED, "Keep the tables", "Use cents"], [])


def test_an_answer_and_a_plan_are_kept(home):
    events = events_of_case(home, "qwen/planned")
    assert only(Request, events)[-1][:2] == ("Euro", "Which currency?")
    assert texts(Plan, events) == ["1. Add the model"]


def test_what_a_hook_added_is_no_request(home):
    session = home.load_case("qwen/hook-context")["session_id"]
    assert texts(Request, events_of(home, "qwen", session)) == [ASKED]


@pytest.mark.parametrize(("attempts", "reasons"), [(6, []), (7, ["rate_limit"])])
def test_a_throttle_is_a_stop_once_the_client_gives_up(home, attempts, reasons):
    home.load_case("qwen/limit-retried")
    throttle = "Requests rate limit exceeded"
    rewrite(home, lambda lines: [line.replace("hour allocated quota exceeded", throttle) for line in lines])
    rewrite(home, lambda lines: lines[: len(lines) - 7 + attempts])
    home.env["HANDOFF_NOW"] = touch_now(home)
    assert [session["reason"] for session in home.sessions()] == reasons


def test_a_request_that_the_person_cancelled_is_interrupted(home):
    home.load_case("qwen/usage-limit")

    def cancel(lines):
        first = next(number for number, line in enumerate(lines) if "qwen-code.api_error" in line)
        entry = json.loads(lines[first])
        aborted = {"error_message": "Request was aborted.", "error_type": "APIUserAbortError", "status_code": None}
        entry["systemPayload"]["uiEvent"] |= aborted
        return [*lines[:first], json.dumps(entry) + "\n"]

    rewrite(home, cancel)
    touch_now(home)
    sessions = home.json("list", "--unfinished", "--since", "all")["sessions"]
    assert [session["reason"] for session in sessions] == ["interrupted"]


def touch_now(home):
    """Makes the chat as old as its last record, and returns that time."""
    [path] = home.path.glob(".qwen/projects/*/chats/*.jsonl")
    last = json.loads(path.read_text("utf-8").splitlines()[-1])["timestamp"]
    os.utime(path, (epoch(last), epoch(last)))
    return last


def test_a_subagents_limit_holds_the_account_but_stops_no_session(home):
    home.load_case("qwen/subagent-only")
    rewrite(home, lambda lines: lines[: next(n for n, line in enumerate(lines) if "api_error" in line) + 1])
    home.env["HANDOFF_NOW"] = touch_now(home)
    assert (home.sessions(), home.verdict("qwen")) == ([], ("HOLD", "billing"))


@pytest.mark.parametrize("case", ["limit-retried", "forked-and-continued", "recovered"])
def test_backfill_counts_a_limit_once(home, case):
    home.load_case(f"qwen/{case}")
    home.run("history", "--backfill")
    assert [found["reason"] for found in home.json("history")["blockages"]] == ["usage_limit"]


def test_its_settings_are_restored_byte_for_byte(home):
    home.env["QWEN_HOME"] = str(home.path / "q")
    original = b'{\r\n  // mine\r\n\t"$version": 4,\r\n\t"hooks": {"Stop": [ ]}\r\n}'
    settings = home.write("q/settings.json", original)
    api.install_hooks(["qwen-code"], skill=True, env=home.env)
    assert b"StopFailure" in settings.read_bytes() and (home.path / "q/skills/handoff/SKILL.md").is_file()
    api.uninstall_hooks(env=home.env)
    assert settings.read_bytes() == original
