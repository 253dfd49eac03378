import inspect
import json
import subprocess
import sys

import pytest
from support import HANDOFF, SESSION, answer, at, limit, prompt, turn, usage

from handoff import api
from handoff.cli import overview, reading

RECORD = """import json, os, sys
print(json.dumps([sys.argv[1:], os.environ['HANDOFF_EVENT'], json.load(sys.stdin)]), file=open('told', 'a'))"""


@pytest.fixture
def told(home):
    home.configure(json.dumps({"notify": [sys.executable, "-c", RECORD]}))
    path = home.write("told", "")
    return lambda: [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def test_first_prints_only_the_first_free_agent(home):
    home.claude(prompt(), limit())
    none = home.run("check", "claude-code", "codex", "--first", status=1)
    assert (none.stdout, none.stderr.count("HOLD")) == ("", 2)
    home.codex(*turn(), *answer())
    assert home.run("check", "claude-code", "gemini", "codex", "--first").stdout == "codex\n"
    assert home.json("check", "claude-code", "gemini", "codex", "--first", "--if-unknown", "go")["agent"] == "gemini"
    assert "--first" in home.run("check", "claude-code", "codex", status=2).stderr


@pytest.mark.parametrize(
    ("check", "wait"), [(api.check, api.wait), (api.check_first, api.wait_first), (reading.check, overview.wait)]
)
def test_wait_takes_all_that_check_takes(check, wait):
    taken = inspect.signature(wait).parameters
    assert [each for name, each in inspect.signature(check).parameters.items() if taken.get(name) != each] == []


def test_wait_judges_as_check_does(home):
    home.claude(prompt(), limit())
    home.codex(*turn(), usage(90), *answer())
    assert api.wait("codex", max_used=80, timeout="0s")["reason"] == "near_limit"
    assert api.wait_first(["claude-code", "codex"], max_used=80, timeout="0s")["agent"] is None
    assert home.run("wait", "claude-code", "codex", "--first", "--max-age", "7d", "--offline").stdout == "codex\n"


def test_wait_gives_up_with_hold(home):
    home.claude(prompt(), limit())
    assert home.json("wait", "claude-code", "--timeout", "1s", status=1)["until"] == at(120)


def test_wait_returns_when_another_process_ends_the_limit(home):
    home.report("Draft", reason="billing")
    command = [HANDOFF, "wait", "doubao", "--interval", "1s", "--timeout", "2m"]
    with subprocess.Popen(
        command, env=home.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8"
    ) as waiting:
        assert waiting.stderr.readline().startswith("Waiting for doubao")
        api.report_clear("doubao")
        assert (waiting.stdout.read()[:9], waiting.wait()) == ("GO doubao", 0)


def test_wait_notices_the_time_that_a_closed_laptop_slept(home, monkeypatch):
    home.claude(prompt(), limit())
    clock, naps = [1000.0], []

    def sleep(seconds):
        naps.append(seconds)
        clock[0] += 3 * 3600
        home.set_time(180)

    fake = type("Clock", (), {"time": lambda: clock[0], "monotonic": lambda: 0, "sleep": sleep})
    monkeypatch.setattr("handoff.base.naps.time", fake)
    assert (api.wait("claude-code", interval="1h", env=home.env)["verdict"], naps) == ("GO", [0.25])


def test_each_stop_reset_and_question_is_told_once(home, told):
    home.claude(prompt(), limit())
    api.task_new("release", "Release", actor="codex")
    api.task_ask("release", "Publish?", actor="codex")
    for minutes in 0, 1, 121, 122:
        home.set_time(minutes)
        home.run("watch", "--once")
    assert [(event, notice["ref"]) for _, event, notice in told()] == [
        ("stop", SESSION[:8]),
        ("approval", "release"),
        ("reset", SESSION[:8]),
    ]


def test_a_reset_from_before_the_first_look_is_no_news(home, told):
    home.claude(prompt(), limit(resets=-5))
    assert (home.run("watch", "--once").stdout, told()) == ("", [])


def test_a_title_reaches_the_command_as_data(home, told):
    home.report(title := "--x $(mkdir a) `mkdir b` '; mkdir c; \" 报表")
    printed = home.json("watch", "--once")
    [(arguments, _, notice)] = told()
    assert arguments == [notice["message"]] and title in notice["message"] and notice == printed
    assert not any((home.path / name).exists() for name in "abc")


def test_notify_may_be_one_line(home):
    home.configure("notify: sh -c 'echo \"$HANDOFF_AGENT\" > told'")
    home.report("Draft")
    home.run("watch", "--once")
    assert (home.path / "told").read_text("utf-8") == "doubao\n"
    home.configure("notify: sh -c 'echo")
    assert "notify: No closing quotation" in home.run("watch", "--once", status=3).stderr


def test_the_loop_outlives_a_missing_command_and_a_lost_remote(home, bare):
    home.join(bare)
    bare.rename(bare.with_name("gone"))
    home.configure("notify: [no-such-program]")
    command = [HANDOFF, "watch", "--interval", "1s"]
    with subprocess.Popen(
        command, env=home.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8"
    ) as loop:
        try:
            for title in "First", "Second":
                api.report("doubao", title)
                assert title in loop.stdout.readline()
        finally:
            loop.terminate()
        errors = loop.stderr.read()
    assert "no-such-program was not found" in errors and "REMOTE_UNREACHABLE" in errors


def test_watch_tells_of_another_machine_s_stop(home, machine, bare, told):
    home.join(bare)
    (desktop := machine("desktop")).join(bare)
    desktop.report("Over there")
    desktop.sync()
    home.run("watch", "--once")
    assert ["on desktop" in notice["message"] for _, _, notice in told()] == [True]
