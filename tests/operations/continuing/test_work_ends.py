"""Work leaves the list and the board with no command to close it."""

import json

import pytest
from stand_ins import PROMPT, codex_session, install, stop_claude
from support import OTHER, SESSION, answer, failed, limit, prompt, refusal, reply, tool_call, turn, usage

from handoff import api
from handoff.home import wakeup
from handoff.home.places import Places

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


@pytest.mark.sampled(1)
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
    assert home.run("board").stdout.startswith("Nothing needs you.")
    assert go(home, shop)["reason"] == "Nothing is stopped in this project."
    assert home.verdict("codex") == ("HOLD", "usage_limit")
    typed = json.dumps({"session_id": OTHER, "prompt": "More"})
    assert home.run("hook", "codex", "call", input=typed, status=2).stderr


@pytest.mark.parametrize("has_stopped_again", [False, True])
def test_it_ends_after_a_quiet_fortnight_and_history_still_says_that_it_came_back(home, shop, has_stopped_again):
    def status_on(day):
        home.set_time(day * 24 * 60)
        wakeup.wake(Places(home.env))
        home.settle()
        return home.json("show", task)["task"]["status"]

    task = lend_until_its_limit(home, shop)
    api.take(task, actor=FIRST, env=home.env)
    later = prompt("And the docs", 124, cwd=str(shop)), limit(125, 400, cwd=str(shop))
    go_on_in_claude(home, shop, *later * has_stopped_again)
    assert (status_on(13), status_on(15)) == ("running", "running" if has_stopped_again else "done")
    blockages = api.history(since="all", env=home.env)["blockages"]
    assert {each["work"] for each in blockages if each["outcome"] == "taken_over"} == {"handed_back"}
    assert home.titles(since="all") == ["Add coupons"] * has_stopped_again


def test_its_next_stop_is_an_ordinary_one_and_hands_over_the_whole_conversation(home, shop):
    api.take(lend_until_its_limit(home, shop), actor=FIRST, env=home.env)
    go_on_in_claude(home, shop, prompt("And the docs", 124, cwd=str(shop)), limit(125, 400, cwd=str(shop)))
    assert [session["id"] for session in home.sessions()] == on_board(home) == [SESSION]
    install(home, "gemini")
    told = go(home, shop, "--dry-run")["told"]
    assert all(words in told for words in ("Add coupons", "Round the totals down", "And the docs"))


def test_history_has_each_hand_over_of_work_that_came_back_twice(home, shop):
    task = lend_until_its_limit(home, shop)
    api.take(task, actor=FIRST, env=home.env)
    again = prompt("And the docs", 124, cwd=str(shop)), limit(125, 200, cwd=str(shop))
    go_on_in_claude(home, shop, *again)
    api.take(task, actor="gemini:third", env=home.env)
    home.set_time(201)
    api.hand_back(task, actor="human", env=home.env)
    go_on_in_claude(home, shop, *again, prompt("Go on", 202, cwd=str(shop)), reply(203, cwd=str(shop)))
    home.set_time(204)
    own = [each for each in api.history(env=home.env)["blockages"] if each["agent"] == "claude-code"]
    assert [(each["outcome"], each["taken_by"]) for each in own] == [("taken_over", "gemini"), ("taken_over", "codex")]


def test_a_successor_that_has_left_is_not_resumed_when_another_agent_is_named(home, shop):
    install(home, "claude"), install(home, "gemini")
    install(home, "codex", codex_session(home, shop, *turn(PROMPT, 0), *answer(0)))
    go(home, shop, "--with", "codex")
    assert go(home, shop, "--dry-run")["action"] == "resume"
    assert go(home, shop, "--with", "gemini", "--dry-run")["agent"] == "gemini"
    waiting = go(home, shop, "--with", "claude", status=1)
    assert (waiting["action"], waiting["agent"]) == ("wait", "claude-code")


@pytest.mark.thorough
def test_a_write_in_doubt_keeps_it_on_the_board(home, shop):
    stop_claude(home, shop, tool_call(command="git push", cwd=str(shop)))
    task = lend_until_its_limit(home, shop)
    api.take(task, actor=FIRST, env=home.env)
    go_on_in_claude(home, shop)
    assert on_board(home) == [task]
    assert "May have happened: git push" in home.run("board").stdout


def left_by_codex(home, session=SESSION):
    """Returns a task whose agent has been silent for longer than its lease."""
    task = api.take(session, actor=f"codex:for-{session}", env=home.env)["task"]
    home.set_time(180)
    return task


def test_one_piece_of_work_shows_once_with_its_folder_and_branch(home, shop):
    lend_until_its_limit(home, shop)
    home.codex(*turn("More", 1), failed(minutes=3), id=OTHER, meta={"cwd": str(shop), "git": {"branch": "main"}})
    assert len(home.sessions()) == 2
    for command in "list", "board":
        shown = home.run(command).stdout
        assert (shown.count("~/shop"), shown.count("~/shop (main)"), SESSION[:8] in shown) == (1, 1, True)


@pytest.mark.thorough
def test_work_that_its_agent_has_left_is_not_shown_as_running(home, shop):
    install(home, "codex", status=1)
    go(home, shop, "--with", "codex", status=3)
    board = home.run("board").stdout
    assert board.startswith("Stopped (1)") and "Running" not in board
    assert "agent has left" in home.run("task", "list").stdout


