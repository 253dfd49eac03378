import json

import pytest
import zstandard
from conversations import events_of, events_of_case, only, outcomes, paths, texts
from support import OTHER, SESSION, answer, event, failed, rollout, turn

from handoff.agents.jsonl import MAX_LINE
from handoff.formats.conversation import Folder, Goal, Plan, Reply, Request, Summary, Todos, ToolCall, ToolResult

ASKED = "Add coupon validation to the checkout endpoint"
WRITE = r"printf '# Plan\n- [x] read code\n- [ ] validate coupons\n' > PLAN.md"
PATCH = "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n+git push\n*** Delete File: c.py\n*** End Patch"


def read(home, *records):
    home.codex(*records, failed())
    return events_of(home, "codex", SESSION)


def call(id="1", name="exec_command", **arguments):
    return rollout("response_item", -50, type="function_call", name=name, call_id=id, arguments=json.dumps(arguments))


def script(source, id="1"):
    return rollout("response_item", -50, type="custom_tool_call", name="exec", call_id=id, input=source)


def output(text, id="1"):
    return rollout("response_item", -50, type="function_call_output", call_id=id, output=text)


def status(line, id="1", printed=""):
    return output(f"{line}\nWall time: 1.0 seconds\nOutput:\n{printed}", id)


def rollback(turns):
    return event("thread_rolled_back", -50, num_turns=turns)


@pytest.mark.parametrize(("case", "outcome"), [("interrupted", "interrupted"), ("killed", None)])
def test_a_real_thread_that_was_cut_short(home, case, outcome):
    events = events_of_case(home, f"codex/{case}")
    assert (events[0], events[1].text) == (Folder("/home/dev/work/shop-api"), ASKED)
    assert only(Todos, events) == [Todos(("Add coupon validation", "Write tests"), ("Read the checkout code",))]
    assert outcomes(events) == [(WRITE, "ok"), ("sleep 60", outcome)]


def test_a_real_script_gives_each_call_once(home):
    events = events_of_case(home, "codex/code-mode-limit")
    assert outcomes(events) == [(WRITE, "ok"), ("apply_patch /home/dev/work/shop-api/coupon.py", "ok")]


def test_a_real_fork_begins_with_its_parent(home):
    home.load_case("codex/forked")
    events = events_of(home, "codex", "01a2ad05-cc59-7bb3-8765-9eac062e6195")
    assert texts(Request, events) == [ASKED, "continue"]
    assert texts(Reply, events) == ["Done. Coupon validation is in place."]


def test_only_the_start_of_an_archived_and_packed_parent_is_inherited(home):
    records = [{"ordinal": number, **record} for number, record in enumerate([*turn("Kept"), *turn("Later")])]
    packed = zstandard.compress("".join(json.dumps(record) + "\n" for record in records).encode())
    (folder := home.path / ".codex/archived_sessions").mkdir(parents=True)
    (folder / f"rollout-2026-12-25T09-00-00-{OTHER}.jsonl.zst").write_bytes(packed)
    home.codex(*turn("Own"), meta={"history_base": {"thread_id": OTHER, "end_ordinal_exclusive": 2}})
    assert texts(Request, events_of(home, "codex", SESSION)) == ["Kept", "Own"]


def test_what_was_rolled_back_is_neither_an_event_nor_the_title(home):
    undone = (*turn("B"), call(cmd="make"), *turn("C"), rollback(1), *turn("D"), *answer(), rollback(2))
    events = read(home, *turn("Drop it"), rollback(5), *turn("A"), *undone, *turn("E"), rollback(0))
    assert [event[0] for event in events] == ["/work/shop", "A", "E"]
    (session,) = home.sessions()
    assert (session["title"], session["work"]["goal"], session["work"]["latest_request"]) == ("A", "A", "E")


@pytest.mark.parametrize(
    "wrapper",
    [
        "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\n",
        "# Files mentioned by the user:\n\n## a.png: /tmp/a.png\n\n## My request:\n",
        "<system_instruction>\nKeep to this folder.\n</system_instruction>\n\n",
    ],
)
def test_a_wrapper_is_neither_the_request_nor_the_title(home, wrapper):
    assert texts(Request, read(home, *turn(f"{wrapper}Fix <b>this</b>"))) == ["Fix <b>this</b>"]
    assert home.titles() == ["Fix <b>this</b>"]


