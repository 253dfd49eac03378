"""The same client goes on in a copy of its conversation: on another machine, or on another account."""

import json

import pytest
from stand_ins import PROMPT, calls, install, stop_claude
from support import OTHER, SESSION, answer, limit, prompt, reply, turn

from handoff.formats.conversation import ToolCall
from handoff.operations.continuing.importing import messages_of
from handoff.rules.conversation import Fold, for_another_machine

THIRD = "33333333-3333-4333-8333-333333333333"


@pytest.fixture
def shop(home):
    folder = home.repository("shop", "git@example.com:acme/shop.git")
    stop_claude(home, folder)
    return folder


def go(home, folder, *options, status=0):
    return json.loads(home.run("continue", *options, "--json", cwd=folder, status=status).stdout)


def test_on_the_other_machine_it_comes_first_once_it_is_free_and_has_the_conversation(home, shop, machine, bare):
    desktop = machine("desktop")
    for each in home, desktop:
        each.join(bare)
    clone = desktop.repository("clone", "git@example.com:acme/shop.git")
    install(desktop, "claude")
    install(desktop, "codex")
    desktop.codex(*turn(), *answer(), id=OTHER)
    desktop.configure("continue_with: [codex]")

    def chosen(minutes, *options):
        desktop.set_time(minutes)
        return go(desktop, clone, "--dry-run", *options)["agent"]

    desktop.sync()
    assert chosen(121) == "codex"
    (shop / "coupons.py").write_text("RATE = 1\n")
    home.run("carry", SESSION, cwd=shop)
    desktop.sync()
    assert [chosen(0), chosen(121), chosen(121, "--with", "codex")] == ["codex", "claude-code", "codex"]


@pytest.fixture
def work(home, shop):
    home.claude(prompt(), reply(), id=THIRD, root="work")
    home.configure("agents: {claude-code: {roots: [{path: ~/work, account: work}]}}")
    return "--with", "claude-code@work"


@pytest.mark.parametrize("options", [[], ["--headless"]])
def test_a_client_that_refuses_the_copy_is_started_again_with_the_text(home, shop, work, options):
    install(home, "claude", version="2.1.358", first='if "--fork-session" in sys.argv: sys.exit("Not your account")')
    done = home.run("continue", *work, *options, cwd=shop)
    assert "a copy of the conversation" in done.stdout and "so it gets it as text" in done.stderr
    [call] = calls(home)
    assert "## The conversation" in call["told"] and call["env"]["CLAUDE_CONFIG_DIR"] == str(home.path / "work")


def test_a_client_that_fails_after_a_reply_is_not_started_again(home, shop, work):
    session = {home.path / f"work/projects/shop/{OTHER}.jsonl": [prompt(PROMPT, 0, cwd=str(shop)), reply(0)]}
    install(home, "claude", session, status=1, version="2.1.358")
    go(home, shop, *work, status=3)
    [call] = calls(home)
    assert "--fork-session" in call["args"]


def leave_on_work_account(home, shop, work):
    records = [prompt(PROMPT, 0, cwd=str(shop)), reply(0, cwd=str(shop))]
    install(home, "claude", {home.path / f"work/projects/shop/{OTHER}.jsonl": records})
    go(home, shop, *work)


def test_a_successor_is_resumed_on_its_own_account_whether_or_not_that_is_named(home, shop, work):
    leave_on_work_account(home, shop, work)
    for options in (), work:
        decided = go(home, shop, *options, "--dry-run")
        assert (decided["action"], decided["command"][2]) == ("resume", OTHER)


def test_the_menu_keeps_the_account_of_a_successor_that_has_left(home, shop, work):
    leave_on_work_account(home, shop, work)
    home.set_time(121)
    payload = json.dumps({"session_id": SESSION, "cwd": str(shop), "word": "claude-code@work"})
    said = json.loads(home.run("hook", "claude-code", "choose", input=payload).stdout)["text"]
    assert "to Claude Code (work)" in said
    decided = go(home, shop, *said.partition("handoff continue ")[2].split(), "--dry-run")
    assert decided["command"][2] == OTHER


def test_a_successor_is_not_resumed_while_its_own_account_is_held(home, shop, work):
    install(home, "codex")
    home.codex(*turn(), *answer(), id=THIRD, meta={"cwd": str(shop)})
    leave_on_work_account(home, shop, work)
    home.set_time(121)
    home.claude(prompt(minutes=100), limit(101, 300), id=THIRD, root="work")
    next((home.path / ".claude/projects").glob(f"*/{SESSION}.jsonl")).unlink()
    home.claude(prompt(minutes=120), reply(120), id="44444444-4444-4444-8444-444444444444")
    assert home.verdict("claude-code") == ("GO", "clear")
    assert go(home, shop, SESSION, "--dry-run")["action"] == "take_over"


def test_its_own_calls_stay_calls_unless_they_were_shortened():
    fold = Fold("codex", 10_000)
    events = [
        ToolCall("1", "shell", "npm publish", tool="exec_command", arguments={"cmd": "npm publish", "tty": True}),
        ToolCall("2", "shell", "echo " + "x" * 500, tool="exec_command", arguments={"cmd": "echo " + "x" * 500}),
        ToolCall("3", "edit", "apply_patch", ("a.py",), "apply_patch", {"input": "the patch"}),
    ]
    assert list(fold.passing(events)) == events
    conversation = for_another_machine(fold.conversation(), "codex")
    _, own, rest = messages_of(conversation, "codex")
    assert own.call[:2] == ("exec_command", {"cmd": "npm publish"}) and "may have happened" in own.call.result
    assert "echo xxx" in rest.text and "a.py" in rest.text and not rest.call
    assert not any(message.call for message in messages_of(conversation, "claude-code"))


def test_a_second_account_is_pointed_to_the_instruction_file_of_the_first(home, shop):
    install(home, "claude")
    home.write(".claude/CLAUDE.md", "Answer in Dutch.")
    (home.path / "work/projects").mkdir(parents=True)
    home.configure("agents: {claude-code: {roots: [{path: ~/work, account: work}]}}")
    decided = go(home, shop, "--with", "claude-code@work", "--dry-run")
    assert ".claude/CLAUDE.md" in decided["told"] and "Dutch" not in decided["told"]
    assert any("lacks your instruction files" in warning for warning in decided["warnings"])
