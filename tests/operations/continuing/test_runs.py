"""The life of a run: one claim, one ending, and a way on after anything."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
from stand_ins import PROMPT, calls, codex_session, confirm, install, started, stop_claude, until
from support import HANDOFF, OTHER, SESSION, answer, api_error, failed, limit, prompt, reply, tool_call, turn, usage
from systems import posix_only

from handoff import api
from handoff.base import system
from handoff.home import run_log, runs, state
from handoff.home.places import Places
from handoff.rules.runs import notice_of

REMOTE = "git@example.com:acme/shop.git"
with_signals = posix_only("it signals a process group")


@pytest.fixture
def shop(home):
    folder = home.repository("shop", REMOTE)
    stop_claude(home, folder)
    install(home, "claude")
    confirm(home, "codex")
    return folder


@pytest.fixture
def desktop(home, shop, machine, bare):
    """A second machine with Codex, which shares the index and has the project in `desktop.shop`."""
    desktop = machine("desktop")
    desktop.shop = desktop.path / "shop"
    desktop.git("clone", "-q", shop, desktop.shop, cwd=desktop.path)
    desktop.git("remote", "set-url", "origin", REMOTE, cwd=desktop.shop)
    install(desktop, "codex")
    for each in home, desktop:
        each.join(bare)
    return desktop


def go(home, folder, *options, status=0):
    return json.loads(home.run("continue", *options, "--json", cwd=folder, status=status).stdout)


def tasks(home):
    return api.task_list(env=home.env)["tasks"]


def last_run(home):
    return runs.for_board(Places(home.env))[-1]


def transcript(home):
    return home.path / f".claude/projects/shop/{SESSION}.jsonl"


@contextmanager
def running(home, folder, *arguments):
    """A handoff in a process group of its own, once its agent has started."""
    before, quiet = len(calls(home)), dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen([HANDOFF, *arguments], env=home.env, cwd=folder, **quiet, **system.OWN_GROUP) as process:
        try:
            until(lambda: calls(home)[before:] and runs.every(Places(home.env))[-1].state == "running")
            yield process
        finally:
            if process.poll() is None:
                system.kill_group(process.pid)


@pytest.mark.parametrize(
    "command",
    [
        ("continue",),
        ("continue", "--headless"),
        ("resume", SESSION, "--run"),
        ("take", SESSION, "--launch", "claude", "--as", "human"),
    ],
    ids=" ".join,
)
def test_every_way_to_start_an_agent_leaves_a_run_that_can_be_undone(home, shop, command):
    (shop / "notes.txt").write_text("mine\n")
    install(home, "claude", {shop / "coupons.py": "RATE = 1\n"})
    home.set_time(121)
    told = home.run(*command, cwd=shop).stderr
    assert "Changed: coupons.py. `handoff diff` shows that, and `handoff undo` takes it back." in told
    run = last_run(home)
    assert (run["outcome"], run["in_terminal"]) == ("ended", "--headless" not in command)
    home.run("undo", cwd=shop)
    assert sorted(path.name for path in shop.iterdir()) == [".git", "notes.txt"]


def test_a_resumed_session_that_went_on_leaves_no_task_and_its_next_stop_is_offered(home, shop):
    install(home, "claude", {transcript(home): [prompt("Go on", 121), reply(121)]})
    home.set_time(122)
    go(home, shop)
    assert [card["status"] for card in api.task_list(ended=True, env=home.env)["tasks"]] == ["done"]
    assert go(home, shop)["reason"] == "Nothing is stopped in this project."
    stop_claude(home, shop, reply(121), minutes=123, ending=limit(123, 124, cwd=str(shop)))
    home.set_time(125)
    assert go(home, shop, "--dry-run")["action"] == "resume"


@pytest.mark.parametrize("written", [[], [prompt("Go on", 121), tool_call(minutes=121, command="ls")]])
def test_a_resumed_session_that_was_left_before_its_turn_ended_is_offered_again(home, shop, written):
    install(home, "claude", {transcript(home): [record | {"cwd": str(shop)} for record in written]})
    home.set_time(122)
    go(home, shop)
    assert (tasks(home), api.board(env=home.env)["running"]) == ([], [])
    assert go(home, shop)["action"] == "resume"


def test_while_a_resumed_session_is_open_nothing_else_starts_here_or_elsewhere(home, shop, desktop):
    install(home, "claude", stays=100)
    for each in home, desktop:
        each.set_time(121)
    with running(home, shop, "continue"):
        assert "Claude Code is working on" in go(home, shop)["reason"]
        assert "still open" in home.json("resume", SESSION, "--run", status=3)["error"]["message"]
        assert "Claude Code is working on" in go(desktop, desktop.shop)["reason"]
    assert (started(home), started(desktop)) == (["claude"], [])


def test_of_two_machines_that_decide_at_once_one_starts_and_keeps_the_task(home, shop, desktop):
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL) | system.OWN_GROUP
    for each in home, desktop:
        install(each, "codex", stays=100)
    places = (home, shop), (desktop, desktop.shop)
    both = [subprocess.Popen([HANDOFF, "continue"], env=each.env, cwd=folder, **quiet) for each, folder in places]
    try:
        until(lambda: any(each.poll() is not None for each in both) and started(home) + started(desktop))
        home.sync()
        [card] = tasks(home)
        assert (started(home) + started(desktop), card["owner"], card["owner_ended"]) == (["codex"], "codex", False)
    finally:
        for each in both:
            if each.poll() is None:
                system.kill_group(each.pid)
            each.wait()


def open_in_claude(home):
    registered = {"pid": os.getpid(), "sessionId": SESSION, "status": "idle"}
    if ticks := system.start_ticks(os.getpid()):
        registered["procStart"] = ticks
    else:
        registered["startedAt"] = int(psutil.Process().create_time() * 1000)
    home.write(f".claude/sessions/{os.getpid()}.json", json.dumps(registered))


def test_an_open_session_is_left_to_its_window_unless_another_agent_is_named(home, shop):
    open_in_claude(home)
    install(home, "codex")
    home.set_time(121)
    assert "Go on in that window" in go(home, shop, status=1)["reason"]
    assert home.json("resume", SESSION, "--run", status=3)["error"]["code"] == "NOT_RESUMABLE"
    assert started(home) == []
    assert go(home, shop, "--with", "codex")["action"] == "take_over"
    assert f"Run `handoff hand-back {SESSION[:8]}`" in go(home, shop, status=1)["reason"]


@pytest.fixture
def window(home):
    """A thread of Codex that is past its reset, and whose lock this process holds."""
    folder = home.repository("shop")
    path = home.codex(*turn(), usage(100), failed(), meta={"cwd": str(folder)})
    lock = system.try_lock(str(home.write(f".codex/thread-writer-locks/{SESSION}.lock", "")))
    home.set_time(122)
    yield folder, path
    os.close(lock)


def test_an_open_codex_is_woken_and_followed_to_the_end_of_its_turn(home, window):
    folder, path = window
    install(home, "codex", {folder / "coupons.py": "RATE = 1\n", path: [*turn(PROMPT, 121), *answer(121)]})
    assert go(home, folder)["command"][:5] == ["codex", "queue", "--thread", SESSION, "--message"]
    assert (last_run(home)["outcome"], last_run(home)["files_changed"], tasks(home)) == ("ended", ["coupons.py"], [])


def test_a_window_that_cannot_be_woken_is_named_as_the_cause(home, window):
    install(home, "codex", status=2)
    assert "its open window could not be woken" in home.run("continue", cwd=window[0], status=3).stderr
    assert go(home, window[0], "--dry-run")["action"] == "resume"


@with_signals
def test_a_woken_turn_outlives_its_handoff_and_keeps_its_claim_until_it_ends(home, window):
    folder, path = window
    install(home, "codex", {path: turn(PROMPT, 121)})
    with running(home, folder, "continue") as handoff:
        handoff.terminate()
        assert handoff.wait() == 3
    assert "Codex is working on" in go(home, folder)["reason"]
    (folder / "coupons.py").write_text("RATE = 1\n")
    home.write(path, [path.read_bytes(), *answer(121)])
    assert go(home, folder)["reason"] == "Nothing is stopped in this project."
    assert last_run(home)["files_changed"] == ["coupons.py"]


@with_signals
@pytest.mark.parametrize(("name", "outcome"), [("SIGHUP", "cancelled"), ("SIGTERM", "cancelled"), ("SIGKILL", "lost")])
def test_after_a_signal_in_a_terminal_the_ending_is_recorded_and_the_work_goes_on(home, shop, name, outcome):
    session = codex_session(home, shop, *turn(PROMPT, 0), *answer(0))
    install(home, "codex", {shop / "coupons.py": "RATE = 1\n"} | session, stays=100)
    with running(home, shop, "continue") as handoff:
        (os.killpg if name == "SIGKILL" else os.kill)(handoff.pid, getattr(signal, name))
        handoff.wait()
    until(lambda: not runs.is_alive(runs.every(Places(home.env))[0]))
    install(home, "codex")
    assert go(home, shop, "--dry-run")["agent"] == go(home, shop)["agent"] == "codex"
    first = runs.for_board(Places(home.env))[0]
    assert (first["outcome"], first["files_changed"]) == (outcome, ["coupons.py"])


SIGNALLED_IN_A_FINALIZER = """
import runpy, signal, weakref
from handoff.operations.journal import recording
begin = recording.begin
recording.begin = lambda *given: weakref.finalize(set(), signal.raise_signal, signal.SIGTERM) and begin(*given)
runpy.run_module("handoff", run_name="__main__")
"""


@with_signals
def test_a_signal_whose_exception_python_drops_still_starts_nothing(home, shop):
    install(home, "codex")
    home.run("continue", program=[sys.executable, "-c", SIGNALLED_IN_A_FINALIZER], cwd=shop, status=130)
    assert started(home) == []
    assert go(home, shop)["agent"] == "codex"


@with_signals
def test_an_agent_in_a_terminal_is_not_ended_when_its_handoff_is_killed(home, shop):
    install(home, "codex", stays=100)
    with running(home, shop, "continue") as handoff:
        handoff.kill()
        handoff.wait()
        try:
            assert "Codex is working on" in go(home, shop)["reason"]
            assert "Codex is still working here" in home.run("undo", cwd=shop, status=3).stderr
            assert runs.is_alive(runs.every(Places(home.env))[0])
        finally:
            os.kill(calls(home)[0]["pid"], signal.SIGKILL)


@pytest.mark.parametrize("days", [-200, 200])
def test_a_run_under_a_wrong_clock_does_not_hide_the_work(home, shop, days):
    install(home, "codex", codex_session(home, shop, *turn(PROMPT, 0), *answer(0)))
    home.set_time(days * 24 * 60)
    go(home, shop, SESSION, "--headless", "--with", "codex", status=None)
    home.set_time(121)
    assert go(home, shop)["action"] == "resume"


def test_a_lease_that_this_machine_dated_in_the_future_does_not_hold(home, shop):
    home.set_time(100_000)
    api.take(SESSION, actor="gemini:third", env=home.env)
    home.set_time(121)
    assert go(home, shop)["action"] == "resume"


def test_an_ending_that_could_not_be_written_is_entered_by_the_next_continue(home, shop):
    lock = home.handoff / "index.lock"
    home.program("codex", f"#!python\nimport os\nos.unlink({str(lock)!r})\nos.mkdir({str(lock)!r})\n")
    assert "Its end is not in the index yet" in home.run("continue", cwd=shop).stderr
    lock.rmdir()
    install(home, "codex")
    assert go(home, shop)["action"] == "take_over"
    assert [(run["outcome"], run["notes"]) for run in runs.for_board(Places(home.env))] == [("ended", [])] * 2


def test_without_a_record_of_the_checkout_only_a_person_goes_on(home, shop):
    install(home, "codex", {shop / "coupons.py": "RATE = 1\n"})
    home.write(".handoff/checkouts", "in the way")
    assert go(home, shop, "--headless", status=3)["error"]["code"] == "RECORD_INCOMPLETE"
    assert started(home) == []
    told = home.run("continue", cwd=shop).stderr
    assert "could not be recorded" in told
    assert "Which files changed is not known." in told


@pytest.mark.parametrize(
    ("cause", "told"),
    [("person", "A person has"), ("question", "awaits approval"), ("old", "which is over 14 days")],
)
def test_it_does_not_say_that_nothing_is_stopped_when_something_is(home, shop, cause, told):
    if cause == "old":
        home.set_time(20 * 24 * 60)
    else:
        task = api.take(SESSION, actor="human" if cause == "person" else "gemini:third", env=home.env)["task"]
    if cause == "question":
        home.run("task", "ask", task, "May I?", "--as", "gemini:third")
    reason = go(home, shop)["reason"]
    assert told in reason
    assert "Nothing is stopped" not in reason


def test_a_file_that_cannot_be_read_may_hold_a_stop(home):
    (home.path / ".claude/projects/shop/odd.jsonl").mkdir(parents=True)
    assert "a stop may have been missed" in go(home, home.path)["reason"]


def test_the_real_cause_for_not_resuming_is_given(home, shop):
    install(home, "codex")
    home.remove_program("claude")
    home.set_time(121)
    assert "`claude` is not on the PATH" in go(home, shop, "--dry-run")["reason"]


def test_another_branch_is_warned_of(home, shop):
    stop_claude(home, shop, ending=limit(cwd=str(shop), gitBranch="main"))
    home.run("GIT_COMMITTER_DATE=2026-12-25T13:00:00Z", "git", "switch", "-qc", "other", program=("env",), cwd=shop)
    home.set_time(121)
    assert any("It stopped on the branch main" in each for each in go(home, shop)["warnings"])
    assert "other is checked out now" in calls(home)[0]["told"]


def test_a_resumed_session_is_told_of_its_new_folder(home, shop):
    home.run("refresh")
    new = shop.rename(shop.with_name("store"))
    home.set_time(121)
    go(home, new)
    assert "and goes on in" in calls(home)[0]["told"]


@contextmanager
def away(bare, *homes):
    for each in homes:
        each.settle()
    hidden = bare.rename(bare.with_name("away"))
    try:
        yield
    finally:
        for each in homes:
            each.settle()
        hidden.rename(bare)


def test_a_remote_that_was_not_asked_is_said_to_be_so(home, shop, desktop, bare):
    assert "not asked in a dry run" in go(desktop, desktop.shop, "--dry-run")["warnings"][0]
    with away(bare, home, desktop):
        assert "could not be asked" in go(desktop, desktop.path)["reason"]
        assert "--offline" in go(desktop, desktop.shop, status=3)["error"]["hint"]
        home.set_time(121)
        assert any("on this machine only" in each for each in go(home, shop)["warnings"])
    assert (started(home), started(desktop)) == (["claude"], [])


def test_an_offline_claim_is_sent_by_the_next_sync(home, desktop, bare):
    before = desktop.git("rev-parse", "main", cwd=bare)
    assert any("on this machine only" in each for each in go(desktop, desktop.shop, "--offline")["warnings"])
    desktop.settle()
    assert desktop.git("rev-parse", "main", cwd=bare) == before
    assert desktop.sync()["notes"] == []
    home.sync()
    assert [card["owner"] for card in tasks(home)] == ["codex"]


def test_an_offline_claim_that_another_machine_has_beaten_is_dropped_and_told(home, desktop):
    go(desktop, desktop.shop, "--offline")
    api.take(SESSION, actor="gemini:third", env=home.env)
    [told] = desktop.sync()["notes"]
    assert "was claimed offline for Codex" in told
    assert last_run(desktop)["notes"] == [told]
    home.sync()
    for each in home, desktop:
        assert [(card["owner"], card["owner_ended"]) for card in tasks(each)] == [("gemini:third", False)]


def test_carried_work_goes_back_and_other_work_stays(home, shop, desktop):
    install(desktop, "codex", {desktop.shop / "coupons.py": "MORE = 2\n"}, status=0)
    go(desktop, desktop.shop)
    assert "carry" not in desktop.git("ls-remote", str(home.path.parent / "remote.git"))
    (desktop.shop / "coupons.py").unlink()
    (shop / "coupons.py").write_text("RATE = 1\n")
    desktop.sync()
    home.sync()
    home.run("carry", SESSION, cwd=shop)
    assert "The work was carried back" in desktop.run("continue", cwd=desktop.shop).stderr
    desktop.sync()
    home.set_time(121)
    assert go(home, shop)["action"] == "resume"
    assert (shop / "coupons.py").read_text("utf-8") == "RATE = 1\nMORE = 2\n"
    assert last_run(home)["notes"] == []


def test_a_log_keeps_its_start_and_its_end_while_the_agent_runs(home, shop):
    log = "[*__import__('pathlib').Path.home().glob('.handoff/runs/*/1.log')][0]"
    loud = f"print('first')\nprint('x' * 5_000_000, flush=True)\nprint('size', {log}.stat().st_size)\n"
    home.program("codex", f"#!python\n{loud}")
    go(home, shop, "--headless")
    with open(last_run(home)["log"], encoding="utf-8") as file:
        text = file.read()
    assert text.startswith("first\nxxx")
    assert text.count("output was left out") == 1
    assert max(len(text), int(text.split()[-1])) <= run_log.MAX_SIZE


@pytest.mark.parametrize(("stored", "outcome"), [("attended", "ended"), ("limit", "limit"), ("running", "lost")])
def test_the_records_of_earlier_releases_open(home, shop, stored, outcome):
    install(home, "codex")
    taken = api.take(SESSION, actor="human", to="codex", env=home.env)
    fields = {"task": taken["task"], "number": 1, "title": "Add coupons", "agent": "codex", "action": "take_over"}
    fields |= {"folder": str(shop), "checkout": str(shop), "stops": [], "before": tasks(home)[0], "streak": 0}
    fields |= {"started_at": "2026-12-25T12:00:00Z", "began": time.time(), "state": stored, "epoch": taken["epoch"]}
    fields |= {"session": OTHER, "pid": 0, "pid_seen": 0, "ended_at": None, "detail": "", "files": [], "last_words": ""}
    state.save_checked(str(home.handoff / "runs" / taken["task"] / "1.json"), fields)
    assert last_run(home)["outcome"] == outcome
    assert "Which files changed is not known" in home.run("board").stdout
    assert go(home, shop)["action"] == ("take_over" if stored == "running" else "none")


WRECKER = "#!python\nimport os\nos.unlink('notes.txt')\nopen('coupons.py', 'w').close()\n"


def note(home):
    return api.hand_back(SESSION, actor="human", env=home.env)["note"]


@pytest.mark.parametrize("is_undone", [False, True])
def test_the_hand_back_note_has_the_journals_files_unless_they_were_undone(home, shop, is_undone):
    (shop / "notes.txt").write_text("mine\n")
    home.program("codex", WRECKER)
    go(home, shop)
    if is_undone:
        home.run("undo", cwd=shop)
    assert ("That was undone." in home.run("board").stdout) == is_undone
    told = note(home)
    assert ("Files changed: coupons.py, notes.txt (deleted)." in told) != is_undone
    assert ("What codex changed was undone by a person." in told) == is_undone


def test_the_hand_back_note_says_that_only_one_of_two_runs_was_undone(home, shop):
    for name in "first.py", "second.py":
        home.program("codex", f"#!python\nopen({name!r}, 'w').close()\n")
        go(home, shop)
    home.run("undo", cwd=shop)
    told = note(home)
    assert "Part of what codex changed was undone" in told and "Files changed: first.py." in told


def test_undo_names_the_work_and_says_where_it_ran_or_that_it_is_undone(home, shop):
    home.program("codex", "#!python\nopen('coupons.py', 'w').close()\n")
    go(home, shop)
    stop_claude(home, blog := home.repository("blog"), id=OTHER)
    go(home, blog, "--with", "codex")
    assert f"Codex worked on it in {shop}" in home.run("undo", SESSION, cwd=blog, status=3).stderr
    said = home.run("undo", SESSION, cwd=shop).stdout
    assert "the work on “Add coupons” that Codex began" in said and f"{shop}: coupons.py." in said
    assert "It was undone already." in home.run("undo", SESSION, cwd=shop, status=3).stderr


def test_show_says_that_the_agent_has_left_and_which_files_are_its_own(home, shop):
    home.program("codex", "#!python\nopen('coupons.py', 'w').close()\n")
    go(home, shop)
    brief = api.show(SESSION, env=home.env)["brief"]
    assert "handed over, and `codex` has left" in brief
    assert [line for line in brief.splitlines() if "coupons.py" in line] == ["- Changed by `codex`: `coupons.py`"]
    assert f"Codex worked on it in {shop} on " in home.run("diff", "coupons", cwd=home.path).stderr


def test_the_note_has_them_on_another_machine_and_says_where_they_are(home, shop, desktop):
    (desktop.shop / "notes.txt").write_text("mine\n")
    desktop.program("codex", WRECKER)
    go(desktop, desktop.shop)
    assert "on desktop were not carried" in (told := note(home))
    assert "Files changed: coupons.py, notes.txt (deleted)." in told


@with_signals
def test_the_note_has_what_an_agent_that_is_still_open_has_changed(home, shop):
    install(home, "codex", {shop / "coupons.py": "RATE = 1\n"}, stays=100)
    with running(home, shop, "continue"):
        assert "Files changed: coupons.py." in note(home)


def test_a_session_keeps_its_right_to_edit_after_a_trip_to_another_machine(home, shop, desktop):
    install(desktop, "codex", codex_session(desktop, desktop.shop, *turn(PROMPT, 0), *answer(0)))
    go(desktop, desktop.shop, "--with", "codex")
    home.set_time(121)
    assert go(home, shop, "--headless")["command"][:3] == ["claude", "--permission-mode", "acceptEdits"]


@with_signals
def test_what_is_written_while_an_agent_outlives_its_handoff_may_be_a_persons(home, shop):
    install(home, "codex", stays=100)
    with running(home, shop, "continue", "--headless", "--with", "codex") as handoff:
        handoff.kill()
        handoff.wait()
    [last_sign] = home.handoff.glob("checkouts/*/open/*/watched")
    os.utime(last_sign, (time.time() - 60,) * 2)
    (shop / "notes.txt").write_text("mine\n")
    foreseen = go(home, shop, "--dry-run", "--with", "codex")["action"]
    assert "notes.txt changed afterwards" in home.run("undo", cwd=shop, status=3).stderr
    assert foreseen == go(home, shop, "--dry-run", "--with", "codex")["action"] == "take_over"


def test_codex_runs_headless_in_a_folder_without_git(home):
    (folder := home.path / "notes").mkdir()
    stop_claude(home, folder)
    install(home, "codex")
    assert "--skip-git-repo-check" in go(home, folder, "--headless", "--with", "codex")["command"]


def test_a_warning_at_the_start_is_not_given_as_the_cause_of_the_end(home, shop):
    stop_claude(home, shop, mode="default")
    install(home, "codex")
    go(home, shop, "--headless", "--with", "codex")
    assert last_run(home)["detail"] == ""
    assert "may not edit files" in last_run(home)["notes"][0]
    assert "may not edit" not in notice_of(last_run(home), "Codex")
    board = home.run("board").stdout
    assert board.index("At its start") < board.index("Codex ended")


def test_a_brief_names_no_branch_where_there_is_none(home):
    stop_claude(home, home.path, ending=limit(cwd=str(home.path), gitBranch="HEAD"))
    assert "branch `" not in home.run("show", SESSION).stdout


@with_signals
def test_a_turn_that_outlives_its_terminal_is_followed_to_its_end(home, shop):
    session = codex_session(home, shop, *turn(PROMPT, 0), *answer(0), *turn("Go on", 0))
    lock = system.try_lock(str(home.write(f".codex/thread-writer-locks/{OTHER}.lock", "")))
    install(home, "codex", session, stays=100)
    with running(home, shop, "continue", "--with", "codex") as handoff:
        handoff.send_signal(signal.SIGHUP)
        handoff.wait()
    assert "Codex is working on" in go(home, shop)["reason"]
    (shop / "coupons.py").write_text("RATE = 1\n")
    [path] = session
    home.write(path, [path.read_bytes(), *answer(5)])
    os.close(lock)
    home.set_time(121)
    assert go(home, shop)["action"] == "resume"
    assert runs.for_board(Places(home.env))[0]["files_changed"] == ["coupons.py"]


@with_signals
@pytest.mark.parametrize("is_killed", [False, True])
def test_nothing_that_a_headless_run_started_outlives_it(home, shop, is_killed):
    env = "os.environ" if is_killed or sys.platform != "linux" else "{}"
    script = f"""#!python
