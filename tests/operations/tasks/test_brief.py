import json

import pytest
from support import (
    SESSION,
    event,
    failed,
    limit,
    prompt,
    refusal,
    rollout,
    session,
    snapshot,
    tool_call,
    tool_result,
    turn,
)

from handoff import api
from handoff.rules.brief import BUDGET


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (
            "claude-code/sigkill-mid-tool",
            ["time.sleep(60)'`: no result", "Wire checkout endpoint; Write tests", "changed: `PLAN.md`"],
        ),
        ("claude-code/tui-interrupted", ["time.sleep(60)'`: interrupted"]),
        (
            "claude-code/2.0.76-tui-limit-5h",
            ["Current request: Add coupon support", "first:\n  - continue", "to-dos: Wire checkout"],
        ),
        (
            "codex/killed",
            ["`sleep 60`: no result", "to-dos: Add coupon validation; Write tests", "HEAD `fac546e99382`"],
        ),
        ("codex/interrupted", ["`sleep 60`: interrupted"]),
        ("codex/code-mode-limit", ["Files changed: `coupon.py`"]),
        ("codex/code-mode-plan", ["to-dos: Add coupon validation; Write tests"]),
    ],
)
def test_the_brief_of_a_real_session(home, case, expected):
    brief = api.show(home.load_case(case)["session_id"], env=home.env)["brief"]
    assert [words for words in [*expected, "- Hand over", "- Resume", "Transcript"] if words not in brief] == []
    assert ("Verify before repeating" in brief) == (
        case.split("/")[1] in ("sigkill-mid-tool", "tui-interrupted", "killed", "interrupted")
    )


def test_outside_writes_come_first_and_the_brief_serves_on_another_machine(home, machine):
    project = home.repository("shop")
    timed_out = tool_result(id="1", content="Command timed out after 2m. OUTPUT-OF-A-TOOL")
    timed_out["message"]["content"][0]["is_error"] = True
    home.claude(
        prompt(cwd=str(project)),
        tool_call(id="1", command="npm publish --token hunter2hunter2"),
        timed_out,
        tool_call(id="2", command="git push"),
        tool_call(id="3", command="git push"),
        tool_result(id="3", content="timed out is only something that the command printed"),
        tool_call(id="4", command="pytest -q"),
        tool_result(id="4"),
        tool_call("Edit", id="5", file_path=str(project / "cart.py"), new_string="CONTENT-OF-A-FILE"),
        limit(cwd=str(project)),
    )
    home.listing()
    desktop = machine("desktop")
    desktop.publish(home.committed("claude-code"))
    brief = api.show(SESSION, env=desktop.env)["brief"]
    doubts = brief.split("## ")[1].splitlines()[2:-1]
    assert [line.split("`")[1] for line in doubts] == ["npm publish --token [redacted]", f"Edit {project / 'cart.py'}"]
    assert "timed out. It writes outside" in doubts[0]
    assert ("`pytest -q`" in brief, home.git("rev-parse", "HEAD", cwd=project)[:12] in brief) == (True, True)
    assert not [words for words in ("OUTPUT-OF", "CONTENT-OF", "hunter2") if words in home.git("log", "-p")]
    task = api.take(SESSION, actor="human", env=desktop.env)["task"]
    assert refusal(api.task_done, task, actor="human", env=desktop.env) == "EFFECT_UNKNOWN"
    api.task_effect(task, "call-1", "not_done", actor="human", env=desktop.env)
    assert "npm publish" not in api.show(task, env=desktop.env)["brief"]


def test_a_codex_command_that_outlasted_its_call_is_in_doubt_until_it_completes(home):
    def command(id, text):
        call = rollout(
            "response_item",
            -40,
            type="function_call",
            name="exec_command",
            call_id=id,
            arguments=json.dumps({"cmd": text}),
        )
        return call, rollout(
            "response_item",
            -40,
            type="function_call_output",
            call_id=id,
            output="Process running with session ID 1\nOutput:\n",
        )

    finished = event("item_completed", -39, item={"type": "CommandExecution", "id": "2", "exit_code": 0})
    home.codex(*turn(), *command("1", "./deploy.sh"), *command("2", "make"), finished, failed())
    assert home.sessions()[0]["work"]["unverified"] == [
        {"call": "./deploy.sh", "doubt": "still running", "outside": True}
    ]


def test_the_brief_stays_within_its_budget(home):
    many = [f"A fairly long description of item number {number}" for number in range(50)]
    calls = [{"call": text, "doubt": "no result", "outside": False} for text in many]
    work = {"goal": "g" * 4000, "latest_request": "r" * 4000, "todos": many, "files_changed": many, "unverified": calls}
    home.publish(snapshot(session(work=work, clues={"specs": many})))
    assert len(api.show("s1", env=home.env)["brief"]) <= BUDGET
