"""`watch` in a folder that is named under `unattended`."""

import json
import os
import random
import subprocess
import sys
import time

import pytest
from stand_ins import PROMPT, calls, codex_session, install, started, stop_claude, supervisor_of, until
from support import HANDOFF, OTHER, SESSION, answer, api_error, failed, keep_open, limit, prompt, tool_call, turn, usage

from handoff import api
from handoff.base import system
from handoff.home import runs
from handoff.home.places import Places


def name(home, more="", minutes=-40):
    home.write(".handoff/config.yaml", f"unattended:\n  - folder: ~/shop\n    {more}\n", minutes)


@pytest.fixture
def shop(home):
    folder = home.repository("shop")
    stop_claude(home, folder)
    name(home)
    for agent in "claude", "codex":
        install(home, agent)
    yield folder
    for run in runs.every(Places(home.env)):
        runs.cancel(Places(home.env), run, "the test is over")
    settle(home)


def settle(home):
    for lock in home.handoff.glob("state/checkouts/*"):
        until(lambda lock=lock: not system.is_locked(str(lock)))


def watch(home):
    """One round, and the run that it started."""
    done = home.run("watch", "--once")
    settle(home)
    assert not (home.handoff / "hooks.log").exists(), (home.handoff / "hooks.log").read_text("utf-8")
    return done.stdout + done.stderr


def board(home):
    return api.board(env=home.env)


def typed(home, status, text="go on"):
    payload = {"session_id": SESSION, "prompt": text, "cwd": str(home.path / "shop")}
    return home.run("hook", "claude-code", "prompt", input=json.dumps(payload), status=status, program=[HANDOFF])


def test_neither_a_round_nor_its_claim_prompts_or_repeats_a_failed_login(home, shop, server):
    home.join(server)
    home.settle()
    home.write("bin/git-credential-test", "#!/bin/sh\n")
    home.env["GIT_ASKPASS"] = str(home.program("ask", '#!/bin/sh\necho >"$HOME/asked"\n'))

    def rounds(*times):
        for minutes in times:
            home.set_time(minutes)
            assert "token or password" in home.run("watch", "--once").stderr
            settle(home), home.settle()

    rounds(0)
    home.write("bin/git-credential-test", "#!/bin/sh\necho username=dev; echo password=old\n")
    rounds(0.4, 0.6, 1.5)
    assert (server.refused_logins, started(home), (home.path / "asked").exists()) == (1, [], False)


def test_a_night_of_two_limits(home, shop):
    stopped = codex_session(home, shop, *turn(PROMPT, 0), *answer(0), usage(100, 100, 0), failed(minutes=0))
    install(home, "codex", {shop / "coupons.py": "RATE = 1\n"} | stopped, status=1)
    assert "Run: Codex" in watch(home)
    home.set_time(120.5)
    assert "Run: Claude Code" not in watch(home)
    home.set_time(122)
    watch(home)
    assert started(home) == ["codex", "claude"]
    resumed = calls(home)[1]["args"]
    assert [*resumed[:2], *resumed[-3:]] == ["--permission-mode", "acceptEdits", "--resume", SESSION, "-p"]
    assert "coupons.py" in calls(home)[1]["input"]
    watch(home)
    morning = board(home)
    assert [(run["agent"], run["outcome"]) for run in morning["runs"]] == [("codex", "limit"), ("claude-code", "ended")]
    assert len(morning["running"]) == 1
    assert "Changed: coupons.py" in home.run("board").stdout


@pytest.mark.skipif(sys.platform != "linux", reason="it reads a process's start from /proc")
@pytest.mark.parametrize("successors", ["[codex]", "[]"])
def test_a_window_that_was_left_open_gets_a_new_session_only_if_it_has_lent_the_work(home, shop, successors):
    name(home, f"with: {successors}")
    keep_open(home)
    stopped = codex_session(home, shop, *turn(PROMPT, 0), *answer(0), usage(100, 100, 0), failed(minutes=0))
    install(home, "codex", {shop / "coupons.py": "RATE = 1\n"} | stopped, status=1)
    watch(home)
    home.set_time(125)
    watch(home)
    assert started(home) == (["codex", "claude"] if successors == "[codex]" else [])
    for call in calls(home)[1:]:
        assert "--resume" not in call["args"] and "coupons.py" in call["input"]


