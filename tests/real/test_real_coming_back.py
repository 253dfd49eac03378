"""A message in the first window takes the work back."""

import json
import shutil
import time

import pytest
from clients import wait_until
from firing import settings
from mock_api import LIMIT, REPLY, Tool
from support import HANDOFF, NOW, OTHER, failed, turn

pytestmark = pytest.mark.real_clients
COMMANDS = {"claude-code": "claude", "codex": "codex"}
TITLES = {"claude-code": "Claude Code", "codex": "Codex"}
LONG = "Round to whole cents. " + "Mind the taxes, too. " * 500 + "That is all."


@pytest.mark.parametrize(("first", "second"), [("claude-code", "codex"), ("codex", "claude-code")])
def test_a_message_takes_the_work_back_once_the_borrower_has_left(clients, home, first, second):
    clients.use(first, second)
    # The mod's menu would take the keys, and so would the offer of auto mode that `defaultMode` brings on.
    shutil.rmtree(home.path / ".claude/skills/handoff-mod")
    without_mode = settings(home, "claude-code") | {"permissions": {"allow": ["Bash"], "disableAutoMode": "disable"}}
    home.write(".claude/settings.json", json.dumps(without_mode))
    clients.open([COMMANDS[first], "Add coupons"], "echo working", LIMIT)
    clients.published_stop(first)
    if first == "codex":
        clients.shows("Type handoff to go on in another agent")
    clients.api.play(REPLY)
    clients.tmux("new-window", f"{HANDOFF} continue --with {second}")
    clients.shows("Done.")
    time.sleep(2)
    clients.api.play(REPLY)
    clients.tmux("set-buffer", LONG)
    clients.tmux("paste-buffer", "-p")
    time.sleep(2)
    clients.type(" ")
    wait_until(lambda: clients.api.requests, 30)
    time.sleep(3)
    clients.api.play("touch began; sleep 8", REPLY)
    clients.type("And the tests")
    wait_until((clients.project / "began").exists, 30)

    clients.tmux("select-window", "-t", "0")
    clients.type("Go on")
    clients.shows(f"{TITLES[second]} is still working on this")
    refused = clients.tmux("capture-pane", "-p")
    print(refused)
    assert "TASK_" not in refused and "sh -c" not in refused

    wait_until(lambda: len(clients.api.requests) > 1, 60)
    time.sleep(2)
    clients.tmux("select-window", "-t", "1")
    home.run("report", "--agent", first, "--clear")
    clients.api.play("echo more", REPLY)
    clients.type("And the docs")
    clients.shows(f"{TITLES[first]} is free again. Type handoff")
    wait_until(lambda: len(clients.api.requests) > 1, 60)
    assert "is free again" not in clients.api.requests[-1]
    time.sleep(2)
    print(clients.tmux("capture-pane", "-p"))
    clients.type("/exit")
    clients.shows("Is the work finished?")
    clients.api.play("touch worked", REPLY)
    clients.tmux("select-window", "-t", "0")
    clients.type("Go on")
    clients.shows(f"back from {TITLES[second]}")
    wait_until((clients.project / "worked").exists, 60)
    print(clients.tmux("capture-pane", "-p"))
    told = clients.api.requests[0]
    assert has_it_all(told)
    assert "truncated" not in told.partition("is yours again")[2][:10_000]
    [card] = home.json("task", "list", "--all")["tasks"]
    assert card["owner"].startswith(first)


@pytest.mark.parametrize("client", ["codebuddy", "gemini", "kimi", "opencode", "pi", "qwen"])
def test_a_session_that_is_resumed_by_hand_gets_its_work_and_what_was_said(clients, home, client):
    clients.use(client)
    first = [Tool("list_directory", {"dir_path": "."})] * (client == "gemini")
    with clients.start(client, "Add coupons", *first, LIMIT) as process:
        try:
            [session] = wait_until(lambda: home.listing()["sessions"], 60)
        finally:
            if client == "opencode":  # it would sleep until the reset
                process.kill()
    resume = home.json("resume", session["id"])["command"][1:]
    lend_to_a_codex_that_stops(home, session)
    # On a busy machine the first message is refused, with the advice to send it again.
    requests = clients.ask(client, "Go on", REPLY, flags=resume) or clients.ask(client, "Go on", REPLY, flags=resume)
    assert requests, (home.path / "client.log").read_text()
    assert has_it_all(requests[0])
    [card] = home.json("task", "list", "--all")["tasks"]
    assert card["owner"] == f"{client}:{session['id']}"


def test_an_open_copilot_gets_its_work_and_what_was_said(clients, home):
    clients.use("copilot")
    clients.open(["copilot", "-i", "Add coupons"], LIMIT)
    lend_to_a_codex_that_stops(home, clients.published_stop("copilot"))
    clients.api.play(REPLY)
    clients.type("Go on")
    assert has_it_all(wait_until(lambda: clients.api.requests, 30)[0])


def lend_to_a_codex_that_stops(home, session):
    home.run("take", session["id"], "--as", f"codex:{OTHER}")
    now = (time.time() - NOW.timestamp()) / 60
    home.codex(*turn(LONG, now), failed(minutes=now), id=OTHER, modified=now)
    home.settle()


def has_it_all(request):
    return all(text in request for text in ("is yours again", "read all of it in", "Round to whole", "That is all."))
