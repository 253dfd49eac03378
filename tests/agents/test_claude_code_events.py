"""Claude Code's conversations, read whole."""

import json

import pytest
from support import OTHER, SESSION, claude_record, limit, prompt, reply, tool_call, tool_result

from handoff.agents import whole_file
from handoff.agents.claude_code import history
from handoff.agents.claude_code.events import read_events
from handoff.formats.conversation import Request
from handoff.home.config import Config
from handoff.operations.scan.conversation import digest_of
from handoff.operations.scan.observation import look


def linked(*records, parent=None):
    """Makes each record that has an id the child of the one before."""
    for record in records:
        if "uuid" in record:
            record.setdefault("parentUuid", parent)
            parent = record["uuid"]
    return records


def digest(home, *records):
    home.claude(*records)
    return digest_of(look(Config(home.env)), "claude-code", SESSION)


def requests(home, *records):
    return [asked["text"] for asked in digest(home, *linked(*records, reply()))["requests"]]


def command(name, arguments=""):
    return prompt(f"<command-name>/{name}</command-name>\n<command-args>{arguments}</command-args>")


def queue(operation, content=None):
    return {"type": "queue-operation", "operation": operation, "content": content}


def refusal(text, id="call-1"):
    block = {"type": "tool_result", "tool_use_id": id, "is_error": True, "content": text}
    return claude_record("user", -49, [block])


def test_rewound_turns_are_left_out(home):
    kept = reply()
    dead = prompt("Drop the table"), tool_call(command="psql -c drop"), prompt("And the backups"), reply()
    again = prompt("Keep the table", parentUuid=kept["uuid"])
    found = digest(home, *linked(prompt(), kept, *dead, again, reply()))
    assert ([asked["text"] for asked in found["requests"]], found["doubts"]) == (["Add coupons", "Keep the table"], [])


def test_a_new_root_replaces_the_first_prompt_and_a_lost_parent_replaces_nothing(home):
    restart, orphan = prompt("Add refunds", parentUuid=None), prompt("Test them", parentUuid="never-written")
    assert requests(home, prompt(), reply(), restart, reply(), orphan) == ["Add refunds", "Test them"]


def test_a_prompt_that_follows_the_records_before_the_first_replaces_it(home):
    opening = {"type": "system", "uuid": "opening"}
    again = prompt("Add refunds", parentUuid="opening")
    assert requests(home, opening, prompt("Drop the table"), reply(), again) == ["Add refunds"]


def test_the_first_request_comes_before_the_rest_is_parsed(home, monkeypatch):
    path = home.claude(*linked(prompt(), reply(), prompt("Test them"), reply()))
    monkeypatch.setattr(history, "_life_changes", lambda _: pytest.fail("parsed whole"))
    assert next(event.text for event in read_events(str(path)) if isinstance(event, Request)) == "Add coupons"


def test_what_is_typed_in_mid_turn_counts_once_unless_it_is_taken_back(home):
    attached = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "New style"}}
    assert requests(
        home,
        prompt(),
        *(queue("enqueue", "Old style"), queue("remove"), reply()),
        *(queue("enqueue", "New style"), queue("remove"), attached, reply()),
        *(queue("enqueue", "Taken back"), queue("popAll")),
        *(queue("enqueue", "Next turn"), queue("dequeue"), prompt("Next turn")),
        queue("enqueue", "Never delivered"),
    ) == ["Add coupons", "Old style", "New style", "Next turn", "Never delivered"]


def test_injected_text_and_settings_are_no_request_and_no_title(home):
    records = [
        *(command("model", "opus"), prompt("<local-command-stdout>Set</local-command-stdout>")),
        *(command("goal", "tests pass"), prompt("<local-command-stdout>Set</local-command-stdout>"), reply()),
        prompt("<system_instruction>Stay here</system_instruction><ide_selection>x</ide_selection>Round down"),
        prompt("Carry on", origin={"kind": "auto-continuation"}),
        prompt("<task-notification><status>completed</status></task-notification>\nRead the output file"),
        limit(),
    ]
    assert [asked["text"] for asked in digest(home, *linked(*records))["requests"]] == [
        "/goal tests pass",
        "Round down",
    ]
    assert home.titles() == ["/goal tests pass"]


def test_a_fork_of_a_compacted_session_goes_back_to_where_it_left_its_source(home):
    last = reply()
    home.claude(*linked(prompt(), last, prompt("Only in the source"), reply()), id=OTHER)
    boundary = {"type": "system", "uuid": "b", "logicalParentUuid": last["uuid"], "sessionId": OTHER}
    found = digest(
        home, *linked(boundary, prompt("So far: coupons", isCompactSummary=True), prompt("Test it"), reply())
    )
    assert [asked["text"] for asked in found["requests"]] == ["Add coupons", "Test it"]
    assert found["summary"] == "So far: coupons"


@pytest.mark.parametrize(
    ("status", "doubts"), [(None, ["still running"]), ("completed", []), ("killed", ["interrupted"])]
)
def test_a_command_in_the_background_is_in_doubt_until_it_ends(home, status, doubts):
    started = tool_call(command="./deploy.sh"), tool_result(toolUseResult={"backgroundTaskId": "b1"})
    notice = queue("enqueue", f"<task-notification><task-id>b1</task-id><status>{status}</status>")
    assert [doubt["outcome"] for doubt in digest(home, prompt(), *started, notice, limit())["doubts"]] == doubts


def test_plans_tasks_answers_and_refusals(home):
    found = digest(
        home,
        prompt(),
        *(tool_call("ExitPlanMode", plan="Approved"), tool_result()),
        *(tool_call("ExitPlanMode", plan="Rejected"), refusal("The user doesn't want to. the user said:\nToo big")),
        *(tool_call("AskUserQuestion"), tool_result(toolUseResult={"answers": {"Which way?": "Down"}})),
        *(
            tool_call("TaskCreate", subject="Parse"),
            tool_result(),
            tool_call("TaskCreate", subject="Test"),
            tool_result(),
        ),
        *(tool_call("TaskUpdate", taskId="1", status="completed"), tool_result()),
        limit(),
    )
    assert (found["plan"], found["todos"], found["todos_done"]) == ("Approved", ["Test"], ["Parse"])
    asides = [(asked["after"], asked["text"]) for asked in found["requests"] if asked["aside"]]
    assert asides == [("Refused: a plan", "Too big"), ("Which way?", "Down")]


def test_a_result_too_long_to_hold_still_answers_its_call(home, monkeypatch):
    monkeypatch.setattr(whole_file, "MAX_LINE", 1 << 20)
    huge = json.dumps(tool_result(content='ok "é" \\ plain text\n' * 100_000 + "3 passed")).encode() + b"\n"
    found = digest(home, prompt(), tool_call(command="pytest"), huge, b"{damaged\n", limit())
    assert (found["doubts"], found["check"]["output"][-8:]) == ([], "3 passed")
