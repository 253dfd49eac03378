"""After 60 days spent stops, tasks and marks leave the tree. Answers and history stay as they were."""

import json

import pytest
from support import OTHER, SESSION, api_error, at, limit, prompt, reply

from handoff import api

DAY = 24 * 60
TAKER = "codex:next"


@pytest.fixture(autouse=True)
def no_worker(monkeypatch):
    monkeypatch.setattr("handoff.home.wakeup.wake", lambda *_: None)


@pytest.fixture
def desktop(home, machine, bare):
    other = machine("desktop")
    other.claude(prompt(), reply(), id=OTHER)
    home.join(bare), other.join(bare)
    return other


def live(days, *machines):
    """Each of them syncs on each of those days."""
    for day in days:
        for each in machines:
            each.set_time(day * DAY), each.sync()


def published(home):
    return [session["id"] for session in home.committed("claude-code", "laptop")["sessions"]]


def tree(home, *folders):
    return home.git("ls-tree", "-rt", "--name-only", "main", *folders).split()


def blockages(home):
    """Without the two fields that are read from a task, and go with it."""
    found = api.history(since="all", offline=True, env=home.env)["blockages"]
    return [{**each, "taken_by": None, "work": None} for each in found]


def stop_in_a_project(home, ending):
    project = home.repository("shop")
    home.write(project / "cart.py", "half done")
    home.claude(*({**record, "cwd": str(project)} for record in (prompt(), ending)))


def test_an_old_stop_leaves_the_snapshot_and_stays_in_history_and_on_its_machine(home, desktop):
    home.claude(prompt(), limit())
    live([0, 59], home, desktop)
    before = blockages(desktop)
    assert (published(desktop), before[0]["outcome"]) == ([SESSION], "expired")
    live([61, 62], home, desktop)
    assert (published(desktop), desktop.titles(since="all", offline=True)) == ([], [])
    assert home.titles(since="all", offline=True) == ["Add coupons"]
    assert blockages(home) == blockages(desktop) == before
    home.claude(prompt(), limit(), reply(62 * DAY - 9), limit(62 * DAY - 5, 63 * DAY), modified=62 * DAY - 5)
    live([62], home, desktop)
    assert [blockage["outcome"] for blockage in blockages(desktop)] == ["open", "expired"]


def test_a_stop_that_is_first_seen_when_old_is_logged_before_it_leaves(home):
    home.claude(prompt(), limit())
    live([100], home)
    commits = home.commits()
    live([100], home)
    assert (published(home), home.commits()) == ([SESSION], commits)
    live([101], home)
    assert published(home) == [] and SESSION in home.git("show", "main:history/claude-code/laptop/2026-12.jsonl")


def test_a_late_dismissal_stays_the_outcome(home):
    home.claude(prompt(), limit())
    live([0, 20], home), api.dismiss(SESSION, env=home.env)
    live([61, 62], home)
    assert (published(home), [each["outcome"] for each in blockages(home)]) == ([], ["dismissed"])


@pytest.mark.parametrize(
    "stop",
    [limit(resets=90 * DAY), api_error("Credit balance is too low", error="billing_error")],
    ids=["a reset ahead", "billing"],
)
@pytest.mark.sampled(1)
def test_a_stop_whose_limit_holds_stays(home, desktop, stop):
    home.claude(prompt(), stop)
    live([0, 61, 62], home, desktop)
    assert published(desktop) == [SESSION]
    assert desktop.verdict("claude-code", account="laptop", offline=True)[1] in ("usage_limit", "billing")


@pytest.mark.parametrize("ending", [limit(), api_error("Overloaded", error="server_error")], ids=["limit", "error"])
@pytest.mark.parametrize("day", [0, 70])
@pytest.mark.sampled(1)
def test_a_capture_keeps_its_stop_and_is_never_deleted_by_age(home, desktop, bare, ending, day):
    stop_in_a_project(home, ending)
    live([0, day - bool(day), day], home)
    api.carry(SESSION, env=home.env)
    assert published(home) == [SESSION]
    live([140, 141], home, desktop)
    assert published(desktop) == [SESSION] and "refs/handoff/carry/" in home.git("for-each-ref", cwd=bare)


