import json
import os
import subprocess

import pytest
from support import (
    HANDOFF,
    OTHER,
    SESSION,
    answer,
    api_error,
    limit,
    noting,
    prompt,
    refusal,
    reply,
    session,
    snapshot,
    turn,
)
from systems import posix_only

from handoff import api

CLAUDE = f"claude-code:{SESSION}"


def start(home, owner="codex:one", id="report", **options):
    return api.task_new(id, "Build the report", actor=owner, env=home.env, **options)


def take(home, actor, ref="report", **options):
    return api.take(ref, actor=actor, env=home.env, **options)


def test_the_whole_story(home):
    def run(*arguments, by):
        return home.json(*arguments, "--as", by)

    def refused(*arguments, by):
        return home.json(*arguments, "--as", by, status=3)["error"]["code"]

    agent, person = "codex:one", "human"
    run("task", "new", "report", "--goal", "Build the report", "--step", "draft", "--step", "send", by=agent)

    taken = run("take", "report", by=person)
    assert (taken["task"], taken["owner"], taken["epoch"]) == ("report", "human", 2)
    assert refused("task", "checkpoint", "report", "draft", by=agent) == "TASK_TAKEN_OVER"
    run("task", "checkpoint", "report", "draft", by=person)

    returned = run("hand-back", "report", "--note", "Tone fixed.", by=person)
    assert (returned["owner"], returned["epoch"]) == (agent, 3)
    assert returned["note"] == "Tone fixed. human had it. Steps done: draft."
    assert run("hand-back", "report", by=person) == returned
    run("task", "checkpoint", "report", "send", by=agent)

    assert refused("take", "report", "--keep", by=person) == "NOT_CONFIRMED"
    assert run("take", "report", "--keep", "--yes", by=person)["epoch"] == 4
    assert refused("task", "done", "report", by=agent) == "TASK_NOT_HAND_BACKABLE"
    assert refused("hand-back", "report", by=person) == "TASK_NOT_HAND_BACKABLE"

    run("stop", "report", by=person)
    assert refused("task", "checkpoint", "report", "send", by=agent) == "TASK_ENDED"
    assert home.json("validate")["valid"]
    assert "stopped" in home.git("show", "main:tasks/report/card.md")


def test_taking_a_session_makes_the_same_card_everywhere_and_changes_the_listing(home, machine):
    desktop = machine("desktop")
    home.claude(prompt(), limit())
    taken = take(home, "codex:new", SESSION[:8])
    desktop.publish(home.committed("claude-code"))
    assert take(desktop, "human", SESSION)["task"] == taken["task"]
    assert take(home, "codex:new", SESSION) == taken, "taking again changes nothing"
    listing = home.listing()
    assert (listing["blocked_count"], listing["sessions"][0]["task"], listing["sessions"][0]["owner"]) == (
        0,
        taken["task"],
        "codex:new",
    )
    assert "handed to codex" in home.run("list").stdout
    assert home.run("hook", "codex", "start", input='{"cwd": "/work/shop"}').stdout == ""
    assert home.verdict("claude-code") == ("HOLD", "usage_limit")
    assert [b["outcome"] for b in api.history(env=home.env)["blockages"]] == ["taken_over"]
    api.task_done(actor="codex:new", env=home.env)
    assert home.sessions() == []
    assert refusal(take, home, "human", SESSION) == "TASK_ENDED"
    home.set_time(300)
    home.claude(prompt(), limit(), reply(200), limit(250, resets=600), modified=250)
    assert take(home, "human", SESSION)["task"] == f"{taken['task']}-2"


def test_a_session_that_owns_a_planned_task_leads_to_that_card(home):
    start(home, CLAUDE)
    home.claude(prompt(), limit())
    assert take(home, "codex:new", SESSION)["task"] == "report"


def test_the_lease_is_two_hours_and_work_renews_it(home):
    start(home, CLAUDE)
    home.set_time(100)
    api.task_checkpoint("report", "draft", actor=CLAUDE, env=home.env)
    home.set_time(210)
    home.claude(prompt(), reply(205), modified=205)
    home.listing()
    home.set_time(324)
    assert refusal(take, home, "codex:new") == "TASK_OWNED"
    home.set_time(325)
    assert take(home, "codex:new")["epoch"] == 2


