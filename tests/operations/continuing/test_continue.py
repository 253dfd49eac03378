"""`continue` as a person runs it."""

import json
import os
import shutil
import subprocess
import time

import pytest
from stand_ins import PROMPT, calls, codex_session, install, started, stop_claude, until
from support import CASES, HANDOFF, OTHER, SESSION, answer, at, failed, limit, prompt, reply, tool_call, turn, usage
from systems import is_private

from handoff import api
from handoff.api import internal
from handoff.base import system
from handoff.home import runs
from handoff.home.places import Places


@pytest.fixture
def shop(home):
    folder = home.repository("shop", "git@example.com:acme/shop.git")
    stop_claude(home, folder)
    install(home, "claude")
    return folder


def go(home, folder, *options, status=0):
    return json.loads(home.run("continue", *options, "--json", cwd=folder, status=status).stdout)


def task(home):
    [card] = api.task_list(env=home.env)["tasks"]
    return card


def test_it_resumes_the_session_once_its_agent_is_free(home, shop):
    install(home, "codex")
    home.set_time(121)
    done = go(home, shop)
    assert (done["action"], done["agent"], done["ref"]) == ("resume", "claude-code", SESSION)
    [call] = calls(home)
    assert [call["name"], *call["args"]] == done["command"]
    assert (call["args"][:2], call["cwd"]) == (["--resume", SESSION], str(shop))
    assert api.task_list(env=home.env)["tasks"] == []


def test_of_the_old_stops_it_reads_only_the_one_that_is_named(home, shop):
    install(home, "codex")
    stop_claude(home, shop, tool_call(command="git push origin main", minutes=-31), id=OTHER)
    home.set_time(20 * 24 * 60)
    home.remove_program("claude")
    go(home, shop, OTHER, "--with", "codex", "--offline")
    assert [effect["call"] for effect in task(home)["effects"]] == ["git push origin main"]
    assert len(list(home.handoff.glob("cache/digests/*"))) == 1


def test_it_says_when_the_first_agent_is_free(home, shop):
    install(home, "codex")
    home.codex(*turn(), usage(100), failed(), id=OTHER)
    home.claude(prompt(cwd=str(shop)), limit(resets=300, cwd=str(shop)))
    waiting = go(home, shop, status=1)
    assert (waiting["action"], waiting["agent"], waiting["at"], waiting["command"]) == ("wait", "codex", at(120), [])
    assert started(home) == []


def test_a_stop_in_another_project_is_left_alone(home, shop):
    nothing = go(home, home.repository("blog"))
    assert (nothing["action"], nothing["ref"]) == ("none", None)
    assert "Other projects have 1 stop" in nothing["reason"]


@pytest.mark.parametrize(
    ("settings", "options", "expected"),
    [
        ("", [], "codex"),
        ("continue_with: [gemini, codebuddy]", [], "gemini"),
        ("continue_with: gemini, Codex", [], "codex"),
        ("continue_with: [codex]", ["--with", "codebuddy", "--with", "gemini"], "codebuddy"),
    ],
)
def test_the_order_of_the_agents_with_the_unknown_ones_last(home, shop, settings, options, expected):
    for name in "gemini", "codex", "codebuddy":
        install(home, name)
    home.codex(*turn(), *answer(), id=OTHER)
    home.configure(settings)
    assert go(home, shop, "--dry-run", *options)["agent"] == expected


def test_a_dry_run_shows_the_exact_command_and_changes_nothing(home, shop):
    install(home, "codex", is_known=False)
    shown = go(home, shop, "--with", "codex", "--dry-run")
    assert not home.handoff.exists()
    assert go(home, shop, "--with", "codex") == shown
    assert calls(home)[0]["args"] == shown["command"][1:]


def test_the_way_there_and_back(home, shop):
    edits = {shop / "coupons.py": "RATE = 1\n"} | codex_session(
        home, shop, *turn(PROMPT, 0), *answer(1), failed(minutes=2)
    )
    install(home, "codex", edits)
    home.set_time(3)
    home.env |= {"CLAUDECODE": "1", "CLAUDE_CODE_CHILD_SESSION": "1"}
    assert go(home, shop)["action"] == "take_over"
    assert "Add coupons" in calls(home)[0]["told"]
    assert not {"CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION"} & calls(home)[0]["env"].keys()
    assert task(home)["owner"] == f"codex:{OTHER}"

    assert go(home, shop, status=1)["at"] == at(120)
    home.set_time(121)
    back = go(home, shop)
    assert back["command"][:3] == ["claude", "--resume", SESSION]
    assert "coupons.py" in calls(home)[1]["told"]
    assert task(home)["owner"] == f"claude-code:{SESSION}"
    assert started(home) == ["codex", "claude"]


