"""`continue --all`: work trees side by side, and a checkout's stops in turn."""

import json
import signal
import subprocess

import pytest
from stand_ins import calls, install, started, stop_claude, until
from support import HANDOFF, OTHER, SESSION, at, refusal, reply
from systems import posix_only

from handoff import api
from handoff.api import internal
from handoff.operations.continuing import panes
from handoff.operations.continuing.silence import NoTerminal

THIRD = "33333333-3333-4333-8333-333333333333"
# Each agent stays until one has begun in both work trees, and fails if it meets another in its own.
MEETING = """
os.mkdir("busy")
open("begun", "w").close()
deadline = time.time() + 60
while not all(os.path.exists(f"../{tree}/begun") for tree in ("shop", "side")):
    assert time.time() < deadline
    time.sleep(0.05)
os.rmdir("busy")
"""


@pytest.fixture
def shop(home, monkeypatch):
    """Its main work tree has the two newest stops, and the work tree `side` has a third."""
    folder = home.repository("shop", "git@example.com:acme/shop.git")
    home.git("worktree", "add", "-q", "-b", "side", home.path / "side", cwd=folder)
    stop_claude(home, folder, minutes=-10)
    stop_claude(home, folder, id=OTHER, minutes=-20)
    stop_claude(home, home.path / "side", id=THIRD)
    install(home, "codex")
    monkeypatch.chdir(folder)
    return folder


def outcomes(result):
    return {stop["ref"]: stop["outcome"] for stop in result["stops"]}


def go(home, shop, *options, status=0):
    return json.loads(home.run("continue", "--all", *options, "--json", cwd=shop, status=status).stdout)


def test_work_trees_run_side_by_side_and_a_checkouts_stops_in_turn(home, shop):
    install(home, "codex", first=MEETING)
    assert outcomes(api.continue_all(env=home.env)) == {SESSION: "ended", OTHER: "ended", THIRD: "ended"}
    assert sorted(call["cwd"] for call in calls(home)) == [str(shop), str(shop), str(home.path / "side")]
    assert api.continue_all(env=home.env)["stops"] == []  # work that may be finished is not done again


def test_a_dry_run_and_held_agents_start_nothing(home, shop):
    assert set(outcomes(go(home, shop, "--dry-run")).values()) == {"planned"}
    install(home, "claude")
    assert set(outcomes(go(home, shop, "--with", "claude", status=1)).values()) == {"held"}
    home.run("continue", "--all", SESSION, cwd=shop, status=2)
    home.env |= {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": SESSION}
    assert "inside an agent" in home.run("continue", "--all", cwd=shop, status=2).stderr
    assert started(home) == []


@posix_only("Windows has no tmux")
def test_a_checkout_gets_one_pane_and_a_stop_that_has_gone_on_by_its_turn_is_passed_over(home, shop, monkeypatch):
    opened = []
    monkeypatch.setattr(panes, "is_in_tmux", lambda env: True)
    monkeypatch.setattr(panes, "open_pane", lambda config, env, folder, commands: opened.append(commands))
    flags = dict.fromkeys(("wait", "headless", "dry_run", "offline"), False)
    result = internal.continue_all(NoTerminal(), agents=["codex"], model=None, env=home.env, **flags)
    assert set(outcomes(result).values()) == {"opened"}
    [(first, second), (third,)] = opened
    stop_claude(home, shop, id=OTHER, minutes=-1, ending=reply(-1, cwd=str(shop)))
    api.dismiss(THIRD, env=home.env)
    for command in second, third:
        assert "nothing was started" in home.run(*command, cwd=shop).stdout
    home.run(*first, cwd=shop)
    assert started(home) == ["codex"]


def test_no_successor_is_told_to_offer_the_other_stops(home, shop):
    def briefing(name, folder):
        payload = json.dumps({"session_id": "44444444-4444-4444-8444-444444444444", "cwd": str(folder)})
        command = [HANDOFF, "hook", "codex", "start"]
        return f"""
import subprocess
log = {str(home.handoff / "hooks.log")!r}
while True:
    with open({str(home.path / name)!r}, "wb") as told:
        subprocess.run({command!r}, input={payload!r}.encode(), env={home.env!r}, stdout=told)
    if not os.path.exists(log) or "no answer within" not in open(log).read():
        break
    os.remove(log)  # the machine was too busy for the hook
"""

    install(home, "codex", first=briefing("stranger", home.path / "side") + briefing("own", shop))
    home.run("continue", SESSION, cwd=shop)
    assert "offer to take it over" in (home.path / "stranger").read_text("utf-8")
    assert (home.path / "own").read_text("utf-8").strip() in ("", "{}")


@pytest.mark.thorough
def test_in_a_terminal_without_tmux_they_go_one_after_the_other_and_a_failure_stops_none(home, shop):
    install(home, "codex", status=1, first="os.mkdir('../busy'); time.sleep(0.2); os.rmdir('../busy')")
    assert set(outcomes(go(home, shop, status=3)).values()) == {"failed"}
    assert started(home) == ["codex"] * 3


@pytest.mark.thorough
@posix_only("it sends a signal")
def test_ctrl_c_cancels_what_runs_and_starts_nothing_more(home, shop):
    install(home, "codex", stays=120)
    command = [HANDOFF, "continue", "--all", "--headless", "--json"]
    with subprocess.Popen(command, env=home.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        until(lambda: len(calls(home)) == 2)
        assert outcomes(api.continue_all(env=home.env)) == {OTHER: "held"}
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate()[0])
    assert process.returncode == 3 and set(outcomes(result).values()) == {"cancelled"}
    assert len(calls(home)) == 2
    assert set(outcomes(go(home, shop, "--dry-run")).values()) == {"planned"}


@pytest.mark.thorough
def test_a_stop_that_is_dismissed_while_its_turn_waits_is_not_started(home, shop):
    class Dismissing(NoTerminal):
        def wait(self, seconds, until_free):
            api.dismiss(SESSION, env=home.env)
            home.set_time(121)

    install(home, "claude")
    wishes = {"agents": ["claude"], "left_at": at(-10), "wait": True, "headless": True, "env": home.env}
    assert (
        refusal(internal.continue_work, f"claude-code/laptop/{SESSION}", Dismissing(), print, **wishes)
        == "REF_NOT_FOUND"
    )
    assert started(home) == []
