"""A prompt in the first window takes the work back. The tests call the fence, so that none has its deadline."""

import re
import time
from pathlib import Path

import pytest
from support import OTHER, SESSION, answer, event, failed, limit, prompt, turn
from systems import TOOLS, posix_only

from handoff import api
from handoff.agents import agent_named
from handoff.agents.payload import Refusal
from handoff.base import system
from handoff.home import comebacks, turns
from handoff.home.places import Places
from handoff.hook import fence
from handoff.rules import fencing

CLAUDE, CODEX = f"claude-code:{SESSION}", f"codex:{OTHER}"


def send(home, actor=CLAUDE, wait=90, **fields):
    """Returns what the model is told and what the person, or raises the refusal."""
    agent, id = actor.split(":")
    payload = {"session_id": id, "cwd": "/work/shop", "prompt": "Go on", **fields}
    return fence.guard_prompt(Places(home.env), agent_named(agent), payload, time.monotonic() + wait)


def refusal(home, *arguments, **options):
    with pytest.raises(Refusal) as refused:
        send(home, *arguments, **options)
    return str(refused.value)


def call(home, actor=CLAUDE, wait=90):
    agent, id = actor.split(":")
    fence.guard_call(Places(home.env), agent_named(agent), id, time.monotonic() + wait)


def owners(home):
    return [card["owner"] for card in api.task_list(ended=True, env=home.env)["tasks"]]


def lend(home, *records, to=None, **options):
    """The first session stops, and Codex takes its work and writes `records`, here or on the machine `to`."""
    borrower = to or home
    if not to:
        home.claude(prompt(), limit())
    task = api.take(SESSION, actor=CODEX, env=borrower.env, **options)["task"]
    borrower.codex(*turn("Round to whole cents", 1), *records, id=OTHER, modified=3)
    home.set_time(4), borrower.set_time(4)
    return task


def hold_git(home, word):
    """Makes a git command with that word wait for the file `answer`."""
    wait = f'case " $* " in *" {word} "*) until test -e "$HOME/answer"; do {TOOLS["sleep"]} 0.05; done;; esac'
    home.program("git", f'#!/bin/sh\n{wait}\nexec {TOOLS["git"]} "$@"\n')


def has_stopped():
    return event("agent_message", 2, message="The rate is in coupons.py."), failed(minutes=3)


def test_it_comes_back_from_an_agent_at_its_limit_with_what_was_said_and_that_agent_is_fenced(home):
    lend(home, *has_stopped())
    assert "does not go on by itself" in refusal(home, prompt="<task-notification>")
    assert "Codex" in refusal(home, agent_id="a subagent")
    assert owners(home) == [CODEX]

    told, notice = send(home)
    assert ("Round to whole cents" in told, "The rate is in coupons.py." in told) == (True, True)
    assert (notice, owners(home)) == ("The work is back from Codex.", [CLAUDE])
    call(home)
    assert send(home) == ("", "")
    assert refusal(home, CODEX).startswith("Claude Code is still working on this")


@pytest.mark.thorough
def test_an_agent_in_mid_turn_keeps_the_work_however_often_one_asks(home):
    lend(home, event("agent_message", 2, message="Reading."))
    assert refusal(home) == (
        "Codex is still working on this: type handoff in its window or quit it to get the work back,"
        " or send your message again just to talk here."
    )
    assert "leave that task's work alone" in send(home)[0]
    assert owners(home) == [CODEX]


def test_an_agent_between_turns_gives_it_up_at_the_second_message(home):
    lend(home, *answer(2))
    assert "send your message again to take the work back" in refusal(home)
    assert owners(home) == [CODEX]
    assert "Round to whole cents" in send(home)[0]
    assert owners(home) == [CLAUDE]


@pytest.mark.thorough
def test_a_turn_that_outlives_its_window_keeps_the_work_until_it_has_ended(home):
    lend(home, event("agent_message", 2, message="Reading."))
    home.write(home.handoff / "state/ended" / OTHER, "", modified=3)
    with system.Lock(str(home.write(f".codex/thread-writer-locks/{OTHER}.lock", "")), wait=0):
        assert "in the background" in refusal(home)
    assert send(home)[1] == "The work is back from Codex."


def test_work_that_was_kept_or_is_a_persons_stays_where_it_is(home):
    task = lend(home, *has_stopped())
    api.take(task, actor="human", env=home.env)
    assert "handed over to a person" in refusal(home)
    assert "leave that task's work alone" in send(home)[0]
    api.take(task, actor="human", to=CODEX, keep=True, env=home.env)
    assert "handed over to Codex for good" in refusal(home)
    send(home)
    assert owners(home) == [CODEX]