def test_the_marks_of_an_erased_capture_go(home):
    stop_in_a_project(home, limit())
    api.carry(SESSION, env=home.env)
    api.revoke("gemini", actor="human", env=home.env)
    home.claude(prompt(), limit(), reply(-5), modified=-5)
    live([0, 31], home)
    assert len(home.git("show", "main:marks/laptop.jsonl").splitlines()) == 4
    live([92, 93], home)
    assert json.loads(home.git("show", "main:marks/laptop.jsonl"))["type"] == "revoke"


@pytest.fixture
def task(home, desktop):
    """The laptop's stop, taken over on the desktop."""
    home.claude(prompt(), limit())
    live([0], home, desktop)
    id = api.take(SESSION, actor=TAKER, env=desktop.env)["task"]
    api.task_checkpoint(id, "Write it", actor=TAKER, env=desktop.env)
    return id


def test_an_ended_task_goes_once_each_of_its_machines_has_let_it(home, desktop, task):
    api.task_done(task, actor=TAKER, env=desktop.env)
    live([1, 59], desktop, home)
    before = blockages(home)
    assert [blockage["outcome"] for blockage in before] == ["taken_over"]
    live([61, 62, 63], desktop)
    assert f"tasks/{task}/card.json" in tree(desktop, "tasks"), "the laptop is off, and still publishes the stop"
    live(range(64, 70), home, desktop)
    assert tree(home, "tasks", "marks") == []
    assert blockages(home) == blockages(desktop) == before
    assert home.titles(since="all", offline=True) == []


@pytest.mark.parametrize("state", ["open", "in doubt"])
def test_a_task_that_is_open_or_has_a_write_in_doubt_stays(home, desktop, task, state):
    if state == "in doubt":
        api.task_effect(task, "charge", "begin", actor=TAKER, env=desktop.env)
        api.stop(task, actor=TAKER, env=desktop.env)
    live([1, 61, 62, 63, 64], desktop, home)
    assert {f"tasks/{task}/card.json", f"tasks/{task}/log/desktop.jsonl"} <= set(tree(home, "tasks"))
    assert published(home) == [SESSION] * (state == "open")


def test_a_line_that_came_after_the_end_keeps_its_task(home, desktop, task):
    desktop.sync()
    api.task_checkpoint(task, "Unsent", actor=TAKER, offline=True, env=desktop.env)
    api.stop(task, actor="human", env=home.env)
    live([1, 61, 62, 63, 64], desktop, home)
    assert "Unsent" in home.git("show", f"main:tasks/{task}/log/desktop.jsonl")


def test_a_task_that_the_first_release_worked_on_is_left_alone(home, machine, bare, released):
    home.claude(prompt(), limit()), home.join(bare)
    (old := machine("old")).run("init", "--remote", bare, program=released)
    task = json.loads(old.run("take", SESSION, "--as", TAKER, "--json", program=released).stdout)["task"]
    for words in ("checkpoint", task, "Write it"), ("done", task):
        old.run("task", *words, "--as", TAKER, program=released), old.settle()
    old.run("sync", program=released), old.settle()
    live([1, 61, 62, 63], home)
    settled = home.git("rev-parse", "main:tasks", "main:marks", cwd=bare)
    live([64], home)
    assert home.git("rev-parse", "main:tasks", "main:marks", cwd=bare) == settled
    assert f"tasks/{task}/log/old.jsonl" in tree(home, "tasks") and f"tasks/{task}/card.json" in tree(home, "tasks")


def test_a_sessions_earlier_task_stays_while_a_later_one_is_open(home):
    home.claude(prompt(), limit())
    first = api.stop(SESSION, actor="human", env=home.env)["id"]
    home.set_time(10), home.claude(prompt(), limit(), reply(1), limit(5), modified=5)
    second = api.take(SESSION, actor=TAKER, env=home.env)["task"]
    live([61, 62, 63], home)
    assert {f"tasks/{first}", f"tasks/{second}"} <= set(tree(home, "tasks"))
    api.task_done(second, actor=TAKER, env=home.env)
    live(range(124, 128), home)
    assert (tree(home, "tasks"), home.committed("claude-code")["generated_at"]) == ([], at(127 * DAY))
