"""A session that handoff started is known by its task, and never by the prompt that started it."""

import pytest
from support import OTHER, SESSION, answer, failed, limit, prompt, reply, session, snapshot, turn

from handoff import api
from handoff.rules.prompts import launch_prompt


def launched(home, ref):
    """The prompt of a take for Codex."""
    return launch_prompt(api.take(ref, actor="human", to="codex", env=home.env)).text


@pytest.mark.parametrize("task", ["coupons", "c" * 64])
def test_it_is_published_under_the_goal(home, task):
    api.task_new(task, "Add coupons", actor="human", env=home.env)
    home.codex(*turn(launched(home, task)), failed(), id=OTHER)
    home.listing()
    [stop] = home.committed("codex")["sessions"]
    assert {stop["title"], stop["work"]["goal"], stop["work"]["latest_request"]} == {"Add coupons"}
    assert "described below" not in home.git("log", "-p")


def test_the_prompt_that_the_first_release_published_is_read_as_the_goal(home):
    api.task_new("coupons", "Add coupons", actor="human", env=home.env)
    title = "Continue the work described below; it is yours now. First run `handoff take coupons`, which ties it to…"
    home.publish(snapshot(session(title=title)))
    assert home.titles() == ["Add coupons"]


def test_one_that_forgets_to_claim_its_task_owns_it_all_the_same(home):
    home.claude(prompt(), limit())
    home.codex(*turn(launched(home, SESSION)), *answer(), *turn("go on", -40), failed(), id=OTHER)
    taken = api.take(OTHER, actor="gemini:third", env=home.env)
    [card] = api.task_list(env=home.env)["tasks"]
    assert (card["id"], card["goal"]) == (taken["task"], "Add coupons")
    assert [former["actor"] for former in card["former"]] == [f"claude-code:{SESSION}", f"codex:{OTHER}"]


def test_the_session_of_an_earlier_launch_is_not_the_new_owner(home):
    api.task_new("coupons", "Add coupons", actor="human", env=home.env)
    earlier = launched(home, "coupons")
    api.hand_back("coupons", actor="human", env=home.env)
    launched(home, "coupons")
    home.codex(*turn(earlier), *answer(), id=OTHER)
    assert api.task_list(env=home.env)["tasks"][0]["owner"] == "codex"


@pytest.mark.parametrize("stored_as", ["{}", '"{}"'])
def test_one_that_meets_a_limit_before_its_first_reply_owns_it_too(home, stored_as):
    home.claude(prompt(), limit())
    home.codex(*turn(stored_as.format(launched(home, SESSION))), failed(), id=OTHER)
    assert api.task_list(env=home.env)["tasks"][0]["owner"] == f"codex:{OTHER}"


def test_a_prompt_that_is_very_long_ties_it_too(home):
    api.task_new("coupons", "Add coupons", actor="human", env=home.env)
    text = launch_prompt(api.take("coupons", actor="human", to="claude-code", env=home.env)).text + "x" * 600_000
    queued = {"type": "queue-operation", "operation": "enqueue", "content": text}
    home.claude(queued, prompt(text, minutes=0), reply(minutes=0), modified=0)
    assert api.task_list(env=home.env)["tasks"][0]["owner"] == f"claude-code:{SESSION}"


@pytest.mark.parametrize(("epoch", "owner"), [(2, f"codex:{OTHER}"), (1, "codex")])
def test_the_prompt_of_an_earlier_release_ties_it_by_its_epoch(home, epoch, owner):
    api.task_new("coupons", "Add coupons", actor="human", env=home.env)
    launched(home, "coupons")
    text = f"Continue the work described below; it is yours now, in epoch {epoch}. It is task `coupons`, and you need"
    home.codex(*turn(text), *answer(), id=OTHER)
    assert api.task_list(env=home.env)["tasks"][0]["owner"] == owner
