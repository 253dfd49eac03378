import shutil

import pytest
from support import OTHER, SESSION, account, at, limit, prompt, reply, session, snapshot
from systems import WINDOWS

from handoff import api
from handoff.base import system
from handoff.home import identity, records, state_db
from handoff.home.config import Config
from handoff.operations.scan import freshness


@pytest.fixture
def desktop(machine):
    return machine("desktop")


@pytest.fixture(params=["bare", "server"])
def remote(request, home, desktop):
    place = request.getfixturevalue(request.param)
    home.join(place)
    desktop.join(place)
    return place


def test_a_stop_reaches_the_other_machines_first_briefing_with_no_command(home, desktop, remote):
    home.claude(prompt(), limit())
    home.run("hook", "git", "refresh")
    home.settle()
    desktop.set_time(1)
    desktop.run("hook", "codex", "start", input='{"cwd": "/work/shop"}')
    desktop.settle()  # on a busy machine the fetch may outlast the hook's wait
    assert SESSION in desktop.run("hook", "codex", "start", input='{"cwd": "/work/shop"}').stdout


def test_list_fetches_only_when_the_last_sync_is_old(home, desktop, remote, monkeypatch):
    monkeypatch.setattr("handoff.operations.scan.refresh._FETCH_WAIT", 60)
    monkeypatch.setattr(freshness, "FRESH", 59)
    home.report("Draft")
    assert desktop.titles() == []
    desktop.set_time(1)
    assert desktop.titles(offline=True) == []
    assert desktop.titles() == ["Draft"]
    desktop.settle()
    assert "Draft" in (desktop.handoff / "latest.md").read_text("utf-8")


def test_a_success_here_releases_the_other_machine(home, desktop, bare):
    for each in home, desktop:
        each.configure("account: me")
        each.join(bare)
    home.claude(prompt(), limit())
    desktop.claude(prompt(), reply(-40), id=OTHER)
    home.sync(), desktop.sync()
    assert desktop.verdict("claude-code") == ("HOLD", "usage_limit")
    desktop.claude(prompt(minutes=-6), reply(-5), id=OTHER, modified=-5)
    desktop.sync(), home.sync()
    assert home.verdict("claude-code") == ("GO", "clear")


def test_offline_work_is_kept_and_goes_out_later(home, desktop, bare):
    home.join(bare), desktop.join(bare)
    shared = desktop.report("Shared")
    home.sync()
    away = bare.rename(bare.with_name("away"))
    home.report("Made offline"), desktop.report("Also offline")
    api.dismiss(shared, env=home.env)
    assert home.json("sync", status=3)["error"]["code"] == "REMOTE_UNREACHABLE"
    home.set_time(90)
    assert "last reached 1 h 30 min ago" in home.run("list", "--all-agents").stderr
    home.settle()
    away.rename(bare)
    home.sync(), desktop.sync(), home.sync()
    assert home.titles() == desktop.titles() == ["Also offline", "Made offline"]
    assert home.listing()["remote"] == {
        "url": str(bare),
        "synced_at": at(90),
        "fresh": True,
        "unsent": False,
        "error": None,
    }


def test_a_hung_remote_is_waited_for_once_and_loses_nothing(home, server):
    home.join(server)
    server.answering.clear()
    home.set_time(1)
    home.claude(prompt(), limit())
    listing = home.listing()
    assert (listing["blocked_count"], listing["remote"]["fresh"]) == (1, False)
    assert freshness.Fetch(Config(home.env)).wait(deadline=float("inf")) is False, "it must not wait again"
    assert home.json("sync", "--timeout", "1s", status=3)["error"]["code"] == "REMOTE_UNREACHABLE"
    server.answering.set()
    home.sync()
    assert SESSION in home.git("show", "main:agents/claude-code/laptop/snapshot.json", cwd=server.repository)


SLOW_SSH = """#!python -IS
import os, subprocess, sys
with subprocess.Popen([sys.executable, "-IS", "-c", "import time; time.sleep(60)"]) as helper:
    with open(os.environ["HOME"] + "/helper", "w") as file:
        file.write(str(helper.pid))
"""


def test_a_deadline_ends_gits_helpers_too(home, bare):
    home.join(bare)
    home.program("ssh", SLOW_SSH)
    home.git("config", "remote.origin.url", "ssh://127.0.0.1/index.git")
    home.run("sync", "--timeout", "3s" if WINDOWS else "1s", status=3)
    noted = home.path / "helper"
    assert not system.is_same_process(int(noted.read_text("utf-8")), None, noted.stat().st_mtime)


def test_a_push_whose_reply_is_lost_is_not_repeated(home, server):
    home.join(server)
    home.claude(prompt(), limit())
    server.push_replies_to_lose = 1
    result = home.sync()
    assert (result["sent"], result["pushes"], server.push_replies_to_lose) == (True, 1, 0)
    assert home.git("rev-parse", "main") == home.git("rev-parse", "main", cwd=server.repository)