@pytest.mark.parametrize("sign", ["its account is blocked", "its session failed", "its session ended", "force"])
@pytest.mark.sampled(2)
def test_an_owner_that_has_stopped_need_not_be_waited_for(home, sign):
    start(home, CLAUDE)
    home.set_time(10)
    assert refusal(take, home, "codex:new") == "TASK_OWNED"
    if sign == "its account is blocked":
        home.claude(prompt(), limit(5), id=OTHER)
    elif sign == "its session failed":
        home.claude(prompt(), api_error("API Error: 500", 5))
    elif sign == "its session ended":
        home.run(
            "hook", "claude-code", "stop", input=json.dumps({"session_id": SESSION, "hook_event_name": "SessionEnd"})
        )
    assert take(home, "codex:new", force=sign == "force")["owner"] == "codex:new"


def test_sessions_of_a_blocked_agent_do_not_take_from_each_other(home):
    home.claude(prompt(), limit())
    take(home, "claude-code:a", SESSION)
    assert refusal(take, home, "claude-code:b", SESSION) == "TASK_OWNED"


def test_a_person_never_yields_but_can_pass_it_on(home):
    start(home, "human:dev")
    home.set_time(100_000)
    assert refusal(take, home, "codex:one", force=True) == "TASK_OWNED"
    assert take(home, "human:dev", to="codex")["owner"] == "codex"
    assert (take(home, "codex:one")["epoch"], refusal(take, home, "codex:two")) == (2, "TASK_OWNED")
    assert api.hand_back(actor="codex:one", env=home.env)["owner"] == "human:dev"


@pytest.mark.parametrize(("actor", "to"), [("human", "claude-code"), ("claude-code", None)])
def test_a_session_stays_out_when_its_own_agent_takes_over_unnamed(home, actor, to):
    home.claude(prompt(), limit())
    task = take(home, actor, SESSION, to=to)["task"]
    assert refusal(api.task_checkpoint, task, "x", actor=CLAUDE, env=home.env) == "TASK_TAKEN_OVER"


def test_a_question_waits_for_a_person(home):
    start(home)
    home.run("task", "ask", "report", "Send it to all customers?", "--as", "codex:one")
    assert "awaiting approval" in home.run("task", "list").stdout
    assert refusal(api.task_effect, "report", "send", "begin", actor="codex:one", env=home.env) == "APPROVAL_PENDING"
    assert home.json("task", "approve", "report", "--as", "codex:one", status=3)["error"]["code"] == "PERSON_REQUIRED"
    home.run("task", "deny", "report", "--as", "human")
    assert "Question (denied): Send it" in home.run("show", "report").stdout


def test_stop_needs_no_card(home):
    home.publish(snapshot(session()))
    assert api.stop("s1", actor="human", env=home.env)["status"] == "stopped"
    assert (home.sessions(), [b["outcome"] for b in api.history(env=home.env)["blockages"]]) == ([], ["dismissed"])


def test_a_card_that_cannot_be_read_is_never_overwritten(home, bare):
    start(home)
    home.join(bare)
    home.git("clone", "-q", bare, "clone", cwd=home.path)
    home.write("clone/tasks/report/card.json", "{}")
    for command in ("commit", "-qam", "Break"), ("push", "-q"):
        home.git(*command, cwd=home.path / "clone")
    assert refusal(start, home, "codex:two") == "TASK_UNREADABLE"