@pytest.mark.thorough
def test_after_the_work_is_finished_a_prompt_passes_with_what_was_said(home):
    api.task_done(lend(home, *answer(2)), actor=CODEX, env=home.env)
    told, notice = send(home)
    assert ("it is done" in told, "Round to whole cents" in told, notice) == (True, True, "This work is finished.")
    call(home)


def test_a_long_conversation_is_cut_to_a_hooks_size_and_is_whole_in_a_file_that_forget_removes(home):
    requests = [f"第{number}条 " + "请求 " * 200 for number in range(20)]
    task = lend(home, *(record for text in requests for record in (*turn(text, 2), *answer(2))))
    api.hand_back(task, actor=CODEX, env=home.env)
    told = send(home)[0]
    file = Path(re.search(r"read all of it in `(.+?)`", told)[1])
    assert (len(told.encode()) <= 8000, "第19条" in told) == (True, True)
    assert all(text.strip() in file.read_text("utf-8") for text in requests)
    api.forget(task, env=home.env)
    assert not file.exists()


def test_forget_removes_what_waits_for_a_clients_first_tool_call(home):
    lend(home, *has_stopped())
    turns.keep_note(Places(home.env), "waiting-session", "The rate is in coupons.py.")
    api.forget(OTHER, env=home.env)
    assert turns.take_note(Places(home.env), "waiting-session") == ""


@pytest.fixture
def desktop(home, machine, bare):
    """Has borrowed the work and stopped. The first machine knows only that it was borrowed."""
    desktop = machine("desktop")
    home.claude(prompt(), limit())
    home.join(bare), desktop.join(bare)
    lend(home, to=desktop)
    home.sync()
    desktop.codex(*turn("Round to whole cents", 1), *has_stopped(), id=OTHER, modified=3)
    desktop.sync()
    return desktop


@pytest.mark.thorough
def test_it_comes_back_from_another_machine_once_the_remote_has_accepted_that(home, desktop, bare):
    home.settle(), desktop.settle()
    away = Path(bare).rename(f"{bare}.away")
    assert "Codex is still working on this on desktop" in refusal(home)
    away.rename(bare)
    home.sync(), home.settle()
    Path(bare).rename(away)
    assert "leave that task's work alone" in send(home)[0]
    assert owners(home) == [CODEX]
    home.settle()
    away.rename(bare)
    assert send(home)[1] == "The work is back from Codex."
    desktop.sync()
    assert owners(desktop) == [CLAUDE]


@posix_only("its stand-in for git is a shell script")
@pytest.mark.thorough
@pytest.mark.parametrize("is_lost", [False, True])
def test_while_the_push_is_slow_the_prompt_passes_and_its_calls_wait(home, desktop, is_lost):
    home.sync(), home.settle()
    hold_git(home, "push")
    try:
        assert "send your message again in a moment" in refusal(home, wait=0)
        while not comebacks.outcome_of(Places(home.env), SESSION) and comebacks.is_under_way(Places(home.env), SESSION):
            time.sleep(0.05)
        told, notice = send(home, wait=0)
        assert ("is yours again" in told, notice) == (True, "The work is coming back from Codex.")
        with pytest.raises(Refusal, match="not yet confirmed"):
            call(home, wait=0)
        if is_lost:
            api.take(SESSION, actor="gemini:third", env=desktop.env)
    finally:
        home.write("answer", "")
    if is_lost:
        with pytest.raises(Refusal, match="TASK_TAKEN_OVER"):
            call(home)
    else:
        call(home)
        assert send(home) == ("", "")
    assert owners(home) == ["gemini:third" if is_lost else CLAUDE]


@pytest.fixture
def carried(request, home, machine, bare, monkeypatch):
    """Returns this machine's clone, the task, and the desktop, where Codex has stopped and its work was carried."""
    desktop, shop = machine("desktop"), home.repository("shop", "git@example.com:shop.git")
    home.git("update-ref", "refs/remotes/origin/main", "HEAD", cwd=shop)
    desktop.git("clone", "-q", shop, clone := desktop.path / "shop", cwd=desktop.path)
    desktop.git("remote", "set-url", "origin", "git@example.com:shop.git", cwd=clone)
    home.claude(prompt(cwd=str(shop)), limit(cwd=str(shop)))
    home.write(shop / "cart.py", "half done\n")
    home.git("config", "--global", "user.email", "me@example.com", cwd=shop)
    desktop.git("config", "--global", "user.email", getattr(request, "param", "me@example.com"), cwd=clone)
    monkeypatch.chdir(shop)
    home.join(bare)
    api.carry(SESSION, env=home.env)
    monkeypatch.chdir(clone)
    desktop.join(bare)
    task = lend(home, *has_stopped(), to=desktop, apply=True)
    desktop.write(clone / "cart.py", "done\n")
    api.carry(task, env=desktop.env)
    desktop.sync(), home.sync()
    monkeypatch.chdir(shop)
    return shop, task, desktop


