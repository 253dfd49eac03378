import asyncio
import json

import pytest
from rich.cells import cell_len
from support import SESSION, limit, prompt

from handoff import api
from handoff.cli.cards import rows
from handoff.cli.live import Brief, LiveBoard

GROUPS = "awaiting_approval", "running", "taken_over", "handed_back"
LONG = "把月度报表导出为 Excel [bold]并且[/bold]发送给财务部门" * 4


@pytest.fixture
def tasks(home):
    for id in "asks", "runs", "lent", "back", "mine", "over":
        api.task_new(id, LONG if id == "runs" else f"Goal of {id}", steps=["one", "two"], actor="codex")
    api.task_ask("asks", "Publish?", actor="codex")
    api.task_checkpoint("runs", "one", actor="codex")
    api.task_effect("runs", "send mail", "begin", actor="codex")
    for id in "lent", "back":
        api.take(id, actor="human")
    api.hand_back("back", actor="human")
    api.take("mine", actor="human", keep=True)
    api.stop("over", actor="human")
    home.claude(prompt(), limit())


def groups(board):
    return [sorted(card["id"] for card in board[name]) for name in GROUPS]


def card(id):
    return api.show(id)["task"]


def drive(script, actor="human"):
    async def run():
        app = LiveBoard(api.board(), actor)
        async with app.run_test(size=(80, 24)) as pilot:

            async def press(entry, *keys):
                await pilot.pause()
                if entry:
                    app.entries.highlighted = app.entries.get_option_index(entry)
                for key in keys:
                    await pilot.press(key)
                await app.workers.wait_for_complete()
                await pilot.pause()

            await script(app, press)

    asyncio.run(run())


def test_a_card_names_the_machine_that_its_folder_is_on(home):
    api.task_new("ship", "Ship it", actor="codex")
    assert f"Codex on laptop in {home.path.anchor}" in home.run("board").stdout
    home.env["HANDOFF_HOST"] = "desk"
    api.take("ship", actor="human", env=home.env)
    assert f"a person on desk in laptop:{home.path.anchor}" in home.run("board").stdout


def test_each_open_task_is_in_one_group(home, tasks):
    board = home.json("board")
    assert groups(board) == [["asks"], ["runs"], ["lent"], ["back"]]
    running = board["running"][0]
    assert (running["steps_done"], running["steps"], running["unknown_effects"]) == (1, 2, ["send mail"])
    assert [session["id"] for session in board["blocked"]] == [SESSION]
    assert [(v["agent"], v["verdict"]) for v in board["agents"]] == [("claude-code", "HOLD")]


def test_a_session_that_is_taken_moves_up(home):
    home.claude(prompt(), limit())
    task = api.take(SESSION, actor="codex")["task"]
    assert (groups(board := api.board()), board["blocked"]) == ([[], [], [task], []], [])


def test_in_a_pipe_it_prints_once_and_fits(home, tasks):
    output = home.run("board").stdout
    marks = "Awaiting", "Publish?", "Running", "[bold]", "send mail", "Handed over", "Handed back", "Stopped", "HOLD"
    assert (places := [output.index(mark) for mark in marks]) == sorted(places)
    assert (max(map(cell_len, output.splitlines())), "\x1b" in output) == (80, False)
    assert "claude-code: usage limit, resets in 2 h" in output


def test_a_card_keeps_its_colour_in_another_group(tasks):
    def colour():
        return dict(rows(api.board(), 80))["task lent"].spans[0].style

    before = colour()
    api.hand_back("lent", actor="human")
    assert colour() == before != ""


@pytest.mark.parametrize(("key", "answer"), [("a", "approved"), ("d", "denied")])
def test_a_key_answers_the_first_question(tasks, key, answer):
    async def script(app, press):
        await press(None, key)
        assert groups(app.board)[:2] == [[], ["asks", "runs"]]
        assert app.entries.highlighted_option.id == "task asks"

    drive(script)
    assert card("asks")["question"]["answer"] == answer


def test_a_question_that_was_not_shown_is_not_approved(tasks):
    async def script(app, press):
        api.task_answer("asks", False, actor="human")
        api.task_ask("asks", "Drop the database?", actor="codex")
        app.action_answer(True)
        await press(None)
        assert "No question" in str(app.outcome.content)

    drive(script)
    assert card("asks")["question"]["answer"] is None


def test_keys_read_take_hand_back_keep_and_stop(tasks):
    async def script(app, press):
        await press(blocked := f"session claude-code/laptop/{SESSION}", "b")
        assert isinstance(app.screen, Brief) and "Add coupons" in app.screen.text
        await press(None, "escape")
        await press(blocked, "t")
        assert app.board["blocked"] == []
        await press("task lent", "h")
        await press("task runs", "k", "n")
        await press("task back", "k", "y")
        assert app.entries.highlighted is None
        await press("task asks", "s", "y")
        await press("task lent", "x")
        assert "Somebody is working" in str(app.outcome.content)

    drive(script)
    statuses = [card(id)["status"] for id in (SESSION, "lent", "runs", "back", "asks")]
    assert statuses == ["taken_over", "handed_back", "running", "kept", "stopped"]


def test_a_refusal_is_shown_and_the_board_stays_open(tasks):
    async def script(app, press):
        await press("task asks", "a")
        assert "Only a person" in str(app.outcome.content) and app.is_running

    drive(script, actor="gemini")


def test_it_takes_in_what_others_do(home, monkeypatch):
    monkeypatch.setattr("handoff.cli.live._EVERY", 0.05)

    async def script(app, press):
        home.run("report", "--agent", "doubao", "--title", "Late news")
        async with asyncio.timeout(60):
            while "Late news" not in json.dumps(app.board):
                await asyncio.sleep(0.05)
        assert next(option.id for option in app.entries.options if option.id).startswith("session doubao/")

    drive(script)
