"""Two accounts of one agent: each is listed, checked and started by its label."""

import pytest
from support import OTHER, SESSION, answer, failed, limit, prompt, refusal, reply, turn, usage

from handoff import api
from handoff.agents import agent_named
from handoff.agents.roots import account_variables
from handoff.home.config import Config

WORK = "dev@acme.example"


@pytest.fixture
def two(home):
    """The usual folder is at its limit, and the one for work is free."""
    home.configure(f"account: personal\nagents: {{claude-code: {{roots: [{{path: ~/work, account: {WORK}}}]}}}}")
    home.claude(prompt(), limit())
    home.claude(prompt(), reply(-10), id=OTHER, root="work")
    return home


def test_a_session_knows_its_account(two):
    two.claude(prompt(), limit(-5), id=OTHER, root="work")
    reported = two.report("By hand")
    assert {s["id"]: s["account"] for s in two.sessions()} == {SESSION: "personal", OTHER: WORK, reported: "personal"}


def test_check_takes_a_label_that_is_an_email_address(two):
    assert two.verdict("claude@personal") == ("HOLD", "usage_limit")
    assert two.run("check", f"claude-code@{WORK}").stdout.startswith(f"GO claude-code ({WORK})")
    assert refusal(two.check, "claude-code@") == "BAD_USAGE"
    assert refusal(two.check, "claude-code@personal", account=WORK) == "BAD_USAGE"


def test_an_account_is_started_with_its_folder(two):
    config, agent = Config(two.env), agent_named("claude-code")
    assert account_variables(config, agent, WORK) == {"CLAUDE_CONFIG_DIR": str(two.path / "work")}
    assert account_variables(config, agent, "personal") == {}
    assert refusal(account_variables, config, agent, "school") == "ACCOUNT_NOT_FOUND"


def test_one_account_is_not_named(home):
    home.configure("account: personal")
    home.claude(prompt(), limit())
    assert "personal" not in home.run("list").stdout + home.run("board").stdout + home.run("list", "--markdown").stdout
    assert "accounts" not in home.check("claude-code")


def test_list_board_and_check_show_both_accounts(two):
    assert "claude-code@personal" in two.run("list").stdout
    assert "- Account: `personal`" in two.run("list", "--markdown").stdout
    board = two.run("board").stdout
    assert "claude-code@personal on " in board
    assert f"HOLD claude-code@personal: usage limit, resets in 2 h\nGO   claude-code@{WORK}" in board
    verdict = two.check("claude-code")
    assert [(a["account"], a["verdict"]) for a in verdict["accounts"]] == [("personal", "HOLD"), (WORK, "GO")]
    assert verdict["alternatives"] == []


def test_the_first_that_is_free_keeps_its_label(two):
    assert two.run("wait", "claude@personal", f"claude@{WORK}", "--first").stdout == f"claude-code@{WORK}\n"
    assert api.check_first(["claude"], account=WORK, env=two.env)["agent"] == "claude-code"


def test_an_unused_account_is_not_judged_by_the_other(two):
    (two.path / f".claude/projects/shop/{SESSION}.jsonl").unlink()
    assert two.verdict("claude-code") == ("HOLD", "no_evidence")


def test_a_report_names_its_account(two):
    two.report("By hand", f"claude@{WORK}")
    api.report_clear("claude@personal", env=two.env | {"CLAUDE_CONFIG_DIR": str(two.path / "work")})
    assert [a["verdict"] for a in two.check("claude-code")["accounts"]] == ["GO", "HOLD"]
    assert refusal(two.report, "By hand", "claude@school") == "ACCOUNT_NOT_FOUND"


def stand_in(home):
    """Returns the file to which the stand-in for Claude Code writes its folder."""
    home.program("claude", '#!/bin/sh\necho "${CLAUDE_CONFIG_DIR-usual}" > "$HOME/started"\n')
    return home.path / "started"


def test_work_moves_to_another_account_only_by_name(two):
    two.claude(prompt(), limit(cwd=str(two.repository("shop"))))
    started, take = stand_in(two), ("take", SESSION, "--as", "human", "--launch")
    assert f"--launch claude-code@{WORK}." in two.run(*take, "claude", status=1).stderr
    assert two.json(*take, "claude@school", status=3)["error"]["code"] == "ACCOUNT_NOT_FOUND"
    assert (started.exists(), api.task_list(env=two.env)["tasks"]) == (False, [])
    two.run(*take, f"claude@{WORK}")
    assert started.read_text("utf-8") == f"{two.path / 'work'}\n"


@pytest.mark.parametrize(
    "command", [("resume", SESSION, "--run"), ("take", SESSION, "--as", "human", "--launch", "claude")]
)
def test_work_stays_in_its_account_whatever_the_shell_says(two, command):
    two.claude(prompt(), limit(cwd=str(two.repository("shop"))))
    two.sessions()
    two.env["CLAUDE_CONFIG_DIR"], started = str(two.path / "work"), stand_in(two)
    two.set_time(200)
    two.run(*command)
    assert started.read_text("utf-8") == "usual\n"


@pytest.mark.parametrize("order", [(".claude", "a/.claude", "b/.claude"), ("b/.claude", "a/.claude", ".claude")])
@pytest.mark.parametrize("limited", [".claude", "b/.claude"])
def test_folders_without_a_label_are_separate_accounts(home, order, limited):
    for number, root in enumerate(order):
        home.claude(prompt(), limit() if root == limited else reply(-10), id=f"s{number}", root=root)

    def check_from(root):
        home.env["CLAUDE_CONFIG_DIR"] = str(home.path / root)
        return home.check("claude-code")

    expected = ["HOLD" if root == limited else "GO" for root in order]
    assert [check_from(root)["verdict"] for root in order] == expected
    again = [check_from(root) for root in order]
    assert [verdict["verdict"] for verdict in again] == expected
    assert len({verdict["account"] for verdict in again}) == 3


def test_codex_homes_are_one_account_only_with_one_label(home):
    home.codex(*turn(), usage(100), failed())
    home.codex(*turn(minutes=-10), *answer(-10), id=OTHER, root=".codex-work")
    home.configure("account: me\nagents: {codex: {roots: [~/.codex-work]}}")
    assert [home.verdict(name)[0] for name in ("codex", "codex@me+codex-work")] == ["HOLD", "GO"]
    home.configure("account: me\nagents: {codex: {roots: [{path: ~/.codex-work, account: me}]}}")
    assert home.verdict("codex") == ("GO", "clear")