def test_carried_work_comes_back_with_the_task_and_can_be_undone(home, carried):
    shop = carried[0]
    assert send(home, cwd=str(shop))[1] == "The work is back from Codex. Its carried work is restored: 1 file changed."
    assert ((shop / "cart.py").read_text("utf-8"), owners(home)) == ("done\n", [CLAUDE])
    call(home)
    api.undo(env=home.env)
    assert (shop / "cart.py").read_text("utf-8") == "half done\n"


def test_no_message_goes_on_unawares_with_files_that_lack_the_carried_work(home, carried):
    shop, task, _ = carried
    home.write(shop / "cart.py", "another way\n")
    told = refusal(home, cwd=str(shop))
    assert ("both changed cart.py" in told, f"`handoff carry {SESSION[:8]} --apply`" in told) == (True, True)
    assert ((shop / "cart.py").read_text("utf-8"), owners(home)) == ("another way\n", [CODEX])

    api.hand_back(task, actor="human", env=home.env)
    assert "is not in this folder" in refusal(home, cwd=str(shop))
    told = send(home, cwd=str(shop))[0]
    assert ("is yours again" in told, "is not in this folder yet" in told) == (True, True)


def test_another_checkout_that_the_session_has_gone_to_is_left_alone(home, carried):
    shop = carried[0]
    home.git("worktree", "add", "-q", "-b", "hotfix", other := home.path / "hotfix", cwd=shop)
    assert "is not in this folder" in refusal(home, cwd=str(other))
    assert ((other / "cart.py").exists(), owners(home)) == (False, [CLAUDE])


@posix_only("its stand-in for git is a shell script")
@pytest.mark.parametrize("is_edited", [pytest.param(True, marks=pytest.mark.thorough), False])
def test_a_slow_restore_holds_every_message_and_the_next_one_hears_how_it_ended(home, carried, is_edited):
    shop, places = carried[0], Places(home.env)
    if is_edited:
        home.write(shop / "cart.py", "another way\n")
    home.settle()
    hold_git(home, "--unmerged")
    try:
        comebacks.start(places, "claude-code", SESSION, carried[1], "take", str(shop))
        while comebacks.is_under_way(places, SESSION) and not comebacks.is_restoring(places, SESSION):
            time.sleep(0.05)
        assert {refusal(home, wait=0, cwd=str(shop)) for _ in range(3)} == {fencing.RESTORING}
        with pytest.raises(Refusal, match="Make this call again"):
            call(home, wait=0)
    finally:
        home.write("answer", "")
    assert comebacks.await_end(places, SESSION, time.monotonic() + 90)
    if is_edited:
        assert "both changed cart.py" in refusal(home, wait=0, cwd=str(shop))
        assert "leave that task's work alone" in send(home, wait=0, cwd=str(shop))[0]
    else:
        assert all("restored: 1 file changed" in text for text in send(home, wait=0, cwd=str(shop)))


@posix_only("its stand-in for git is a shell script")
@pytest.mark.thorough
def test_work_of_which_only_a_slow_claim_brings_news_stops_the_first_call(home, carried, monkeypatch):
    shop, task, desktop = carried
    api.apply_carried(task, env=home.env)
    home.sync(), home.settle()
    monkeypatch.chdir(desktop.path / "shop")
    desktop.write("shop/cart.py", "done and tested\n")
    api.carry(task, env=desktop.env)
    hold_git(home, "push")
    try:
        comebacks.start(places := Places(home.env), "claude-code", SESSION, task, "take", str(shop))
        while comebacks.is_under_way(places, SESSION) and not comebacks.outcome_of(places, SESSION):
            time.sleep(0.05)
        assert send(home, wait=0, cwd=str(shop))[1] == "The work is coming back from Codex."
    finally:
        home.write("answer", "")
    with pytest.raises(Refusal, match="is not in this folder yet"):
        call(home)
    call(home)


@pytest.mark.parametrize("carried", ["mate@example.com"], indirect=True)
def test_a_teammates_code_is_restored_only_by_the_command(home, carried):
    shop, task, _ = carried
    assert "--apply` first" in refusal(home, cwd=str(shop))
    assert ((shop / "cart.py").read_text("utf-8"), owners(home)) == ("half done\n", [CODEX])
    api.apply_carried(task, env=home.env)
    assert send(home, cwd=str(shop))[1] == "The work is back from Codex."
