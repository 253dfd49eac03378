import json
import os
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest
from support import HANDOFF, OTHER, SESSION, Home, answer, at, limit, prompt, reply, session, snapshot, tool_call, turn
from systems import is_private, posix_only

from handoff import api
from handoff.base import system
from handoff.home.config import Config
from handoff.index.layout import Change, Entry
from handoff.index.store import Store


def commit(home, files):
    """As another program would, which validates nothing."""
    with Store(Config(home.env)) as store, patch("handoff.index.store.require_valid"):
        store.update(lambda head: Change("Written by hand", files))


def test_first_use_makes_an_index_that_git_understands(home):
    home.claude(prompt(), limit())
    listing = home.listing()
    assert home.git("log", "--format=%s").splitlines() == [
        "Scan on laptop: claude-code has 1 blocked (1 stopped)",
        "Start the index",
    ]
    changed = home.git("show", "--name-only", "--format=").split()
    assert {"agents/claude-code/laptop/snapshot.json", "agents/claude-code/laptop/snapshot.md"} <= set(changed)
    assert home.git("fsck", "--strict") == ""
    assert home.git("branch") == "* main\n"
    assert home.run("-C", home.handoff / "index.git", "log", program=["git"]).stderr == ""
    assert is_private(home.handoff.stat().st_mode)
    assert json.loads((home.handoff / "latest.json").read_text("utf-8")) == listing
    assert SESSION in (home.handoff / "latest.md").read_text("utf-8")
    assert api.validate(env=home.env)["valid"]


def test_every_object_of_a_commit_is_synced(home, monkeypatch):
    api.init(env=home.env)
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    commit(home, {"folder/note": b"x"})
    names = [line[:40] for line in home.git("rev-list", "--objects", "main^!").splitlines()]
    assert len(names) == 4
    assert {(home.handoff / "index.git/objects" / name[:2] / name[2:]).stat().st_ino for name in names} <= set(synced)


def test_the_plain_copy_equals_main_and_can_be_rebuilt(home):
    home.claude(prompt(), limit())
    home.listing()
    copy = home.handoff / "index"
    expected = {
        name: home.git("show", f"main:{name}") for name in home.git("ls-tree", "-r", "--name-only", "main").split()
    }
    shutil.rmtree(copy)
    home.listing()
    assert (copy / "AGENTS.md").exists()
    (copy / "AGENTS.md").write_text("changed")
    home.write(".handoff/index/stray/file", "x")
    api.refresh(env=home.env)
    assert {
        path.relative_to(copy).as_posix(): path.read_text("utf-8") for path in copy.rglob("*") if path.is_file()
    } == expected


def test_only_news_and_a_heartbeat_are_committed(home):
    home.claude(prompt(), limit(-55, resets=10))
    home.claude(prompt(), reply(-50), id=OTHER)
    home.listing()
    before = home.commits()
    for minutes in 5, 60, 359:
        home.set_time(minutes)
        home.claude(prompt(), reply(minutes), id=OTHER, modified=minutes)
        home.listing()
        assert json.loads((home.handoff / "latest.json").read_text("utf-8"))["generated_at"] == at(minutes)
    assert home.commits() == before
    home.set_time(360)
    home.listing()
    assert home.commits() == before + 1
    home.claude(prompt(), limit(-55, resets=10), reply(360))
    assert home.sessions() == home.committed("claude-code")["sessions"] == []


def test_one_agents_news_leaves_the_others_snapshot_alone(home):
    home.claude(prompt(), reply()), home.codex(*turn(), *answer(), id=OTHER)
    home.listing(), home.set_time(5)
    home.claude(prompt(), reply(), limit(4), modified=4)
    home.listing()
    assert [home.committed(agent)["generated_at"] for agent in ("claude-code", "codex")] == [at(5), at(0)]


