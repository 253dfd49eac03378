"""OpenCode 1 and 2 and Kilo, which share one reader and one plugin."""

import time

import journeys
import pytest
from clients import setup_of, wait_until
from mock_api import LIMIT, REPLY, Answer, Tool
from support import HANDOFF, ROOT

pytestmark = pytest.mark.real_clients
FAMILY = ["opencode", "opencode2", "kilo"]
SKILL_SUMMARY = (ROOT / "hooks/SKILL.md").read_text().partition("description: ")[2][:40]


def stop(clients, client, step="echo working"):
    with clients.start(client, "Add coupons", step, LIMIT) as process:
        try:
            wait_until(lambda: clients.api.limited_at, 180)
            return clients.published_stop(client)
        finally:
            process.kill()  # OpenCode 1 and Kilo would sleep until the reset


def stopped_elsewhere(clients, *flags):
    clients.ask("claude-code", "Add coupons", "echo working", LIMIT, flags=flags)
    return clients.published_stop("claude-code")["id"]


@pytest.mark.parametrize("client", ["opencode2", "kilo"])
def test_a_stop_is_published_briefed_and_fenced(clients, home, client):
    clients.use(client)
    session = stop(clients, client)
    new_task = f"{HANDOFF} task new cart --goal 'Fix the cart'"
    assert session["id"] in clients.ask(client, "Hello", new_task, REPLY)[0]
    assert home.json("task", "list")["tasks"][0]["owner"].startswith(f"{setup_of(client).AGENT}:ses_")

    home.run("take", session["id"], "--as", "human")
    resume = home.json("resume", session["id"])["command"][1:]
    assert clients.ask(client, "Go on", REPLY, flags=resume) == []
    assert "TASK_TAKEN_OVER" in clients.ask(client, "Go on", REPLY, flags=resume)[0]


@pytest.mark.parametrize("client", FAMILY)
def test_it_is_briefed_once_and_sees_the_skill(clients, home, client):
    clients.use("claude-code", client)
    session = {"id": stopped_elsewhere(clients)}
    assert journeys.is_briefed_once(clients, client, session, "echo working")
    home.run("hooks", "install", "--skill", setup_of(client).AGENT)
    if client == "opencode2":
        setup_of(client).tear_down(home)
    assert SKILL_SUMMARY in clients.ask(client, "Hello", REPLY)[0]


def test_a_subagent_that_waits_for_a_reset_blocks_its_parent(clients):
    clients.use("kilo")
    subagent = Tool("task", {"subagent_type": "general", "description": "Look", "prompt": "Look at the cart"})
    assert stop(clients, "kilo", subagent)["work"]["goal"] == "Add coupons"


@pytest.mark.parametrize("client", FAMILY)
def test_continue_starts_it_with_the_brief(clients, client):
    clients.use("claude-code", client)
    session = stopped_elsewhere(clients)
    clients.open([HANDOFF, "continue", session, "--with", setup_of(client).AGENT], REPLY)
    wait_until(lambda: clients.api.requests, 180)
    request = clients.told()
    assert "Continue the work" in request
    assert "Add coupons" in request


@pytest.mark.parametrize("mode", ["default", "acceptEdits"])
@pytest.mark.parametrize("client", FAMILY)
def test_a_headless_run_gets_the_brief_and_no_more_rights_than_the_stopped_session(clients, home, client, mode):
    clients.use("claude-code", client)
    if client == "opencode2":
        assert clients.ask(client, "Hello", REPLY)  # leaves its service running, which allows everything
    session = stopped_elsewhere(clients, "--permission-mode", mode)
    write = Tool("write", {"path" if client == "opencode2" else "filePath": "written", "content": "text"})
    background = Tool("background_process", {"action": "start", "command": "touch ran", "description": "A step"})
    clients.api.play("touch ran", *[background] * (client == "kilo"), write, REPLY)
    arguments = "continue", session, "--with", setup_of(client).AGENT, "--headless"
    home.run(*arguments, program=[HANDOFF], cwd=clients.project, status=None)
    wait_until(lambda: clients.api.steps == [REPLY] and len(clients.api.requests) > 2 + (client == "kilo"), 180)
    assert "Add coupons" in clients.api.requests[0]
    assert [path.name for path in clients.project.glob("[rw]*")] == ["written"] * (mode == "acceptEdits")


@pytest.mark.parametrize("client", FAMILY)
def test_a_moved_database_is_read(clients, home, client):
    clients.use(client)
    variable = f"{setup_of(client).AGENT.upper()}_DB"
    home.env[variable] = str(home.path / "moved.db")
    session = stop(clients, client)
    del home.env[variable]
    assert [(each["id"], each["clues"]["transcript"]) for each in home.sessions()] == [
        (session["id"], str(home.path / "moved.db"))
    ]


def test_stops_are_still_published_after_the_upgrade_to_opencode_2(clients, home):
    clients.use("opencode")
    clients.ask("opencode", "Write the README", REPLY)
    clients.use("opencode2", hooks=False)
    stop(clients, "opencode2")
    assert home.json("doctor")["ok"]


def test_opencode_2_does_not_retry_once_its_work_is_taken(clients, home):
    clients.use("opencode2")
    throttle = Answer(429, {"error": {"message": "Too many requests"}}, {"retry-after": 25})
    with clients.start("opencode2", "Add coupons", "echo working", throttle, REPLY) as process:
        wait_until(lambda: len(clients.api.requests) == 2, 90)
        time.sleep(2)
        home.env["HANDOFF_NOW"] = time.strftime(
            "%FT%TZ", time.gmtime(time.time() + 1000)
        )  # no longer counts as running
        [session] = home.sessions()
        home.run("take", session["id"], "--as", "human")
        process.wait(90)
    assert len(clients.api.requests) == 2
