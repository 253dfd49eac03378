"""A message in the first window takes the work back, with both clients open in tmux."""

import time

import pytest
from clients import wait_until
from mock_api import LIMIT, REPLY
from support import HANDOFF

pytestmark = pytest.mark.real_clients
COMMANDS = {"claude-code": "claude", "codex": "codex"}
TITLES = {"claude-code": "Claude Code", "codex": "Codex"}
LONG = "Round to whole cents. " + "Mind the taxes, too. " * 500 + "That is all."


@pytest.mark.parametrize(("first", "second"), [("claude-code", "codex"), ("codex", "claude-code")])
def test_a_message_takes_the_work_back_once_the_borrower_has_left(clients, home, first, second):
    clients.use(first, second)
    clients.open([COMMANDS[first], "Add coupons"], "echo working", LIMIT)
    clients.published_stop(first)
    clients.api.play(REPLY)
    clients.tmux("new-window", f"{HANDOFF} continue --with {second}")
    clients.shows("Done.")
    time.sleep(2)
    clients.api.play(REPLY)
    clients.tmux("set-buffer", LONG)
    clients.tmux("paste-buffer", "-p")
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
    clients.type("/exit")
    clients.shows("Is the work finished?")
    clients.api.play("touch worked", REPLY)
    clients.tmux("select-window", "-t", "0")
    clients.type("Go on")
    clients.shows(f"back from {TITLES[second]}")
    wait_until((clients.project / "worked").exists, 60)
    print(clients.tmux("capture-pane", "-p"))
    told = clients.api.requests[0]
    assert all(text in told for text in ("is yours again", "read all of it in", "Round to whole cents", "That is all."))
    assert "truncated" not in told.partition("is yours again")[2][:10_000]
    [card] = home.json("task", "list", "--all")["tasks"]
    assert card["owner"].startswith(first)