def test_an_agent_that_fails_at_once_gives_the_task_back(home, shop):
    install(home, "codex", status=1)
    install(home, "gemini")
    go(home, shop, "--with", "codex", status=3)
    assert task(home)["owner"] == f"claude-code:{SESSION}"
    assert go(home, shop, "--with", "gemini")["agent"] == "gemini"


def test_a_task_that_an_agent_is_working_on_is_not_taken_from_it(home, shop):
    install(home, "codex")
    api.take(SESSION, actor="gemini:third", env=home.env)
    assert go(home, shop)["action"] == "none"
    assert go(home, shop, SESSION, status=3)["error"]["code"] == "TASK_OWNED"


def test_with_no_agent_to_start_nothing_is_taken(home, shop):
    home.remove_program("claude")
    assert go(home, shop, status=3)["error"]["code"] == "PROGRAM_NOT_FOUND"
    assert go(home, shop, "--with", "codx", status=2)["error"]["code"] == "BAD_USAGE"
    assert api.task_list(env=home.env)["tasks"] == []


def test_another_account_is_used_only_when_it_is_named(home, shop):
    home.claude(prompt(), reply(), id=OTHER, root="personal")
    home.configure("agents: {claude-code: {roots: [{path: ~/personal, account: personal}]}}")
    assert go(home, shop, status=1)["action"] == "wait"
    assert go(home, shop, "--with", "claude-code", status=1)["action"] == "wait"
    assert go(home, shop, "--with", "claude-code@personal")["action"] == "take_over"
    assert calls(home)[0]["env"]["CLAUDE_CONFIG_DIR"] == str(home.path / "personal")


def test_on_a_second_machine_it_restores_the_carried_work_first(home, shop, machine, bare):
    desktop = machine("desktop")
    (shop / "coupons.py").write_text("RATE = 1\n")
    for each in home, desktop:
        each.join(bare)
    home.run("carry", SESSION, cwd=shop)
    clone = desktop.path / "elsewhere"
    desktop.git("clone", "-q", shop, clone, cwd=desktop.path)
    desktop.git("remote", "set-url", "origin", "https://example.com/acme/shop", cwd=clone)
    install(desktop, "codex")
    assert go(desktop, clone)["action"] == "take_over"
    assert (clone / "coupons.py").read_text("utf-8") == "RATE = 1\n"
    assert calls(desktop)[0]["cwd"] == str(clone)


def test_it_waits_for_the_reset_by_the_wall_clock(home, shop):
    del home.env["HANDOFF_NOW"]
    soon = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 60))
    stopped = limit(cwd=str(shop), timestamp=soon)
    stopped["quotaLimits"]["resetsAt"] = reset = int(time.time()) + 3
    home.claude(prompt(cwd=str(shop)), stopped, modified=None)
    assert go(home, shop, "--wait")["action"] == "resume"
    assert (home.path / "calls").stat().st_mtime >= reset - 0.1


@pytest.mark.parametrize(
    ("mode", "sandbox"), [("bypassPermissions", "workspace-write"), ("default", "read-only"), ("plan", "read-only")]
)
def test_a_headless_successor_gets_no_wider_permissions(home, shop, mode, sandbox):
    stop_claude(home, shop, mode=mode)
    install(home, "codex")
    shown = go(home, shop, "--headless", "--dry-run")
    assert shown["command"][:2] == ["codex", "exec"]
    assert sandbox in " ".join(shown["command"][:-1])
    assert ("may not edit" in shown["warnings"][0]) == (sandbox == "read-only")


def test_a_headless_run_is_recorded_and_is_not_called_done(home, shop):
    install(
        home, "codex", {shop / "coupons.py": "RATE = 1\n"} | codex_session(home, shop, *turn(PROMPT, 0), *answer(0))
    )
    told = home.run("continue", "--headless", cwd=shop).stderr
    assert "Changed: coupons.py" in told
    assert "Last words: Done." in told
    assert (task(home)["status"], task(home)["owner"]) == ("taken_over", f"codex:{OTHER}")
    [run] = runs.for_board(Places(home.env))
    assert is_private(os.stat(run["log"]).st_mode)
    [event] = map(json.loads, home.git("show", "main:history/codex/laptop/2026-12.jsonl").splitlines())
    assert (event["type"], event["reason"], event["session_id"]) == ("run", "ended", OTHER)


