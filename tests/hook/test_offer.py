"""What the menu offers, and what each word answers. No client runs these hooks, so the command is left to run."""

import json

import pytest
from support import OTHER, SESSION, answer, failed, limit, prompt, reply, tool_call, turn


@pytest.fixture
def shop(home):
    folder = home.repository("shop")
    home.claude(prompt(cwd=str(folder)), limit(cwd=str(folder)))
    for name in "claude", "codex", "gemini":
        home.program(name, "#!/bin/sh\nexit 1\n")
    home.codex(*turn(), *answer(), id=OTHER, meta={"cwd": str(folder)})
    return folder


def call(home, event, status=0, **fields):
    payload = json.dumps({"session_id": SESSION, "cwd": str(home.path / "shop"), **fields})
    return home.run("hook", "claude-code", event, input=payload, status=status)


def menu(home, at_limit=True):
    return json.loads(call(home, "menu", at_limit=at_limit).stdout or "null")


def choose(home, word):
    return json.loads(call(home, "choose", word=word).stdout)


def test_the_menu_has_each_free_agent_and_account_and_the_time_of_the_reset(home, shop):
    (home.path / ".claude-work").mkdir()
    home.configure("agents: {claude-code: {roots: [{path: ~/.claude-work, account: work}]}}")
    assert [tuple(choice.values()) for choice in menu(home)["choices"]] == [
        ("Hand over to Codex", "codex"),
        ("Hand over to Gemini CLI", "gemini"),
        ("Hand over to Claude Code (work)", "claude-code@work"),
        ("Wait for the reset at 14:00, in 2 h", "wait"),
    ]
    assert choose(home, "claude-code@work")["text"].endswith("handoff continue 11111111 --with claude-code@work")


def test_a_sessions_own_account_is_no_other_agent(home, shop):
    (home.path / ".claude/projects").rename(home.write(".claude-work/settings.json", "{}").with_name("projects"))
    home.configure("agents: {claude-code: {roots: [{path: ~/.claude-work, account: work}]}}")
    assert choose(home, "claude@work") == choose(home, "wait")


def test_the_menu_knows_an_agent_of_continue_with_by_any_of_its_names(home, shop):
    home.configure("continue_with: [gemini-cli, Codex]")
    assert [choice["word"] for choice in menu(home)["choices"]] == ["codex", "gemini", "wait"]


def test_a_session_whose_id_begins_like_a_stops_hands_over_its_own_work(home, shop):
    twin = SESSION[:9] + OTHER[9:]
    home.claude(prompt("Write the docs", cwd=str(shop)), reply(cwd=str(shop)), id=twin)
    said = json.loads(call(home, "choose", word="codex", session_id=twin).stdout)["text"]
    assert said.endswith(f"handoff continue {twin[:13]} --with codex --elsewhere")


def test_a_slip_in_the_settings_is_told_to_whoever_asks_for_the_offer(home, shop):
    home.configure("agents: {cursor: {comand: [agent]}}")
    typed = call(home, "prompt", status=2, prompt="handoff").stderr
    assert all("Did you mean command?" in said for said in (typed, menu(home)["text"], choose(home, "codex")["text"]))
    call(home, "prompt", prompt="handoff the parcel")


def test_a_menu_that_was_left_open_names_no_command_once_another_agent_works(home, shop):
    home.run("take", SESSION, "--as", f"codex:{OTHER}")
    assert choose(home, "gemini") == {"text": "Codex is working on it. Nothing was handed over."}


def test_an_answer_is_decided_again_when_it_comes(home, shop):
    home.codex(*turn(), failed(minutes=-1), id=OTHER, modified=-1)
    assert choose(home, "codex") == {"text": "Codex is not free. Type `handoff gemini` instead."}
    home.set_time(121)
    assert choose(home, "wait")["goes_on"]
    assert choose(home, "gemini")["text"].endswith("--with gemini --elsewhere")
    home.claude(prompt(cwd=str(shop)), limit(), prompt("Go on", 121), tool_call(minutes=121), modified=121)
    assert "nothing was handed over" in choose(home, "gemini")["text"]
    assert home.json("task", "list")["tasks"] == []


def test_the_menu_of_a_limit_that_is_over_hands_nothing_over(home, shop):
    home.set_time(125)
    went_on = prompt("Go on", 121), reply(122)
    for since in (), went_on:
        home.claude(prompt(cwd=str(shop)), limit(), *since, modified=122)
        said = json.loads(call(home, "choose", word="codex", at_limit=True).stdout)
        assert "nothing was handed over" in said["text"] and set(said) == {"text"}


def test_a_menu_that_stayed_open_overnight_says_who_has_had_the_work(home, shop):
    home.program("codex", "#!/bin/sh\n")
    home.run("continue", "--with", "codex", cwd=shop)
    home.set_time(125)
    said = json.loads(call(home, "choose", word="codex", at_limit=True).stdout)
    assert said == {"text": "Codex has had this work since, and has left. Type here to take it back."}


def test_before_a_limit_there_is_no_reset_to_wait_for(home, shop):
    home.claude(prompt(cwd=str(shop)), reply(cwd=str(shop)))
    assert [choice["word"] for choice in menu(home, at_limit=False)["choices"]] == ["codex", "gemini"]


def test_one_models_limit_offers_another_in_the_same_session(home, shop):
    home.claude(prompt(cwd=str(shop)), reply(), limit(window="seven_day_opus", cwd=str(shop)))
    assert {"label": "Go on here with sonnet", "word": "model sonnet"} in menu(home)["choices"]
    assert (choose(home, "model sonnet")["model"], "model" in choose(home, "model opus")) == ("sonnet", False)


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        (" Handoff.\n", "Handing over to Codex"),
        ("handoff wait", "at 14:00"),
        ("handoff codx", "mean codex"),
    ],
)
def test_the_word_is_answered_and_never_sent(home, shop, typed, said):
    assert said in call(home, "prompt", prompt=typed, status=2).stderr


def test_other_prompts_pass_and_so_does_the_word_once_the_offer_is_off(home, shop):
    for typed in "handoff docs", "$handoff", "/handoff":  # the last two are a skill and a command of the person's own
        assert call(home, "prompt", prompt=typed).stderr == ""
    home.configure("offer: false")
    assert (call(home, "prompt", prompt="handoff").stderr, menu(home)) == ("", None)


def test_only_a_persons_whole_word_hands_over(home, shop):
    assert call(home, "prompt", prompt="handoff", agent_id="helper").stderr == ""
    assert call(home, "prompt", prompt="handoff to").stderr == ""
    from_an_extension = json.dumps({"session_id": SESSION, "prompt": "handoff", "automatic": True})
    assert home.run("hook", "pi", "prompt", input=from_an_extension).stderr == ""


def test_the_word_names_a_program_of_the_settings_in_any_case(home, shop):
    home.configure('agents: {acme: {command: [gemini, "{prompt}"]}}')
    assert "Handing over to acme" in call(home, "prompt", prompt="handoff Acme", status=2).stderr
