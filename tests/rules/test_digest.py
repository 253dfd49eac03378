"""The fold from events to a digest, which is the same for every agent."""

import json
import tracemalloc

import pytest

from handoff.base.commands import is_test_or_build, writes_outside
from handoff.formats.conversation import Reply, Request, Summary, ToolCall, ToolResult
from handoff.rules.digest import fold, published_work
from handoff.rules.prompts import launch_prompt

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def ran(command, outcome="ok", output="", id=None):
    return [ToolCall(id or command, "shell", command), ToolResult(id or command, outcome, output)]


def edited(path, outcome="ok"):
    return [ToolCall(path, "edit", f"Edit {path}", (path,), "Edit"), ToolResult(path, outcome)]


def busy(calls):
    return [event for number in range(calls) for event in ran(f"ls {number}")]


def doubts(*events):
    return [(doubt["call"], doubt["outcome"]) for doubt in fold(events)["doubts"]]


def test_the_published_work_has_no_reply_and_nothing_from_a_tools_result():
    digest = fold(
        [
            Request("Add coupons"),
            *edited("/p/a.py"),
            *edited("/p/never.py", "refused"),
            *edited("/p/missed.py", "failed"),
            *ran("pytest -q", "failed", "PRIVATE output"),
            Summary("PRIVATE summary"),
            Reply("PRIVATE: shall I round down?"),
            Request("yes"),
            Request("PRIVATE choice", about="PRIVATE question"),
            *edited("/p/b.py"),
            ToolCall("last", "shell", "git push"),
        ]
    )
    assert published_work(digest) == {
        "goal": "Add coupons",
        "latest_request": "yes",
        "todos": [],
        "files_changed": ["/p/b.py", "/p/a.py"],
        "unverified": [{"call": "git push", "doubt": "no result", "outside": True}],
        "check": "pytest -q",
    }
    assert digest["requests"][1]["after"] == "PRIVATE: shall I round down?"
    assert digest["check"] == {
        "call": "pytest -q",
        "outcome": "failed",
        "output": "PRIVATE output",
        "edited_since": True,
    }


def test_an_outside_write_stays_in_doubt_until_it_ends_or_is_run_again():
    start = [*ran("./deploy.sh", "still running", id="1"), *ran("sleep 9", "timed out"), *busy(600)]
    assert doubts(*start) == [("./deploy.sh", "still running")]
    assert doubts(*start, *ran("./deploy.sh", "refused")) == [("./deploy.sh", "still running")]
    assert doubts(*start, *ran("./deploy.sh")) == doubts(*start, ToolResult("1", "ok")) == []


def test_calls_that_share_an_id_each_get_their_result():
    first, second = ran("git push", id="0"), ran("npm publish", "timed out", id="0")
    assert doubts(first[0], second[0], first[1], second[1]) == [("npm publish", "timed out")]


def test_a_digest_is_bounded_and_counts_what_it_leaves_out():
    turns = ([Request(f"{n} " + "word " * 60), *edited(f"/p/{n}.py"), *ran(f"git push r{n}")] for n in range(1200))
    digest = fold(event for turn in turns for event in turn)
    assert len(json.dumps(digest)) < 150_000
    assert [digest["requests"][n]["text"].split()[0] for n in (0, -1)] == ["0", "1199"]
    for name in "requests", "files", "outside_writes":
        assert len(digest[name]) + digest[f"{name}_left_out"] == 1200


@pytest.mark.parametrize("filler", [370, 970, 1300, 1470, 2640])
def test_no_cut_leaves_part_of_a_secret(filler):
    text = f"{'x ' * (filler // 2)}{TOKEN} {'y ' * 4000}{TOKEN}{' z' * (filler // 2)}"
    digest = fold([Reply(text), Request(text), Summary(text), *ran(f"pytest {text}", "timed out", text)])
    assert not [part for part in (TOKEN[:8], TOKEN[-6:]) if part in json.dumps(digest)]


@pytest.mark.parametrize(
    ("command", "outside"),
    [
        ("gh api repos/a/b/releases/latest", False),
        ("gh api -X GET search/issues -f q=push", False),
        ("gh api graphql -f query='query { viewer { login } }'", False),
        ("gh api graphql -f query='mutation { resolve }'", True),
        ("gh api repos/a/b/issues/7/comments \\\n  -f body=Ready", True),
        ("gh api --method=DELETE repos/a/b/labels/old", True),
        ("grep -rn 'push; deploy' src | head", False),
        ('git commit -m "$(cat <<\'EOF\'\nMend the "push"\nEOF\n)"', False),
        ("git commit -m 'Mend it' && git push", True),
        ("echo $(./deploy.sh)", True),
        ("cat dump.sql | psql shop", True),
        ("bash -c 'cd app; npm publish'", True),
    ],
)
def test_which_commands_write_outside(command, outside):
    assert writes_outside(command) == outside


@pytest.mark.parametrize(
    ("command", "passed"),
    [("pytest -q 2>&1 | tail", False), ("npm test || true", False), ("cd a; go test ./... && echo fine", True)],
)
def test_a_test_whose_status_is_hidden_is_not_said_to_have_passed(command, passed):
    assert (fold(ran(command))["check"]["outcome"] == "ok") == passed


def test_a_greeting_is_no_goal():
    assert published_work(fold([Request("hi"), Request("Add coupons"), Request("go on")]))["goal"] == "Add coupons"


def test_a_result_may_be_written_before_its_call():
    assert doubts(*reversed(ran("git push"))) == []


def test_a_test_that_is_only_mentioned_is_no_check():
    commands = ["cd app && go build ./...", "git commit -m 'Make npm test pass'", "grep pytest setup.cfg"]
    assert list(map(is_test_or_build, commands)) == [True, False, False]


@pytest.mark.parametrize(
    ("command", "in_doubt"),
    [
        ("handoff hand-back --note 'push it; then deploy'", False),
        ("cd shop && uv run handoff task run report upload -- scp a b: 2>&1 | tail", False),
        ("git push && handoff hand-back", True),
        ("./handoff-deploy.sh", True),
    ],
)
def test_a_call_to_handoff_is_no_doubt(command, in_doubt):
    assert bool(fold([ToolCall("1", "shell", command)])["doubts"]) == in_doubt


def test_the_launch_prompt_is_no_request():
    ours = launch_prompt({"task": "coupons", "epoch": 2, "brief": "# Add coupons"}).text
    assert [asked["text"] for asked in fold([Request(ours), Request("Never stack")])["requests"]] == ["Never stack"]


def test_an_outside_write_that_is_left_in_doubt_again_is_a_further_attempt():
    push = [ToolCall(id, "shell", "git push") for id in "123"]
    assert [doubt["attempt"] for doubt in fold([*push[:2], ToolResult("2", "ok"), push[2]])["doubts"]] == [2]


def test_whole_arguments_and_outputs_are_not_held():
    def events():
        for number in range(40):
            yield ToolCall(str(number), "shell", "make", (), "Bash", {"input": str(number) * 500_000})
            yield ToolResult(str(number), "ok", str(number) * 500_000)
            yield ToolResult("of no call", "ok", str(number) * 500_000)

    tracemalloc.start()
    fold(events())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8_000_000