def test_a_scan_that_keeps_failing_is_published_every_hour(home):
    home.configure(f"agents: {{codex: {{roots: [{home.path / 'gone'}]}}}}")
    for minutes, published in (0, 0), (59, 0), (60, 60):
        home.set_time(minutes), home.listing()
        assert home.committed("codex")["accounts"][0]["scan_failed"]
        assert home.committed("codex")["generated_at"] == at(published)


def test_a_dry_run_shows_exactly_what_is_then_committed(home):
    home.claude(prompt(), limit())
    planned = api.refresh(dry_run=True, env=home.env)["files"]
    assert not (home.handoff / "index.git").exists()
    assert api.refresh(env=home.env)["files"] == planned
    changed = home.git("show", "--name-only", "--format=").split()
    assert {name: home.git("show", f"main:{name}") for name in changed} == planned


def test_entries_made_by_hand_survive_a_scan(home):
    home.publish(snapshot(session("published"), agent="claude-code", host="laptop", note="kept"))
    reported = api.report("claude-code", "By hand", env=home.env)["id"]
    home.claude(prompt(), limit())
    home.listing()
    stored = home.committed("claude-code")
    assert ({s["id"] for s in stored["sessions"]}, stored["note"]) == ({"published", reported, SESSION}, "kept")


def test_a_dismissal_names_one_stop(home):
    home.claude(prompt(), limit())
    api.dismiss(SESSION[:8], env=home.env)
    assert home.sessions() == json.loads((home.handoff / "latest.json").read_text("utf-8"))["sessions"] == []
    home.claude(prompt(), limit(), prompt(minutes=-5), limit(-5))
    assert [s["stopped_at"] for s in home.sessions()] == [at(-5)]


def test_old_sessions_are_counted_and_can_be_reached(home):
    long_ago = -90 * 1440
    home.claude(prompt(), limit(long_ago, resets=long_ago + 60))
    home.claude(prompt(), tool_call(minutes=long_ago), id=OTHER)
    assert (home.sessions(), home.listing()["older_count"]) == ([], 1)
    assert [s["id"] for s in home.sessions(since="all")] == [SESSION, OTHER]
    assert api.show(OTHER, env=home.env)["session"]["reason"] == "interrupted"
    assert [s["id"] for s in home.committed("claude-code")["sessions"]] == [SESSION]


def test_writers_that_start_together_lose_nothing(home):
    del home.env["HANDOFF_HOST"]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: home.run("report", "--agent", "doubao", "--title", f"Task {n}"), range(6)))
    assert len(home.sessions(all_agents=False)) == 6
    assert home.git("fsck", "--strict") == ""


def test_a_writer_that_loses_the_swap_decides_again(home):
    api.init(env=home.env)
    heads = []

    def decide(head):
        if not heads:
            home.git(
                "update-ref",
                "refs/heads/main",
                home.git("commit-tree", "main^{tree}", "-p", "main", "-m", "Rival").strip(),
            )
        heads.append(head)
        return Change("Mine", {"note": b"x"})

    with Store(Config(home.env)) as store:
        store.update(decide)
    assert home.git("log", "--format=%s").splitlines() == ["Mine", "Rival", "Start the index"]
    assert len(set(heads)) == 2


def test_what_a_crash_leaves_behind_is_cleared(home):
    api.init(env=home.env)
    name = home.run("hash-object", "--stdin", program=["git"], input="x").stdout.strip()
    for leftover in "refs/heads/main.lock", f"objects/{name[:2]}/{name[2:]}", f"objects/{name[:2]}/{name[2:]}.lock":
        os.utime(home.write(f".handoff/index.git/{leftover}", ""), (0, 0))
    commit(home, {"note": b"x"})
    assert home.git("show", "main:note") == "x"