import os, subprocess, sys
left = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"], start_new_session=True, env={env})
open(os.environ["HOME"] + "/left", "w").write(str(left.pid))
{"os.kill(os.getppid(), 9)" * is_killed}
"""
    home.program("codex", script)
    home.run("continue", "--headless", cwd=shop, status=None)
    if is_killed:
        home.run("undo", cwd=shop)
    with suppress(psutil.NoSuchProcess):
        assert psutil.Process(int((home.path / "left").read_text())).status() == psutil.STATUS_ZOMBIE


REFUSED = {"type": "tool_result", "tool_use_id": "call-1", "is_error": True, "content": "Permission was denied."}


@pytest.mark.parametrize(
    ("records", "detail"),
    [
        ([api_error("API Error: 400 Bad request", 1, error="invalid_request")], "400 Bad request"),
        ([tool_call(minutes=1, command="make"), prompt([REFUSED], 1)], "its turn stopped"),
        ([tool_call(minutes=1, command="make"), prompt([REFUSED], 1), reply(1)], ""),
    ],
)
def test_a_turn_that_failed_or_stopped_at_a_refusal_has_not_ended_whatever_the_status(home, records, detail):
    folder = home.repository("shop")
    home.codex(*turn(), usage(100), failed(), meta={"cwd": str(folder)})
    session = [record | {"cwd": str(folder)} for record in (prompt(PROMPT, 1), *records)]
    install(home, "claude", {home.path / f".claude/projects/shop/{OTHER}.jsonl": session})
    home.set_time(1)
    go(home, folder, "--headless", "--with", "claude", status=3 if detail else 0)
    assert (last_run(home)["outcome"], detail in last_run(home)["detail"]) == ("failed" if detail else "ended", True)
