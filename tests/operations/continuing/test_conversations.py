"""The conversation on its way to a successor: over a chain, back to the first session, and to another machine."""

import base64
import json

import pytest
from stand_ins import calls, install, stop_claude
from support import HANDOFF, OTHER, SESSION, claude_record, event, failed, prompt, turn

from handoff import api
from handoff.operations import briefs
from handoff.rules.launching import RESUMED
from handoff.rules.listing import stop_name

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\nthe pixels").decode()
BELOW = "## The conversation"


def says(text, minutes=-50):
    return claude_record("assistant", minutes, [{"type": "text", "text": text}], {"model": "m"})


@pytest.fixture
def shop(home):
    folder = home.repository("shop")
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}}
    rule = prompt([{"type": "text", "text": "FIRST-RULE, as in payroll.csv"}, image], cwd=str(folder), minutes=-55)
    stop_claude(home, folder, rule, says("FIRST-FINDING about the walruses"))
    install(home, "claude")
    install(home, "codex")
    return folder


def told(home, shop, *options):
    return json.loads(home.run("continue", "--dry-run", "--json", *options, cwd=shop).stdout)["told"]


def conversation(home):
    return api.show(SESSION, full=True, env=home.env)["digest"].partition(BELOW)[2]


def codex_goes_on(home, shop):
    """Codex takes the work, is told a rule, answers and meets its own limit."""
    api.take(SESSION, actor=f"codex:{OTHER}", env=home.env)
    said = event("agent_message", 11, message="SECOND-FINDING")
    home.codex(*turn("SECOND-RULE", 10), said, failed(minutes=12), id=OTHER, modified=12, meta={"cwd": str(shop)})
    home.set_time(15)


def test_a_successor_gets_what_show_prints_and_the_picture_as_a_file(home, shop):
    shown = api.show(SESSION, full=True, env=home.env)["digest"]
    home.program("codex", "#!python -IS\nimport sys\nprint(open(sys.argv[-1].partition('=')[2], 'rb').read())")
    assert "FIRST-FINDING" in shown and shown in told(home, shop, "--with", "codex")
    assert "the pixels" in home.run("continue", "--with", "codex", cwd=shop).stdout
    assert not list(home.handoff.glob("runs/*/*.prompt"))


def test_a_chain_is_one_conversation_and_the_first_session_gets_the_rest(home, shop):
    codex_goes_on(home, shop)
    whole = conversation(home)
    words = ["FIRST-RULE", "FIRST-FINDING", "Person, to codex", "SECOND-RULE", "SECOND-FINDING"]
    assert [whole.count(each) for each in words] == [1] * 5
    assert sorted(words, key=whole.index) == words
    install(home, "pi")
    for_a_third = told(home, shop, "--with", "pi")
    assert api.show(SESSION, full=True, env=home.env)["digest"] in for_a_third
    assert for_a_third.count("FIRST-RULE") == 1
    home.set_time(121)
    home.run("continue", cwd=shop)
    [call] = calls(home)
    assert [each for each in words if each in call["told"].partition(BELOW)[2]] == words[2:]
    assert "had it" in call["told"] and call["told"].count("SECOND-RULE") == 1


def test_a_session_that_goes_on_after_its_task_was_closed_passes_on_what_came_before(home, shop):
    task = api.take(SESSION, actor=f"codex:{OTHER}", env=home.env)["task"]
    api.task_done(task, actor="human", env=home.env)
    home.codex(*turn("A-FOLLOW-UP", 10), failed(minutes=12), id=OTHER, modified=12, meta={"cwd": str(shop)})
    home.set_time(15)
    install(home, "pi")
    for_the_next = told(home, shop, "--with", "pi").partition(BELOW)[2]
    assert for_the_next.index("FIRST-RULE") < for_the_next.index("A-FOLLOW-UP")


def test_what_is_excluded_or_forgotten_stays_out(home, shop):
    home.configure(f"exclude: [{home.write(shop / 'payroll.csv', 'salaries')}]")
    home.run("forget", "--text", "--yes", input="walruses")
    shown = conversation(home)
    assert ("FIRST-FINDING about the forgotten-" in shown, "as in [excluded]" in shown) == (True, True)


def test_the_budget_can_be_set(home, shop):
    stop_claude(home, shop, *(says(f"Finding {number}. " * 20) for number in range(100)))
    assert "Finding 0." in conversation(home)
    home.configure("conversation_budget: 10000")
    shown = conversation(home)
    assert (len(shown) < 10_000, "Finding 0." in shown, "Finding 99." in shown) == (True, False, True)


def test_a_digest_that_was_shared_alone_gives_its_requests(home, shop, machine, bare, monkeypatch):
    def as_released(seen, session, card, digest):
        return json.dumps({"stop": stop_name(session), "digest": digest})

    monkeypatch.setattr(briefs, "packed", as_released)
    home.configure("share: conversation")
    home.join(bare)
    api.refresh(env=home.env)
    home.sync()
    desktop = machine("desktop")
    desktop.join(bare)
    there = conversation(desktop)
    assert all(words in there for words in ("is left out", "Add coupons", "FIRST-RULE", "FIRST-FINDING"))


def test_carry_sends_the_whole_chain_and_no_picture(home, shop, machine, bare):
    home.join(bare)
    codex_goes_on(home, shop)
    api.carry(SESSION, env=home.env)
    home.sync()
    desktop = machine("desktop")
    desktop.set_time(15)
    desktop.join(bare)
    there = conversation(desktop)
    assert [there.count(each) for each in ("FIRST-FINDING", "SECOND-FINDING", "picture, which is left out")] == [1] * 3
    assert PNG not in home.git("cat-file", "--batch-all-objects", "--batch")
    home.run("forget", OTHER, "--yes")
    assert "SECOND-FINDING" not in home.git("cat-file", "--batch-all-objects", "--batch")


def test_the_prompt_hook_does_not_repeat_the_note_of_a_resume(home, shop):
    codex_goes_on(home, shop)
    api.hand_back(SESSION, actor="human", env=home.env)
    for text in RESUMED, "go on":
        payload = json.dumps({"session_id": SESSION, "prompt": text, "cwd": str(shop)})
        assert "SECOND-RULE" not in home.run("hook", "claude-code", "prompt", input=payload, program=[HANDOFF]).stdout
