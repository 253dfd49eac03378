"""`forget` with a remote and other machines."""

import shutil
import subprocess
import sys

import pytest
from support import SESSION, at, limit, prompt, refusal
from systems import KILLED, delete
from traces import TEXT, assert_sound, in_objects, on_machine

from handoff import api
from handoff.formats.orders import Order
from handoff.home.config import Config
from handoff.index.layout import Change, order_path
from handoff.index.remote import Remote
from handoff.index.store import Store

# Runs a command, and is killed just before it starts its Nth program or moves its Nth file into place.
DYING = """
import os, sys
from handoff import api
left = int(sys.argv[1])
def count(event, _):
    global left
    if event in ("subprocess.Popen", "os.rename") and not (left := left - 1):
        os.kill(os.getpid(), 9)
sys.addaudithook(count)
api.forget(text=sys.argv[2]) if sys.argv[2:] else api.sync()
print(-left)
"""
FULL = pytest.mark.skipif("not config.getoption('--full')", reason="run it with --full")


@pytest.fixture
def desktop(home, machine, bare):
    """Has seen a session of the laptop that holds the text."""
    other = machine("desktop")
    home.join(bare), other.join(bare)
    home.claude(prompt(f"Bill {TEXT}"), limit())
    home.sync(), other.sync()
    return other


def unsent(home, bare, work):
    away = bare.rename(bare.with_name("away"))
    work()
    home.settle()
    away.rename(bare)


def titles(home):
    return [title.partition(" forgotten-")[0] for title in home.titles(offline=True)]


def faults(home):
    return [c for c in api.doctor(env=home.env)["checks"] if (c["subject"], c["status"]) == ("forget", "fault")]


def die_at(home, step, *arguments):
    command = [sys.executable, "-c", DYING, str(step), *arguments]
    return subprocess.run(command, env=home.env, capture_output=True, encoding="utf-8")


def before_next(monkeypatch, method, interloper, after=False):
    """Runs `interloper` once, just before or `after` the next such request to the remote."""
    original = getattr(Remote, method)

    def once(*arguments):
        monkeypatch.setattr(Remote, method, original)
        result = after and original(*arguments)
        interloper()
        return result if after else original(*arguments)

    monkeypatch.setattr(Remote, method, once)


def test_nothing_holds_it_though_one_machine_was_offline_and_one_was_killed(home, desktop, machine, bare):
    (offline := machine("offline")).join(bare)
    acting = {"actor": "codex:one", "env": offline.env}
    api.task_new("ship", f"Ship to {TEXT}", **acting)
    unsent(offline, bare, lambda: (offline.report(f"Call {TEXT}"), api.task_checkpoint("ship", "packed", **acting)))
    unsent(desktop, bare, lambda: desktop.report("Kept"))
    home.run("forget", "--text", "--yes", input=TEXT)
    assert not in_objects(bare)
    assert die_at(desktop, 25).returncode == KILLED
    assert faults(desktop) and on_machine(desktop)
    home.report("Later"), home.sync()
    offline.set_time(30 * 24 * 60)
    assert offline.sync()["notes"] == ["What `handoff forget` took back is now erased from this machine's index."]
    offline.set_time(0)
    for each in desktop, home, offline:
        each.sync()
        assert (on_machine(each), faults(each)) == ([], [])
        assert titles(each) == ["Bill", "Call", "Kept", "Later"]
        assert [step["name"] for step in api.show("ship", env=each.env)["task"]["steps"]] == ["packed"]
        assert_sound(each)
    assert not in_objects(bare)


@FULL
@pytest.mark.parametrize("victim", ["forgetter", "follower"])
def test_a_kill_at_any_step_loses_nothing_and_the_next_run_finishes(home, desktop, bare, victim, tmp_path):
    for each in home, desktop:
        unsent(each, bare, lambda each=each: each.report(f"Unsent on {each.path.name}"))
    dying, arguments = (home, [TEXT]) if victim == "forgetter" else (desktop, [])
    if victim == "follower":
        api.forget(text=TEXT, env=home.env)
    folders = {folder: tmp_path / f"copy-{n}" for n, folder in enumerate([home.handoff, desktop.handoff, bare])}
    for folder, copy in folders.items():
        shutil.copytree(folder, copy)
    print(steps := int(die_at(dying, 0, *arguments).stdout), "steps")
    for step in range(1, steps):
        for folder, copy in folders.items():
            delete(folder), shutil.copytree(copy, folder)
        die_at(dying, step, *arguments)
        if not home.git("ls-tree", "main", "forgotten", cwd=bare):
            api.forget(text=TEXT, env=home.env)
        desktop.sync(), home.sync(), desktop.sync()
        assert (on_machine(home), on_machine(desktop), in_objects(bare)) == ([], [], False), step
        assert titles(home) == titles(desktop) == ["Bill", "Unsent on desktop", "Unsent on laptop"], step
        assert_sound(dying)