@pytest.mark.parametrize(
    ("records", "outcome"),
    [
        ([status("Process exited with code 0", printed="Process exited with code 1")], "ok"),
        ([status("Process exited with code 2")], "failed"),
        ([status("Exit code: 124")], "timed out"),
        ([output('{"output":"no","metadata":{"exit_code":1}}')], "failed"),
        ([output("exec command rejected by user")], "refused"),
        ([output("aborted by user after 3.0s")], "interrupted"),
        ([event("exec_command_end", -50, call_id="1", exit_code=-1, status="declined")], "refused"),
        ([status("Process running with session ID 7")], "still running"),
        ([event("exec_command_end", -50, call_id="1", exit_code=0), status("Process running with session ID 7")], "ok"),
    ],
)
def test_how_a_command_ended(home, records, outcome):
    assert outcomes(read(home, *turn(), call(cmd="make"), *records)) == [("make", outcome)]


def test_a_poll_settles_the_command_that_it_asks_about(home):
    started = call(cmd="make"), status("Process running with session ID 7")
    first = call("2", "write_stdin", session_id=7), status("Process running with session ID 7", "2")
    second = call("3", "write_stdin", session_id=7), status("Process exited with code 1", "3", "2 failed")
    assert read(home, *turn(), *started, *first, *second)[-1] == ToolResult("1", "failed", "2 failed")


@pytest.mark.parametrize(
    ("command", "rest"),
    [
        (["apply_patch", PATCH], []),
        (["bash", "-lc", f"apply_patch <<'EOF'\n{PATCH}\nEOF\n"], []),
        (["bash", "-lc", f"cd . && apply_patch <<'EOF'\n{PATCH}\nEOF\nmake"], [("make", "ok")]),
    ],
)
def test_a_patch_through_the_shell_is_an_edit(home, command, rest):
    events = read(home, *turn(), call(name="shell", command=command, workdir="src"), status("Exit code: 0"))
    assert paths(events) == ["/work/shop/src/a.py", "/work/shop/src/b.py", "/work/shop/src/c.py"]
    assert outcomes(events)[1:] == rest


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([], ("make", None)),
        ([status("Script completed", printed='{"chunk_id":"a","exit_code":2,"output":""}')], ("make", "failed")),
        ([status("Script completed", printed='{"chunk_id":"a","session_id":7}')], ("make", "still running")),
        ([status("Script completed")], ("exec make", "ok")),
        (
            [
                status("Script running with cell ID 4"),
                call("2", "wait", cell_id="4"),
                event("item_completed", -50, item={"type": "CommandExecution", "command": ["make"], "exit_code": 1}),
                status("Script completed", "2"),
            ],
            ("make", "failed"),
        ),
    ],
)
def test_a_command_in_a_script(home, records, expected):
    source = """text("cmd: 'not this'"); text(await tools.exec_command({"cmd": 'make'}))"""
    assert outcomes(read(home, *turn(), script(source), *records)) == [expected]


def test_plans_summaries_and_moves(home):
    events = read(
        home,
        script("await tools.update_plan({plan: [{step: 'Test', status: 'pending'}]})"),
        event("item_completed", -50, item={"type": "Plan", "text": "1. Test"}),
        rollout("compacted", -50, message=""),
        rollout("compacted", -50, message="Another language model started to solve this problem and so on:\nHalf done"),
        rollout("turn_context", -50, cwd="/work/tree"),
    )
    assert [type(event) for event in events] == [Folder, ToolCall, Todos, Plan, Summary, Folder]
    assert [event[0] for event in events[2:]] == [("Test",), "1. Test", "Half done", "/work/tree"]


def test_a_damaged_line_costs_only_itself_and_a_huge_one_only_its_middle(home):
    path = home.codex(*turn("First"))
    with path.open("a") as file:
        file.write('{"type":"event_msg","payload":{"type":"user_message","mess\n[]\n')
        file.writelines(json.dumps(record) + "\n" for record in (call(cmd="x" * MAX_LINE), *turn("Second")))
    events = events_of(home, "codex", SESSION)
    [huge] = only(ToolCall, events)
    assert texts(Request, events) == ["First", "Second"]
    assert set(huge.text) == {"x", "…"} and len(huge.text) < MAX_LINE // 8


def test_a_goal_that_the_model_sets_is_no_request(home):
    updates = (
        event("thread_goal_updated", -50, goal={"objective": "Ship", "status": s}) for s in ("active", "complete")
    )
    events = read(home, *turn("A"), *updates)
    assert (texts(Request, events), texts(Goal, events)) == (["A"], ["Ship", ""])


def test_a_script_has_its_source_and_all_that_it_printed(home):
    source = "text(await tools.read_mcp_resource({uri: 'ticket://12'}))"
    events = read(home, script(source), status("Script completed", printed="Coupons expire"))
    assert events[1:] == [
        ToolCall("1", "harmless", "exec", (), "exec", {"input": source}),
        ToolResult("1", "ok", "Coupons expire"),
    ]
