"""A message in the first window takes the work back, with both clients open in tmux."""

import json
import shutil
import time

import pytest
from clients import wait_until
from firing import settings
from mock_api import LIMIT, REPLY
from support import HANDOFF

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
    assert all(text in told for text in ("is yours again", "read all of it in", "Round to whole cents", "That is all."))
    assert "truncated" not in told.partition("is yours again")[2][:10_000]
    [card] = home.json("task", "list", "--all")["tasks"]
    assert card["owner"].startswith(first)