def test_another_machines_session_stays_out_and_its_worker_follows(home, desktop, bare):
    api.forget(SESSION, env=desktop.env)
    home.set_time(5)
    home.claude(prompt(f"Bill {TEXT}"), limit(), limit(2, resets=200), modified=2)
    home.run("hook", "git", "refresh")
    assert (on_machine(home), on_machine(desktop), in_objects(bare)) == ([], [], False)
    desktop.sync()
    assert desktop.titles() == []
    assert desktop.check("claude-code", account="laptop")["until"] == "2026-12-25T15:20:00Z"


@FULL
def test_a_machine_that_missed_two_rewrites_follows_both(home, desktop, bare):
    home.report("Quagga"), home.sync(), desktop.sync()
    unsent(desktop, bare, lambda: desktop.report("Kept"))
    api.forget(text=TEXT, env=home.env), api.forget("Quagga", env=home.env)
    desktop.sync()
    assert (titles(desktop), on_machine(desktop), on_machine(desktop, b"quagga")) == (["Bill", "Kept"], [], [])


def test_a_push_that_comes_first_is_kept_and_cleaned(home, desktop, bare, monkeypatch):
    before_next(monkeypatch, "replace", lambda: (desktop.report(f"Call {TEXT}"), desktop.sync()))
    api.forget(text=TEXT, env=home.env)
    assert (titles(home), in_objects(bare)) == (["Bill", "Call"], False)


@FULL
def test_two_machines_forget_at_once(home, desktop, bare, monkeypatch):
    home.report("Quagga"), home.sync()
    before_next(monkeypatch, "replace", lambda: api.forget(text="quagga", env=desktop.env))
    api.forget(text=TEXT, env=home.env)
    assert not in_objects(bare) and not in_objects(bare, b"quagga")
    assert on_machine(home) == on_machine(home, b"quagga") == []


@pytest.mark.parametrize("request_name", ["fetch", "push"])
@pytest.mark.sampled(1)
def test_a_slow_process_does_not_bring_the_old_history_back(home, desktop, bare, monkeypatch, request_name):
    def overtake():
        desktop.run("forget", "--text", "--yes", input=TEXT)
        home.run("sync")

    desktop.report("Theirs"), desktop.sync()
    before_next(monkeypatch, request_name, overtake, after=True)
    api.task_new("ship", "Ship it", actor="codex:one", env=home.env)
    home.sync()
    assert (on_machine(home), in_objects(bare), faults(home)) == ([], False, [])
    assert [card["id"] for card in api.task_list(env=home.env)["tasks"]] == ["ship"]


def test_a_lost_reply_is_not_a_failure(home, server, bare):
    home.join(server), home.report(TEXT), home.sync()
    server.push_replies_to_lose = 1
    assert "git gc --prune=now" in api.forget(text=TEXT, env=home.env)["warnings"][0]
    assert (on_machine(home), len(home.git("ls-tree", "main:forgotten", cwd=bare).splitlines())) == ([], 1)


def test_a_refusal_changes_nothing_and_names_the_cure(home, desktop, bare):
    home.git("config", "receive.denyNonFastForwards", "true", cwd=bare)
    before = home.git("for-each-ref"), home.git("for-each-ref", cwd=bare)
    error = home.json("forget", "--text", "--yes", input=TEXT, status=3)["error"]
    assert "Nothing was forgotten" in error["message"] and "one forced push" in error["hint"]
    assert (home.git("for-each-ref"), home.git("for-each-ref", cwd=bare)) == before
    home.report(f"Call {TEXT}"), home.sync()
    assert (home.titles(), faults(home)) == ([f"Bill {TEXT}", f"Call {TEXT}"], [])
    bare.rename(bare.with_name("away"))
    assert refusal(api.forget, text=TEXT, env=home.env) == "REMOTE_UNREACHABLE"


def test_a_tag_that_holds_it_is_named(home, desktop, bare):
    home.git("tag", "-am", "Friday", "friday", "main", cwd=bare)
    assert api.forget(text=TEXT, env=home.env)["warnings"] == [
        "refs/tags/friday on the remote still holds it. Delete that."
    ]


