"""Everyday text has titles and agents' names. Codes are for scripts."""

import sys

import pytest
from support import OTHER, SESSION, limit, prompt, reply

from handoff import api
from handoff.cli.output import fail
from handoff.cli.printing import verdict_lines


@pytest.mark.parametrize(("is_terminal", "start"), [(True, "No stop"), (False, "REF_NOT_FOUND: No stop")])
def test_only_a_script_is_given_an_errors_code(capsys, monkeypatch, is_terminal, start):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    assert fail(api.HandoffError("REF_NOT_FOUND", "No stop"), as_json=False) == 3
    assert capsys.readouterr().err == f"{start}\n"


def test_only_a_script_is_given_a_verdicts_reason(home, monkeypatch):
    home.claude(prompt(), limit())
    verdict = home.check("claude")
    assert verdict_lines(verdict)[0].endswith("[usage_limit]")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    [line] = verdict_lines(verdict)
    assert line.startswith("HOLD Claude Code: a usage limit") and "usage_limit" not in line


def test_taking_and_handing_back_name_the_work_and_the_agent(home):
    home.claude(prompt(), limit())
    taken = home.run("take", "coupons", "--as", "codex:abc")
    assert taken.stderr == f"“Add coupons” ({SESSION[:8]}) is now with Codex.\n"
    back = home.run("hand-back", SESSION, "--as", "human")
    assert back.stdout == f"“Add coupons” ({SESSION[:8]}) is back with Claude Code.\n"


def test_a_person_verifies_by_one_word_and_a_misspelt_word_names_the_near_title(home):
    home.claude(prompt(), limit())
    assert "Did you mean “Add coupons” (" in home.run("show", "copons", status=3).stderr
    task = api.take(SESSION, actor="codex:abc", env=home.env)["task"]
    assert home.json("task", "verify", "coupons", "--as", "human")["task"] == task
    assert "TASK_NOT_FOUND" in home.run("task", "verify", "coupons", status=3).stderr


@pytest.mark.parametrize("has_gone_on", [False, True])
def test_work_keeps_the_id_of_its_first_stop(home, has_gone_on):
    home.claude(prompt(), limit())
    short = SESSION[:8]
    assert f"({short}) is now with" in home.run("take", short, "--as", f"claude-code:{OTHER}").stderr
    home.claude(prompt("Go on", -20), limit(-10), id=OTHER)
    if has_gone_on:
        home.claude(prompt(), limit(), reply(-15), modified=-15)
    for command in ["list", "--all-agents"], ["board"], ["task", "list"]:
        shown = home.run(*command).stdout
        assert (short in shown, OTHER[:8] in shown, " t-" in f" {shown}".replace("\n", " ")) == (True, False, False)
    api.dismiss(short, env=home.env)
    assert home.titles() == []
    api.dismiss(short, undo=True, env=home.env)
    assert f"({short}) is back with" in home.run("hand-back", short, "--as", "human").stdout


def test_a_task_has_its_own_id_once_its_session_has_stopped_at_other_work(home):
    home.claude(prompt(), limit())
    task = api.stop(SESSION, actor="human", env=home.env)["id"]
    assert SESSION[:8] in home.run("task", "list", "--all").stdout
    home.set_time(10)
    home.claude(prompt(), limit(), prompt("Add refunds", 5), reply(6), limit(7), modified=7)
    assert task in home.run("task", "list", "--all").stdout
