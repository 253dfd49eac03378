"""Handing over from inside a client, with stand-ins in real terminals under a real shell."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from panes import needs_tmux, tmux
from stand_ins import calls, confirm, started, stop_claude, until
from support import HANDOFF, OTHER, SESSION, failed, turn

termios = pytest.importorskip("termios")
pytestmark = needs_tmux
CLIENT = Path(__file__).with_name("terminal_client.py").read_text()
NO_TMUX = "TMUX="


@pytest.fixture
def server(home):
    shop = home.repository("shop")
    stop_claude(home, shop)
    for name in "claude", "codex":
        home.write(f"bin/{name}", f"#!{sys.executable} -IS\n{CLIENT}").chmod(0o755)
    (home.path / "bin/handoff").symlink_to(HANDOFF)
    confirm(home, "codex")
    home.env |= {"HANDOFF": HANDOFF, "SESSION_OF_CLAUDE": SESSION, "SESSION_OF_CODEX": OTHER}
    home.run("list")
    with tmux(home, shop) as server:
        yield server


def start(server, command, *settings):
    pane, before = server.shell(*settings), len(calls(server.home))
    server.type(pane, command)
    until(lambda: len(calls(server.home)) > before)
    return pane


def send(server, pane, text, answer):
    """Types the text again if the machine was too busy for the hook, as a person is told to."""
    for attempt in range(1, 6):
        server.type(pane, text)
        until(lambda attempt=attempt: answer() or server.screen(pane).count("still reading") >= attempt)
        if answer():
            return


def is_usable(server, pane):
    """Returns whether the shell answers, on the usual screen, and leaves a program the usual modes."""
    mark = f"mark{time.monotonic_ns()}"
    server.type(pane, f"\x15echo {mark}$((6*7)); read -r")
    server.shows(pane, f"{mark}42")
    with open(server.says(pane, "#{pane_tty}")) as device:
        flags = termios.tcgetattr(device)[3]
    server.type(pane, "")
    is_cooked = all(flags & flag for flag in (termios.ECHO, termios.ICANON, termios.ISIG))
    return is_cooked and server.says(pane, "#{alternate_on}#{cursor_flag}") == "01"


def is_gone(pid):
    with suppress(psutil.Error):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("typed", ["handoff", "!handoff continue"])
def test_under_run_the_next_agent_takes_over_the_terminal(home, server, typed):
    pane = start(server, "handoff run claude -- --model 'a b' --help")
    send(server, pane, typed, lambda: "codex" in started(home))
    first, second = calls(home)
    assert first["args"] == ["--model", "a b", "--help"]
    assert (second["terminal"], second["parent"], second["beside"]) == (first["terminal"], first["parent"], [])
    assert home.json("task", "list")["tasks"][0]["owner"] == "codex"


def test_in_tmux_the_next_agent_opens_in_a_pane(home, server):
    pane = start(server, "claude", "ONLY_HERE=yes")
    send(server, pane, "Handoff to Codex", lambda: "in a new pane" in server.screen(pane))
    first, second = until(lambda: calls(home)[1:] and calls(home))
    assert second["terminal"] != first["terminal"]
    assert (second["env"]["ONLY_HERE"], is_gone(first["pid"])) == ("yes", False)


def test_elsewhere_the_client_ends_and_leaves_one_command_with_nothing_taken(home, server):
    pane = start(server, "claude", NO_TMUX)
    send(server, pane, "handoff", lambda: "To go on, run: handoff continue 11111111\n" in server.screen(pane))
    assert is_usable(server, pane)
    assert (started(home), home.json("task", "list")["tasks"]) == (["claude"], [])


def test_a_shared_servers_hook_reaches_the_window_that_was_typed_in(home, server):
    home.codex(*turn(), failed(), id=OTHER, meta={"cwd": str(server.folder)})
    home.set_time(121)
    os.mkfifo(fifo := home.path / "requests")
    other = start(server, "handoff run codex", f"SERVER={fifo}")
    command = [home.path / "bin/codex", "app-server", "unix://"]
    with subprocess.Popen(command, env=calls(home)[0]["env"], start_new_session=True) as shared:
        try:
            pane = start(server, "handoff run codex", f"SERVER={fifo}")
            server.type(other, "!handoff --version")
            send(server, pane, "handoff claude", lambda: "several windows" in server.screen(pane))
            send(server, pane, "handoff claude", lambda: "claude" in started(home))
        finally:
            shared.kill()
    first, second, third = calls(home)
    assert (third["terminal"], is_gone(second["pid"]), is_gone(first["pid"])) == (second["terminal"], True, False)


@pytest.mark.parametrize(("other", "answer"), [("cd /; codex", "in a terminal"), ("codex", "several windows")])
def test_a_word_that_was_queued_ends_no_other_window(home, server, other, answer):
    home.codex(*turn(), failed(minutes=121), id=OTHER, meta={"cwd": str(server.folder)})
    home.set_time(121)
    os.mkfifo(fifo := home.path / "requests")
    pane = start(server, "codex", NO_TMUX, f"SERVER={fifo}")
    start(server, other, NO_TMUX)
    device = server.says(pane, "#{pane_tty}")
    os.utime(device, (1, 1))  # the word was typed there long ago
    payload = json.dumps({"session_id": OTHER, "cwd": str(server.folder), "word": "claude"})
    command = [home.path / "bin/codex", "app-server", "unix://"]
    with subprocess.Popen(command, env=calls(home)[0]["env"], start_new_session=True) as shared:
        try:
            fifo.write_text(json.dumps([[HANDOFF, "hook", "codex", "choose"], payload, device]))
            server.shows(pane, answer)
        finally:
            shared.kill()
    assert not any(is_gone(call["pid"]) for call in calls(home))


def test_job_control_and_the_exit_status_are_the_clients(home, server):
    pane = start(server, "handoff run claude")
    server.type(pane, "/suspend")
    server.shows(pane, "Stopped")
    server.type(pane, "fg; echo status $?")
    server.shows(pane, "claude is back")
    server.type(pane, "/exit 7")
    server.shows(pane, "status 7")
    server.type(pane, "handoff run claude; echo status $?")
    os.kill(until(lambda: calls(home)[1:])[0]["parent"], signal.SIGTERM)
    server.shows(pane, "status 143")
    assert is_usable(server, pane)


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.thorough) for seed in range(2, 200))])
def test_a_kill_leaves_one_agent_at_most_and_a_usable_terminal(home, server, seed):
    chance = random.Random(seed)
    pane = start(server, "handoff run claude")
    parent = calls(home)[0]["parent"]
    if chance.random() < 0.9:
        server.type(pane, "handoff")
        time.sleep(chance.uniform(0, 1.5))
    victim = chance.choice([parent, calls(home)[-1]["pid"]])
    with suppress(ProcessLookupError):
        os.kill(victim, chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGHUP]))
    until(lambda: is_gone(parent) or ("codex" in started(home) and not is_gone(calls(home)[-1]["pid"])))
    if not is_gone(parent) and victim != parent:  # the first client was on its way out anyway
        os.kill(parent, signal.SIGKILL)
    until(lambda: is_gone(parent) and not [each for each in psutil.process_iter() if is_ours(each, home)])
    assert is_usable(server, pane)
    before = len(calls(home))
    server.type(pane, "handoff continue")
    until(lambda: calls(home)[before:])
    assert [call["beside"] for call in calls(home)] == [[]] * (before + 1)


def is_ours(process, home):
    """Returns whether it is a client of that home, or a part of handoff that has yet to tidy up there."""
    with suppress(psutil.Error):
        words = " ".join(process.cmdline())
        is_busy = any(part in words for part in (f"{home.path}/bin/c", "terminal_job", "closing", " prompt"))
        return is_busy and process.environ().get("HOME") == str(home.path)
    return False
