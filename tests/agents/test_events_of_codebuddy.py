import json

import pytest
from conversations import events_of, events_of_case, only, outcomes, paths, texts
from support import SESSION, seconds

from handoff.formats.conversation import Folder, Goal, Reply, Request, Summary, Todos

ASKED = "Add coupon support to the checkout endpoint. Write a plan first."
POLLED = "Shell ID: t1\nCommand: make\nStatus: completed\nDuration: 2s"
IN_BACKGROUND = "Command: make\nStatus: Running in background with task_id: t1"


def read(home, *records):
    """Unless it says otherwise, each record follows the one before. Its id is its number."""
    usual = ({"id": str(n), "parentId": str(n - 1) if n else None, "cwd": "/work/shop"} for n in range(len(records)))
    lines = [{**fields, "timestamp": seconds(-50) * 1000, **own} for fields, own in zip(usual, records, strict=True)]
    home.write(f".codebuddy/projects/work-shop/{SESSION}.jsonl", lines, -30)
    return events_of(home, "codebuddy", SESSION)


def user(text, **fields):
    return {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}], **fields}


def model(text, **fields):
    return {**user(text, **fields), "role": "assistant"}


def call(id="c", name="Bash", **arguments):
    return {"type": "function_call", "callId": id, "name": name, "arguments": json.dumps(arguments)}


def result(text, id="c", **raw):
    details = {"toolResult": {"rawResponse": raw}}
    return {"type": "function_call_result", "callId": id, "output": {"text": text}, "providerData": details}


def test_a_real_session_with_tasks(home):
    events = events_of_case(home, "codebuddy/open-tasks")
    assert only(Todos, events)[-1] == Todos(("Wire checkout endpoint", "Write tests"), ("Add coupon model",))
    assert paths(events) == ["/home/dev/work/shop-api/PLAN.md"]
    assert outcomes(events)[-1] == ("git status --short", "ok")


def test_a_real_session_that_was_resumed_from_another_folder(home):
    events = events_of_case(home, "codebuddy/limit-resumed-elsewhere")
    assert texts(Request, events) == [ASKED, "continue"]
    assert texts(Reply, events) == ["Coupons are implemented and the tests pass."]
    assert only(Folder, events) == [Folder("/home/dev/work/shop-api"), Folder("/home/dev/work")]


def test_workbuddy_is_read_alike(home):
    assert outcomes(events_of_case(home, "workbuddy/6004")) == [("npm test", "ok")]


def test_only_the_living_branch_is_read_through_a_compaction_and_a_lost_line(home):
    events = read(
        home,
        user("Rewound first request"),
        user("A", parentId=None),
        model("Did A"),
        user("Rewound"),
        call(command="make"),
        result("", exitCode=0),
        user("B", parentId="2"),
        user("<summary>Half done</summary>", parentId=None, logicalParentId="6", providerData={"isSummary": True}),
        user("C", parentId="lost"),
    )
    assert [event[0] for event in events[1:]] == ["A", "Did A", "B", "Half done", "C"]
    assert texts(Summary, events) == ["Half done"]


def test_only_what_was_typed_is_a_request(home):
    command = (
        "<command-message>fix</command-message> <command-name>/fix</command-name> <command-args>cart</command-args>"
    )
    events = read(
        home,
        user(f"{command}\nThe skill's body"),
        user("Continue from the summary", providerData={"isCompactInternal": True}),
        user("A scheduled prompt", providerData={"isMeta": True}),
        user("<system-reminder>Context</system-reminder><user_query>Not the tests</user_query>"),
    )
    assert texts(Request, events) == ["/fix cart", "Not the tests"]
    assert home.titles() == ["/fix cart"]


@pytest.mark.parametrize(
    ("records", "outcome"),
    [
        ([], None),
        ([result("", exitCode=1)], "failed"),
        ([result("", exitCode=None, interrupted=True)], "interrupted"),
        ([result("The user doesn't want to proceed with this tool use.")], "refused"),
        ([result(IN_BACKGROUND)], "still running"),
        ([result(IN_BACKGROUND), call("p", "TaskOutput"), result(POLLED, "p")], "ok"),
        (
            [result(IN_BACKGROUND), user("<task-notification>\n<task-id>t1</task-id>\n<status>failed</status>")],
            "failed",
        ),
    ],
)
def test_how_a_command_ended(home, records, outcome):
    assert outcomes(read(home, user("A"), call(command="make"), *records)) == [("make", outcome)]


def test_answers_to_its_questions_are_kept(home):
    asked = call(name="AskUserQuestion", questions=[{"question": "Which currency?"}, {"question": "Round?"}])
    events = read(home, user("A"), asked, result(" · Which currency? → Euro\n · Round? → Down, always"))
    assert [said[:2] for said in only(Request, events)[1:]] == [("Euro", "Which currency?"), ("Down, always", "Round?")]


@pytest.mark.parametrize("end", [{"type": "goal-result"}, {"type": "session-meta", "meta": {"activeGoal": None}}])
def test_a_goal_ends_when_it_is_met_or_cleared(home, end):
    goal = {"type": "session-meta", "parentId": None, "meta": {"activeGoal": {"condition": "Tests pass"}}}
    events = read(home, user("A"), goal, model("Done", parentId="0"), {**end, "parentId": None})
    assert (texts(Goal, events), texts(Reply, events)) == (["Tests pass", ""], ["Done"])
