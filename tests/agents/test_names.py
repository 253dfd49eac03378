"""The names that people type for an agent, and their slips."""

import pytest
from support import OTHER, SESSION, answer, limit, prompt, refusal, session, snapshot, turn

from handoff import api
from handoff.agents import REGISTRY, title_of
from handoff.agents.spelling import nearest, registered_name


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("claude", "claude-code"),
        ("Claude-Code", "claude-code"),
        ("Claude Code", "claude-code"),
        ("claude_code", "claude-code"),
        ("gemini-cli", "gemini"),
        ("OpenCode", "opencode"),
        ("豆包", "doubao"),
        ("../codex", None),
        ("", None),
    ],
)
def test_usual_names_are_accepted(typed, name):
    assert registered_name(typed) == name


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("claud", "claude-code"),
        ("claude-cdoe", "claude-code"),
        ("codx", "codex"),
        ("Gemeni", "gemini"),
        ("robt-1", "robot-1"),
        *((name, None) for name in ("codex2", "codex-b", "claude-work", "robot-2", "goose", "crush", "amp", "")),
    ],
)
def test_a_slip_is_told_from_another_agent(typed, meant):
    assert nearest(typed, ["robot-1"]) == meant


def test_reading_commands_take_an_alias(home):
    home.claude(prompt(), limit())
    assert home.json("check", "claude", status=1) == home.check("claude-code")
    assert [s["id"] for s in home.sessions(agent="Claude")] == [SESSION]
    assert [b["session_id"] for b in api.history(agent="claude", env=home.env)["blockages"]] == [SESSION]
    assert api.wait("claude", timeout="0s", env=home.env)["reason"] == "usage_limit"


def test_writing_commands_store_the_registered_name(home):
    assert api.report("Gemini-CLI", "Draft", env=home.env)["agent"] == "gemini"
    assert api.report_clear("gemini-cli", env=home.env)["agent"] == "gemini"
    assert api.task_new("draft", "Draft", actor="claude:One", env=home.env)["owner"] == "claude-code:One"
    assert api.take("draft", to="Codex", actor="human", env=home.env)["owner"] == "codex"
    assert api.revoke("claude", actor="human", env=home.env)["agent"] == "claude-code"
    assert [file["agent"] for file in api.install_hooks(["Gemini", "gemini-cli"], env=home.env)["files"]] == ["gemini"]


def test_launch_takes_an_alias_and_answers_a_slip(home):
    home.claude(prompt(), limit(cwd=str(home.repository("shop"))))
    home.codex(*turn(), *answer(), id=OTHER)
    home.program("codex", "#!/bin/sh\n")
    command = "take", SESSION, "--as", "human", "--launch"
    assert "Did you mean codex?" in home.run(*command, "codx", status=1).stdout
    assert "Did you mean codex?" in home.run(*command, "codx", "--if-unknown", "go", status=2).stderr
    assert home.json(*command, "codex-cli")["owner"] == "codex"


def test_check_and_list_keep_their_answer_and_gain_a_hint(home):
    verdict = home.json("check", "claud", status=1)
    assert (verdict["verdict"], verdict["reason"], verdict["agent"]) == ("HOLD", "no_evidence", "claud")
    assert verdict["message"].endswith("Did you mean claude-code?")
    assert home.verdict("claud", if_unknown="go") == ("GO", "no_evidence")
    assert "mean" not in home.check("my-agent")["message"]
    assert "Did you mean codex? [UNKNOWN_AGENT]" in home.run("list", "--agent", "codx").stderr


@pytest.mark.parametrize(
    "line",
    [
        "wait codx --timeout 0s",
        "check Codx",
        "task new draft --goal Draft --as codx:one",
        "take draft --to codx --as human",
        "revoke codx --as human",
        "hooks install codx",
        "mcp --as codx",
    ],
)
def test_a_slip_is_refused_where_it_would_wait_or_be_stored(home, line):
    assert "Did you mean codex?" in home.run(*line.split(), status=2).stderr


def test_wait_refuses_a_slip_of_a_published_name_and_waits_for_a_new_one(home):
    home.publish(snapshot(session(), agent="robot"))
    assert refusal(api.wait, "robt", timeout="0s", env=home.env) == "BAD_USAGE"
    assert api.wait("newcomer", timeout="0s", env=home.env)["reason"] == "no_evidence"


@pytest.mark.parametrize("name", ["claude", "codx"])
def test_a_name_that_the_index_knows_means_itself(home, name):
    home.publish(snapshot(session(), agent=name))
    verdict = api.wait(name, timeout="0s", env=home.env)
    assert (verdict["agent"], verdict["reason"], "mean" in verdict["message"]) == (name, "usage_limit", False)
    assert [s["agent"] for s in home.sessions(agent=name)] == [name]
    assert api.task_new("draft", "Draft", actor=name, env=home.env)["owner"] == name


def test_an_agent_with_a_name_of_its_own_may_act_before_it_has_published(home):
    assert api.task_new("draft", "Draft", actor="coder", env=home.env)["owner"] == "coder"


def test_the_name_that_people_read_can_be_typed_back():
    assert title_of("claude-code:1234") == "Claude Code"
    assert title_of("my-own") == "my-own"
    assert [registered_name(title_of(name)) for name in REGISTRY] == list(REGISTRY)
