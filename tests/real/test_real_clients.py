"""The real clients against a mock API. Run with tests/real/run."""

import json
import time

import pytest
from clients import Clients, wait_until
from mock_api import LIMIT, REPLY
from support import HANDOFF

from handoff.base.times import epoch

pytestmark = pytest.mark.real_clients


@pytest.fixture
def clients(home, request):
    clients = Clients(home, request.config.getoption("--clients"))
    home.run("hooks", "install", "--status-line", *clients.programs)
    assert home.json("hooks", "status", "codex")["agents"][0]["trusted"] is False
    clients.approve_codex_hooks()
    assert home.json("hooks", "status", "codex")["agents"][0]["trusted"] is True
    yield clients
    home.run("-S", home.path / "tmp/s", "kill-server", program=["tmux"], status=None)
    assert not (home.handoff / "hooks.log").exists(), (home.handoff / "hooks.log").read_text()


def published_stop(clients, agent):
    wait_until(lambda: clients.api.limited_at, 60)
    [session] = wait_until(lambda: clients.committed(agent).get("sessions"), 10)
    delay = time.monotonic() - clients.api.limited_at
    print(f"\n{clients.version(agent)}: {agent}'s stop was in the index {delay:.1f} s after the limit")
    assert delay < 5
    assert session["reason"] == "usage_limit"
    assert abs(epoch(session["resets_at"]) - clients.api.reset) < 3
    return session


@pytest.mark.parametrize(("stopped", "following"), [("claude-code", "codex"), ("codex", "claude-code")])
def test_a_stop_is_published_and_the_next_agent_is_briefed(clients, stopped, following):
    clients.ask(stopped, "Add coupons", "echo working", LIMIT)
    session = published_stop(clients, stopped)
    first_request = clients.ask(following, "Hello", REPLY)[0]
    assert session["id"] in first_request
    assert "offer to take it over" in first_request


def test_a_session_left_open_publishes_its_stop_and_its_usage(clients):
    clients.api.used = 92
    clients.open_claude("Add coupons", "sleep 3", "echo again", LIMIT)
    published_stop(clients, "claude-code")
    assert clients.committed("claude-code")["accounts"][0]["usage"][0]["used_percent"] >= 90
    assert clients.api.requests[-1].count("usage window is spent") == 1


def test_codex_is_warned_once_near_its_limit(clients):
    clients.api.used = 92
    requests = clients.ask("codex", "Add coupons", "echo one", "echo two", "echo three", REPLY)
    assert requests[-1].count("usage window is spent") == 1
    verdict = json.loads(clients.home.run("check", "codex", "--max-used", "90", "--json", status=1).stdout)
    assert verdict["reason"] == "near_limit"


def test_claude_code_sends_nothing_after_codex_has_taken_over(clients, home):
    clients.api.reset = int(time.time()) + 25
    clients.open_claude("Add coupons", "echo working", LIMIT)
    session = published_stop(clients, "claude-code")
    take = f"{HANDOFF} take {session['id']}"

    refused = clients.ask("codex", "Take it over", take, REPLY, flags=["--sandbox", "workspace-write"])[-1]
    assert "INDEX_READ_ONLY" in refused
    assert f"handoff take {session['id']}" in refused.rpartition("INDEX_READ_ONLY")[2]
    approved = clients.ask("codex", "Take it over", take, REPLY, flags=["--sandbox", "danger-full-access"])[-1]
    assert "Add coupons" in approved
    [card] = home.json("task", "list")["tasks"]
    assert card["owner"].startswith("codex:")

    clients.api.play(REPLY)
    wait_until(lambda: "TASK_TAKEN_OVER" in clients.tmux("capture-pane", "-p"), 240)
    time.sleep(10)
    assert clients.api.requests == []

    home.run("hand-back", card["id"], "--as", "human", "--note", "The endpoint is done.")
    clients.type("Go on")
    assert "The endpoint is done." in wait_until(lambda: clients.api.requests, 30)[0]


@pytest.mark.parametrize("agent", ["gemini", "opencode", "codebuddy"])
def test_the_other_agents_publish_are_briefed_and_are_fenced(clients, home, agent):
    with clients.start(agent, "Add coupons", *["ls"] * (agent == "gemini"), LIMIT) as client:
        try:
            session = published_stop(clients, agent)
        finally:
            if agent == "opencode":  # it would sleep until the reset
                client.kill()
    assert session["title"] in ("Add coupons", "Done.")
    first_request = clients.ask(agent, "Hello", REPLY)[0]
    assert session["id"] in first_request
    assert ("THE-USERS-OWN" in first_request) == (agent == "codebuddy")

    home.run("take", session["id"], "--as", "human")
    resume = home.json("resume", session["id"])["command"][1:]
    assert clients.ask(agent, "Go on", REPLY, flags=resume) == []
    assert "TASK_TAKEN_OVER" in clients.ask(agent, "Go on", REPLY, flags=resume)[0]