def test_a_server_that_refuses_is_quoted(home, bare):
    home.join(bare)
    home.write(bare / "hooks/pre-receive", "#!/bin/sh\necho Closed for the holidays\nexit 1\n").chmod(0o755)
    home.report("Draft")
    error = home.json("sync", status=3)["error"]
    assert (error["code"], "holidays" in error["message"]) == ("REMOTE_REFUSED", True)
    assert "holidays" in home.run("doctor", status=1).stdout


def test_the_background_never_prompts_and_ignores_an_inherited_repository(home, server):
    home.join(server)
    project = home.repository("project")
    home.env["GIT_DIR"] = str(project / ".git")
    home.env["GIT_OBJECT_DIRECTORY"] = str(project / ".git/objects")
    home.report("Draft")
    assert home.listing()["remote"]["unsent"] is False
    (home.path / ".gitconfig").unlink()
    home.env["GIT_ASKPASS"] = str(askpass := home.write("askpass", '#!/bin/sh\necho asked > "$HOME/asked"\n'))
    askpass.chmod(0o755)
    home.report("Second")
    assert (home.listing(offline=True)["remote"]["unsent"], (home.path / "asked").exists()) == (True, False)


@pytest.mark.parametrize("to", ["main~2", None])
def test_a_rewound_remote_gets_everything_back(home, desktop, bare, to):
    home.join(bare), desktop.join(bare)
    home.report("First"), desktop.report("Second")
    home.sync()
    home.git("update-ref", *(["refs/heads/main", to] if to else ["-d", "refs/heads/main"]), cwd=bare)
    assert "rewound" in home.sync()["notes"][0]
    desktop.report("Third")
    home.sync()
    assert home.titles() == desktop.titles() == ["First", "Second", "Third"]
    assert {s["host"] for s in home.sessions()} == {"laptop", "desktop"}


@pytest.mark.parametrize("whole_disk", [False, True])
def test_a_copied_home_gets_a_name_of_its_own(home, machine, bare, whole_disk):
    home.claude(prompt("Original"), limit())
    home.join(bare)
    copy = machine("copy")
    copy.env["HANDOFF_HOST"] = "laptop"
    shutil.copytree(home.handoff, copy.handoff)
    if whole_disk:  # nothing local tells the two apart
        claims = {"laptop": {identity._fingerprint(Config(copy.env)): "laptop"}}
        state_db.replace(Config(copy.env), records.HOSTS, claims)
    copy.claude(prompt("On the copy"), limit(), id=OTHER)
    copy.report("By hand on the copy"), home.report("By hand")
    for each in home, copy, home, copy:
        each.sync()
    hosts = {s["title"]: s["host"] for s in home.sessions()}
    assert home.titles() == copy.titles()
    assert hosts["Original"] != hosts["On the copy"]
    assert hosts.keys() == {"Original", "On the copy", "By hand", "By hand on the copy"}


def test_a_clock_that_is_ahead_neither_ends_a_limit_nor_stays_fresh(home):
    home.configure("account: me")
    year = 365 * 1440
    home.publish(snapshot(agent="claude-code", generated_at=at(year), accounts=[account("me", year - 60)]))
    home.claude(prompt(), limit())
    assert home.verdict("claude-code") == ("HOLD", "usage_limit")
    assert [p["code"] for p in home.listing()["problems"]] == ["CLOCK_SKEW"]
    home.set_time(2000)
    assert [source["stale"] for source in home.listing()["sources"]] == [True, False]


def test_a_success_noted_while_this_clock_was_ahead_is_forgotten(home):
    home.set_time(100_000)
    home.claude(prompt(), reply(99_000), id=OTHER)
    home.listing()
    home.set_time(0)
    home.claude(prompt(), limit())
    assert home.verdict("claude-code") == ("HOLD", "usage_limit")


def test_a_retired_machine_is_left_out_until_it_publishes_again(home):
    home.publish(snapshot(session()))
    home.run("retire", "desktop")
    assert (home.listing()["sources"], home.verdict("codex")) == ([], ("HOLD", "no_evidence"))
    assert [b["outcome"] for b in api.history(env=home.env)["blockages"]] == ["expired"]
    api.retire("desktop", undo=True, env=home.env)
    assert len(home.sessions()) == 1
    api.retire("desktop", env=home.env)
    home.publish(snapshot(session(), generated_at=at(0)))
    assert len(home.sessions()) == 1
    assert home.json("retire", "nobody", status=3)["error"]["code"] == "REF_NOT_FOUND"


def test_a_lone_commit_goes_on_top_of_what_others_pushed_without_a_merge(home, machine, bare):
    home.join(bare), (other := machine("other")).join(bare)
    other.report("First"), home.report("Second")
    subjects = home.git("log", "-2", "--format=%s", "main", cwd=bare).splitlines()
    assert [subject.partition(":")[0] for subject in subjects] == ["Report on laptop", "Report on other"]
    assert home.git("log", "--merges", "main", cwd=bare) == ""
    assert home.titles() == ["First", "Second"]
