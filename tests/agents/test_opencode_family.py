"""OpenCode 2's tables, the upgrade to them, other databases, and the fork Kilo."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from conversations import events_of_case, outcomes, paths, texts

from handoff import api
from handoff.agents import agent_named
from handoff.agents.detection import detect
from handoff.agents.terms import HeadlessStart
from handoff.formats.conversation import Request, Summary
from handoff.home.places import Places

ASKED = "Add coupons to the checkout"
DATABASE = ".local/share/opencode/opencode.db"


def change(home, script):
    with closing(sqlite3.connect(home.path / DATABASE)) as database:
        database.executescript(script)


def reasons(home):
    return sorted(session["reason"] for session in home.sessions())


@pytest.mark.parametrize("case", ["opencode/v2-usage-limit", "kilo/usage-limit"])
def test_calls_have_their_outcomes_and_the_brief_has_the_work(home, case):
    events = events_of_case(home, case)
    assert texts(Request, events) == [ASKED]
    assert set(paths(events)) == {"/home/dev/shop/coupons.py"}
    assert outcomes(events)[-2:] == [("pytest -q; exit 3", "failed"), ("sleep 5", "timed out")]
    [session] = home.sessions()
    brief = api.show(session["id"], env=home.env)["brief"]
    assert [part for part in (ASKED, "coupons.py", "`sleep 5`: timed out") if part not in brief] == []


@pytest.mark.parametrize("case", ["opencode/v2-compacted", "kilo/compacted"])
def test_a_compaction_loses_no_request(home, case):
    events = events_of_case(home, case)
    assert (texts(Request, events), len(texts(Summary, events))) == ([ASKED], 1)


@pytest.mark.parametrize(("name", "outcome"), [("cancelled", "interrupted"), ("killed", None)])
def test_a_command_that_was_cut_short_is_in_doubt(home, name, outcome):
    assert outcomes(events_of_case(home, f"opencode/v2-{name}"))[0] == ("touch started; sleep 100", outcome)


@pytest.mark.parametrize("case", ["opencode/v2-recovered", "kilo/recovered"])
def test_backfill_finds_a_limit_that_is_over_once(home, case):
    agent = home.load_case(case)["agent"]
    assert home.verdict(agent) == ("GO", "clear")
    api.backfill(env=home.env)
    assert [(b["reason"], b["outcome"]) for b in api.history(env=home.env)["blockages"]] == [("usage_limit", "resumed")]


def test_a_wait_that_is_cancelled_still_holds_the_account(home):
    home.load_case("opencode/v2-long-wait")
    [waiting] = home.sessions()
    aborted = json.dumps({"type": "aborted", "message": "Step interrupted"})
    change(
        home,
        f"""UPDATE session_message SET data = json_set(json_remove(data, '$.retry'), '$.error', json('{aborted}'))
            WHERE data LIKE '%"retry"%'""",
    )
    assert [(s["reason"], s["resets_at"]) for s in home.sessions()] == [("usage_limit", waiting["resets_at"])]


def test_after_the_upgrade_a_session_is_read_from_the_tables_that_changed_last(home):
    home.load_case("opencode/v2-upgraded")
    assert reasons(home) == ["billing", "open_tasks", "usage_limit"]
    change(home, "UPDATE session_v2 SET time_updated = time_updated + 1 WHERE version LIKE '1.%'")
    assert reasons(home) == ["billing", "usage_limit"], "version 2 keeps no to-do list"
    change(home, "DELETE FROM session_v2 WHERE version LIKE '1.%'")
    assert reasons(home) == ["usage_limit"]


def test_unknown_tables_are_a_problem(home):
    home.load_case("opencode/v2-normal")
    change(home, "ALTER TABLE session_v2 RENAME TO session_v3")
    assert home.verdict("opencode") == ("HOLD", "scan_failed")


@pytest.mark.parametrize("name", ["opencode-stable.db", "../moved.db"])
def test_a_database_of_another_name_is_read_and_remembered(home, name):
    home.load_case("opencode/v2-usage-limit")
    shutil.move(home.path / DATABASE, (home.path / DATABASE).parent / name)
    if "moved" in name:
        assert reasons(home) == []
        home.env["OPENCODE_DB"] = name
    assert reasons(home) == ["usage_limit"]
    home.env.pop("OPENCODE_DB", None)
    assert reasons(home) == ["usage_limit"]


def test_kilo_is_not_taken_for_the_client_that_it_imitates():
    kilo = {"OPENCODE": "1", "KILO": "1", "KILO_SESSION_ID": "s"}
    assert (detect(kilo), detect({"OPENCODE": "1"})) == (["kilo:s"], ["opencode"])
    assert detect(kilo | {"OPENCODE_PID": "7"}) == ["opencode", "kilo:s"]


@pytest.mark.parametrize("version", ["1.19.5", "opencode v2.2.5"])
def test_a_headless_run_is_held_to_its_rights_in_the_way_of_its_release(home, version):
    home.program("opencode", f"#!/bin/sh\necho {version}\n")
    agent, env = agent_named("opencode"), home.env | {"OPENCODE_CONFIG_CONTENT": '{"model": "own"}'}
    terms = agent.terms(HeadlessStart(Places(env), str(home.repository("shop")), "read"))
    options, variables = agent.for_installed_release(env, [], terms.variables)
    settings = json.loads(variables["OPENCODE_CONFIG_CONTENT"])
    assert options == ["--standalone"] * ("v2" in version)
    assert settings["model"] == "own" and settings["permission"]["bash*"] == settings["permission"]["edit*"] == "deny"
