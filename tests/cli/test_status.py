"""`handoff` alone says what is stopped, who is free and what to run, and offers the set-up."""

import os
import subprocess

import pytest
from support import HANDOFF, OTHER, answer, api_error, at, failed, limit, prompt, turn, usage
from systems import posix_only

from handoff import api


@pytest.fixture
def shop(home, monkeypatch):
    folder = home.repository("shop")
    monkeypatch.chdir(folder)
    for name in "claude", "codex":
        home.program(name, "#!/bin/sh\n")
    home.claude(prompt(cwd=str(folder)), limit(cwd=str(folder)))
    home.codex(*turn("Older work"), *answer(), id=OTHER, meta={"cwd": str(folder)})
    return folder


def test_it_names_the_stop_who_is_free_and_one_command(home, shop):
    done = home.run(cwd=shop)
    assert done.stdout.splitlines()[:4] == [
        "“Add coupons” (11111111): Claude Code stopped 30 min ago.",
        "Free: Codex. Held: Claude Code for 2 h.",
        "",
        "Next: handoff continue",
    ]
    assert "`handoff hooks install` adds its hooks to Claude Code, Codex." in done.stderr
    assert api.task_list(env=home.env)["tasks"] == [] and not (home.path / ".claude/settings.json").exists()


def test_it_points_to_all_and_gives_no_agent_anothers_reset(home, shop):
    refused = api_error("Invalid API key · Please run /login", error="authentication_failed", minutes=-5)
    home.claude(prompt(cwd=str(shop)), limit(cwd=str(shop), resets=-10))
    home.claude(prompt("Log in"), refused, id="33333333-3333-4333-8333-333333333333", modified=-5)
    home.codex(*turn("Elsewhere"), usage(100), failed(), id=OTHER, meta={"cwd": str(shop)})
    said = home.run(cwd=shop).stdout
    assert "Held: Claude Code (`handoff check claude-code` says why), Codex for" in said
    assert "With --all it goes on with every stop." in said


def test_with_nobody_free_the_next_command_waits(home, shop):
    home.codex(*turn("Elsewhere"), usage(100), failed(), id=OTHER)
    status = api.status(env=home.env)
    assert ([work["title"] for work in status["waiting"]], status["next"][1:]) == (
        ["Add coupons"],
        ["continue", "--wait"],
    )
    assert {(agent["state"], agent["until"]) for agent in status["agents"]} == {("held", at(120))}


def test_the_set_up_is_next_where_nothing_waits_and_only_until_it_is_done(home, shop):
    status = home.json()
    assert (status["waiting"], status["next"]) == ([], ["handoff", "hooks", "install"])
    assert "Other projects have 1 stop" in status["reason"]
    api.install_hooks(["codex"], env=home.env)
    assert api.status(env=home.env)["needs_setup"] == []


def test_its_options_are_refused_before_a_command(home):
    assert home.json("list")["sessions"] == []
    assert "--offline has no effect before a command" in home.run("--offline", "list", status=2).stderr


@posix_only("It needs a pseudo-terminal.")
@pytest.mark.parametrize("key", ["n", pytest.param("y", marks=pytest.mark.thorough)])
def test_a_terminal_is_asked_once_about_the_set_up(home, shop, key):
    keyboard, terminal = os.openpty()
    os.write(keyboard, f"{key}\n".encode())
    streams = {"stdin": terminal, "stderr": terminal, "stdout": subprocess.DEVNULL}
    subprocess.run([HANDOFF], env=home.env, check=True, timeout=120, **streams)
    assert (home.path / ".claude/settings.json").exists() == (key == "y")
    status = api.status(env=home.env)
    assert status["needs_setup"] == []
    assert ("No hooks are installed" in "".join(status["warnings"])) == (key == "n")


def test_work_that_its_agent_has_left_can_be_cleared_as_it_says(home, shop):
    home.run("continue", cwd=shop)
    lines = home.run(cwd=shop).stdout.splitlines()
    assert lines[0].endswith("Codex left it just now.")
    cleared = home.run(*lines[-1].split("`")[1].split()[1:], cwd=shop)
    assert cleared.stdout == "Dismissed “Add coupons”.\n"
    assert api.status(env=home.env)["waiting"] == []


@posix_only("Windows has no right to execute.")
def test_it_says_why_an_agent_that_was_named_does_not_take_over(home, shop):
    helper = home.write("helper", "")
    home.configure('agents: {helper: {command: [~/helper, "{prompt}"]}}\ncontinue_with: [helper]')
    assert api.status(env=home.env)["reason"] == (
        f"helper's program `{helper}` is not executable. Codex is free, but is not under `continue_with`."
        " No other agent is free. The first is Claude Code, in 2 h."
    )
    done = home.run("continue", "--with", "gemini", cwd=shop, status=1)
    assert "Gemini CLI is not installed: `gemini` is not on the PATH. Codex is free, but" in done.stdout + done.stderr


def test_a_free_agent_that_has_left_the_work_is_not_denied(home, shop):
    home.run("continue", cwd=shop)
    done = home.run("continue", "--with", "gemini", cwd=shop, status=1)
    assert "Codex is free, but is not among those named." in done.stdout + done.stderr
