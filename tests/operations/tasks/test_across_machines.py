import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support import HANDOFF, refusal, session, snapshot

from handoff import api
from handoff.base import system

RACER = """
import sys
from handoff import api
print("ready", flush=True)
for ref in sys.stdin:
    try:
        print(api.take(ref.strip(), actor=sys.argv[1])["owner"], flush=True)
    except api.HandoffError as error:
        print(error.code, flush=True)
"""


@pytest.mark.parametrize("transport", ["bare", "server"])
@pytest.mark.sampled(1)
def test_each_task_has_exactly_one_winner(machine, request, size, transport):
    clones, each, tasks = size((2, 2, 3), (4, 3, 50))
    remote, hosts = request.getfixturevalue(transport), [machine(f"host-{number}") for number in range(clones)]
    hosts[0].publish(snapshot(*(session(f"stop-{number}") for number in range(tasks))))
    for host in hosts:
        host.join(remote)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    racers = [
        subprocess.Popen([sys.executable, "-c", RACER, f"gemini:{host.path.name}-{number}"], env=host.env, **pipes)
        for host in hosts
        for number in range(each)
    ]
    assert [racer.stdout.readline() for racer in racers] == ["ready\n"] * len(racers)
    winners = {}
    for number in range(tasks):
        for racer in racers:
            print(f"stop-{number}", file=racer.stdin, flush=True)
        answers = [racer.stdout.readline().strip() for racer in racers]
        [winners[f"stop-{number}"]] = [answer for answer in answers if answer != "TASK_OWNED"]
    for racer in racers:
        racer.communicate()
    for host in hosts:
        host.sync()
        assert {s["id"]: s["owner"] for s in host.sessions(offline=True)} == winners
    print(f"\n{len(racers)} racers, {transport}: {tasks} tasks went to {len(set(winners.values()))} of them")


@pytest.fixture
def desktop(home, machine, server):
    """The laptop's agent owns a task, and both machines know it."""
    home.join(server)
    api.task_new("report", "Report", steps=["draft", "send"], actor="codex:one", env=home.env)
    other = machine("desktop")
    other.join(server)
    return other


def card(home):
    return api.show("report", offline=True, env=home.env)["task"]


def go_offline(home):
    home.settle()
    home.git("config", "--global", "credential.helper", "")


def test_a_claim_whose_reply_is_lost_is_learned_by_fetching(home, desktop, server):
    server.push_replies_to_lose = 1
    assert api.take("report", actor="human", env=desktop.env)["epoch"] == 2
    assert (server.push_replies_to_lose, card(desktop)["revision"]) == (0, 2)
    assert refusal(api.task_checkpoint, "report", "draft", actor="codex:one", env=home.env) == "TASK_TAKEN_OVER"


def test_unreachable_means_refused_and_nothing_changed(desktop, server):
    go_offline(desktop)
    assert refusal(api.take, "report", actor="human", env=desktop.env) == "REMOTE_UNREACHABLE"
    desktop.settle()
    desktop.join(server)
    assert card(desktop)["owner"] == "codex:one"


def test_work_done_offline_counts_or_is_shown_as_late(home, desktop, server):
    who = {"actor": "codex:one", "env": home.env}
    go_offline(home)
    api.task_checkpoint("report", "draft", **who)
    home.settle()
    home.join(server)
    go_offline(home)
    api.task_checkpoint("report", "send", **who)
    assert refusal(api.task_effect, "report", "mail", "begin", **who) == "REMOTE_UNREACHABLE"
    assert "this machine only" in api.task_effect("report", "mail", "begin", offline=True, **who)["warnings"][0]
    api.task_effect("report", "mail", "done", **who)
    api.take("report", actor="human", env=desktop.env)
    home.settle()
    home.join(server), desktop.sync()
    assert card(home) == card(desktop)
    result = api.task_verify("report", env=desktop.env)
    assert (result["skip"], [(e["name"], e.get("status")) for e in result["late"]]) == (
        ["draft"],
        [("send", None), ("mail", "unknown"), ("mail", "done")],
    )
    assert [finding["code"] for finding in result["findings"]] == ["EFFECT_UNKNOWN"]


def test_a_rewound_remote_does_not_undo_a_takeover(home, desktop, server):
    before = home.git("rev-parse", "main", cwd=server.repository).strip()
    api.take("report", actor="human", env=desktop.env)
    desktop.settle()
    home.git("update-ref", "refs/heads/main", before, cwd=server.repository)
    home.report("Something else")
    desktop.sync(), home.sync()
    assert card(home)["owner"] == card(desktop)["owner"] == "human"


def test_two_tasks_of_one_name_cannot_be_joined(machine, desktop, server):
    third = machine("third")
    api.task_new("report", "Another", actor="human", env=third.env)
    assert refusal(third.join, server) == "TASK_EXISTS"


def test_an_upload_whose_reply_is_lost_happens_exactly_once(home, desktop):
    uploads, arrived, killed = [], threading.Event(), threading.Event()

    class Service(BaseHTTPRequestHandler):
        def do_POST(self):
            uploads.append(self.path[1:])
            arrived.set()
            killed.wait(30)

    with HTTPServer(("127.0.0.1", 0), Service) as service:
        threading.Thread(target=service.serve_forever, args=(0.05,), daemon=True).start()
        post = (
            f"urllib.request.urlopen('http://127.0.0.1:{service.server_port}/' + os.environ['HANDOFF_EFFECT_KEY'], b'')"
        )
        upload = ["--lookup", "list the uploads", "--", sys.executable, "-c", f"import os, urllib.request; {post}"]
        command = [HANDOFF, "task", "run", "report", "upload", "--as", "codex:one", *upload]
        with subprocess.Popen(command, env=home.env, start_new_session=True) as first:
            assert arrived.wait(60)
            system.kill_group(first.pid)
        killed.set()

        desktop.set_time(121)
        me = "--as", "claude-code:two"
        brief = desktop.json("take", "report", *me)["brief"]
        assert ("may have happened" in brief, uploads[0] in brief, "list the uploads" in brief) == (True, True, True)
        assert "EFFECT_UNKNOWN" in desktop.run("task", "run", "report", "upload", *me, *upload, status=3).stderr
        assert "EFFECT_UNKNOWN" in desktop.run("task", "done", "report", *me, status=3).stderr
        assert [desktop.json("task", "effect", "report", "upload", "--done", *me)["key"]] == uploads
        assert "EFFECT_DONE" in desktop.run("task", "run", "report", "upload", *me, *upload, status=3).stderr
        assert json.loads(desktop.run("task", "done", "report", "--json", *me).stdout)["status"] == "done"
        service.shutdown()
    assert len(uploads) == 1
