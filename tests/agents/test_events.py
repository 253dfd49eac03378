"""What holds for the events of every agent, on files that the real clients wrote."""

import json
import sqlite3
from contextlib import closing

import pytest
from conversations import event_readers, events_of, events_of_case, only, texts
from support import CASES

from handoff.formats.conversation import Goal, Picture, Reply, Request, Skill, ToolCall, ToolResult
from handoff.rules.digest import fold, published_work

AGENTS = sorted(path.name for path in CASES.iterdir() if path.is_dir())
PROJECT = "/home/dev/work/shop-api"
PNG = "iVBORw0KGgoAAAANSUhEUgAAABAAAAAQCAIAAACQkWg2AAAAF0lEQVR4nGP4z8BAEiJN9aiGUQ1DSgMAkPn/Afnh+ngAAAAASUVORK5CYII="
OUTPUT = "The first line\n" + "and one more\n" * 30_000 + "and the last"


def reordered(text):
    """Returns the same JSON with its keys in reverse and with other spacing. Damaged text stays as it is."""
    try:
        value = json.loads(text, object_pairs_hook=lambda pairs: dict(reversed(pairs)))
    except ValueError:
        return text
    return " " + json.dumps(value, separators=(" , ", " : "))


def rewrite(home, change):
    """Passes the text of every record in the home through `change`."""
    for path in home.path.rglob("*.jsonl"):
        lines = path.read_text("utf-8", "surrogateescape").split("\n")
        path.write_text("\n".join(map(change, lines)), "utf-8", "surrogateescape")
    for path in home.path.rglob("*.json"):
        path.write_text(change(path.read_text("utf-8")), "utf-8")
    for path in home.path.glob(".local/share/*/*.db"):
        with closing(sqlite3.connect(path)) as database, database:
            database.create_function("change", 1, change)
            tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
            for table in tables & {"message", "part", "session_message"}:
                database.execute(f"UPDATE {table} SET data = change(data)")


@pytest.mark.parametrize("agent", AGENTS)
def test_the_order_of_keys_and_the_spacing_change_no_event(machine, agent):
    compared = 0
    for case in sorted((CASES / agent).iterdir()):
        home = machine(case.name)
        home.load_case(f"{agent}/{case.name}")
        readers = event_readers(home, agent).values()
        before = [list(read()) for read in readers]
        rewrite(home, reordered)
        assert [list(read()) for read in readers] == before, case.name
        compared += sum(map(len, before))
    assert compared


@pytest.mark.parametrize("agent", AGENTS)
def test_calls_have_their_tool_and_words_their_time(machine, agent):
    events = []
    for case in sorted((CASES / agent).iterdir())[-6:]:
        home = machine(case.name)
        home.load_case(f"{agent}/{case.name}")
        events += (event for read in event_readers(home, agent).values() for event in read())
    commands = [call for call in only(ToolCall, events) if call.kind == "shell"]
    words = only(Request | Reply, events)
    assert commands and words
    assert [said for said in words if not said.at] == []
    for call in commands:
        assert call.tool and json.dumps(call.text)[1:-1] in json.dumps(call.arguments)


@pytest.mark.parametrize(
    ("case", "output"),
    [
        ("claude-code/attached", "Launching skill: rounding"),
        ("cline/attached", "Round prices down."),
        ("codebuddy/attached", "Round prices down."),
        ("codex/attached", "Delete them"),
        ("copilot/attached", "loaded successfully"),
        ("gemini/attached", "Round prices down."),
        ("kimi/attached", "loaded inline"),
        ("opencode/attached", "User has answered"),
        ("opencode/v2-attached", "User has answered"),
        ("pi/failed-commands", "Command timed out"),
        ("qwen/attached", "Round prices down."),
    ],
)
def test_a_long_output_is_whole_and_is_not_published(home, case, output):
    expected = home.load_case(case)
    rewrite(home, lambda text: text.replace(output, json.dumps(OUTPUT)[1:-1]))
    events = events_of(home, expected["agent"], expected["session_id"])
    assert any(OUTPUT in result.output for result in only(ToolResult, events))
    assert "first line" not in str(published_work(fold(events)))


