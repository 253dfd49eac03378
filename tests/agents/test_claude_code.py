import json
import os
import sys
from pathlib import Path

import pytest
from support import OTHER, SESSION, api_error, at, limit, prompt, reply, tool_call, tool_result

REJECTED = "API Error: Request rejected (429) · "


@pytest.mark.parametrize(
    ("text", "code", "reason", "resets_at"),
    [
        ("You're out of extra usage · resets 7pm (UTC)", "rate_limit", "usage_limit", at(420)),
        ("You're out of extra usage · resets 7pm (UTC)", "billing_error", "usage_limit", at(420)),
        ("Claude usage limit reached. Your limit will reset at 3pm (UTC).", None, "usage_limit", at(180)),
        ("Weekly limit reached ∙ resets Dec 26 at 12pm", None, "usage_limit", at(1440)),
        ("Limit reached · resets 1pm (UTC) · /upgrade to Max", None, "usage_limit", at(60)),
        ("You've hit your session limit · resets 11am (UTC)", "rate_limit", "usage_limit", at(-60)),
        ("A wording that nobody has seen yet", "rate_limit", "usage_limit", None),
        ("You've hit your monthly spend limit · raise it", "rate_limit", "billing", None),
        ("You've hit your spend limit · your weekly limit resets 7pm (UTC)", "rate_limit", "usage_limit", at(420)),
        ("API Error: 400 You're out of extra usage. Add more and keep going.", "invalid_request", "billing", None),
        ('API Error: 402 {"error":{"code":"usage_limit_exceeded"}}', "unknown", "billing", None),
        ("API Error: 402 Usage limit reached. Try again in 3 hours.", "unknown", "usage_limit", at(150)),
        ("Usage credits required for 1M context · use --model to switch", "rate_limit", "error", None),
        ("Your organization is out of usage credits.", "rate_limit", "billing", None),
        ("Credit balance is too low", None, "billing", None),
        ('API Error: 402 {"error":{"message":"Payment required"}}', "unknown", "billing", None),
        (REJECTED + "余额不足或无可用资源包,请充值。", "rate_limit", "billing", None),
        (REJECTED + "Usage limit reached. It will reset at 2026-12-25 15:00:00", "rate_limit", "usage_limit", at(180)),
        (REJECTED + "Quota exceeded for requests per minute", "rate_limit", "rate_limit", None),
        ("Server is temporarily limiting requests", "rate_limit", "rate_limit", None),
        ("API Error: 500 disk quota exceeded", "server_error", "error", None),
        ("API Error: Rate limit reached", "rate_limit", "rate_limit", None),
        ('API Error: 529 {"type":"overloaded_error"}', "unknown", "overloaded", None),
        ("OAuth token has expired · Please run /login", None, "auth", None),
        ("Context limit reached · /compact or /clear to continue", "invalid_request", "error", None),
        ("API Error: 500 Internal server error", "server_error", "error", None),
    ],
)
def test_error_records_are_told_apart(home, text, code, reason, resets_at):
    home.claude(prompt(), api_error(text, error=code))
    [session] = home.sessions()
    assert (session["reason"], session["resets_at"]) == (reason, resets_at)


def test_a_transient_flag_beats_any_wording(home):
    home.claude(prompt(), api_error("usage limit", error="rate_limit", apiErrorIsTransient=True))
    assert home.sessions()[0]["reason"] == "rate_limit"


@pytest.mark.parametrize(
    "after",
    [
        pytest.param([b"\0" * 20_000], id="NUL padding"),
        pytest.param([b'{"type":"assistant","message":{"model":"claude-op'], id="a cut-off reply"),
        pytest.param([tool_result(content="x" * 3_000_000)], id="a huge line"),
        pytest.param([b'{"type":"user","x":"' + b"x" * 20_000_000 + b'"}\n'], id="a line past the limit"),
        pytest.param([b'{"type":"user","x":' + b"[" * 100_000 + b"\n"], id="deep nesting"),
        pytest.param([b'["user"]\n', b'{"type":"user","message":7}\n', b'{"type":["user"]}\n'], id="odd shapes"),
        pytest.param([reply(-10, isSidechain=True)], id="a subagent's reply"),
        pytest.param([prompt("continue", -10)], id="an unanswered prompt"),
    ],
)
def test_only_a_real_reply_ends_a_block(home, after):
    home.claude(prompt(), tool_call(), tool_result(content="y" * 2_250_000), limit(), *after)
    [session] = home.sessions()
    assert (session["state"], session["title"], session["resets_at"]) == ("blocked", "Add coupons", at(120))


def test_a_record_written_after_a_crash_left_nul_bytes_is_read(home):
    home.claude(prompt(), limit(), b'{"type":"use' + b"\0" * 100, reply(-10))
    assert home.sessions() == []


def test_a_transcript_with_a_bom_and_crlf_reads_the_same(home):
    path = home.claude(prompt(), limit())
    clean = home.sessions()
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert home.sessions() == clean


def test_a_limit_outlives_a_later_error_of_another_kind(home):
    home.claude(prompt(), limit(), prompt("again", -20), api_error("API Error: 529 Overloaded", -20))
    assert home.sessions()[0]["reason"] == "overloaded"
    assert home.verdict("claude-code") == ("HOLD", "usage_limit")