@pytest.mark.thorough
def test_a_task_with_no_steps_does_not_read_as_finished(home, shop):
    assert "does not say whether" in home.run("task", "verify", left_by_codex(home), cwd=shop).stdout


@pytest.mark.sampled(1)
@pytest.mark.parametrize("ref", ["TASK", SESSION[:8], "coupons"])
def test_a_task_that_was_left_is_dismissed_and_brought_back(home, shop, ref):
    task = left_by_codex(home)
    assert api.dismiss(ref.replace("TASK", task), env=home.env)["title"] == "Add coupons"
    assert (home.sessions(), on_board(home), api.task_list(env=home.env)["tasks"]) == ([], [], [])
    assert (api.status(env=home.env)["waiting"], home.verdict("codex")[0]) == ([], "HOLD")
    assert [each["id"] for each in api.dismiss_many(undo=True, env=home.env)["tasks"]] == [task]
    assert (len(home.sessions()), on_board(home)) == (1, [task])


@pytest.mark.parametrize("named", ["shop", "~/side/src"])
def test_a_project_with_no_remote_takes_in_its_worktrees_and_subfolders(home, shop, named):
    home.git("worktree", "add", "-q", "-b", "side", side := home.path / "side", cwd=shop)
    (side / "src").mkdir()
    stop_claude(home, side / "src", id=OTHER)
    (elsewhere := home.repository("blog") / "src").mkdir()
    stop_claude(home, elsewhere, id="33333333-3333-4333-8333-333333333333")
    api.dismiss_many(project=named, force=True, env=home.env)
    assert [session["cwd"] for session in home.sessions()] == [str(elsewhere)]


def test_bare_repositories_in_one_folder_are_not_one_project(home, shop):
    for name, id in ("wiki", OTHER), ("blog", "33333333-3333-4333-8333-333333333333"):
        home.git("clone", "-q", "--bare", shop, bare := home.path / f"code/{name}.git", cwd=shop)
        home.git("remote", "remove", "origin", cwd=bare)
        home.git("worktree", "add", "-q", "-b", "side", home.path / name, cwd=bare)
        stop_claude(home, home.path / name, id=id)
    assert len(api.history(project="~/wiki", env=home.env)["blockages"]) == 1
    assert len(api.dismiss_many(project="~/wiki", force=True, env=home.env)["stops"]) == 1


def test_dismiss_shows_the_id_that_the_list_has(home, shop):
    lend_until_its_limit(home, shop)
    said = home.run("dismiss", "--project", "shop", "--force").stdout
    assert [line.split()[0] for line in said.splitlines()[1:2]] == [SESSION[:8]]


def test_a_night_that_ended_in_the_first_session_is_on_the_board_until_it_is_dismissed(home, shop):
    install(home, "codex", {shop / "coupons.py": "RATE = 1\n"})
    go(home, shop, "--headless", "--with", "codex")
    home.set_time(121)
    api.hand_back(SESSION, actor="human", env=home.env)
    go_on_in_claude(home, shop)
    assert home.run("board").stdout.startswith(f"Ran with nobody there (1)\n▌ {SESSION[:8]}: Add coupons")
    home.run("dismiss", SESSION[:8])
    assert home.run("board").stdout.startswith("Nothing needs you.")


def test_a_task_is_dismissed_with_its_owners_stop_and_never_from_a_working_agent(home, shop):
    task = api.take(SESSION, actor=BORROWER, env=home.env)["task"]
    assert refusal(api.dismiss, task, env=home.env) == "TASK_OWNED"
    lend_until_its_limit(home, shop)
    assert api.dismiss(task, env=home.env)["id"] == OTHER
    assert (home.sessions(), on_board(home)) == ([], [])
    api.dismiss(task, undo=True, env=home.env)
    assert task in on_board(home)


@pytest.mark.thorough
def test_a_dismissed_task_shows_again_once_someone_goes_on(home, shop):
    task = left_by_codex(home)
    api.dismiss(task, env=home.env)
    api.take(task, actor="gemini:third", env=home.env)
    assert on_board(home) == [task]


@pytest.fixture
def three(home, shop):
    """Returns three tasks that were left: a plain one, one with a write in doubt, and one with carried work."""
    stop_claude(home, shop, tool_call(command="git push", cwd=str(shop)), id="doubt")
    blog = home.repository("blog", "git@example.com:acme/blog.git")
    (blog / "post.md").write_text("Draft\n")
    stop_claude(home, blog, id="carried")
    home.run("carry", "carried", cwd=blog)
    tasks = [api.take(id, actor=f"codex:for-{id}", env=home.env)["task"] for id in (SESSION, "doubt", "carried")]
    home.set_time(180)
    return tasks


def test_a_bulk_dismissal_passes_over_carried_work_and_doubts(home, three):
    said = home.run("dismiss", "--older-than", "1h").stdout
    assert said.startswith("Dismissed 1 stop") and "Passed over 2 stops" in said
    assert sorted(on_board(home)) == sorted(three[1:])
    api.dismiss_many(older_than="1h", force=True, env=home.env)
    assert on_board(home) == []
    assert [each["dropped"] for each in api.carried_work(env=home.env)["captures"]] == [None]


def test_such_tasks_age_away_unless_they_hold_carried_work_or_a_doubt(home, three):
    assert sorted(on_board(home)) == sorted(three)
    home.set_time(15 * 24 * 60)
    assert sorted(on_board(home)) == sorted(stop["task"] for stop in home.sessions()) == sorted(three[1:])
    assert home.sessions(since="1d") == []
