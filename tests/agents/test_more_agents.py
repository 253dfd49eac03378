"""WorkBuddy, CodeBuddy, Gemini CLI, OpenCode and Claude Desktop, beyond what their cases show."""

import json
import os
import sqlite3
from contextlib import closing

import pytest
from support import OTHER, SESSION, at, limit, prompt, reply, seconds
from systems import posix_only

from handoff import api
from handoff.agents.jsonl import UnknownFormat
from handoff.agents.shared.database import read_only


def reasons(home):
    return [session["reason"] for session in home.sessions()]


def buddy(home, *records, root=".workbuddy-ai"):
    text = "<system-reminder>Injected</system-reminder><user_query>写周报</user_query>"
    asked = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
    lines = [{"timestamp": seconds(-30) * 1000, "cwd": "/work/shop", **record} for record in (asked, *records)]
    return home.write(f"{root}/projects/shop/{SESSION}.jsonl", lines, modified=-30)


def buddy_error(code, message):
    error = {"status": 429, "code": code, "message": message}
    return {"type": "message", "role": "assistant", "status": "incomplete", "providerData": {"error": error}}


@pytest.mark.parametrize(
    ("last", "reason", "resets_at"),
    [
        (buddy_error(6000, "429 your usage will reset at 2026-12-25 22:00:00 UTC+8, switch"), "usage_limit", at(120)),
        (buddy_error(14018, "429 Credits exhausted."), "billing", None),
        (buddy_error(14003, "429 请求过于频繁，请稍后重试。"), "rate_limit", None),
        (buddy_error(6002, "429 将在 2026-12-25 19:31:00 UTC+8 重置"), "rate_limit", None),
        (buddy_error(None, "Interrupted by user"), "interrupted", None),
        ({"type": "acp-terminal-state", "stopReason": "error"}, "error", None),
    ],
)
def test_workbuddy_errors(home, last, reason, resets_at):
    buddy(home, last, {"type": "turn-metrics"}, {"type": "credit-usage"})
    [session] = home.sessions()
    assert (session["agent"], session["title"], session["reason"], session["resets_at"]) == (
        "workbuddy",
        "写周报",
        reason,
        resets_at,
    )
    assert session["access"]["resume"] is False


def test_workbuddy_titles_and_deletions_are_read_from_the_write_ahead_log(home):
    buddy(home, buddy_error(14018, ""), root=".workbuddy")
    home.env |= {"CODEBUDDY_CONFIG_DIR": str(home.path / ".workbuddy"), "CODEBUDDY_HOST": "workbuddy-desktop"}
    with closing(sqlite3.connect(home.path / ".workbuddy/workbuddy.db", isolation_level=None)) as database:
        database.executescript(
            f"PRAGMA journal_mode=WAL; CREATE TABLE sessions AS SELECT '{SESSION}' id, '周报' title, NULL deleted_at"
        )
        assert [(s["agent"], s["title"]) for s in home.sessions()] == [("workbuddy", "周报")]
        database.execute("UPDATE sessions SET deleted_at = 1")
        assert home.sessions() == []


def test_gemini_keeps_its_verdict_when_the_temp_folder_is_emptied(home):
    home.load_case("gemini/usage-limit")
    assert reasons(home) == ["usage_limit"]
    next((home.path / "tmp").glob("gemini-*")).unlink()
    assert reasons(home) == ["usage_limit"]


def test_gemini_keeps_a_stop_whose_chat_the_client_deletes(home):
    home.load_case("gemini/usage-limit")
    [before] = home.sessions()
    next(home.path.glob(".gemini/tmp/*/chats/*")).unlink()
    [after] = home.sessions()
    assert (after["id"], after["title"], after["cwd"], after["access"]["resume"]) == (
        before["id"],
        before["title"],
        before["cwd"],
        False,
    )


def test_gemini_gives_a_report_only_to_the_chat_that_made_the_request(home):
    home.load_case("gemini/killed")
    failed = home.load_case("gemini/usage-limit")["session_id"]
    assert {s["id"] == failed: s["reason"] for s in home.sessions()} == {True: "usage_limit", False: "interrupted"}


@posix_only("there each user has a temp folder of their own")
def test_gemini_passes_over_another_users_report(home, monkeypatch):
    home.load_case("gemini/usage-limit")
    monkeypatch.setattr(os, "getuid", lambda: os.geteuid() + 1)
    assert reasons(home) == ["interrupted"]


@pytest.mark.parametrize(
    ("change", "listed"),
    [
        ({}, True),
        ({"$rewindTo": "3"}, False),
        ({"$patch": {"removeIds": ["3"]}}, False),
        ({"$set": {"messages": []}}, False),
    ],
)
def test_gemini_changes_are_replayed(home, change, listed):
    kinds = "user", "gemini", "user"
    messages = [
        {"id": str(n), "type": kind, "content": "Text", "timestamp": at(-60 + n)} for n, kind in enumerate(kinds, 1)
    ]
    home.write(
        "moved/.gemini/tmp/shop/chats/session-1.jsonl", [{"sessionId": SESSION}, *messages, change], modified=-30
    )
    home.env["GEMINI_CLI_HOME"] = str(home.path / "moved")
    assert bool(home.sessions()) == listed


