import pytest
from conversations import events_of, events_of_case, only, outcomes, paths, texts
from support import SESSION, at

from handoff.formats.conversation import Folder, Picture, Plan, Reply, Request, Summary, Todos

CHATS = ".gemini/tmp/shop/chats"


def read(home, *records):
    home.write(".gemini/tmp/shop/.project_root", "/work/shop")
    home.write(f"{CHATS}/session-2026-12-25T10-00-{SESSION[:8]}.jsonl", [{"sessionId": SESSION}, *records], -30)
    return events_of(home, "gemini", SESSION)


def user(id, text, **fields):
    return {"id": id, "timestamp": at(-50), "type": "user", "content": [{"text": text}], **fields}


def model(id, content="", **fields):
    return {"id": id, "timestamp": at(-50), "type": "gemini", "content": content, **fields}


def tool(name, output, status="success", **arguments):
    result = [{"functionResponse": {"response": {"output": output}}}]
    return model("m", toolCalls=[{"id": "1", "name": name, "args": arguments, "status": status, "result": result}])


def test_a_real_chat_that_was_killed(home):
    events = events_of_case(home, "gemini/killed")
    assert events[0] == Folder("/home/dev/work/shop-api")
    assert events[1].text == "Add coupon validation to the checkout endpoint"
    assert only(Todos, events) == [Todos(("Add coupon validation", "Write tests"), ("Read the checkout code",))]
    assert [outcome for _, outcome in outcomes(events)] == ["ok", None]


def test_a_rewound_turn_is_left_out_unless_it_is_the_one_that_failed(home):
    rewound = user("1", "Drop it"), model("2", "Sure?"), {"$rewindTo": "1"}
    events = read(home, *rewound, user("3", "A"), model("4", "Done"), user("5", "B"), {"$rewindTo": "5"})
    assert (texts(Request, events), texts(Reply, events)) == (["A", "B"], ["Done"])


def test_a_rewound_request_is_not_the_title(home):
    read(home, user("1", "Drop it"), model("2", "Sure?"), {"$rewindTo": "1"}, user("3", "Add coupons"))
    assert home.titles() == ["Add coupons"]


@pytest.mark.parametrize("as_patch", [True, False])
def test_a_compaction_loses_nothing_and_repeats_nothing(home, as_patch):
    before = user("1", "A"), model("2", "Did A"), user("3", "B"), model("4", "Did B")
    kept = [user("5", "<state_snapshot>Half done</state_snapshot>"), user("6", "B"), model("7", [{"text": "Did B"}])]
    change = [*kept, {"$patch": {"removeIds": ["1", "2", "3", "4"]}}] if as_patch else [{"$set": {"messages": kept}}]
    events = read(home, *before, *change, user("8", "C"))
    assert [event[0] for event in events[1:]] == ["A", "Did A", "B", "Did B", "Half done", "C"]
    assert texts(Summary, events) == ["Half done"]


def test_a_request_that_the_client_removes_on_resuming_stays(home):
    assert texts(Request, read(home, user("1", "A"), {"$patch": {"removeIds": ["1"]}}, user("2", "B"))) == ["A", "B"]


def test_an_older_file_of_the_session_comes_first(home):
    document = {"sessionId": SESSION, "messages": [{"id": "1", "type": "user", "content": "A"}]}
    home.write(f"{CHATS}/session-2026-12-24T10-00-{SESSION[:8]}.json", [document])
    assert texts(Request, read(home, user("2", "B"))) == ["A", "B"]


def test_only_what_was_typed_is_a_request(home):
    events = read(
        home,
        user("1", "Here is the user's editor context as a JSON object."),
        user("2", "The command's long prompt", displayContent=[{"text": "/review cart"}]),
        user("3", "System: Please continue."),
        user("loop", "System: Potential loop detected. Details: Repeating content."),
        user("4", "User steering update:\n<user_input>\nNot the tests\n</user_input>\nRe-evaluate the plan."),
    )
    assert texts(Request, events) == ["/review cart", "Not the tests"]
    assert home.titles() == ["/review cart"]


@pytest.mark.parametrize(
    ("status", "output", "outcome"),
    [
        ("success", "Output: Exit Code: 1\nfine\nProcess Group PGID: 9", "ok"),
        (
            "success",
            "<untrusted_context>\nOutput: no\nExit Code: 1\nProcess Group PGID: 9\n</untrusted_context>",
            "failed",
        ),
        ("success", "Output: a\nExit Code: 0\nSignal: 0\nBackground PIDs: (none)\nProcess Group PGID: 9", "ok"),
        ("success", "Command was automatically cancelled because it exceeded the timeout", "timed out"),
        ("success", "Command moved to background (PID: 9).", "still running"),
        ("cancelled", "[Operation Cancelled] Reason: User denied execution.", "refused"),
        ("cancelled", "[Operation Cancelled] Reason: User cancelled the operation.", "interrupted"),
    ],
)
def test_how_a_command_ended(home, status, output, outcome):
    assert outcomes(read(home, tool("run_shell_command", output, status, command="make"))) == [("make", outcome)]


def test_an_edit_has_its_absolute_path(home):
    assert paths(read(home, tool("replace", "", file_path="src/a.py"))) == ["/work/shop/src/a.py"]


def test_an_approved_plan_is_read_from_its_file(home):
    plan = home.write(".gemini/tmp/shop/plans/coupons.md", "1. Test")
    events = read(home, tool("exit_plan_mode", f"The approved implementation plan is stored at: {plan}\nFollow it."))
    assert texts(Plan, events) == ["1. Test"]


def test_a_picture_counts_only_if_the_person_attached_it(home):
    def inline(kind, data):
        return {"inlineData": {"mimeType": kind, "data": data}}

    attached = user(
        "1", "", content=[{"text": "Like this"}, inline("image/png", "AAAA"), inline("application/pdf", "BB")]
    )
    fetched = user("2", "", content=[{"functionResponse": {}}, inline("image/png", "CCCC")])
    assert only(Picture, read(home, attached, fetched)) == [Picture("image/png", "AAAA")]
