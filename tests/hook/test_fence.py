import json
import sys

import pytest
from firing import context, fire, recorded
from support import HANDOFF, SESSION, limit, prompt, reply
from systems import TOOLS, posix_only

from handoff import api

TYPED = recorded("claude-code/UserPromptSubmit.json")[0] | {"session_id": SESSION}
AUTOMATIC = recorded("claude-code/UserPromptSubmit.auto-continue.json")[0] | {"session_id": SESSION}


@pytest.fixture
def task(home):
    api.install_hooks(["claude-code"], env=home.env)
    home.claude(prompt(), limit())
    return api.take(SESSION, actor="codex:new", env=home.env)["task"]


def refused(home, payload):
    done = fire(home, "claude-code", "UserPromptSubmit", payload, status=2)
    assert json.loads(done.stdout) == {"decision": "block", "reason": done.stderr.strip()}
    return done.stderr


def passes(home, payload):
    return context(home, "claude-code", "UserPromptSubmit", payload)


def test_an_automatic_continuation_is_always_refused_and_a_typed_prompt_once(home, task):
    for payload in AUTOMATIC, AUTOMATIC, TYPED, AUTOMATIC:
        said = refused(home, payload)
        assert ("Codex" in said, "TASK_" in said, task in said, ". " in said) == (True, False, False, False)
    assert ["codex:new" in passes(home, TYPED) for _ in range(2)] == [True, True]
    assert passes(home, TYPED | {"session_id": "another"}) == ""


def test_only_the_same_message_passes_and_then_any(home, task):
    for text in "Go on", "Something else":
        refused(home, TYPED | {"prompt": text})
    assert all(passes(home, TYPED | {"prompt": text}) for text in ("Something else ", "And more"))


def test_a_client_that_changes_each_message_does_not_lock_the_person_out(home, task):
    for number in range(3):
        refused(home, TYPED | {"prompt": f"Go on <time>{number}</time>"})
    assert passes(home, TYPED | {"prompt": "Go on <time>3</time>"})


def test_the_notification_marks_a_continuation_whose_wording_has_changed(home, task):
    refused(home, TYPED)
    fire(home, "claude-code", "Notification", notification_type="quota_auto_resume_fired", session_id=SESSION)
    refused(home, AUTOMATIC | {"prompt": "New wording"})
    assert passes(home, TYPED)


def test_after_a_hand_back_it_goes_on_and_hears_once_what_changed(home, task):
    api.task_checkpoint(task, "endpoint", actor="codex:new", env=home.env)
    api.hand_back(task, actor="codex:new", env=home.env)
    assert "Steps done: endpoint" in passes(home, AUTOMATIC)
    assert passes(home, AUTOMATIC) == ""


def test_it_hears_the_same_when_the_task_is_passed_to_it(home, task):
    api.task_checkpoint(task, "endpoint", actor="codex:new", env=home.env)
    api.take(task, actor="human", to=f"claude-code:{SESSION}", env=home.env)
    assert "Steps done: endpoint" in passes(home, AUTOMATIC)


def test_a_finished_task_fences_only_the_stop_that_it_was_made_from(home, task):
    api.task_done(task, actor="codex:new", env=home.env)
    assert "is finished" in refused(home, AUTOMATIC)
    home.set_time(300)
    home.claude(prompt(), limit(), reply(200), limit(250, resets=600), modified=250)
    home.listing()
    assert passes(home, AUTOMATIC) == ""


def test_a_hook_that_cannot_write_still_refuses_a_continuation_and_warns_at_a_typed_prompt(home, task, read_only):
    def hook(payload, status):
        program = [*read_only, HANDOFF, "hook", "claude-code", "prompt"]
        return home.run(program=program, input=json.dumps(payload), status=status)

    home.settle()
    (home.handoff / "state/woken").unlink(missing_ok=True)  # so a refresh is overdue
    assert "handed over to Codex" in hook(AUTOMATIC, 2).stderr
    assert "leave that task's work alone" in hook(TYPED, 0).stdout


def test_a_fence_that_fails_allows(home, task):
    home.configure("exclude: [")
    assert passes(home, AUTOMATIC) == ""


