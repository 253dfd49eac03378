"""Grok Build and Droid, on files that the real clients wrote."""

import json

import pytest
from conversations import events_of, events_of_case, only, outcomes, texts
from support import SESSION, limit, prompt

from handoff.agents import agent_named
from handoff.agents.droid.reader import permission_of
from handoff.agents.installation import HookEntry, Installed
from handoff.formats.conversation import Reply, Request, Skill, Todos

EDITED = "/home/dev/work/shop-api/coupons.py"


def test_groks_calls_have_their_outcomes_and_its_own_prompt_is_no_request(home):
    events = events_of_case(home, "grok/finished")
    assert (texts(Request, events), texts(Reply, events)) == (["Add coupons"], ["Done."])
    assert outcomes(events) == [
        (f"write {EDITED}", "ok"),
        (f"search_replace {EDITED}", "failed"),
        ("echo a; exit 3", "failed"),
        ("sleep 0.3; echo bg", "ok"),
        ("sleep 1", "ok"),
        ("git push", "refused"),
        ("spawn_subagent Look", "ok"),
    ]
    assert only(Todos, events)[-1] == Todos(("Test it",), ("Write it",))


def test_what_grok_has_rewound_is_left_out(home):
    session = home.load_case("grok/finished")["session_id"]

    def asked(text):
        return {"sessionUpdate": "user_message_chunk", "content": {"text": text}, "_meta": {"promptIndex": 2}}

    rewind = {"sessionUpdate": "rewind_marker", "target_prompt_index": 2}
    [path] = home.path.glob(".grok/sessions/*/*/updates.jsonl")
    with path.open("a", encoding="utf-8") as file:
        for update in asked("Wrong"), rewind, asked("Wrong again"), rewind, asked("Right"):
            print(json.dumps({"params": {"update": update}}), file=file)
    assert texts(Request, events_of(home, "grok", session)) == ["Add coupons", "Right"]


def test_droids_calls_have_their_outcomes_and_its_reminders_are_no_requests(home):
    events = events_of_case(home, "droid/finished")
    assert (texts(Request, events), texts(Reply, events)) == (["Add coupons"], ["Done."])
    assert outcomes(events) == [
        (f"Create {EDITED}", "ok"),
        (f"Edit {EDITED}", "failed"),
        ("echo a; exit 3", "failed"),
        ("sleep 0.3", "still running"),
        ("sleep 3", "timed out"),
        ("Task Look", "ok"),
    ]
    assert [(skill.name, skill.text) for skill in only(Skill, events)] == [("deploy", "Ship it carefully")]


def test_a_droid_session_that_only_read_is_not_taken_to_have_edited(home):
    home.load_case("droid/bad-key")
    [path] = home.path.glob(".factory/sessions/*/*.jsonl")
    assert '"autonomyLevel": "low"' in path.with_suffix(".settings.json").read_text("utf-8")
    assert permission_of(str(path)) is None


def test_a_hook_of_claude_code_that_grok_runs_does_nothing(home):
    home.claude(prompt(), limit())
    payload = json.dumps({"session_id": "new", "cwd": "/work/shop"})
    home.env["GROK_HOOK_EVENT"] = "session_start"
    assert home.run("hook", "claude-code", "start", input=payload).stdout == ""
    assert not home.handoff.exists()

    assert home.run("hook", "grok", "start", input=payload).stdout == ""
    home.settle()
    assert [SESSION in home.run("hook", "grok", "tool", input=payload).stdout for _ in range(2)] == [True, False]


@pytest.mark.parametrize(("own", "is_off"), [({"Stop": []}, True), ({"PreCompact": []}, False)])
def test_an_event_in_droids_own_hooks_file_is_seen_to_replace_ours(home, own, is_off):
    ours = {"type": "command", "command": "handoff hook droid turn"}
    path = home.write(".factory/hooks.json", json.dumps(own)).with_name("settings.json")
    installed = Installed(str(path), {"hooks": {"Stop": [{"hooks": [ours]}]}}, [HookEntry("Stop", 0, 0, ours)])
    assert bool(agent_named("droid").installation().switched_off(installed, {})) == is_off