@pytest.mark.parametrize("case", ["codex/attached", "gemini/attached", "opencode/attached", "opencode/v2-attached"])
def test_an_answer_through_a_question_tool_is_kept_once_and_is_not_published(home, case):
    events = events_of_case(home, case)
    asked = [said.about for said in only(Request, events) if said.text == "Archive table"]
    assert asked == ["Where should expired coupons go?"]
    assert "Archive table" not in str(published_work(fold(events)))


def test_an_answer_to_a_script_of_codex_is_kept(home):
    answers = [said for said in only(Request, events_of_case(home, "codex/attached")) if said.about]
    assert (answers[-1].text, answers[-1].about.splitlines()[0]) == ("Delete them", "And old orders?")


@pytest.mark.parametrize(
    ("agent", "typed", "goals"),
    [
        ("claude-code", "/goal all tests pass", ["all tests pass", ""]),
        ("codebuddy", "/goal all tests pass", ["all tests pass"]),
        ("codex", "/goal all tests pass", ["all tests pass", ""]),
        ("copilot", "/goal all tests pass", ["all tests pass"]),
        ("kimi", "all tests pass", ["all tests pass"]),
        ("qwen", "/goal all tests pass", ["all tests pass"]),
    ],
)
def test_a_goal_is_the_latest_request_and_stands_until_it_is_cleared(home, agent, typed, goals):
    events = events_of_case(home, f"{agent}/attached")
    assert (texts(Request, events)[-1], texts(Goal, events)) == (typed, goals)


@pytest.mark.parametrize(
    ("case", "folder", "names"),
    [
        ("claude-code/attached", f"{PROJECT}/.claude", ["rounding", "tickets"]),
        ("cline/attached", "", ["rounding"]),
        ("codebuddy/attached", f"{PROJECT}/.codebuddy", ["rounding"]),
        ("codex/attached", f"{PROJECT}/.agents", ["tickets"]),
        ("copilot/attached", f"{PROJECT}/.github", ["rounding", "tickets"]),
        ("gemini/attached", f"{PROJECT}/.gemini", ["rounding", "tickets"]),
        ("kimi/attached", f"{PROJECT}/.kimi-code", ["rounding", "tickets"]),
        ("opencode/attached", f"{PROJECT}/.opencode", ["tickets"]),
        ("opencode/v2-attached", f"{PROJECT}/.opencode", ["rounding"]),
        ("pi/attached", "/home/dev/.pi/agent", ["tickets"]),
        ("qwen/attached", f"{PROJECT}/.qwen", ["rounding", "tickets"]),
    ],
)
def test_a_skill_has_its_name_its_file_and_its_instructions(home, case, folder, names):
    instructions = {"rounding": "Round prices down.", "tickets": "Leave the tests as they are."}
    skills = only(Skill, events_of_case(home, case))
    assert [skill.name for skill in skills] == names
    for skill in skills:
        assert skill.path == (folder and f"{folder}/skills/{skill.name}/SKILL.md")
        assert instructions[skill.name] in skill.text


@pytest.mark.parametrize(
    "case",
    [
        *(f"{agent}/attached" for agent in ("claude-code", "cline", "codex", "copilot", "opencode", "pi")),
        "opencode/v2-attached",
    ],
)
def test_a_picture_follows_its_request_with_its_bytes(home, case):
    _, request, picture, *_ = events_of_case(home, case)
    assert "Make it look like" in request.text and "<" not in request.text
    assert (type(picture), picture.media_type, picture.data) == (Picture, "image/png", PNG)


def test_a_picture_that_claude_code_read_for_an_at_sign_has_its_path(home):
    pictures = only(Picture, events_of_case(home, "claude-code/attached"))
    assert pictures[1:] == [Picture("image/png", PNG, f"{PROJECT}/shot.png")]


def test_a_picture_that_codebuddy_stored_apart_has_that_path(home):
    [picture] = only(Picture, events_of_case(home, "codebuddy/attached"))
    assert (picture.media_type, picture.data) == ("image/png", "")
    assert picture.source.startswith("/home/dev/.codebuddy/blobs/55/")


def test_what_qwen_code_expands_is_given_as_it_was_typed(home):
    events = events_of_case(home, "qwen/attached")
    assert texts(Request, events)[:2] == ["Make it look like @shot.png please", "/tickets SHOP-12"]
    assert [picture.media_type for picture in only(Picture, events)] == ["image/jpeg"]
