"""What `continue` does only for a person at a terminal."""

import os
import select
import signal
import subprocess
from contextlib import contextmanager

import pytest
from stand_ins import PROMPT, calls, codex_session, install, stop_claude, until
from support import HANDOFF, OTHER, SESSION, answer, failed, limit, tool_call, turn
from systems import posix_only

from handoff import api

pytestmark = posix_only("it needs a pseudo-terminal")


class Screen:
    def __init__(self, keyboard, process):
        self.keyboard, self.process, self.shown = keyboard, process, b""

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
            yield Screen(keyboard, process)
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
    stop_claude(home, shop, id=OTHER, minutes=-90, ending=limit(-90, cwd=str(shop), gitBranch="main"))
    home.set_time(121)
    with terminal(home, shop, "continue") as screen:
        screen.answer("Continue which?", "7\n")
        assert screen.shows("in ~/shop (main)")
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
        screen.answer("Give Codex the conversations", "n\n")
        screen.answer("Give Gemini CLI the conversation", "\n")
        until(lambda: screen.shows("Gemini CLI ended"))
    stop_claude(home, shop, id=OTHER)
    home.run("continue", OTHER, cwd=shop)
    assert [call["name"] for call in calls(home)] == ["gemini", "gemini"]


def successor(home, shop, *records):
    install(home, "codex", {shop / "coupons.py": "RATE = 1\n"} | codex_session(home, shop, *turn(PROMPT, 0), *records))
    home.set_time(3)


def status(home):
    [card] = api.task_list(ended=True, env=home.env)["tasks"]
    return card["status"]


def test_a_yes_after_the_successor_closes_the_work(home, shop):
    successor(home, shop, *answer(1))
    with terminal(home, shop, "continue") as screen:
        screen.answer("Is the work finished?", "y\n")
        assert screen.process.wait() == 0 and screen.shows("Changed: coupons.py")
    assert (status(home), home.sessions()) == ("done", [])


@pytest.mark.sampled(1)
@pytest.mark.parametrize("keys", [None, "\n", "\x04"])
def test_ctrl_c_enter_and_a_closed_input_leave_the_work_open(home, shop, keys):
    successor(home, shop, *answer(1))
    with terminal(home, shop, "continue") as screen:
        screen.answer("Is the work finished?", keys or "")
        if not keys:
            screen.process.send_signal(signal.SIGINT)
        assert screen.process.wait() == 0 and screen.shows("It stays open")
    assert status(home) == "taken_over"


@pytest.mark.thorough
def test_a_late_yes_does_not_close_work_that_has_gone_on(home, shop):
    successor(home, shop, *answer(1))
    with terminal(home, shop, "continue") as screen:
        until(lambda: screen.shows("Is the work finished?"))
        api.take(SESSION, actor="gemini:third", env=home.env)
        screen.answer("Is the work finished?", "y\n")
        assert screen.process.wait() == 0 and screen.shows("It was not closed")
    assert status(home) == "taken_over"


@pytest.mark.thorough
@pytest.mark.parametrize("cause", ["hit its own limit", "may have happened"])
def test_nothing_is_asked_after_a_limit_or_with_a_write_in_doubt(home, shop, cause):
    if "limit" in cause:
        successor(home, shop, failed(minutes=2))
    else:
        stop_claude(home, shop, tool_call(command="git push", cwd=str(shop)))
        successor(home, shop, *answer(1))
    with terminal(home, shop, "continue") as screen:
        assert screen.process.wait(60) == 0
        assert screen.shows(cause) and not screen.shows("finished?")
