"""Qwen Code and Copilot CLI, from a stop to the agent that goes on."""

import os
import signal

import journeys
import pytest
from clients import wait_until
from mock_api import LIMIT, REPLY, Tool
from setups import copilot
from support import HANDOFF

pytestmark = pytest.mark.real_clients
both = pytest.mark.parametrize("agent", ["qwen", "copilot"])
ALLOW_ALL = ["--yolo"]


def write(agent, path):
    if agent == "qwen":
        return Tool("write_file", {"file_path": str(path), "content": "x"})
    return Tool("create", {"path": str(path), "file_text": "x"})


@both
def test_an_open_session_publishes_its_stop_and_is_fenced(clients, home, agent):
    clients.use(agent)
    clients.open([agent, "-i", "Add coupons"], "echo working", LIMIT)
    session = clients.published_stop(agent)
    assert (session["title"], session["window"]) == ("Add coupons", "weekly")
    assert home.verdict(agent) == ("HOLD", "usage_limit")
    assert journeys.is_briefed_once(clients, agent, session, "echo again")

    home.run("take", session["id"], "--as", "human")
    clients.api.play(REPLY)
    clients.type("Go on")
    clients.shows("handed over to a person")
    assert clients.api.requests == []
    clients.type("Go on")
    assert "TASK_TAKEN_OVER" in wait_until(lambda: clients.api.requests, 30)[0]


def test_copilot_publishes_a_headless_stop(clients):
    clients.use("copilot")
    journeys.stop(clients, "copilot", "echo working")


def test_a_headless_stop_of_qwen_fires_no_hook_and_is_found_by_the_next_scan(clients, home):
    clients.use("qwen")
    clients.ask("qwen", "Add coupons", LIMIT)
    assert home.verdict("qwen") == ("HOLD", "usage_limit")
    assert [session["title"] for session in home.sessions()] == ["Add coupons"]


@both
def test_it_sees_the_skill(clients, home, agent):
    clients.use(agent, hooks=False)
    description = "record work that a usage limit stopped"
    assert description not in clients.ask(agent, "Hello", REPLY)[0]
    home.run("hooks", "install", "--skill", agent)
    assert description in clients.ask(agent, "Hello", REPLY)[0]


@both
def test_it_is_known_as_the_actor_and_its_settings_are_restored(clients, home, agent):
    clients.use(agent, hooks=False)
    settings = home.path / f".{agent}/settings.json"
    before = settings.read_bytes() if settings.exists() else None
    home.run("hooks", "install", agent)
    clients.ask(agent, "Fix the cart", f"{HANDOFF} task new cart --goal Fix", REPLY, flags=ALLOW_ALL)
    owner, _, session = home.json("task", "list")["tasks"][0]["owner"].partition(":")
    assert (owner, any(home.path.glob(f".{agent}/**/{session}*"))) == (agent, True) and session
    home.run("hooks", "uninstall", agent)
    assert (settings.read_bytes() if settings.exists() else None) == before


@pytest.mark.parametrize(("stopped", "following"), [("qwen", "copilot"), ("copilot", "qwen")])
def test_continue_starts_the_other_with_the_brief(clients, home, stopped, following):
    clients.use(stopped, following)
    clients.ask(stopped, "Add coupons", write(stopped, clients.project / "coupons.py"), LIMIT, flags=ALLOW_ALL)
    clients.open([str(HANDOFF), "continue", "--with", following], REPLY)
    first = clients.told()
    assert "Continue the work" in first and "Add coupons" in first and "coupons.py" in first
    wait_until(lambda: home.json("task", "list")["tasks"][0]["owner"].startswith(f"{following}:"), 30)


@pytest.mark.parametrize(("stopped", "following", "may_edit"), [("qwen", "copilot", False), ("copilot", "qwen", True)])
def test_continue_runs_the_other_headless(clients, home, stopped, following, may_edit):
    """A session of Qwen Code that has made no edit does not tell what it was allowed."""
    clients.use(stopped, following)
    clients.ask(stopped, "Add coupons", LIMIT, flags=ALLOW_ALL)
    clients.api.play(write(following, clients.project / "coupons.py"), REPLY)
    home.run("continue", "--with", following, "--headless", cwd=clients.project)
    assert "Continue the work" in clients.api.requests[0] and "Add coupons" in clients.api.requests[0]
    assert (clients.project / "coupons.py").exists() == may_edit


@both
def test_continue_resumes_it_once_it_is_free(clients, home, agent):
    clients.use(agent)
    clients.ask(agent, "Add coupons", "echo the-first-step", LIMIT)
    clients.ask(agent, "Hello", REPLY)
    if agent == "copilot":
        copilot.use_another_provider(home, clients.api)
    clients.api.play(REPLY)
    assert "Would resume" in home.run("continue", "--headless", "--dry-run", cwd=clients.project).stdout
    home.run("continue", "--headless", cwd=clients.project)
    assert "the-first-step" in clients.api.requests[0]
    assert home.sessions() == []


def test_copilot_is_running_until_it_is_killed(clients, home):
    clients.use("copilot", hooks=False)
    began = clients.project / "began"
    with clients.start("copilot", "Add coupons", f"touch {began}; sleep 25", REPLY, flags=ALLOW_ALL):
        wait_until(began.exists, 90)
        [lock] = home.path.glob(".copilot/session-state/*/inuse.*.lock")
        events = lock.with_name("events.jsonl")  # which may be written only after the command has begun
        wait_until(lambda: events.exists() and "sleep 25" in events.read_text(), 10)
        assert home.sessions() == []
        os.kill(int(lock.read_text()), signal.SIGKILL)
    assert [session["reason"] for session in home.sessions()] == ["interrupted"]
