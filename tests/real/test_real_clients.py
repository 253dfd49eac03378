"""The real clients against a mock API. Run with tests/real/run."""

import json
import time

import pytest
from clients import wait_until
from mock_api import LIMIT, REPLY, Tool
from support import HANDOFF

pytestmark = pytest.mark.real_clients


@pytest.mark.parametrize(("stopped", "following"), [("claude-code", "codex"), ("codex", "claude-code")])
def test_a_stop_is_published_and_the_next_agent_is_briefed(clients, stopped, following):
    clients.use(stopped, following)
    clients.ask(stopped, "Add coupons", "echo working", LIMIT)
    session = clients.published_stop(stopped)
    first_request = clients.ask(following, "Hello", REPLY)[0]
    assert session["id"] in first_request
    assert "offer to take it over" in first_request


def test_a_session_left_open_publishes_its_stop_and_its_usage(clients):
    clients.use("claude-code")
    clients.api.used = 92
    clients.open(["claude", "Add coupons"], "sleep 3", "echo again", LIMIT)
    clients.published_stop("claude-code")
    assert clients.committed("claude-code")["accounts"][0]["usage"][0]["used_percent"] >= 90
    assert clients.api.requests[-1].count("usage window is spent") == 1


def test_codex_is_warned_once_near_its_limit(clients):
    clients.use("codex")
    clients.api.used = 92
    requests = clients.ask("codex", "Add coupons", "echo one", "echo two", "echo three", REPLY)
    assert requests[-1].count("usage window is spent") == 1
    verdict = json.loads(clients.home.run("check", "codex", "--max-used", "90", "--json", status=1).stdout)
    assert verdict["reason"] == "near_limit"


def test_claude_code_sends_nothing_after_codex_has_taken_over(clients, home):
    clients.use("claude-code", "codex")
    clients.api.reset = int(time.time()) + 25
    clients.open(["claude", "Add coupons"], "echo working", LIMIT)
    session = clients.published_stop("claude-code")
    take = f"{HANDOFF} take {session['id']}"

    refused = clients.ask("codex", "Take it over", take, REPLY, flags=["--sandbox", "workspace-write"])[-1]
    assert "INDEX_READ_ONLY" in refused
    assert f"handoff take {session['id']}" in refused.rpartition("INDEX_READ_ONLY")[2]
    approved = clients.ask("codex", "Take it over", take, REPLY, flags=["--sandbox", "danger-full-access"])[-1]
    assert "Add coupons" in approved
    [card] = home.json("task", "list")["tasks"]
    assert card["owner"].startswith("codex:")

    clients.api.play(REPLY)
    wait_until(lambda: "handed over to Codex" in clients.tmux("capture-pane", "-p"), 240)
    time.sleep(10)
    assert clients.api.requests == []

    home.run("hand-back", card["id"], "--as", "human", "--note", "The endpoint is done.")
    while "esc to" in clients.tmux("capture-pane", "-p"):  # the offer of auto mode, and then the mod's menu
        clients.tmux("send-keys", "Escape")
        time.sleep(2)
    clients.type("Go on")
    assert "The endpoint is done." in wait_until(lambda: clients.api.requests, 30)[0]


@pytest.mark.parametrize("agent", ["gemini", "opencode", "codebuddy"])
def test_the_other_agents_publish_are_briefed_and_are_fenced(clients, home, agent):
    clients.use(agent)
    first = [Tool("list_directory", {"dir_path": "."})] * (agent == "gemini")
    with clients.start(agent, "Add coupons", *first, LIMIT) as client:
        try:
            session = clients.published_stop(agent)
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
