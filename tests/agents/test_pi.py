"""pi, on files that the real client wrote."""

import json

import pytest
from conversations import events_of, events_of_case, outcomes, paths, texts

from handoff import api
from handoff.agents import agent_named
from handoff.agents.pi.events import read_events
from handoff.agents.scan import File
from handoff.formats.conversation import Request, Summary

ASKED = "Add coupon validation to the cart"


def transcript(home):
    [path] = home.path.glob(".pi/agent/sessions/*/*.jsonl")
    return path


def append(home, parent, **message):
    """Adds a message below the entry at position `parent`."""
    entries = [json.loads(line) for line in transcript(home).read_text("utf-8").splitlines()]
    entry = {**entries[-1], "id": f"new{len(entries)}", "parentId": entries[parent]["id"], "message": message}
    with transcript(home).open("a") as file:
        print(json.dumps(entry), file=file)


def test_the_brief_has_the_request_the_plan_and_the_work(home):
    session = home.load_case("pi/usage-limit")["session_id"]
    brief = home.run("show", session).stdout
    assert [part for part in (ASKED, "coupon.py", "cart.py", "python3 -m unittest nothing") if part not in brief] == []
    assert home.verdict("pi") == ("HOLD", "usage_limit")
    assert home.json("resume", session)["command"] == ["pi", "--session", session]


def test_a_compaction_hides_nothing_before_it(home):
    events = events_of_case(home, "pi/compacted")
    assert texts(Request, events) == [ASKED, "Now add the tests, and keep the API as it is"]
    assert "the tests are still to do" in texts(Summary, events)[0]
    assert paths(events) == ["/home/dev/work/shop-api/coupon.py"]


@pytest.mark.parametrize(
    ("case", "last"),
    [
        ("failed-commands", [("sleep 20", "timed out"), ("exit 3", "failed")]),
        ("cancelled", [("git push; sleep 100", "interrupted")]),
        ("killed", [("touch ~/began; git push origin main; sleep 100", None)]),
    ],
)
def test_how_a_command_ended(home, case, last):
    assert outcomes(events_of_case(home, f"pi/{case}"))[-len(last) :] == last


def test_a_branch_that_was_left_is_left_out(home):
    session = home.load_case("pi/usage-limit")["session_id"]
    lines = transcript(home).read_text("utf-8").splitlines()
    asked = next(number for number, line in enumerate(lines) if ASKED in line)
    append(home, asked, role="user", content='<skill name="lint" location="x">\nIts body\n</skill>\n\nthe cart')
    events = events_of(home, "pi", session)
    assert (texts(Request, events), paths(events)) == ([ASKED, "/skill:lint the cart"], [])


def test_only_a_reply_ends_a_limit(home):
    home.load_case("pi/usage-limit")
    append(home, -1, role="user", content="Go on")
    append(home, -1, role="assistant", content=[], stopReason="aborted")
    assert home.verdict("pi") == ("HOLD", "usage_limit")
    append(home, -1, role="assistant", content=[{"type": "text", "text": "Usage limit reached"}], stopReason="stop")
    assert home.sessions() == []


def test_sessions_in_a_folder_that_the_user_chose_are_found(home):
    session = home.load_case("pi/usage-limit")["session_id"]
    transcript(home).parent.rename(home.path / "chats")
    home.write(".pi/agent/settings.json", '{"sessionDir": "~/chats"}')
    assert [found["id"] for found in home.sessions()] == [session]


def test_its_tools_say_what_it_was_allowed(home):
    session = home.load_case("pi/usage-limit")["session_id"]
    file = File(str(transcript(home)), 0, 0, {})
    assert agent_named("pi").permission_of(session, file) == "edit"
    append(home, -1, role="system", toolsRemoved=[{"name": name} for name in ("bash", "edit", "write")])
    assert agent_named("pi").permission_of(session, file) == "read"


def test_the_extension_goes_where_the_variable_says_and_leaves_nothing(home):
    home.env["PI_CODING_AGENT_DIR"] = str(home.path / "pi")
    home.write("pi/settings.json", "{ }")
    api.install_hooks(skill=True, env=home.env)
    assert (home.path / "pi/extensions/handoff.js").is_file() and (home.path / "pi/skills/handoff/SKILL.md").is_file()
    api.uninstall_hooks(env=home.env)
    assert [(path.name, path.read_text("utf-8")) for path in home.path.glob("pi/**/*") if path.is_file()] == [
        ("settings.json", "{ }")
    ]


def test_an_attached_file_is_no_part_of_the_request(home):
    text = '<file name="/work/notes.md">\nMy salary is <b>low</b>\n</file>\nTidy these notes'
    entry = {"type": "message", "id": "a", "parentId": None, "message": {"role": "user", "content": text}}
    assert list(read_events(str(home.write("session.jsonl", [entry])))) == [Request("Tidy these notes")]
