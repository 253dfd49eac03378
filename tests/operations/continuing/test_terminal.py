"""What `continue` does only for a person at a terminal."""

import os
import select
import subprocess
from contextlib import contextmanager

import pytest
from stand_ins import calls, install, stop_claude, until
from support import HANDOFF, OTHER, SESSION
from systems import posix_only

pytestmark = posix_only("it needs a pseudo-terminal")


class Screen:
    def __init__(self, keyboard):
        self.keyboard, self.shown = keyboard, b""

    def shows(self, text):
        while select.select([self.keyboard], [], [], 0)[0]:
            self.shown += os.read(self.keyboard, 65536)
        return text.encode() in self.shown

    def answer(self, question, keys):
        until(lambda: self.shows(question))
        os.write(self.keyboard, keys.encode())


@contextmanager
def terminal(home, folder, *arguments):
    keyboard, end = os.openpty()
    env = home.env | {"TERM": "xterm", "COLUMNS": "100", "LINES": "30"}
    with subprocess.Popen([HANDOFF, *arguments], env=env, cwd=folder, stdin=end, stdout=end, stderr=end) as process:
        try:
            yield Screen(keyboard)
        finally:
            process.kill()
    os.close(keyboard), os.close(end)


@pytest.fixture
def shop(home):
    folder = home.repository("shop")
    stop_claude(home, folder)
    install(home, "claude")
    return folder


def test_a_person_chooses_among_several_stops(home, shop):
    stop_claude(home, shop, id=OTHER, minutes=-90)
    home.set_time(121)
    with terminal(home, shop, "continue") as screen:
        screen.answer("Continue which?", "7\n")
        screen.answer("Type a number from 1 to 2", "2\n")
        [call] = until(lambda: calls(home))
    assert call["args"][:2] == ["--resume", OTHER]


def test_waiting_counts_down(home, shop):
    with terminal(home, shop, "continue", "--wait") as screen:
        until(lambda: screen.shows("\r1:59:5"))
    assert calls(home) == []


def test_the_boards_key_hands_the_terminal_to_the_agent(home, shop):
    home.set_time(121)
    with terminal(home, shop, "board") as screen:
        screen.answer("Add coupons", "c")
        [call] = until(lambda: screen.shows("Resuming") and calls(home))
    assert call["args"][:2] == ["--resume", SESSION]


def test_one_key_confirms_an_agent_for_a_project_and_a_no_offers_the_next(home, shop):
    install(home, "codex", is_known=False), install(home, "gemini", is_known=False)
    with terminal(home, shop, "continue") as screen:
        screen.answer("Give codex the conversations", "n\n")
        screen.answer("Give gemini the conversation", "\n")
        until(lambda: screen.shows("gemini ended"))
    stop_claude(home, shop, id=OTHER)
    home.run("continue", OTHER, cwd=shop)
    assert [call["name"] for call in calls(home)] == ["gemini", "gemini"]
