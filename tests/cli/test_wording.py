"""Everyday text has titles and agents' names. Codes are for scripts."""

import sys

import pytest
from support import SESSION, limit, prompt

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
    [card] = api.task_list(env=home.env)["tasks"]
    assert taken.stderr == f"“Add coupons” ({card['id']}) is now with Codex.\n"
    back = home.run("hand-back", SESSION, "--as", "human")
    assert back.stdout == f"“Add coupons” ({card['id']}) is back with Claude Code.\n"


def test_a_person_verifies_by_one_word_and_a_misspelt_word_names_the_near_title(home):
    home.claude(prompt(), limit())
    assert "Did you mean “Add coupons” (" in home.run("show", "copons", status=3).stderr
    task = api.take(SESSION, actor="codex:abc", env=home.env)["task"]
    assert home.json("task", "verify", "coupons", "--as", "human")["task"] == task
    assert "TASK_NOT_FOUND" in home.run("task", "verify", "coupons", status=3).stderr
