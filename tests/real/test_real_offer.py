"""The offer at the limit, from Claude Code to Codex and back, in real terminals. It prints each screen."""

import time

import pytest
from clients import wait_until
from mock_api import LIMIT, REPLY
from support import HANDOFF

pytestmark = pytest.mark.real_clients
REQUEST, FINDING, MENU = "Add coupons to the basket", "the-rate-is-seven", "1. Hand over to Codex"


@pytest.fixture(autouse=True)
def shell(clients, home):
    clients.use("claude-code", "codex")
    settings = home.path / ".claude/settings.json"  # with a default mode it offers another, over our menu
    settings.write_text(settings.read_text().replace('"defaultMode": "default", ', ""))
    home.write("clients/handoff", f'#!/bin/sh\nexec {HANDOFF} "$@"\n').chmod(0o755)
    clients.open(["env", "PS1=$ ", "bash", "--norc"], REPLY)


def see(clients, text):
    clients.shows(text)
    time.sleep(1)
    print("-" * 30, *filter(str.strip, clients.tmux("capture-pane", "-p").splitlines()), sep="\n")


def ask(clients, text):
    """A Codex that is still starting takes the first Enter for part of a paste."""
    clients.type(text)
    wait_until(lambda: time.sleep(3) or clients.api.requests or clients.tmux("send-keys", "Enter"), 60)


def meet_the_limit(clients, command, banner, reset_in=3600):
    clients.type(command)
    clients.shows(banner)
    time.sleep(3)
    clients.api.reset = int(time.time()) + reset_in
    clients.api.play(LIMIT)
    ask(clients, REQUEST)
    wait_until(lambda: clients.api.limited_at, 60)


@pytest.mark.parametrize("command", ["handoff run claude", "claude"])
def test_one_key_hands_over_and_one_word_hands_back(clients, home, command):
    in_pane = command == "claude"
    meet_the_limit(clients, command, "Claude Code v", reset_in=30)
    see(clients, MENU)
    clients.api.play(f"echo {FINDING} > rate.txt", REPLY)
    clients.tmux("send-keys", "1")
    assert REQUEST in clients.told()
    see(clients, "Done.")
    assert len(clients.tmux("list-panes").splitlines()) == 1 + in_pane

    time.sleep(max(0, clients.api.reset + 5 - time.time()))
    clients.api.play(REPLY)
    clients.type("handoff")
    if in_pane:
        see(clients, "Enter closes this pane")
        clients.type("")
        see(clients, "Claude Code v")
        clients.type("Go on")
    assert FINDING in clients.told()
    see(clients, "Done.")
    wait_until(lambda: "Nothing needs you." in home.run("board").stdout, 20)
    assert home.sessions() == []


def test_outside_tmux_the_client_ends_and_leaves_the_command(clients, home):
    meet_the_limit(clients, "TMUX= codex", "OpenAI Codex")
    see(clients, "usage limit")
    clients.api.play(REPLY)
    clients.type("handoff claude")
    see(clients, "To go on, run: ")
    assert (clients.api.requests, home.json("task", "list")["tasks"]) == ([], [])
    clients.type(clients.tmux("capture-pane", "-p").partition("To go on, run: ")[2].splitlines()[0])
    assert REQUEST in clients.told()


@pytest.mark.parametrize("typed", ["handoff claude", f"!{HANDOFF} continue --with claude"], ids=["word", "command"])
def test_the_second_window_of_codex_is_the_one_that_hands_over(clients, home, typed):
    clients.type("handoff run codex")
    clients.shows("OpenAI Codex")
    time.sleep(3)
    ask(clients, "Say hello")
    clients.shows("Done.")
    clients.tmux("new-window", "env", "PS1=$ ", "bash", "--norc")
    time.sleep(8)
    meet_the_limit(clients, "handoff run codex", "OpenAI Codex")
    clients.shows("usage limit")
    time.sleep(4)  # any sooner, and it could have been queued
    clients.api.play(REPLY)
    clients.type(typed)
    see(clients, "Claude Code v")
    told = clients.told()
    assert REQUEST in told and "Say hello" not in told
    clients.tmux("last-window")
    assert "Ask Codex" in clients.tmux("capture-pane", "-p")


def test_a_codex_that_was_just_closed_comes_back_in_a_window(clients, home):
    meet_the_limit(clients, "handoff run codex", "OpenAI Codex", reset_in=15)
    clients.shows("usage limit")
    clients.api.play(REPLY)
    clients.type("handoff claude")
    clients.shows("Done.")
    time.sleep(max(2, clients.api.reset + 2 - time.time()))
    clients.api.play(REPLY)
    clients.type("/handoff codex")
    see(clients, "OpenAI Codex")
    assert "resumed by handoff" in clients.told()
    clients.shows("Done.")


def test_a_turn_that_goes_on_in_the_background_keeps_the_work(clients, home):
    meet_the_limit(clients, "handoff run claude", "Claude Code v", reset_in=15)
    clients.shows(MENU)
    clients.api.play("touch begun; while ! test -e go; do sleep 0.2; done; touch late", REPLY)
    time.sleep(1)
    clients.tmux("send-keys", "1")
    wait_until((clients.project / "begun").exists, 60)
    clients.tmux("send-keys", "C-c")
    clients.shows("Run in background")
    clients.tmux("send-keys", "2")
    see(clients, "goes on in the background")
    time.sleep(max(0, clients.api.reset + 2 - time.time()))
    assert "Codex is working on" in home.run("continue", cwd=clients.project).stdout
    (clients.project / "go").touch()
    wait_until(lambda: "Codex left it" in home.run(cwd=clients.project).stdout, 60)
    assert "late" in home.run("diff", "--stat", cwd=clients.project).stdout
    home.run("dismiss", "coupons")
    assert "Nothing is stopped" in home.run(cwd=clients.project).stdout