def test_nothing_starts_for_an_earlier_stop_another_folder_or_a_stop_from_the_index(home, shop):
    name(home, minutes=-20)
    stop_claude(home, home.repository("shop-two"), id=OTHER, minutes=-10)
    api.report("doubao", "Draft the post", cwd=str(shop), env=home.env)
    watch(home)
    assert started(home) == []


def test_an_empty_list_only_resumes_and_args_are_passed(home, shop):
    name(home, "with: []\n    args: {claude: [--dangerously-skip-permissions, --max-turns, 5]}")
    watch(home)
    home.set_time(122)
    watch(home)
    [call] = calls(home)
    assert call["args"][:4] == ["--dangerously-skip-permissions", "--max-turns", "5", "--resume"]


def test_a_reset_that_is_not_stated_is_not_waited_for(home, shop):
    stop_claude(home, shop, ending=api_error("You've hit your limit", error="rate_limit", cwd=str(shop)))
    home.remove_program("codex")
    home.set_time(3000)
    assert home.verdict("claude-code")[0] == "GO"
    assert "does not go on by itself" in watch(home)
    assert started(home) == []


@pytest.mark.parametrize(("verb", "expected"), [("approve", ["codex"]), ("deny", [])])
def test_a_write_in_doubt_waits_for_a_person(home, shop, verb, expected):
    stop_claude(home, shop, tool_call(command="git push origin main", minutes=-31))
    assert "Approval needed" in watch(home)
    watch(home)
    [card] = board(home)["awaiting_approval"]
    assert "git push origin main" in card["question"]["text"]
    assert started(home) == []
    home.run("task", verb, card["id"], "--as", "human")
    watch(home)
    assert (started(home), board(home)["awaiting_approval"]) == (expected, [])


@pytest.mark.parametrize("cause", ["merge", "no room"])
def test_what_cannot_be_recorded_waits_for_a_person(home, shop, cause):
    if cause == "merge":
        home.write(shop / ".git/MERGE_HEAD", home.git("rev-parse", "HEAD", cwd=shop))
    else:
        home.write(".handoff/checkouts", "in the way")
    assert "Approval needed" in watch(home)
    [card] = board(home)["awaiting_approval"]
    assert started(home) == []
    home.run("task", "approve", card["id"], "--as", "human")
    watch(home)
    assert started(home) == ["codex"]


def test_a_billing_stop_with_no_other_agent_is_resumed_only_after_approval(home, shop):
    stop_claude(home, shop, ending=api_error("Credit balance is too low", error="billing_error", cwd=str(shop)))
    home.remove_program("codex")
    watch(home)
    [card] = board(home)["awaiting_approval"]
    home.run("task", "approve", card["id"], "--as", "human")
    watch(home)
    assert started(home) == ["claude"]


def test_failing_agents_are_passed_over_and_the_fourth_start_needs_a_person(home, shop):
    home.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    for agent in "codex", "gemini", "opencode", "codebuddy":
        install(home, agent, status=1)
    name(home, "with: [codex, gemini, opencode, codebuddy]")
    for _ in range(4):
        watch(home)
    assert started(home) == ["codex", "gemini", "opencode"]
    [card] = board(home)["awaiting_approval"]
    home.run("task", "approve", card["id"], "--as", "human")
    watch(home)
    assert started(home)[3:] == ["codebuddy"]


def test_a_run_is_ended_at_its_time_limit(home, shop):
    install(home, "codex", stays=100)
    name(home, "time_limit: 1s")
    watch(home)
    assert [run["outcome"] for run in board(home)["runs"]] == ["timed_out"]