def test_opencode_gets_its_reset_from_the_plugin(home):
    expected = home.load_case("opencode/usage-limit")
    home.env["HANDOFF_NOW"] = "2026-12-25T11:41:36Z"
    wait = {"session_id": expected["session_id"], "message": "Too many requests", "next": seconds(120) * 1000}
    home.run("hook", "opencode", "wait", input=json.dumps(wait))
    assert [(s["reason"], s["resets_at"]) for s in home.sessions()] == [("usage_limit", at(120))]


def test_opencode_credentials_cannot_be_read_and_a_damaged_database_is_a_problem(home):
    home.load_case("opencode/normal")
    path = home.path / ".local/share/opencode/opencode.db"
    with pytest.raises(UnknownFormat, match="prohibited"), read_only(str(path), ("session",)) as database:
        database.execute("SELECT * FROM credential")
    path.write_bytes(b"garbage" * 1000)
    assert home.verdict("opencode") == ("HOLD", "scan_failed")


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("codebuddy/sigkill-mid-tool", "time.sleep(60)'`: no result"),
        ("codebuddy/credits-exhausted", "to-dos: Wire checkout endpoint"),
        ("gemini/killed", "`sleep 60`: no result"),
        ("gemini/usage-limit", "# Add coupon validation to the checkout endpoint\n"),
        ("opencode/killed", "`sleep 60`: no result"),
        ("opencode/usage-limit", "Current request: Add coupon validation to the checkout endpoint\n"),
    ],
)
def test_briefs(home, case, words):
    assert words in api.show(home.load_case(case)["session_id"], env=home.env)["brief"]


@pytest.mark.parametrize(
    "data",
    [
        "Library/Application Support/Claude-3p",
        ".config/Claude",
        "AppData/Local/Packages/Claude_x/LocalCache/Roaming/Claude",
    ],
)
def test_claude_desktop_adds_titles_errors_and_deletions(home, data):
    def record(name, id, **fields):
        given = {"cliSessionId": id, "cwd": "/work/app", "lastActivityAt": seconds(-20) * 1000, **fields}
        home.write(f"{data}/claude-code-sessions/account/org/local_{name}.json", json.dumps(given))

    error = {"error": "You've hit your limit · resets 2pm (UTC)", "errorAt": seconds(-20) * 1000}
    record("a", "only-here", title="No transcript", **error)
    assert [(s["id"], s["resets_at"]) for s in home.sessions()] == [("only-here", at(120))]
    home.claude(prompt(), limit())
    record("b", SESSION, title="From the app", **error)
    record("c", SESSION, title="Archived twin", isArchived=True)
    home.claude(prompt(), reply(-10), id=OTHER)
    record("d", OTHER, title="Recovered", **error)
    assert home.titles() == ["From the app", "No transcript"]
    home.write(f"{data}/claude-code-sessions/account/org/deleted_{SESSION}", "")
    assert home.titles() == ["No transcript"]


@pytest.mark.parametrize("agent", ["codebuddy", "workbuddy", "gemini", "opencode", "kilo"])
def test_hooks_and_the_skill_come_and_go(home, agent):
    def files():
        return sorted(path.name for path in home.path.glob(".[!h]*/**/*") if path.is_file())

    api.install_hooks([agent], skill=True, env=home.env)
    assert files() == ["SKILL.md", "handoff.js" if agent in ("opencode", "kilo") else "settings.json"]
    assert api.install_hooks([agent], skill=True, env=home.env)["files"] == []
    assert api.hooks_status([agent], env=home.env)["agents"][0]["up_to_date"]
    api.uninstall_hooks(env=home.env)
    assert files() == []


def test_workbuddy_always_gets_output_and_never_json_that_would_displace_the_users(home):
    assert home.run("hook", "workbuddy", "start", input="{}").stdout == "{}\n"
    home.claude(prompt(), limit())
    home.env["CODEBUDDY_PROJECT_DIR"] = "/work/shop"
    told = home.run("hook", "workbuddy", "start", input="{}").stdout
    assert (told.startswith("handoff:"), SESSION in told) == (True, True)


def test_doubao_gets_the_skill_where_it_is_found_and_instructions_anyway(home):
    assert "import it" in home.run("hooks", "install", "doubao").stdout
    workspace = home.path / "Library/Application Support/DoubaoWork/Default/.doubaowork/agent_mode/workspace"
    workspace.mkdir(parents=True)
    home.run("hooks", "install", "doubao")
    assert (workspace / ".user_skills/handoff/SKILL.md").read_text("utf-8") == home.run("skill").stdout