def test_a_rewind_heals_before_and_after(home, desktop, bare):
    def rewind(work):
        tip = home.git("rev-parse", "main", cwd=bare).strip()
        work(), desktop.sync()
        home.git("update-ref", "refs/heads/main", tip, cwd=bare)

    rewind(lambda: api.task_new("ship", "Ship it", actor="codex:one", env=desktop.env))
    api.forget(text=TEXT, env=home.env)
    desktop.sync()
    rewind(lambda: desktop.report("Lost"))
    assert "rewound" in desktop.sync()["notes"][0]
    home.sync()
    assert (titles(home), api.show("ship", env=home.env)["task"]["goal"]) == (["Bill", "Lost"], "Ship it")
    delete(bare), home.git("init", "-q", "--bare", bare, cwd=home.path)
    home.sync(), desktop.sync()
    assert (titles(desktop), in_objects(bare), faults(desktop)) == (["Bill", "Lost"], False, [])


@pytest.mark.thorough  # the next test also has it return, and removes it again
@pytest.mark.parametrize("source", ["first release", pytest.param("backup", marks=FULL)])
def test_its_return_is_reported_and_can_be_removed_again(home, desktop, machine, bare, released, source, tmp_path):
    (old := machine("old")).run("init", "--remote", bare, program=released), old.settle()
    shutil.copytree(bare, tmp_path / "backup")
    api.forget(text=TEXT, env=home.env)
    if source == "backup":
        delete(bare), shutil.copytree(tmp_path / "backup", bare)
    else:
        old.run("report", "--agent", "doubao", "--title", "Old", program=released), old.settle()
        old.run("sync", program=released), old.settle()
    for each in home, desktop:
        said = each.run("sync").stdout
        assert "on the remote again" in said and "Another machine also" not in said
        assert "forget --again" in faults(each)[0]["fix"]
    if source == "first release":
        old.sync()  # it is upgraded
    home.run("forget", "--again", "--yes")
    for each in desktop, old, home:
        each.sync()
        assert (on_machine(each), faults(each)) == ([], [])
        assert titles(each) == ["Bill", *["Old"] * (source != "backup")]
    assert not in_objects(bare)


def test_a_machine_that_never_held_it_learns_it_once_it_is_forgotten_again(home, machine, bare):
    home.join(bare), home.report(f"Bill {TEXT}"), home.sync()
    api.forget(text=TEXT, env=home.env)
    assert '"texts": []' in home.git("grep", "-h", ".", "main", "--", "forgotten", cwd=bare)
    (new := machine("new")).report(f"Call {TEXT}")
    new.join(bare)
    assert "on the remote again" in home.run("sync").stdout
    api.forget(again=True, env=home.env)
    new.sync()
    assert (titles(new), on_machine(new), in_objects(bare), faults(new)) == (["Bill", "Call"], [], False, [])


def test_an_order_of_an_earlier_release_binds_a_machine_that_joins(home, machine, bare):
    home.join(bare)
    order = Order("ab12" * 4, at(0), "laptop").with_text(TEXT)._replace(is_for_text=False)
    with Store(Config(home.env)) as store:
        store.update(lambda head: Change("Forget on laptop", {order_path(order.id): order.to_bytes()}))
    home.sync()
    (new := machine("new")).report(f"Call {TEXT}")
    new.join(bare, with_history=True)
    assert (titles(new), on_machine(new), in_objects(bare)) == (["Call"], [], False)


def test_what_a_machine_forgot_before_it_joined_binds_only_itself(home, desktop, machine, bare):
    api.forget(text=TEXT, env=(new := machine("new")).env)
    new.report(f"Call {TEXT}"), new.join(bare)
    api.forget(text="quagga", env=new.env)
    home.sync()
    assert [title[:15] for title in home.titles()] == ["Bill Zebracorn ", "Call forgotten-"]
    assert f"Bill {TEXT}" in home.git("show", "main:agents/claude-code/laptop/snapshot.md", cwd=bare)


def test_what_an_earlier_release_left_in_its_queue_goes_too(home, desktop, bare):
    unsent(desktop, bare, lambda: desktop.report(f"Call {TEXT}"))
    desktop.git("push", "-q", bare, "main:refs/handoff/waiting/1")
    home.run("forget", "--text", "--yes", input=TEXT)
    assert not in_objects(bare)