def test_it_waits_while_another_session_works_in_the_checkout(home, shop):
    home.codex(*turn("Fix the footer", -2), id=OTHER, modified=-1, meta={"cwd": str(shop)})
    assert "A session of Codex is working" in watch(home)
    home.codex(*turn("Fix the footer", -2), *answer(-1), id=OTHER, modified=-1, meta={"cwd": str(shop)})
    watch(home)
    assert started(home) == ["codex"]


def test_typing_at_the_stop_cancels_what_was_to_come(home, shop):
    home.listing()
    assert "cancelled the unattended continuation" in typed(home, 0).stdout
    home.claude(prompt(cwd=str(shop)), limit(cwd=str(shop)), prompt("go on", -1), limit(-1, cwd=str(shop)))
    assert "Cancelled:" in watch(home)
    assert started(home) == []


def test_typing_during_a_run_ends_it_and_gives_the_task_back(home, shop):
    install(home, "codex", codex_session(home, shop, *turn(PROMPT, 0), *answer(0)), stays=100)
    home.run("watch", "--once")
    until(lambda: calls(home))
    typed(home, 2, "Your claude.ai usage limit has reset.")
    assert board(home)["runs"][0]["outcome"] == "running"
    assert "your message has cancelled that" in typed(home, 2).stderr
    settle(home)
    assert "is yours again" in typed(home, 0).stdout
    watch(home)
    assert started(home) == ["codex"]


def test_a_run_whose_supervisor_is_killed_is_ended_and_not_started_again(home, shop):
    install(home, "codex", stays=100)
    home.run("watch", "--once")
    [call] = until(lambda: calls(home))
    os.kill(supervisor_of(call), 9)
    settle(home)
    assert "Codex was lost" in watch(home)
    until(lambda: not runs.is_alive(runs.every(Places(home.env))[0]))
    assert started(home) == ["codex"]


def test_with_two_watchers_that_are_killed_at_random_each_stop_starts_once(home, shop, size):
    chance, command = random.Random(15), [HANDOFF, "watch", "--interval", "1s"]
    quiet = {"env": home.env, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}
    titles = [f"Job {number:03}." for number in range(size(2, 200))]
    for number, title in enumerate(titles):
        home.claude(prompt(title, cwd=str(shop)), limit(cwd=str(shop)), id=f"job-{number}")
        with subprocess.Popen(command, **quiet) as first, subprocess.Popen(command, **quiet) as second:
            for watcher in first, second:
                time.sleep(chance.uniform(0, size(0.8, 1.5)))
                watcher.kill()
    settle(home)
    while board(home)["blocked"]:
        watch(home)
    prompts = [call["told"] for call in calls(home)]
    assert [sum(title in text for text in prompts) for title in titles] == [1] * len(titles)


def test_watch_says_how_to_name_an_agent_that_it_passes_over(home):
    folder = home.repository("blog")
    home.configure(f"unattended: [{folder}]")
    os.utime(home.handoff / "config.yaml", (0, 0))
    stop_claude(home, folder)
    install(home, "claude"), install(home, "gemini", is_known=False)
    assert "Gemini CLI has not worked in this project" in home.run("watch", "--once").stderr
    assert started(home) == []


@pytest.mark.thorough
@pytest.mark.parametrize("headless", ["", ", headless: [acme, -p]"])
def test_a_program_of_the_config_starts_only_with_its_headless_command_and_hands_back(home, shop, headless):
    install(home, "acme", {shop / "coupons.py": "half"})
    name(home, f"with: acme\nagents: {{acme: {{command: 'acme {{prompt}}'{headless}}}}}")
    said = watch(home)
    assert [call["args"] for call in calls(home)] == [["-p"]] * bool(headless)
    if headless:
        assert "coupons.py" in home.json("hand-back", SESSION, "--as", "human")["note"]
    else:
        assert "no command for a run with nobody there" in said
