"""What a successor gets of a conversation, and what goes first when there is no room for all of it."""

import random

import pytest

from handoff.formats.conversation import Goal, Plan, Reply, Request, Summary, Todos, ToolCall, ToolResult
from handoff.rules.budget import fitted
from handoff.rules.conversation import Fold, for_another_machine, joined
from handoff.rules.conversation_text import conversation_text
from handoff.rules.launching import OPENING, RESUMED

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def folded(events, room=100_000, agent="first"):
    fold = Fold(agent, room)
    for _ in fold.passing(events):
        pass
    return fold.conversation()


def told(events, room=100_000):
    return conversation_text(fitted(folded(events, room), room))


def call(id, kind, tool, output, outcome="ok", **arguments):
    yield ToolCall(id, kind, arguments.get("command", tool), (), tool, arguments)
    if outcome:
        yield ToolResult(id, outcome, output)


def test_it_has_every_message_and_only_the_results_that_the_checkout_cannot_give():
    text = told(
        [
            Request(f"{OPENING}. It is task `t`. An older brief"),
            Request("Fix it.\n\n```\n# not a heading\n```"),
            *call("1", "harmless", "Read", "the file's text", file_path="cart.py"),
            *call("2", "other", "mcp__jira__issue", "the ticket's text", issue="SHOP-12", password="hunter2!"),
            *call("3", "harmless", "WebFetch", "the page's text", url="https://example.com"),
            *call("4", "shell", "Bash", "an old failure", "failed", command="pytest a"),
            *call("5", "shell", "Bash", "the last failure", "failed", command="pytest b"),
            ToolCall("7", "other", "exec cat cart.py", (), "exec_command", {"cmd": "cat cart.py"}),
            ToolResult("7", "ok", "the file's text"),
            *call("8", "harmless", "fetch_web_content", "", requests=[{"url": "https://example.org"}]),
            Request("Postgres", about="Which database?"),
            Reply(f"I found \x1b[31m{TOKEN} there."),
            *(Goal("green tests"), Plan("A plan"), Summary("A summary"), Todos(("docs",), ("code",))),
            *call("6", "shell", "Bash", "", None, command="npm publish"),
        ]
    )
    kept = ["````\nFix it.\n\n```\n# not a heading\n```\n````", "`Read cart.py`: ok", "issue=SHOP-12", "ticket's text"]
    kept += [
        "example.org",
        "page's text",
        "the last failure",
        "`Which database?`",
        "I found [redacted] there.",
        "green tests",
    ]
    kept += ["A plan", "A summary", "[x] code\n[ ] docs", "`Bash npm publish`: no result, so it may have happened"]
    assert [words for words in kept if words not in text] == []
    assert [words for words in ("older brief", "file's text", "old failure", "hunter2") if words in text] == []


def turns(count):
    yield Summary("The summary")
    for number in range(count):
        yield Request(f"request {number}.")
        yield from call(str(number), "other", "mcp__docs", f"result {number}." + " r" * 200, page=f"call {number}.")
        yield Reply(f"reply {number}." + " w" * 30)


@pytest.mark.parametrize(
    ("count", "oldest"),
    [
        (10, ["result", "call", "reply", "request"]),
        (30, ["call", "reply", "request"]),
        (50, ["reply", "request"]),
        (100, ["request"]),
    ],
)
def test_old_results_go_first_then_calls_then_narration(count, oldest):
    text = told(turns(count), 10_000)
    kinds = ["result", "call", "reply", "request"]
    assert [kind for kind in kinds if f"{kind} 1." in text] == oldest
    assert all(f"{kind} {count - 1}." in text for kind in kinds)
    assert (len(text) <= 10_000, "The summary" in text, "left out" in text) == (True, True, count > 10)


def test_the_fold_stays_small_and_counts_all_that_it_leaves_out():
    entries = folded(turns(2000), 10_000)
    assert len(entries) < 800
    kept = fitted(entries, 10_000)
    assert sum(entry.get("count", 1) for entry in kept) == 1 + 3 * 2000
    assert all(words in conversation_text(kept) for words in ("request 0.", "The summary", "result 1999."))


def test_a_very_long_stopped_turn_does_not_push_out_the_findings():
    calls = (event for number in range(900) for event in call(str(number), "shell", "Bash", "", command=f"ls {number}"))
    text = told([Request("Look"), Reply("The finding"), Request("Go on"), *calls], 10_000)
    assert ("The finding" in text, "ls 899" in text, "ls 0" in text) == (True, True, False)


def test_no_cut_leaves_a_part_of_a_secret_or_exceeds_the_room():
    rng = random.Random(1)
    for _ in range(3):
        long = " ".join(rng.choice([TOKEN, "`" * rng.randrange(9), "word"]) for _ in range(rng.randrange(300, 4000)))
        text = told([Request(long), *call("1", "other", "Task", long, prompt=long), Reply(long)], 10_000)
        assert (len(text) <= 10_000, "ghp_" in text, "a1B2" in text, "e5F6" in text) == (True, False, False, False)


def test_a_call_that_names_something_hidden_loses_its_result():
    entries = folded(call("1", "other", "mcp__files__read", "its content", path="private.txt"))
    text = conversation_text(fitted(entries, 10_000, lambda text: text.replace("private.txt", "[excluded]")))
    assert ("[excluded]" in text, "private" in text, "its content" in text) == (True, False, False)


def test_a_chain_is_in_order_and_has_each_message_once():
    before = [Request("one", at=1), Reply("two", at=2)]
    first = folded([*before, Request(RESUMED, at=7), Reply("five", at=8)])
    copy = folded([*before, Reply("three", at=3)])
    second = folded([Request(f"{OPENING}: one two three", at=4), Reply("four", at=5)], agent="second")
    chain = [(entry["agent"], entry["text"]) for entry in joined([first, copy, second])]
    assert chain == [("first", "one"), ("first", "two"), ("first", "three"), ("second", "four"), ("first", "five")]


def test_another_machine_cannot_name_a_file_an_agent_or_an_outcome():
    picture = {"kind": "picture", "agent": "x", "at": float("nan"), "text": "../../.bashrc", "data": "eA=="}
    sent = [picture, {"kind": "call", "agent": "x", "at": 1, "text": "", "outcome": "\x1b[2J"}]
    picture, called = for_another_machine(sent, "first")
    assert (picture, called["outcome"]) == ({"kind": "picture", "agent": "first", "at": 0, "text": ""}, "no result")
