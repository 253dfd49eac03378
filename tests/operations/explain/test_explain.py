"""`handoff explain`: the record and the rule behind a state, and a case for a bug report."""

import json
import shutil

import pytest
from support import (
    OTHER,
    SESSION,
    Home,
    api_error,
    at,
    limit,
    prompt,
    refusal,
    reply,
    session,
    snapshot,
    tool_call,
    tool_result,
)

from handoff.home.config import Config
from handoff.operations.explain.reasons import explain

GLM = "API Error: 429 Usage limit reached for 5 hour. Your limit will reset at 2026-12-25 22:00:00"


def explained(home, ref=SESSION, case=None):
    return explain(Config(home.env), ref, case and str(case))


def everything_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return b"".join(path.relative_to(folder).as_posix().encode() + path.read_bytes() for path in files).lower()


def test_it_names_the_record_the_row_and_where_the_reset_came_from(home):
    path = home.claude(prompt(), reply(), api_error(GLM), prompt("Again", -20))
    found = home.json("explain", SESSION[:8])
    assert [found[key] for key in ("state", "reason", "resets_at")] == ["blocked", "usage_limit", at(120)]
    assert found["record"] == {"path": str(path), "line": 3, "at": at(-30), "text": GLM}
    assert (found["rule"], found["reset_from"]) == ("glm/window", "the error's text, read in Asia/Shanghai")
    assert f"Source:  {found['source']}" in home.run("explain", "coupons").stdout


def test_a_reset_in_a_field_and_a_users_row_are_named_as_such(home):
    home.claude(prompt(), limit())
    home.claude(prompt(), api_error("API Error: 429 House rule 17"), id=OTHER)
    home.configure("errors: [{pattern: house rule, reason: billing}]")
    assert explained(home)["reset_from"] == "what the client recorded beside the error's text"
    assert [explained(home, OTHER)[key] for key in ("rule", "pattern")] == ["config.yaml: errors, row 1", "house rule"]


def test_a_row_that_was_pasted_with_no_break_spaces_matches(home):
    home.claude(prompt(), api_error("API Error: 429 House rule 17"))
    home.configure("errors: [{pattern: house\N{NO-BREAK SPACE}rule, reason: billing}]")
    assert explained(home)["rule"] == "config.yaml: errors, row 1"


def test_it_says_why_a_session_is_not_listed(home):
    def why():
        found = explained(home)
        assert (found["state"], found["reason"]) == ("unlisted", None)
        return " ".join([found["rule"], *found["notes"]])

    home.claude(prompt(), limit(-55), reply())
    assert "follows the model's last reply" in why()
    assert explained(home)["record"]["line"] == 3
    home.claude(prompt(), tool_call(minutes=-1), modified=-1)
    assert "running" in why()
    home.claude(prompt(), limit())
    home.run("dismiss", SESSION)
    assert "dismissed" in why()
    home.configure("exclude: [/work/shop]")
    assert "exclude" in why()
    assert refusal(explained, home, case=home.path / "case") == "EXCLUDED"


def test_a_session_of_another_machine_has_a_state_but_no_record_and_no_case(home):
    home.publish(snapshot(session("s1")))
    found = explained(home, "codex/desktop/s1")
    assert (found["state"], found["resets_at"], found["record"]) == ("blocked", at(120), None)
    assert refusal(explained, home, "s1", home.path / "case") == "REF_NOT_FOUND"
    assert refusal(explained, home, "s2") == "REF_NOT_FOUND"


def test_a_case_keeps_the_error_and_nothing_that_is_the_users(home):
    key = "sk-ant-api03-" + "Canary9x" * 11
    call = tool_call("mcp__canary__find", type="canary", canary="1")
    error = api_error(f"{GLM} for canary@example.com, key {key}, in /srv/canary/app", cwd="/work/My Canary")
    first = prompt("Fix the canary error", gitBranch="canary", cwd="/work/My Canary", files={"/canary.py": 1})
    home.claude(first, *[reply()] * 100, call, tool_result(content="error: canary", toolUseResult={"canary": 1}), error)
    (home.path / ".claude/projects/shop").rename(home.path / ".claude/projects/canary")
    done = home.run("explain", SESSION, "--case", "case")
    written = everything_in(home.path / "case")
    assert GLM.lower().encode() in written
    assert b"canary" not in written
    assert written.count(b"\n") < 60
    assert "warning" not in done.stderr
    assert home.run("explain", SESSION, "--case", "case", status=2).stderr.startswith("BAD_USAGE")
    assert everything_in(home.path / "case") == written


def test_a_case_that_gives_another_answer_says_so(home):
    home.claude(prompt(), api_error("API Error: 429 House rule 17"))
    home.configure("errors: [{pattern: house rule, reason: billing}]")
    assert explained(home, case=home.path / "case")["case"]["reproduces"] is False


@pytest.mark.parametrize(
    "name",
    [
        "claude-code/relay-quota",
        "claude-code/open-tasks",
        "claude-code/tui-interrupted",
        "codebuddy/limit-window",
        "codex/compressed",
        "codex/normal",
        "gemini/tui-first",
        "gemini/usage-limit",
        "opencode/api-quota",
        "opencode/usage-limit",
        "pi/usage-limit",
        "qwen/usage-limit",
        "qwen/open-tasks",
        "opencode/v2-long-wait",
        "opencode/v2-usage-limit",
        "kilo/usage-limit",
        "kimi/asleep-until-reset",
        "kimi/open-tasks",
        "grok/free-limit",
        "droid/own-provider",
    ],
)
def test_a_case_of_a_real_clients_files_is_listed_as_they_are(home, tmp_path, local_zone, name):
    original, case = home.load_case(name), tmp_path / "case"
    local_zone(original["tz"])
    assert explained(home, original["session_id"], case)["case"]["reproduces"]
    assert not any(word in everything_in(case) for word in (b"coupon", b"shop", b"/home/dev", b"acct-"))

    expected, other = json.loads((case / "expected.json").read_text("utf-8")), Home(tmp_path / "other")
    shutil.copytree(case / "home", other.path, dirs_exist_ok=True)
    other.env |= {"HANDOFF_NOW": expected["now"], "TMPDIR": str(case / "tmp")}
    assert (expected["state"], expected["fields"].get("reason")) == (
        original["state"],
        original.get("fields", {}).get("reason"),
    )
    listed = [{field: each[field] for field in expected["fields"]} for each in other.sessions()]
    assert listed == ([] if expected["state"] == "unlisted" else [expected["fields"]])
