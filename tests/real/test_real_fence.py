"""The fence at tool calls."""

import json
import shlex

import pytest
from clients import setup_of, wait_until
from mock_api import LIMIT, REPLY, Tool
from systems import TOOLS

from handoff.home.config import Config
from handoff.operations.scan.observation import look

pytestmark = pytest.mark.real_clients

FILES = {"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json"}
FLAGS = {
    "codex": ["--sandbox", "danger-full-access"],
    "codebuddy": ["-y"],
    "copilot": ["--allow-all"],
    "gemini": ["--yolo"],
    "qwen": ["--yolo"],
    "grok": ["--always-approve"],
    "droid": ["--skip-permissions-unsafe"],
}


def shell(client, command):
    return Tool("run_commands", {"commands": [command]}) if client == "cline" else command


@pytest.mark.parametrize(
    "client",
    [*FILES, "codebuddy", "gemini", "qwen", "copilot", "kimi", "pi", "cline", "opencode", "opencode2", "grok", "droid"],
)
def test_a_takeover_in_mid_turn_stops_the_next_call(clients, home, client):
    clients.use(client)
    agent, done = setup_of(client).AGENT, clients.project / "done"
    waiting = shell(client, "touch began; while ! test -e taken; do sleep 0.1; done")
    steps = waiting, shell(client, "touch done"), REPLY
    with clients.start(client, "Add coupons", *steps, flags=FLAGS.get(client, ())) as process:
        try:
            wait_until((clients.project / "began").exists, 60)
            session = running_session(home, agent)
            home.run("task", "new", "coupons", "--goal", "Add coupons", "--as", f"{agent}:{session}")
            home.run("take", "coupons", "--as", "human")
            (clients.project / "taken").touch()
            process.wait(60)
        finally:
            process.kill()
    assert not done.exists()
    told = clients.api.requests[-1] + (home.path / "client.log").read_text()
    has_ended = len(clients.api.requests) == 1  # these two can be stopped as soon as the first call returns
    assert has_ended if client in ("claude-code", "qwen") else "TASK_TAKEN_OVER" in told


def running_session(home, agent):
    [session] = wait_until(lambda: {id for scan in look(Config(home.env)).local.scans[agent] for id in scan.files}, 20)
    return session


def taken_behind_a_slow_remote(clients, machine, bare, client):
    """Returns the flags that resume the session. This machine learns of the takeover 2 s after it asks."""
    home, desktop = clients.home, machine("desktop")
    del desktop.env["HANDOFF_NOW"]
    clients.ask(client, "Add coupons", LIMIT)
    session = clients.published_stop(client)["id"]
    home.join(bare), home.settle(), desktop.join(bare)
    home.sync()
    resume = home.json("resume", session)["command"][1:]
    home.settle()
    desktop.run("take", session, "--as", "human")
    slow = f'#!/bin/sh\ncase " $* " in *" fetch "*) sleep 2;; esac\nexec {shlex.quote(TOOLS["git"])} "$@"\n'
    home.write("clients/git", slow).chmod(0o755)
    return [*FLAGS.get(client, ()), *resume]


def without(home, client, *events):
    path = home.path / FILES[client]
    settings = json.loads(path.read_text())
    settings["hooks"] = {event: groups for event, groups in settings["hooks"].items() if event not in events}
    path.write_text(json.dumps(settings))


@pytest.mark.parametrize("client", FILES)
def test_a_slow_remote_stops_the_first_call_and_a_person_can_still_insist(clients, home, machine, bare, client):
    clients.use(client)
    without(home, client, "SessionStart")  # as in a session that stayed open
    resume = taken_behind_a_slow_remote(clients, machine, bare, client)
    assert "TASK_TAKEN_OVER" in clients.ask(client, "Go on", "touch worked", REPLY, flags=resume)[1]
    assert not (clients.project / "worked").exists()
    assert clients.ask(client, "Go on", "touch worked", REPLY, flags=resume) == []
    clients.ask(client, "Go on", "touch worked", REPLY, flags=resume)
    assert (clients.project / "worked").exists()


@pytest.mark.parametrize("client", FILES)
def test_the_hooks_of_an_earlier_release_act_after_the_first_call(clients, home, machine, bare, client):
    clients.use(client)
    without(home, client, "SessionStart", "PreToolUse")
    resume = taken_behind_a_slow_remote(clients, machine, bare, client)
    requests = clients.ask(client, "Go on", "touch first", "touch second", REPLY, flags=resume)
    assert (clients.project / "first").exists()
    if client == "codex":  # it lets no such hook end a turn
        assert "TASK_TAKEN_OVER" in requests[1]
    else:
        assert (len(requests), (clients.project / "second").exists()) == (1, False)
