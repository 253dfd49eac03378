"""Work leaves the list and the board with no command to close it."""

import json

import pytest
from stand_ins import install, stop_claude
from support import OTHER, SESSION, answer, failed, limit, prompt, reply, tool_call, turn, usage

from handoff import api

FIRST, BORROWER = f"claude-code:{SESSION}", f"codex:{OTHER}"
GROUPS = "awaiting_approval", "running", "taken_over", "handed_back", "blocked"


@pytest.fixture
def shop(home):
    folder = home.repository("shop")
    stop_claude(home, folder)
    return folder


def go(home, folder, *options, status=0):
    return json.loads(home.run("continue", *options, "--json", cwd=folder, status=status).stdout)


def on_board(home):
    board = api.board(env=home.env)
    return [entry["id"] for group in GROUPS for entry in board[group]]


def lend_until_its_limit(home, shop):
    """Returns the task, which Codex has until it stops at a limit that lasts longer than Claude Code's."""
    task = api.take(SESSION, actor=BORROWER, env=home.env)["task"]
    request = turn("Round the totals down", 1)
    home.codex(
        *request, *answer(2), usage(50, 100, 3), failed(minutes=3), id=OTHER, modified=3, meta={"cwd": str(shop)}
    )
    home.set_time(121)
    return task


def go_on_in_claude(home, shop, *later):
    stop = prompt(cwd=str(shop)), limit(cwd=str(shop))
    home.claude(*stop, prompt("Go on", 122, cwd=str(shop)), reply(123, cwd=str(shop)), *later, modified=125)
    home.set_time(126)


@pytest.mark.parametrize("way", ["take", "hand-back"])
def test_work_that_is_back_with_its_first_session_shows_nowhere(home, shop, way):
    task = lend_until_its_limit(home, shop)
    if way == "take":
        api.take(task, actor=FIRST, env=home.env)
    else:
        api.hand_back(task, actor="human", env=home.env)
    assert task in on_board(home)

    go_on_in_claude(home, shop)
    assert (home.sessions(), on_board(home), api.task_list(env=home.env)["tasks"]) == ([], [], [])
    assert go(home, shop)["reason"] == "Nothing is stopped in this project."
    assert home.verdict("codex") == ("HOLD", "usage_limit")
    typed = json.dumps({"session_id": OTHER, "prompt": "More"})
    assert home.run("hook", "codex", "call", input=typed, status=2).stderr


def test_its_next_stop_is_an_ordinary_one_and_hands_over_the_whole_conversation(home, shop):
    api.take(lend_until_its_limit(home, shop), actor=FIRST, env=home.env)
    go_on_in_claude(home, shop, prompt("And the docs", 124, cwd=str(shop)), limit(125, 400, cwd=str(shop)))
    assert [session["id"] for session in home.sessions()] == on_board(home) == [SESSION]
    install(home, "gemini")
    told = go(home, shop, "--dry-run")["told"]
    assert all(words in told for words in ("Add coupons", "Round the totals down", "And the docs"))


def test_a_write_in_doubt_keeps_it_on_the_board(home, shop):
    stop_claude(home, shop, tool_call(command="git push", cwd=str(shop)))
    task = lend_until_its_limit(home, shop)
    api.take(task, actor=FIRST, env=home.env)
    go_on_in_claude(home, shop)
    assert on_board(home) == [task]
