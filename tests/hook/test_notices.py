"""What a person is told at a limit, and when the first agent is free again."""

import json
import os
import select
import subprocess
import sys
import time

import pytest
from support import HANDOFF, OTHER, SESSION, answer, api_error, limit, prompt, reply, seconds, turn
from systems import posix_only

from handoff import api
from handoff.agents import agent_named
from handoff.formats.continuing import Run
from handoff.home import terminals, turns
from handoff.home.config import Config
from handoff.home.places import Places
from handoff.hook import notices
from handoff.operations.continuing.notices import notify_if_free

FREE = "Claude Code is free again. Type handoff to hand the work back."
AT_LIMIT = "has stopped at its limit. Type handoff to go on in another agent."
# It takes its standard input as its terminal, runs the hook twice as a retry would, and stays until a line is typed.
CLIENT = """
import fcntl, os, subprocess, sys, termios, tty
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
if os.environ["READS_KEYS"]:
    tty.setcbreak(0)
for _ in range(2):
    subprocess.run(os.environ["HOOK"].split(","), input=os.environ["PAYLOAD"].encode(), start_new_session=True)
print("done", flush=True)
input()
"""


@pytest.fixture
def borrowed(home):
    home.claude(prompt(), limit(resets=120))
    api.take(SESSION, actor=f"codex:{OTHER}", env=home.env)
    home.codex(*turn("Go on", 1), *answer(2), id=OTHER, modified=2)


def notice(home, minutes):
    home.set_time(minutes)
    return notices.free_again(Places(home.env), agent_named("codex"), OTHER, time.monotonic() + 60)


def test_the_borrower_is_told_once_and_only_when_check_says_go(home, borrowed):
    assert notice(home, 118) == ""
    assert not turns.is_look_due(Places(home.env), OTHER)
    home.claude(prompt(), limit(119, resets=300), id=OTHER[::-1], modified=119)  # which nothing has published yet
    home.set_time(120)
    assert turns.is_look_due(Places(home.env), OTHER)
    assert [notice(home, minutes) for minutes in (121, 301, 302)] == ["", FREE, ""]


@pytest.mark.thorough
def test_the_notice_is_for_the_person_alone_and_the_setting_turns_it_off(home, borrowed):
    home.configure("offer: false")
    assert notice(home, 121) == ""
    home.configure("offer: true")
    said = ""
    for minutes in range(130, 200, 10):  # on a busy machine a hook leaves it to the next
        home.set_time(minutes)
        said = said or home.run("hook", "codex", "tool", input=json.dumps({"session_id": OTHER})).stdout
    assert json.loads(said) == {"systemMessage": FREE}


def test_work_that_was_handed_over_with_no_limit_in_force_gets_no_notice(home):
    home.claude(prompt(), limit(resets=-10))
    api.take(SESSION, actor=f"codex:{OTHER}", env=home.env)
    assert notice(home, 1) == ""


def test_the_failure_of_an_unknown_agent_notes_no_terminal(home):
    notices.at_failure(Places(home.env), agent_named("my-agent"), {"session_id": SESSION})
    assert terminals.waiting(Places(home.env)) == {}


def in_terminal(home, agent, event, payload, arguments=(), reads_keys=True):
    """Returns what a client's failure hook wrote to its standard error, and what reached the client's terminal."""
    program = home.write(f"bin/{agent_named(agent).launch[0]}", CLIENT)
    env = home.env | {
        "HOOK": f"{HANDOFF},hook,{agent},{event}",
        "PAYLOAD": json.dumps({"session_id": SESSION, **payload}),
        "READS_KEYS": "1" * reads_keys,
    }
    screen, device = os.openpty()
    streams = {"stdin": device, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, program, *arguments], env=env, start_new_session=True, **streams) as client:
        client.stdout.readline()
        home.settle()
        shown = os.read(screen, 4096) if select.select([screen], [], [], 0)[0] else b""
        os.write(screen, b"\n")
        errors = client.stderr.read()
    os.close(screen), os.close(device)
    return errors.decode(), shown.decode()


@posix_only("it needs a terminal device")
@pytest.mark.thorough
@pytest.mark.parametrize(
    ("ending", "options", "is_told"),
    [
        (limit(), {}, True),
        (api_error("API Error: 529 Overloaded"), {}, False),
        (limit(), {"reads_keys": False}, False),
        (limit(), {"arguments": ["-p"]}, False),
    ],
)
def test_a_limit_notifies_the_clients_own_terminal_once(home, ending, options, is_told):
    home.claude(prompt(), reply(), ending)
    said = in_terminal(home, "claude-code", "stop", {"hook_event_name": "StopFailure"}, **options)
    assert said == ("", f"\x1b]9;Claude Code {AT_LIMIT}\x07" * is_told)


@posix_only("it needs a terminal device")
@pytest.mark.thorough
@pytest.mark.parametrize(
    ("error", "arguments", "is_told"),
    [
        ("You've hit your usage limit.", ["app-server", "--listen", "unix://"], True),
        ("You've hit your usage limit.", ["exec"], False),
        ("We're currently experiencing high demand.", ["app-server", "--listen", "unix://"], False),
    ],
)
def test_codex_is_told_through_its_hook_and_never_through_its_servers_terminal(home, error, arguments, is_told):
    payload = {"status": "failed", "error": error, "thread_id": SESSION, "transcript_path": "rollout.jsonl"}
    assert in_terminal(home, "codex", "request", payload, arguments) == (f"Codex {AT_LIMIT}\n" * is_told, "")


@posix_only("it needs a terminal device")
def test_an_idle_window_that_handoff_started_is_notified_at_the_reset(home, monkeypatch):
    home.claude(prompt(), limit(resets=120))
    task = api.take(SESSION, actor=f"codex:{OTHER}", env=home.env)["task"]
    [card] = api.task_list(env=home.env)["tasks"]
    run = Run(task, 1, "", "codex", "take_over", "", "", [], card, 0, "", 0, epoch=card["epoch"])
    screen, device = os.openpty()
    name = os.ttyname(device)
    monkeypatch.setattr(os, "ttyname", lambda descriptor: name)
    home.set_time(118)
    assert notify_if_free(Config(home.env), run) == seconds(120)
    home.set_time(120)
    assert notify_if_free(Config(home.env), run) is None
    assert select.select([screen], [], [], 30)[0]
    assert os.read(screen, 4096).decode() == f"\x1b]9;{FREE}\x07"
    os.close(screen), os.close(device)
