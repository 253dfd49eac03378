"""A stop whose evidence does not last stays listed after our cache and notes are lost too."""

import json
import shutil
from datetime import datetime

import pytest


def lose(home, *folders):
    for folder in folders:
        shutil.rmtree(home.path / folder)


def stops(home):
    return [(s["id"], s["title"], s["reason"], s["stopped_at"], s["resets_at"]) for s in home.sessions()]


@pytest.mark.parametrize("case", ["usage-limit", "capacity-limit", "tui-limit", "auth-401"])
def test_a_gemini_stop_outlives_its_report_and_the_cache(home, case):
    home.load_case(f"gemini/{case}")
    [before] = stops(home)
    lose(home, "tmp", ".handoff/cache", ".handoff/state")
    assert stops(home) == [before]


def test_it_ends_when_the_chat_goes_on(home):
    now = home.load_case("gemini/usage-limit")["now"]
    assert len(stops(home)) == 1
    lose(home, "tmp", ".handoff/cache")
    with next(home.path.rglob("session-*.jsonl")).open("a") as chat:
        print(json.dumps({"id": "later", "type": "gemini", "timestamp": now, "content": "Done."}), file=chat)
    assert stops(home) == []


def test_a_deleted_gemini_chat_keeps_its_name_without_the_cache(home):
    home.load_case("gemini/usage-limit")
    [before] = stops(home)
    lose(home, ".gemini/tmp/shop-api/chats", ".handoff/cache")
    assert stops(home) == [before]


def test_opencodes_reset_outlives_the_note_of_its_wait(home):
    now = datetime.fromisoformat(home.load_case("opencode/usage-limit")["now"]).timestamp()
    wait = {"session_id": stops(home)[0][0], "message": "Usage limit", "next": (now + 7200) * 1000}
    home.run("hook", "opencode", "wait", input=json.dumps(wait))
    home.settle()
    [before] = stops(home)
    assert datetime.fromisoformat(before[-1]).timestamp() == now + 7200
    lose(home, ".handoff/cache", ".handoff/state")
    assert stops(home) == [before]