def test_an_open_turn_is_running_until_it_has_long_been_quiet(home):
    home.claude(prompt(), tool_call(minutes=-2), modified=-2)
    assert home.sessions() == []
    home.set_time(20)
    assert [(s["reason"], s["stopped_at"]) for s in home.sessions()] == [("interrupted", at(-2))]


@pytest.mark.skipif(sys.platform != "linux", reason="the client records a start time from /proc")
@pytest.mark.parametrize(
    ("process", "quiet_for", "listed"),
    [
        pytest.param({}, 50, False, id="alive in a long tool call"),
        pytest.param({"procStart": "1"}, 1, True, id="its pid was reused"),
        pytest.param({"status": "idle"}, 50, True, id="alive but idle"),
        pytest.param({"procStart": "1", "pidDomain": "linux:0:pid:[1]"}, 1, False, id="out of sight in a sandbox"),
    ],
)
def test_the_process_decides_whether_an_open_turn_is_running(home, process, quiet_for, listed):
    started = Path("/proc/self/stat").read_text("utf-8").rpartition(")")[2].split()[19]
    alive = {"pid": os.getpid(), "sessionId": SESSION, "procStart": started, "status": "busy"}
    home.write(f".claude/sessions/{os.getpid()}.json", json.dumps(alive | process))
    home.claude(prompt(), tool_call(), modified=-quiet_for)
    assert bool(home.sessions()) == listed


def test_a_turn_may_end_on_a_tool_result(home):
    home.claude(prompt(), tool_call("StructuredOutput"), tool_result(), {"type": "system", "subtype": "turn_duration"})
    assert home.sessions() == []


def test_finishing_the_open_tasks_unlists_a_session_whose_transcript_is_unchanged(home):
    home.claude(prompt(), reply())
    todos = f".claude/todos/{SESSION}-agent-{SESSION}.json"
    home.write(todos, '[{"content": "Write tests", "status": "pending"}]')
    assert home.sessions()[0]["reason"] == "open_tasks"
    home.write(todos, '[{"content": "Write tests", "status": "completed"}]')
    assert home.sessions() == []


def test_forks(home):
    start, work, stop = prompt(), tool_call(), limit()
    home.claude(start, work, stop)
    home.claude(start, work, {**stop, "requestSessionId": SESSION}, id="0-idle-fork", modified=-40)
    home.claude(start, reply(-5), id="forked-before-the-stop")
    home.claude(prompt(), reply(-5), id="unrelated")
    assert [(s["id"], s.get("continued_in")) for s in home.sessions()] == [(SESSION, None)]
    home.claude(start, work, stop, prompt("continue", -10), reply(-9), id=OTHER)
    home.claude(prompt(minutes=-200), limit(-190), id="older")
    assert [(s["id"], s.get("continued_in")) for s in home.sessions()] == [("older", None), (SESSION, OTHER)]


@pytest.mark.parametrize(
    ("records", "title"),
    [
        (
            [prompt("Caveat", isMeta=True), prompt("<command-name>/model</command-name>"), prompt("Real\nwork")],
            "Real work",
        ),
        ([prompt("<system-reminder>x</system-reminder> 写测试")], "写测试"),
        ([prompt("<command-message>r</command-message><command-name>/review</command-name>")], "/review"),
        ([{"type": "summary", "summary": "Another session", "leafUuid": "elsewhere"}, prompt()], "Add coupons"),
        ([{"type": "summary", "summary": "Coupon work", "leafUuid": "u1"}, prompt(uuid="u1")], "Coupon work"),
        ([prompt(), {"type": "custom-title", "customTitle": "Mine"}, {"type": "ai-title", "aiTitle": "Its"}], "Mine"),
        ([prompt("m\udcb2")], "m\ufffd"),
        ([], "Untitled session 11111111"),
    ],
)
def test_title(home, records, title):
    home.claude(*records, limit())
    assert home.sessions()[0]["title"] == title


def test_specs_come_best_first_and_a_cd_does_not_move_the_project(home):
    project = home.repository("shop", remote="https://dev:hunter2@example.com/shop.git")
    for name in "ROADMAP.md", "PLAN.md", "README.md", "explanation.md", "docs/design.md":
        home.write(f"shop/{name}", "The contents stay here.")
    own = home.write(".claude/plans/starry-owl.md", "Plan")
    touched = str(project / "specs" / "coupons.md")
    records = tool_call("Write", file_path=touched), tool_call("Read", file_path=str(project / "README.md"))
    home.claude(prompt(cwd=str(project)), *records, limit(cwd=str(project / "docs"), slug="starry-owl"))
    [session] = home.sessions()
    assert session["cwd"] == str(project)
    in_folder = [str(project / name) for name in ("PLAN.md", "ROADMAP.md", "docs/design.md")]
    assert session["clues"]["specs"] == [str(own), touched, *in_folder]
    assert session["clues"]["repository"] == "https://example.com/shop.git"


def test_the_repository_of_a_linked_worktree_is_found(home):
    home.git("worktree", "add", "-q", "../linked", cwd=home.repository("shop", remote="git@example.com:shop.git"))
    home.claude(limit(cwd=str(home.path / "linked")))
    assert home.sessions()[0]["clues"]["repository"] == "git@example.com:shop.git"