@pytest.mark.parametrize(
    ("variables", "owner"),
    [
        ({"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "s"}, "claude-code:s"),
        ({"CODEX_THREAD_ID": "t"}, "codex:t"),
        ({"CODEBUDDY_SESSION_ID": "b", "CLAUDE_SESSION_ID": "b", "CLAUDE_PROJECT_DIR": "/"}, "codebuddy:b"),
        ({"GEMINI_CLI": "1", "CLAUDE_PROJECT_DIR": "/"}, "gemini"),
        ({"CODEBUDDY_SESSION_ID": "b", "CODEBUDDY_HOST": "workbuddy-desktop"}, "workbuddy:b"),
        ({"CLAUDECODE": "1", "CLAUDE_CODE_CHILD_SESSION": "1"}, "claude-code"),
        ({"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "s", "CODEX_THREAD_ID": "t"}, None),
        ({"CLAUDECODE": "1", "CODEX_THREAD_ID": "t"}, "codex:t"),
        ({"CLAUDECODE": "1"}, None),
        ({}, None),
    ],
)
def test_the_actor_comes_from_the_environment(home, variables, owner):
    home.env |= variables
    result = home.json("task", "new", "report", "--goal", "Report", status=0 if owner else 3)
    assert (result.get("owner") or result["error"]["code"]) == (owner or "ACTOR_REQUIRED")


@posix_only("needs a pseudo-terminal")
def test_someone_at_a_terminal_is_a_person_and_is_asked_before_keeping(home):
    start(home)
    for reply_typed, status in (b"n\n", 3), (b"y\n", 0):
        keyboard, terminal = os.openpty()
        os.write(keyboard, reply_typed)
        done = subprocess.run([HANDOFF, "take", "report", "--keep"], env=home.env, stdin=terminal, capture_output=True)
        os.close(keyboard), os.close(terminal)
        assert done.returncode == status
    assert [(c["owner"], c["status"]) for c in api.task_list(env=home.env)["tasks"]] == [("human", "kept")]


@posix_only("needs a pseudo-terminal")
def test_someone_in_an_editors_terminal_is_a_person(home):
    home.env["CLAUDECODE"] = "1"
    keyboard, terminal = os.openpty()
    subprocess.run([HANDOFF, "task", "new", "report", "--goal", "Report"], env=home.env, stdin=terminal, check=True)
    os.close(keyboard), os.close(terminal)
    assert [card["owner"] for card in api.task_list(env=home.env)["tasks"]] == ["human"]


def fake(home, program):
    home.program(program, noting("CLAUDE_CONFIG_DIR", "CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION"))
    return home.path / "started"


def test_launch_checks_first_then_starts_the_agent_as_the_owner(home):
    project = home.repository("shop")
    home.claude(prompt("$(touch pwned) --help"), limit(cwd=str(project)))
    command = "take", SESSION, "--launch", "codex", "--as", "human"
    assert home.json(*command, status=1)["reason"] == "no_evidence"
    home.codex(*turn(), *answer(), id=OTHER)
    assert home.json(*command, status=3)["error"]["code"] == "PROGRAM_NOT_FOUND"
    assert api.task_list(env=home.env)["tasks"] == []
    started = fake(home, "codex")
    home.env |= {"CLAUDECODE": "1", "CLAUDE_CODE_CHILD_SESSION": "1"}
    taken = home.json(*command)
    place, _, told = started.read_text("utf-8").partition("\n")
    assert (taken["owner"], place, "brief.md" in told) == ("codex", f"{project} ", True)
    assert not (project / "pwned").exists()


def test_resume_works_only_on_the_owning_host(home):
    project = home.repository("my shop")
    home.configure("agents: {claude-code: {roots: [~/work]}}")
    home.claude(prompt(), limit(cwd=str(project)), root="work")
    started = fake(home, "claude")
    expected = f"{project} {home.path / 'work'}\n--resume {SESSION}\n"
    home.run("resume", SESSION, "--run")
    assert started.read_text("utf-8") == expected
    home.publish(snapshot(session(), session("own", access={"resume": True})))
    error = home.json("resume", "s1", status=3)["error"]
    assert (error["code"], "desktop" in error["message"]) == ("NOT_RESUMABLE", True)
    started.unlink()
    home.run_line(home.run("resume", SESSION).stdout)
    assert started.read_text("utf-8") == expected


def test_the_first_session_of_a_named_agent_to_write_is_the_owner(home):
    start(home, "human")
    take(home, "human", to="codex")
    api.task_effect("report", "send", "begin", actor="codex:one", env=home.env)
    assert refusal(api.task_effect, "report", "send", "not_done", actor="codex:two", env=home.env) == "TASK_OWNED"


def test_a_task_handed_back_to_a_dead_session_can_be_taken(home):
    home.claude(prompt(), api_error("API Error: 500"))
    take(home, "codex:one", SESSION)
    api.hand_back(SESSION, actor="codex:one", env=home.env)
    assert take(home, "gemini:two", SESSION)["epoch"] == 4


def test_joining_neither_revives_finished_work_nor_drops_an_open_task(home, bare):
    home.claude(prompt(), limit())
    api.task_done(take(home, "codex:one", SESSION)["task"], actor="codex:one", env=home.env)
    start(home)
    home.configure("exclude: ['~']")
    assert refusal(home.join, bare) == "EXCLUDED"
    home.configure("")
    home.join(bare)
    assert (home.sessions(), [card["id"] for card in api.task_list(env=home.env)["tasks"]]) == ([], ["report"])
