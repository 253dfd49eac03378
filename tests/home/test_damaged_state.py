"""Whatever is in the files under `cache/` and `state/`, the commands answer as before."""

import json

import pytest
from support import OTHER, SESSION, failed, limit, prompt, seconds, turn

from handoff import api
from handoff.home import records, state_db
from handoff.home.config import Config
from handoff.operations import notify

SETTINGS = '{"hooks": { }, "statusLine": {"type": "command", "command": "echo hi"}}'
WRONG = [7, "some text", None, [], [7], {"a": 7}, float("nan"), 10**30]


def fire(home, agent, event, **payload):
    home.run("hook", agent, event, input=json.dumps(payload))
    home.settle()


@pytest.fixture
def files(home, bare):
    """The content of each file of a home that has used every feature which keeps one."""
    home.load_case("opencode/usage-limit")
    home.set_time(0)
    home.claude(prompt(), limit())
    home.codex(*turn(), failed(), id=OTHER)
    home.write(".claude/settings.json", SETTINGS)
    home.join(bare)
    api.install_hooks(["claude-code"], status_line=True, env=home.env)
    api.take(SESSION, actor="codex:one", env=home.env)
    fire(home, "claude-code", "status", rate_limits={"five_hour": {"used_percentage": 50, "resets_at": seconds(99)}})
    waiting = home.sessions(agent="opencode")[0]["id"]
    fire(home, "opencode", "wait", session_id=waiting, message="Usage limit", next=seconds(99) * 1000)
    home.sync()
    answers(home)
    found = {path: path.read_bytes() for top in ("cache", "state") for path in files_in(home.handoff / top)}
    assert {"records", "records.backup", "roots.json", "claude-code.json", "view"} <= {path.name for path in found}
    return found


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def answers(home):
    board = api.board(offline=True, env=home.env)
    list(notify.news(Config(home.env), board, {}))
    return {
        "sessions": [(s["host"], s["id"], s["reason"], s.get("owner")) for s in home.sessions(offline=True)],
        "verdict": home.verdict("claude-code", offline=True),
        "history": len(api.history(offline=True, env=home.env)["blockages"]),
        "uninstall": api.uninstall_hooks(["claude-code"], dry_run=True, env=home.env),
    }


def replaced(value, depth, wrong):
    """With `wrong` in place of everything at that depth."""
    if not depth:
        return wrong
    if isinstance(value, dict):
        return {key: replaced(item, depth - 1, wrong) for key, item in value.items()}
    return [replaced(item, depth - 1, wrong) for item in value] if isinstance(value, list) else value


def test_lost_garbled_and_wrongly_typed_files_change_no_answer(home, files):
    expected = answers(home)
    for content in None, b"", b"\xff\0{", b"[" * 100_000:
        for path in files:
            path.unlink(missing_ok=True)
            if content is not None:
                path.write_bytes(content)
        assert answers(home) == expected
    for path, data in files.items():
        path.write_bytes(data)
    documents = {path: json.loads(data) for path, data in files.items() if path.suffix == ".json"}
    for depth in range(4):
        for wrong in WRONG:
            for path, document in documents.items():
                path.write_text(json.dumps(replaced(document, depth, wrong)))
            assert answers(home) == expected, (depth, wrong)


@pytest.mark.parametrize("note", ['"text"', "7", "[1]"])
def test_damaged_notes_are_not_written_into_an_agents_settings(home, note):
    settings = home.write(".claude/settings.json", SETTINGS)
    api.install_hooks(["claude-code"], status_line=True, env=home.env)
    with state_db.changing(Config(home.env), records.INSTALLED) as installed:
        notes = replaced(installed, 2, json.loads(note))
        installed.clear()
    home.write(".handoff/state/installed.json", json.dumps(notes))  # as release 0.3.0 kept them, with no checksum
    api.uninstall_hooks(["claude-code"], env=home.env)
    assert json.loads(settings.read_text("utf-8")) == {"statusLine": {"type": "command", "command": "echo hi"}}