def test_one_bad_entry_is_one_problem(home):
    home.publish(snapshot(session()))
    link = Entry(0o120000, home.git("rev-parse", "main:index.yaml").strip())
    newer = json.dumps(snapshot(agent="c", schema_version=9)).encode()
    files = {"agents/a/desktop/snapshot.json": b"{", "agents/b/desktop/snapshot.json": link}
    commit(home, files | {"agents/c/desktop/snapshot.json": newer, "marks/desktop.jsonl": b'{"type": "dismiss"}\n'})
    listing = home.listing()
    assert listing["blocked_count"] == 1
    assert [p["code"] for p in listing["problems"]] == ["INVALID", "INVALID", "INDEX_TOO_NEW", "INVALID"]
    assert home.verdict("a") == ("HOLD", "scan_failed")
    assert len({error["file"] for error in api.validate(env=home.env)["errors"]}) == 4
    assert not (home.handoff / "index/agents/b").exists()


def test_a_newer_index_is_not_written(home):
    commit(home, {"index.yaml": b"format_version: 2\n"})
    home.claude(prompt(), limit())
    assert home.listing()["blocked_count"] == 1
    assert home.json("refresh", status=3)["error"]["code"] == "INDEX_TOO_NEW"
    assert home.commits() == 2


def test_a_damaged_index_still_lists_this_machine_but_never_says_go(home):
    home.claude(prompt(), limit())
    home.claude(prompt(minutes=-6), reply(-5), id=OTHER)
    home.listing()
    home.write(".handoff/index.git/refs/heads/main", "f" * 40 + "\n")
    listing = home.listing()
    assert (listing["blocked_count"], [p["code"] for p in listing["problems"]]) == (1, ["INDEX_BROKEN"])
    assert home.verdict("claude-code") == ("HOLD", "scan_failed")


def test_a_held_lock_does_not_hold_up_the_answer(home):
    api.init(env=home.env)
    home.claude(prompt(), limit())
    with system.Lock(str(home.handoff / "index.lock"), wait=0):
        listing = home.listing()
    assert (listing["blocked_count"], [p["code"] for p in listing["problems"]]) == (1, ["INDEX_BUSY"])


@pytest.mark.parametrize("used_before", [True, False])
@pytest.mark.sampled(1)
def test_a_read_only_home_still_gives_a_fresh_answer(home, read_only, used_before):
    del home.env["HANDOFF_HOST"]
    if used_before:
        api.init(env=home.env)
    home.claude(prompt(), limit())
    program = [*read_only, HANDOFF]
    assert json.loads(home.run("list", "--json", program=program).stdout)["blocked_count"] == 1
    assert home.run("check", "claude-code", program=program, status=1).stdout.startswith("HOLD")
    assert "Add coupons" in home.run("show", SESSION, program=program).stdout
    refused = home.run("dismiss", SESSION, "--json", program=program, status=3)
    assert json.loads(refused.stdout)["error"]["code"] == "INDEX_READ_ONLY"
    taking = home.run("take", SESSION, "--as", "human:dev's", program=program, status=3)
    assert shlex.split(taking.stderr.rpartition(": ")[2]) == ["handoff", "take", SESSION, "--as", "human:dev's"]


def test_two_machines_of_one_name_are_two_hosts(tmp_path):
    machines = [Home(tmp_path / name) for name in "ab"]
    hosts = [api.init(env=machine.env | {"HANDOFF_HOST": ""})["host"] for machine in machines * 2]
    assert hosts[0] == hosts[2] != hosts[1] == hosts[3]


@posix_only("a folder holds no pipes there")
def test_without_a_cache_only_the_plain_files_that_differ_are_replaced(home):
    home.run("refresh")
    right, edited, pipe = (home.handoff / "index" / name for name in ("index.yaml", "README.md", "AGENTS.md"))
    inode, contents = right.stat().st_ino, [edited.read_bytes(), pipe.read_bytes()]
    edited.write_text("changed")
    pipe.unlink()
    os.mkfifo(pipe)
    shutil.rmtree(home.handoff / "cache")
    home.run("refresh")
    assert (right.stat().st_ino, pipe.is_file()) == (inode, True)
    assert [edited.read_bytes(), pipe.read_bytes()] == contents
