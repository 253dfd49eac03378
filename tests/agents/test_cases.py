"""Homes as the real clients left them."""

import json
import re

import pytest
from support import CASES

from handoff.base.times import epoch

NAMES = sorted(path.parent.relative_to(CASES).as_posix() for path in CASES.glob("*/*/expected.json"))


def contents(home):
    files = (path for path in home.path.glob(".[!h]*/**/*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


@pytest.mark.parametrize("name", NAMES)
def test_case_is_listed_as_labelled_and_left_untouched(home, local_zone, name):
    expected = home.load_case(name)
    local_zone(expected["tz"])
    before = contents(home)
    sessions = home.sessions()
    own = [session for session in sessions if session["id"] == expected["session_id"]]
    assert (len(own), len(sessions) - len(own)) == (expected["state"] != "unlisted", expected.get("others", 0))
    for session in own:
        fields = {"agent": expected["agent"], "state": expected["state"], **expected["fields"]}
        if tolerance := expected.get("tolerance_s"):
            assert abs(epoch(session["resets_at"]) - epoch(fields.pop("resets_at"))) <= tolerance
        assert {name: session.get(name) for name in fields} == fields
        assert not session["title"].startswith(("Untitled", "<"))
    assert home.sessions() == sessions, "the cached scan differs"
    assert home.commits() == 2
    assert contents(home) == before


def test_clues_name_the_plan_the_branch_and_the_repository(home):
    home.load_case("claude-code/limit-in-plan-mode")
    home.load_case("codex/usage-limit")
    clues = {session["agent"]: session["clues"] for session in home.sessions()}
    assert clues["claude-code"]["specs"][0] == str(home.path / ".claude/plans/add-coupon-support-to-starry-owl.md")
    assert clues["claude-code"]["branch"] == "feat/coupons"
    assert clues["codex"]["repository"] == "https://example.com/acme/shop-api.git"
    assert clues["codex"]["transcript"].endswith("01a2ad02-3f95-7ec2-925f-64407cf15633.jsonl")
    assert "acct-dummy" not in home.git("log", "-p")


@pytest.mark.parametrize(("name", "model"), [("limit-7d-opus", "claude-opus-5-6"), ("model-cap", "fable")])
def test_a_model_cap_holds_that_model_alone(home, name, model):
    home.load_case(f"claude-code/{name}")
    assert home.verdict("claude-code") == ("GO", "clear")
    assert home.verdict("claude-code", model=model) == ("HOLD", "usage_limit")


@pytest.mark.parametrize(
    ("logged", "reason"),
    [(None, "unrecognised_error"), ("Too many tokens per day", "usage_limit"), ("prompt is too long", "no_evidence")],
)
def test_opencodes_overflow_holds_unless_its_log_shows_a_full_context(home, logged, reason):
    home.load_case("opencode/daily-limit-as-overflow")
    log = home.path / ".local/share/opencode/log/opencode.log"
    log.write_text(re.sub('(?<=AI_APICallError: )[^"]*', logged, log.read_text()) if logged else "")
    assert home.check("opencode")["reason"] == reason


def test_an_error_that_opencode_retried_does_not_explain_its_overflow(home):
    home.load_case("opencode/daily-limit-as-overflow")
    log = home.path / ".local/share/opencode/log/opencode.log"
    log.write_text(re.sub('Too many[^"]*', "Internal Server Error", log.read_text()).replace(":28.900", ":26.000"))
    assert home.verdict("opencode") == ("HOLD", "unrecognised_error")


def test_an_archived_thread_is_unlisted_but_its_limit_holds(home):
    home.load_case("codex/archived")
    assert home.verdict("codex") == ("HOLD", "usage_limit")


@pytest.mark.parametrize(
    ("name", "window"),
    [("claude-code/limit-7d-opus", "weekly"), ("codex/usage-limit", "five_hour"), ("claude-code/model-cap", None)],
)
def test_a_limit_has_the_window_that_its_client_states(home, name, window):
    agent = home.load_case(name)["agent"]
    (session,) = home.sessions()
    (account,) = json.loads(home.git("show", f"main:agents/{agent}/{session['host']}/snapshot.json"))["accounts"]
    assert [session.get("window"), account["limits"][0].get("window")] == [window, window]


@pytest.mark.parametrize("name", ["codex/recovered", "gemini/recovered", "kilo/open-tasks"])
def test_open_to_dos_are_listed_only_once_the_session_has_gone_quiet(home, name):
    expected = home.load_case(name)
    home.env["HANDOFF_NOW"] = expected["last_write"]
    assert home.sessions() == []
    home.env["HANDOFF_NOW"] = expected["now"]
    [session] = home.sessions()
    assert "Open to-dos: " in home.run("show", session["id"]).stdout
