"""The offer at the limit, from Claude Code to Codex and back, in real terminals."""

import time

import pytest
from clients import wait_until
from mock_api import LIMIT, REPLY
from support import HANDOFF

pytestmark = pytest.mark.real_clients
REQUEST, FINDING = "Add coupons to the basket", "echo the-rate-is-seven > rate.txt"


def open_shell(clients):
    clients.use("claude-code", "codex")
    settings = clients.home.path / ".claude/settings.json"  # with a default mode it offers another, over our menu
    settings.write_text(settings.read_text().replace('"defaultMode": "default", ', ""))
    clients.home.write("clients/handoff", f'#!/bin/sh\nexec {HANDOFF} "$@"\n').chmod(0o755)
    clients.open(["env", "PS1=$ ", "bash", "--norc"])


def see(clients, text):
    """Waits for the text, and prints the screen for a person to read."""
    clients.shows(text)
    print("-" * 30, *filter(str.strip, clients.tmux("capture-pane", "-p").splitlines()), sep="\n")


def meet_the_limit(clients, command):
    clients.api.reset = int(time.time()) + 45
    clients.api.play(LIMIT)
    clients.type(command)
    clients.shows("Claude Code v")
    time.sleep(2)
    clients.type(REQUEST)
    wait_until(lambda: clients.api.limited_at, 60)


@pytest.mark.parametrize("command", ["handoff run claude", "claude"])
def test_the_word_hands_over_and_back(clients, home, command):
    open_shell(clients)
    meet_the_limit(clients, command)
    see(clients, "limit")
    clients.api.play(FINDING, REPLY)
    clients.type("handoff codex")
    assert REQUEST in clients.told()
    see(clients, "Done.")
    assert len(clients.tmux("list-panes").splitlines()) == 1 + (command == "claude")
    clients.type("handoff")
    see(clients, "No other agent is free")
    time.sleep(max(0, clients.api.reset + 5 - time.time()))
    clients.api.play(REPLY)
    clients.type("handoff")
    if command == "claude":
        see(clients, "Type there to go on")
        clients.type("")
        see(clients, "limit")
        clients.tmux("send-keys", "C-u")
        clients.type("Go on")
    assert "the-rate-is-seven" in clients.told()
    time.sleep(3)
    see(clients, "Done.")
    print(home.run("list").stdout, home.run("board").stdout)
    clients.type("/exit")
    time.sleep(3)
    see(clients, "$ ")