@pytest.mark.parametrize("command", ["take", "stop"])
def test_a_person_cancels_a_headless_run_and_is_told(home, shop, command):
    install(home, "codex", stays=100)
    with subprocess.Popen([HANDOFF, "continue", "--headless"], env=home.env, cwd=shop) as running:
        [call] = until(lambda: calls(home))
        assert go(home, shop)["action"] == "none"
        assert "cancelled a headless run of codex" in home.run(command, SESSION, "--as", "human").stderr
        assert not system.is_same_process(call["pid"], None, call["began"])
    assert running.returncode == 3
    assert runs.for_board(Places(home.env))[0]["outcome"] == "cancelled"


def test_an_agent_that_resumes_only_in_a_terminal_gets_a_new_session_headless(home):
    case = json.loads((CASES / "cline/usage-limit/expected.json").read_text("utf-8"))
    shutil.copytree(CASES / "cline/usage-limit/home", home.path, dirs_exist_ok=True)
    [manifest] = home.path.glob(f".cline/data/sessions/*/{case['session_id']}.json")
    shop = home.repository("shop")
    manifest.write_text(json.dumps(json.loads(manifest.read_text("utf-8")) | {"cwd": str(shop)}))
    install(home, "cline")
    home.env["HANDOFF_NOW"] = "2027-01-02T00:00:00Z"
    assert go(home, shop, "--dry-run")["command"] == ["cline", "--id", case["session_id"]]
    assert go(home, shop, "--dry-run", "--headless", status=3)["error"]["hint"] == "Run `handoff hooks install cline`."
    home.run("hooks", "install", "cline")
    headless = go(home, shop, "--dry-run", "--headless")
    assert (headless["action"], headless["command"][:3]) == ("take_over", ["cline", "--auto-approve", "false"])


def test_carried_work_is_said_to_wait_only_where_it_is_missing(home, shop):
    (shop / "coupons.py").write_text("RATE = 1\n")
    home.run("carry", SESSION, cwd=shop)
    install(home, "codex")
    planned = go(home, shop, "--dry-run")
    assert (planned["action"], planned["warnings"]) == ("take_over", [])
    take = "take", SESSION, "--as", "human"
    assert "is waiting" not in home.run(*take, cwd=shop).stderr
    assert "Carried work from laptop is waiting" in home.run(*take, cwd=home.repository("other")).stderr


def test_an_agent_gets_the_conversation_only_once_it_has_worked_in_this_project(home, shop):
    install(home, "codex", is_known=False)
    home.codex(*turn(), *answer(), id=OTHER, meta={"cwd": str(home.repository("blog"))})
    assert "`handoff continue --with codex`" in go(home, shop, status=1)["reason"]
    home.codex(id=OTHER.replace("2", "3"), meta={"cwd": str(shop)})  # it was only opened there
    home.remove_program("claude")
    assert "--with codex" in go(home, shop, status=3)["error"]["hint"]
    assert started(home) == []
    (shop / "src").mkdir()
    home.codex(*turn(), *answer(), id=OTHER, meta={"cwd": str(shop / "src")})
    assert go(home, shop, "--dry-run")["agent"] == "codex"
    assert go(home, shop.rename(home.path / "store"))["agent"] == "codex"


class ScriptedTerminal:
    """It picks the second choice, and a wait takes the clock to the reset."""

    can_ask, agent_output = True, None

    def __init__(self, home):
        self.home, self.asked = home, []

    def say(self, line):
        self.asked.append("say")

    def warn(self, warnings):
        self.asked += warnings

    def choose(self, question, choices):
        self.asked.append(len(choices))
        return 1

    def wait(self, seconds, until_free):
        assert (seconds, until_free) not in self.asked, "it waits again"
        self.asked.append((seconds, until_free))
        self.home.set_time(121)


def test_the_operation_chooses_and_waits_through_the_terminal_it_is_given(home, shop, monkeypatch, capfd):
    stop_claude(home, shop, id=OTHER, minutes=-10)
    assert len(home.sessions()) == 2
    monkeypatch.chdir(shop)
    terminal, announced = ScriptedTerminal(home), []
    ending = internal.continue_work(None, terminal, announced.append, wait=True, env=home.env)
    assert terminal.asked == [2, "say", (30, 7200)]
    assert [(each.continuation["action"], each.continuation["ref"]) for each in announced] == [("resume", SESSION)]
    assert (ending.has_failed, ending.run["outcome"], capfd.readouterr().err) == (False, "ended", "")