def test_a_takeover_on_another_machine_is_fetched_however_recent_the_last_sync(home, machine, bare):
    desktop = machine("desktop")
    api.install_hooks(["claude-code"], env=home.env)
    home.claude(prompt(), limit())
    home.join(bare), desktop.join(bare)
    api.take(SESSION, actor="human", env=desktop.env)
    fire(home, "claude-code", "UserPromptSubmit", AUTOMATIC, status=None)
    home.settle()  # on a busy machine the fetch may outlast the hook's wait
    assert "handed over to a person" in refused(home, AUTOMATIC)


def call(home, status=0):
    return fire(home, "claude-code", "PreToolUse", session_id=SESSION, status=status).stderr


def after_tool(home):
    return json.loads(fire(home, "claude-code", "PostToolUse", session_id=SESSION).stdout or "{}")


@pytest.fixture
def working(home):
    """A session that went on from its stop, and is in mid-turn on a task of its own."""
    api.install_hooks(["claude-code"], env=home.env)
    home.claude(prompt(), limit())
    task = api.take(SESSION, actor=f"claude-code:{SESSION}", env=home.env)["task"]
    home.claude(prompt(), limit(), reply(-1), modified=-1)
    home.listing()
    assert (passes(home, TYPED), call(home), after_tool(home)) == ("", "", {})
    return task


def test_a_takeover_in_mid_turn_refuses_each_call_and_ends_a_turn_whose_call_has_run(home, working):
    api.take(working, actor="human", env=home.env)
    assert all("TASK_TAKEN_OVER" in call(home, status=2) for _ in range(2))
    answer = after_tool(home)
    assert (answer["continue"], "TASK_TAKEN_OVER" in answer["stopReason"]) == (False, True)
    api.hand_back(working, actor="human", env=home.env)
    assert call(home) == ""


def test_a_person_who_insists_keeps_the_tools_until_the_task_is_lost_anew(home, task):
    refused(home, TYPED)
    call(home, status=2)
    passes(home, TYPED)
    refused(home, AUTOMATIC)  # such as the notice of a background command
    assert call(home) == ""
    api.hand_back(task, actor="codex:new", env=home.env)
    passes(home, TYPED)
    api.take(task, actor="human", env=home.env)
    assert "TASK_TAKEN_OVER" in call(home, status=2)


@pytest.mark.parametrize("command", [("task", "done"), ("take", "--to", "codex")])
def test_a_session_that_gives_up_its_task_itself_can_finish_its_turn(home, working, command):
    home.run(*command, working, "--as", f"claude-code:{SESSION}")
    assert (call(home), after_tool(home)) == ("", {})


def test_calls_pass_where_a_persons_insisting_cannot_be_recorded(home, task, read_only):
    home.settle()
    home.run(program=[*read_only, HANDOFF, "hook", "claude-code", "call"], input=json.dumps(TYPED))


def test_a_call_is_not_examined_again_while_the_index_stands_still(home, working):
    home.settle()
    call(home)
    program = [sys.executable, "-X", "importtime", "-m", "handoff", "hook", "claude-code", "call"]
    imported = home.run(program=program, input=json.dumps(TYPED)).stderr
    assert ("handoff.home.turns" in imported, "handoff.hook.fence" in imported) == (True, False)


@posix_only("its stand-in for git is a shell script")
@pytest.mark.parametrize(("finishes", "code"), [(False, "TASK_TAKEN_OVER"), (True, "TASK_ENDED")])
def test_a_fetch_that_outlasts_the_prompt_counts_at_the_next_call(home, machine, bare, finishes, code):
    desktop = machine("desktop")
    api.install_hooks(["claude-code"], env=home.env)
    home.claude(prompt(), limit())
    home.join(bare), desktop.join(bare), home.settle()
    task = api.take(SESSION, actor="human", env=desktop.env)["task"]
    if finishes:
        api.task_done(task, actor="human", env=desktop.env)
    wait = f'case " $* " in *" fetch "*) until test -e "$HOME/answer"; do {TOOLS["sleep"]} 0.05; done;; esac'
    home.program("git", f'#!/bin/sh\n{wait}\nexec {TOOLS["git"]} "$@"\n')
    try:
        assert passes(home, AUTOMATIC) == ""
        home.claude(prompt(), limit(), reply(-1), modified=-1)
        home.listing(offline=True)  # the session is no longer stopped
    finally:
        home.write("answer", "")
    home.settle()
    assert code in call(home, status=2)
