"""Every change of owner takes in what the leaving session changed, was told and may have done outside."""

import pytest
from support import OTHER, SESSION, limit, prompt, refusal, reply, session, snapshot, tool_call, tool_result

from handoff import api
from handoff.home.config import Config
from handoff.operations import conversations
from handoff.operations.scan.observation import look
from handoff.rules.custody import origin_of

THIRD = "33333333-3333-4333-8333-333333333333"
FIRST, BORROWER = f"claude-code:{SESSION}", f"claude-code:{OTHER}"
MIGRATE = "./manage.py migrate"


def borrowed(*more):
    """A conversation that edits a file, is given a rule, and starts a migration which never answers."""
    return [
        prompt("Write the discount module next", -20),
        tool_call("Edit", -19, id="edit", file_path="/work/shop/discount.py", new_string="CONTENT-OF-A-FILE"),
        tool_result(-18, id="edit", content="OUTPUT-OF-A-TOOL"),
        prompt("Coupons must never stack", -17),
        tool_call(minutes=-16, id="migrate", command=MIGRATE),
        *more,
    ]


def card(home):
    [found] = api.task_list(ended=True, env=home.env)["tasks"]
    return found


def doubts(home):
    return {effect["call"]: effect["name"] for effect in card(home)["effects"] if effect["status"] == "unknown"}


@pytest.fixture
def task(home):
    home.claude(prompt(), limit())
    return api.take(SESSION, actor=BORROWER, env=home.env)["task"]


@pytest.mark.parametrize("has_stopped", [True, False])
@pytest.mark.parametrize(
    ("change", "options"),
    [(api.hand_back, {}), (api.stop, {}), (api.take, {}), (api.take, {"to": "gemini"}), (api.take, {"keep": True})],
)
def test_every_change_of_owner_takes_in_the_same(home, task, change, options, has_stopped):
    home.claude(*borrowed(*[limit(-1)] * has_stopped), id=OTHER, modified=-1)
    change(task, actor="human", env=home.env, **options)
    work = card(home)["stints"][-1]["work"]
    assert (work["latest_request"], work["files_changed"]) == ("Coupons must never stack", ["/work/shop/discount.py"])
    assert [effect["call"] for effect in card(home)["effects"]] == [MIGRATE]
    assert not api.task_verify(task, env=home.env)["ok"]
    assert not [words for words in ("OUTPUT-OF", "CONTENT-OF") if words in home.git("log", "-p")]


@pytest.mark.parametrize(
    "command",
    ["handoff hand-back --note 'Ready to deploy'", "cd /work/shop && .venv/bin/handoff hand-back 2>&1 | tail -3"],
)
def test_the_call_that_hands_back_is_no_doubt(home, task, command):
    home.claude(*borrowed(tool_call(minutes=0, id="own", command=command)), id=OTHER, modified=0)
    note = api.hand_back(actor=BORROWER, env=home.env)["note"]
    assert [call["call"] for call in card(home)["stints"][-1]["work"]["unverified"]] == [MIGRATE]
    assert note == (
        f"{BORROWER} had it. Effects: {doubts(home)[MIGRATE]} (unknown: {MIGRATE})."
        ' Was told: "Coupons must never stack", "Write the discount module next". Files changed: discount.py.'
    )
    assert api.hand_back(task, actor=BORROWER, env=home.env)["note"] == note


def test_the_way_back_from_a_third_owner_tells_of_both_borrowers(home, task):
    home.claude(*borrowed(limit(-10)), id=OTHER)
    api.take(task, actor=f"claude-code:{THIRD}", env=home.env)
    api.task_effect(task, doubts(home)[MIGRATE], "done", actor="human", env=home.env)
    edit = tool_call("Write", -4, file_path="/work/shop/tax.py"), tool_result(-3)
    home.claude(prompt("Round down", -5), *edit, reply(-2), id=THIRD)
    note = api.hand_back(task, actor="human", env=home.env)["note"]
    facts = f"{BORROWER}, then", f"(done: {MIGRATE})", '"Round down", "Coupons must', "tax.py, discount.py"
    assert [fact for fact in facts if fact not in note] == []
    api.take(task, actor=BORROWER, env=home.env)
    api.hand_back(task, actor="human", env=home.env)
    assert api.task_done(task, actor=FIRST, env=home.env)["goal"] == "Add coupons"


@pytest.mark.parametrize("has_gone_on", [False, True])
def test_a_session_is_told_all_since_it_last_worked(home, task, has_gone_on):
    home.claude(prompt("Coupons must never stack", -20), reply(-19), id=OTHER)
    api.hand_back(task, actor="human", env=home.env)
    if has_gone_on:
        home.claude(prompt(), limit(), prompt("Go on", 1), reply(2), limit(3), modified=3)
    home.set_time(5)
    api.take(task, actor=f"claude-code:{THIRD}", env=home.env)
    home.claude(prompt("Round down", 6), reply(7), id=THIRD, modified=7)
    home.set_time(10)
    missed = conversations.missed_by(look(Config(home.env)), card(home), origin_of(card(home)))
    for told in str(missed), api.hand_back(task, actor="human", env=home.env)["note"]:
        assert "Round down" in told
        assert ("never stack" in told) != has_gone_on


