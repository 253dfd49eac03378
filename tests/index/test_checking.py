"""Nothing invalid is committed, and one bad value blocks no later write."""

import json

import pytest
from support import OTHER, answer, limit, prompt, refusal, reply, session, snapshot, turn

from handoff import api
from handoff.home.config import Config
from handoff.index.layout import Change
from handoff.index.store import Store
from handoff.rules import snapshots

FAR = "2926-01-01T10:00:00Z"


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("agents/codex/desktop/snapshot.json", snapshot(session(resets_at=FAR))),
        ("agents/gemini/desktop/snapshot.json", snapshot(session())),
        ("marks/laptop.jsonl", {"type": "revoke", "mark": "ab", "at": FAR, "agent": "codex"}),
        ("history/codex/laptop/2026-12.jsonl", {"type": "stopped"}),
        ("tasks/one/card.json", {"id": "one"}),
        ("tasks/one/log/laptop.jsonl", {"type": "effect"}),
    ],
)
def test_the_store_refuses_each_kind_of_invalid_file(home, path, value):
    with Store(Config(home.env)) as store:
        assert refusal(store.update, lambda head: Change("Bad", {path: json.dumps(value).encode()})) == "INVALID"
    assert home.commits() == 1


def test_a_mistyped_year_does_not_block_the_next_report(home):
    assert refusal(home.report, "First", resets_at=FAR) == "BAD_USAGE"
    home.report("Second", resets_at="3h")
    assert (home.titles(), api.validate()["valid"]) == (["Second"], True)


def test_an_invalid_scan_holds_its_agent_elsewhere_and_blocks_nothing_else(home, machine, bare, monkeypatch):
    home.claude(prompt(), reply())
    home.join(bare)
    home.claude(prompt(), reply(), limit(), modified=-20)
    home.codex(*turn(), *answer(), id=OTHER)
    sound = snapshots.for_index

    def spoilt(found, now):
        return sound(found, now) | ({"blocked_count": 7} if found["agent"] == "claude-code" else {})

    with monkeypatch.context() as broken:
        broken.setattr(snapshots, "for_index", spoilt)
        assert [problem["code"] for problem in home.listing(offline=True)["problems"]] == ["INVALID"]
        commits = home.commits()
        assert home.verdict("claude-code", offline=True) == ("HOLD", "usage_limit")
        assert home.commits() == commits
        home.sync()
        (desktop := machine("desktop")).join(bare)
        assert desktop.verdict("claude-code", offline=True) == ("HOLD", "scan_failed")
        assert desktop.verdict("codex", offline=True) == ("GO", "clear")
        assert api.task_new("plan", "Plan", actor="human")["id"] == "plan"
    assert api.validate()["valid"]
    assert api.refresh()["problems"] == []
    assert not home.committed("claude-code")["accounts"][0].get("scan_failed")
