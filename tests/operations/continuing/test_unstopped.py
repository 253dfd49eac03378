"""Handing over a session that has not stopped."""

import json

import pytest
from stand_ins import PROMPT, calls, codex_session, install, started
from support import OTHER, SESSION, answer, event, prompt, refusal, reply, tool_call, turn

from handoff import api

THIRD = "33333333-3333-4333-8333-333333333333"


@pytest.fixture
def shop(home):
    folder = home.repository("shop", "git@example.com:acme/shop.git")
    converse(home, folder, reply(-5, cwd=str(folder)))
    install(home, "claude")
    return folder


def converse(home, folder, *records, id=SESSION, text="Plan the coupons"):
    home.claude(prompt(text, cwd=str(folder)), *records, id=id, modified=-1)


def go(home, folder, *options, status=0):
    return json.loads(home.run("continue", *options, "--json", cwd=folder, status=status).stdout)


def test_it_is_planned_in_one_agent_and_built_in_another_with_no_stop_anywhere(home, shop):
    converse(home, shop, reply(-20, cwd=str(shop)), id=THIRD, text="An older one")
    blog = home.repository("blog")
    home.codex(*turn(), *answer(-2), id=THIRD[::-1], meta={"cwd": str(blog)})
    install(
        home, "codex", {shop / "coupons.py": "RATE = 1\n"} | codex_session(home, shop, *turn(PROMPT, 0), *answer(1))
    )
    home.set_time(2)
    done = go(home, shop, "--latest", "--with", "codex")
    assert (done["action"], done["ref"]) == ("take_over", SESSION)
    assert "Plan the coupons" in done["told"] and "not stopped" in done["reason"]
    assert home.committed("claude-code")["sessions"] == home.sessions(unfinished=True) == []
    assert home.verdict("claude-code") == ("GO", "clear")
    assert api.history(env=home.env)["blockages"] == []

    payload = json.dumps({"session_id": SESSION, "cwd": str(shop), "prompt": "<task-notification>"})
    assert "handed over to Codex" in home.run("hook", "claude-code", "prompt", input=payload, status=2).stderr

    assert go(home, shop, "--latest")["command"][:3] == ["claude", "--resume", SESSION]
    assert "coupons.py" in calls(home)[1]["told"]
    [card] = api.task_list(ended=True, env=home.env)["tasks"]
    home.run("undo", card["id"], cwd=shop)
    assert not (shop / "coupons.py").exists()


def test_it_goes_to_another_agent_and_is_resumed_only_if_there_is_none_or_that_is_asked_for(home, shop):
    assert go(home, shop, SESSION[:8], "--dry-run")["action"] == "resume"
    install(home, "codex")
    assert go(home, shop, SESSION[:8], "--dry-run")["agent"] == "codex"
    assert go(home, shop, "--latest", "--with", "claude", "--dry-run")["action"] == "resume"


def test_it_is_shown_and_taken_by_its_id(home, shop):
    assert "Plan the coupons" in api.show(SESSION, env=home.env)["brief"]
    assert api.task_list(env=home.env)["tasks"] == []
    assert refusal(api.show, SESSION[:4], env=home.env) == "REF_NOT_FOUND"
    task = api.take(SESSION, actor=f"codex:{OTHER}", env=home.env)["task"]
    assert refusal(api.take, SESSION, actor="gemini:third", env=home.env) == "TASK_OWNED"
    assert api.hand_back(task, actor="human", env=home.env)["owner"] == f"claude-code:{SESSION}"


@pytest.mark.parametrize(("actor", "force"), [("human", True), (f"claude-code:{SESSION}", False)])
def test_in_mid_turn_only_force_or_the_session_itself_passes_it_on(home, shop, actor, force):
    converse(home, shop, tool_call(minutes=-1, command="make") | {"cwd": str(shop)})
    install(home, "codex")
    assert "middle of a turn" in go(home, shop, "--latest", "--with", "codex", status=3)["error"]["message"]
    assert refusal(api.take, SESSION, actor="human", env=home.env) == "TASK_OWNED"
    assert started(home) == api.task_list(env=home.env)["tasks"] == []
    assert api.take(SESSION, actor=actor, to="codex", force=force, env=home.env)["owner"] == "codex"


def test_a_newer_session_in_which_nothing_was_said_is_not_the_latest(home, shop):
    home.codex(event("thread_name_updated", -1), id=OTHER, modified=0, meta={"cwd": str(shop)})
    assert go(home, shop, "--latest", "--dry-run")["ref"] == SESSION


def test_an_excluded_folder_is_refused(home, shop):
    home.configure(f"exclude: [{shop}]")
    assert go(home, shop, "--latest", status=3)["error"]["code"] == "EXCLUDED"
    assert refusal(api.take, SESSION, actor="human", env=home.env) == "EXCLUDED"
    assert refusal(api.show, SESSION, env=home.env) == "EXCLUDED"


def test_a_forgotten_session_is_not_found(home, shop):
    api.take(SESSION, actor="human", env=home.env)
    home.run("forget", SESSION, "--yes")
    assert refusal(api.show, SESSION, env=home.env) == "REF_NOT_FOUND"


def test_latest_needs_a_session_in_this_folder_and_no_ref(home, shop):
    assert go(home, home.repository("blog"), "--latest")["action"] == "none"
    assert go(home, shop, SESSION, "--latest", status=2)["error"]["code"] == "BAD_USAGE"


def test_the_advice_on_a_new_agent_names_the_session(home, shop):
    install(home, "codex", is_known=False)
    refused = home.run("continue", "--latest", "--headless", cwd=shop, status=3)
    assert f"handoff continue {SESSION} --with codex" in refused.stderr