def test_a_session_that_stops_again_adds_its_doubt_once_with_no_change_of_owner(home, task):
    api.hand_back(task, actor="human", env=home.env)
    again = [prompt(), limit(), prompt("Ship it", -9), tool_call(minutes=-8, command="./deploy.sh"), limit(-7)]
    home.claude(*again)
    assert refusal(api.task_done, task, actor=FIRST, env=home.env) == "EFFECT_UNKNOWN"
    assert "./deploy.sh" in api.task_verify(task, env=home.env)["findings"][0]["message"]
    api.task_effect(task, doubts(home)["./deploy.sh"], "not_done", actor=FIRST, env=home.env)
    home.claude(*again, prompt("Wait", -6), limit(-5))
    api.take(task, actor="gemini:three", env=home.env)
    commits = home.commits()
    assert (api.task_verify(task, env=home.env)["ok"], home.commits()) == (True, commits)


def test_a_command_that_is_left_in_doubt_again_is_a_new_effect(home, task):
    home.claude(*borrowed(limit(-10)), id=OTHER)
    api.task_effect(task, doubts(home)[MIGRATE], "not_done", actor=BORROWER, env=home.env)
    home.claude(*borrowed(limit(-10), tool_call(minutes=-5, id="retry", command=MIGRATE), limit(-4)), id=OTHER)
    api.hand_back(task, actor="human", env=home.env)
    assert [effect["status"] for effect in card(home)["effects"]] == ["not_done", "unknown"]


def test_the_next_owner_has_the_goal_the_instructions_and_the_progress(home, machine, bare):
    home.claude(prompt(), prompt("Keep the old API", -55), prompt("Prices are in cents", -50), limit())
    home.join(bare)
    task = api.take(SESSION, actor=BORROWER, env=home.env)["task"]
    home.claude(*borrowed(prompt("ok go on", -12), limit(-10)), id=OTHER)
    published, local = ["Add coupons", "in cents", "discount.py", "ok go on", MIGRATE], ["old API", "never stack"]
    taken = api.take(task, actor="gemini:three", env=home.env)["brief"]
    for brief in taken, api.show(SESSION, env=home.env)["brief"]:
        assert [fact for fact in published + local if fact not in brief] == []
    home.sync()
    (desktop := machine("desktop")).join(bare)
    assert [fact for fact in published + local if fact in api.show(task, env=desktop.env)["brief"]] == published
    assert [fact for fact in local if fact in home.git("log", "-p", "main")] == []
    home.configure("share: conversation")
    home.sync(), desktop.sync()
    assert [fact for fact in published + local if fact not in api.show(task, env=desktop.env)["brief"]] == []


def test_a_session_that_was_out_of_reach_is_read_by_its_own_host_later(home, machine, bare):
    desktop = machine("desktop")
    home.claude(prompt(), limit())
    home.join(bare), desktop.join(bare)
    task = api.take(SESSION, actor=BORROWER, env=desktop.env)["task"]
    desktop.claude(*borrowed(), id=OTHER, modified=0)
    assert f"{BORROWER} on desktop did is not known" in api.hand_back(task, actor="human", env=home.env)["note"]
    assert "not known" in api.task_verify(task, env=home.env)["warnings"][0]
    desktop.sync(), home.sync()
    verified = api.task_verify(task, env=home.env)
    assert (list(doubts(home)), verified["ok"], verified["warnings"]) == ([MIGRATE], False, [])
    assert (card(home)["status"], card(home)["late"]) == ("handed_back", [])


def test_a_stop_on_another_machine_comes_back_with_word_that_its_files_did_not(home, machine, bare):
    desktop = machine("desktop")
    home.claude(prompt(), limit())
    home.join(bare), desktop.join(bare)
    task = api.take(SESSION, actor=BORROWER, env=desktop.env)["task"]
    desktop.claude(*borrowed(limit(-1)), id=OTHER)
    desktop.sync()
    note = api.hand_back(task, actor="human", env=home.env)["note"]
    facts = "never stack", "discount.py", MIGRATE, "in /work/shop on desktop were not carried"
    assert [fact for fact in facts if fact not in note] == []
    desktop.sync()
    assert [effect["call"] for effect in card(desktop)["effects"]] == [MIGRATE]


def test_a_session_on_another_machine_is_taken_in_from_what_that_published(home):
    own = {"call": "handoff take s1 --to deploy", "doubt": "no result", "outside": True}
    work = {"goal": "Add coupons", "unverified": [own, {**own, "call": MIGRATE}]}
    home.publish(snapshot(session(work=work)))
    task = api.take("s1", actor="human", env=home.env)["task"]
    assert doubts(home) == {MIGRATE: "call-1"}
    api.task_effect(task, "call-1", "done", actor="human", env=home.env)
    api.hand_back(task, actor="human", env=home.env)
    work["unverified"].append({**own, "call": "git push"})
    home.publish(snapshot(session(work=work, stopped_at="2026-12-25T11:59:00Z")))
    api.take(task, actor="human", env=home.env)
    assert list(doubts(home)) == ["git push"]


def test_an_excluded_session_is_not_taken_in(home, task):
    home.configure("exclude: [/work/private]")
    home.claude(prompt("A private matter", cwd="/work/private"), reply(cwd="/work/private"), id=OTHER)
    assert "not known" in api.hand_back(task, actor=BORROWER, env=home.env)["note"]
    assert not any(words in home.git("log", "-p") for words in ("A private matter", "/work/private"))
