"""A brief leads with what is in hand now, and names what still holds."""

import os
import time

import pytest
from support import OTHER, SESSION, claude_record, limit, prompt, tool_call, tool_result

from handoff import api
from handoff.base.commands import writes_outside
from handoff.formats.conversation import Goal, Reply, Request, Skill, ToolCall, ToolResult
from handoff.rules import story
from handoff.rules.digest import fold
from handoff.rules.in_force import InForceFold


def now(*events):
    return "\n".join(story.now_lines(fold(events), "/p", 1))


def in_force(*events):
    folding = InForceFold("by user", "mcp__(.+?)__")
    assert list(folding.noting(events)) == list(events)
    return folding.result()


def ran(command, outcome, output=""):
    return ToolCall(command, "shell", command), ToolResult(command, outcome, output)


def test_a_long_request_is_whole_and_keeps_its_lines(home):
    request = "\n".join(f"- step {number} of the list" for number in range(600))
    said = claude_record("assistant", -50, [{"type": "text", "text": "Done."}], {"model": "m"})
    home.claude(prompt(), said, prompt(request), limit())
    text = api.show(SESSION, env=home.env)["brief"]
    assert text.index(f"Current request:\n```\n{request}\n```") < text.index("began with: Add coupons")


@pytest.mark.parametrize("since", [[], [Reply("On it.")], [Request("continue")]])
def test_a_yes_comes_with_what_it_accepted(since):
    proposal = f"I propose to drop the cache. {'There are reasons. ' * 50}Shall I?"
    text = now(Request("Why is it slow?"), Reply(proposal), Request("yes"), *since)
    assert text.startswith("- Current request: yes\n") and proposal in text


def test_an_early_finding_outlasts_many_short_remarks():
    finding = "Three points hold: round down, reject expired codes, and lock the ledger."
    text = now(Request("Fix the review"), Reply(finding), *(Reply(f"Now step {number}:") for number in range(200)))
    assert finding in text and text.endswith("- Last words: Now step 199:")


def test_a_change_that_the_client_only_saw_is_not_the_agents():
    events = ToolCall("1", "edit", "edit", ("/p/own.py",), "edit"), ToolCall("2", "edit", "patch", ("/p/seen.py",))
    assert fold(events)["files"] == ["/p/own.py"]


def test_what_still_holds_is_kept_however_old_and_what_has_ended_is_not():
    assert in_force(
        *(Goal("Tests pass"), Skill("ticket", "/p/ticket/SKILL.md"), Skill("review")),
        *ran("git push", "refused", "rejected by user"),
        *ran("make lint", "refused", "rejected by user"),
        *ran("make lint", "ok"),
        *ran("mkae", "refused", "invalid arguments"),
        *ran("npm run dev", "still running"),
        *ran("npm run build", "still running"),
        ToolCall("1", "other", "mcp__tracker__get", tool="mcp__tracker__get"),
        *(event for number in range(600) for event in ran(f"echo {number}", "ok")),
        ToolResult("npm run build", "ok"),
    ) == {
        "goal": "Tests pass",
        "skills": ["review", "/p/ticket/SKILL.md"],
        "denied": ["git push"],
        "running": ["npm run dev"],
        "servers": ["tracker"],
    }


def test_the_brief_names_a_denied_command_and_one_that_was_left_running(home):
    denied = tool_result(id="1", content="The user doesn't want to proceed with this tool use.")
    denied["message"]["content"][0]["is_error"] = True
    running = tool_result(id="2") | {"toolUseResult": {"backgroundTaskId": "b1"}}
    calls = tool_call(id="1", command="git push"), denied, tool_call(id="2", command="npm run dev"), running
    home.claude(prompt(), *calls, limit())
    text = api.show(SESSION, env=home.env)["brief"]
    assert "trying these: `git push`\n" in text and "not seen to end: `npm run dev`\n" in text


def test_the_changes_of_others_are_kept_apart_and_the_branch_is_that_of_git(home):
    project = home.repository("shop")
    for name, id in ("own.py", SESSION), ("theirs.py", OTHER):
        edit = tool_call("Edit", file_path=str(home.write(project / name, "new"))), tool_result()
        home.claude(prompt(cwd=str(project)), *edit, limit(cwd=str(project), gitBranch="main"), id=id)
    os.utime(home.write(project / "old.py", "new"), (1e9, 1e9))
    os.utime(home.write(project / "by-shell.py", "new"), (time.time(), 4e9))
    home.git("switch", "-qc", "invoices", cwd=project)
    text = api.show(SESSION, env=home.env)["brief"]
    lines = "changed: `own.py`", "session: `theirs.py`", "began: `old.py`", "else): `by-shell.py`"
    assert [line for line in lines if f"{line}\n" not in text] == []
    assert "`invoices`" in text


def test_a_reported_next_step_goes_to_the_successor_and_advice_on_the_stop_does_not(home):
    for title, step in ("Draft the post", "Write the last section"), ("Draft the talk", None):
        id = api.report(agent="doubao", title=title, next_action=step, env=home.env)["id"]
        text = api.take(id, actor="codex:s2", env=home.env)["brief"]
        assert text.partition("- Next: ")[2].partition("\n")[0] == (step or "")


@pytest.mark.parametrize(
    ("command", "is_outside"),
    [
        ("cargo build --release", False),
        ("./target/release/shop --version", False),
        (r"Test-Path C:\shop\target\release\shop.exe", False),
        ("dotnet build -c Release", False),
        ("cmake -DCMAKE_BUILD_TYPE=Release .", False),
        ("npm run build:release", False),
        ("du -sh target/release", False),
        ("npm run release", True),
        ("./scripts/release.sh", True),
        ("npx semantic-release", True),
        ("cargo build --release && cargo publish", True),
    ],
)
def test_a_release_build_is_local_and_a_release_is_not(command, is_outside):
    assert writes_outside(command) == is_outside
