"""Only a request of my own account that was sent after a limit or a refusal gives GO."""

import json

import pytest
from support import (
    CASES,
    OTHER,
    SESSION,
    account,
    answer,
    api_error,
    at,
    claude_record,
    failed,
    limit,
    prompt,
    quota,
    reply,
    rollout,
    snapshot,
    tool_result,
    turn,
)

from handoff import api
from handoff.base.times import epoch
from handoff.cli.cards import verdicts
from handoff.home.config import Config
from handoff.operations.scan.observation import look
from handoff.rules.gate import Question, judge

ME = "me@example.com"
GO, LIMITED, AUTH = ("GO", "clear"), ("HOLD", "usage_limit"), ("HOLD", "auth")
DAY = 24 * 60


@pytest.fixture(autouse=True)
def me(home):
    home.write(".gitconfig", f"[user]\n\temail = {ME}\n")


def block(minutes, id):
    content = [{"type": "tool_use", "id": id, "name": "Read", "input": {}}]
    return claude_record("assistant", minutes, content, {"id": "msg_1", "model": "claude-opus-5"})


@pytest.mark.parametrize(
    ("parallel", "expected"),
    [
        ([prompt(minutes=-31), reply(-29)], LIMITED),
        ([prompt(minutes=-31), block(-29, "a"), tool_result(-28, "a"), block(-27, "b")], LIMITED),
        ([prompt(minutes=-31), block(-29, "a"), tool_result(-28, "a"), reply(-27)], GO),
    ],
)
def test_a_reply_under_way_ends_no_limit_of_claude_code(home, parallel, expected):
    home.claude(prompt(), limit(-30))
    home.claude(*parallel, id=OTHER)
    assert home.verdict("claude-code") == expected
    home.set_time(100)  # by then the other session is settled, and is read from a summary
    assert [home.verdict("claude-code") for _ in range(2)] == [expected] * 2


def test_a_reply_under_way_ends_no_limit_of_codex(home):
    home.codex(*turn(), failed(minutes=-30))
    home.codex(*turn(minutes=-31), *answer(-29), id=OTHER)
    assert home.verdict("codex") == LIMITED
    home.codex(*turn(minutes=-31), rollout("response_item", -29, type="function_call_output"), *answer(-28), id=OTHER)
    assert home.verdict("codex") == GO


@pytest.mark.parametrize(
    "agent", ["claude-code", "cline", "codebuddy", "codex", "copilot", "droid", "gemini", "grok", "kimi", "pi", "qwen"]
)
def test_a_real_clients_success_is_dated_before_its_reply(home, agent):
    cases = sorted(CASES.glob(f"{agent}/*/expected.json"))
    finished = next(case for case in cases if json.loads(case.read_bytes())["state"] == "unlisted")
    home.load_case(f"{agent}/{finished.parent.name}")
    [scan] = look(Config(home.env)).local.scans[agent]
    replied = max(file.facts.get("replied", 0) for file in scan.files.values())
    assert replied - 600 < max(scan.successes.values()) < replied


def test_a_retry_that_succeeds_ends_the_limit_that_it_waited_for(home):
    error = {"status": 429, "message": "Usage limit reached"}
    waiting = [prompt(), {"type": "system", "subtype": "api_error", "timestamp": at(-30), "error": error}]
    home.claude(*waiting)
    assert home.verdict("claude-code") == LIMITED
    home.claude(*waiting, reply(-20))
    assert home.verdict("claude-code") == GO


def test_a_refused_login_holds_until_this_machine_succeeds_or_clears(home):
    home.claude(prompt(), api_error("OAuth token has expired · Please run /login"))
    home.publish(snapshot(agent="claude-code", accounts=[account(ME, -5)]))
    assert home.verdict("claude-code", if_unknown="go") == AUTH
    api.dismiss(SESSION, env=home.env)
    assert home.verdict("claude-code") == GO
    api.dismiss(SESSION, undo=True, env=home.env)
    api.report_clear("claude-code", env=home.env)
    assert home.verdict("claude-code") == GO


def test_a_refused_login_outlives_a_prompt_that_was_not_answered(home):
    refused = [*turn(), failed("Your refresh token has expired", "unauthorized")]
    home.codex(*refused, *turn(minutes=-20))
    assert home.verdict("codex") == AUTH
    home.codex(*refused, *turn(minutes=-20), *answer(-19))
    assert home.verdict("codex") == GO


@pytest.mark.parametrize(("provider", "reason"), [("openai", "clear"), ("minimax", "unrecognised_error")])
def test_a_500_without_its_body_is_clear_only_from_openai(home, provider, reason):
    error = failed("We're currently experiencing high demand, which may cause errors.", "internal_server_error")
    home.codex(*turn(), *answer(), *turn(minutes=-40), error, meta={"model_provider": provider})
    assert home.check("codex")["reason"] == reason


@pytest.mark.parametrize(
    ("text", "days"),
    [("Weekly limit reached", 7), ("Your monthly quota is used up", 31), ("Weekly/Monthly Limit Exhausted", 31)],
)
def test_a_long_limit_with_no_reset_lasts_for_its_window(home, text, days):
    home.claude(prompt(), api_error(f"API Error: 429 {text}", 0))
    home.claude(prompt(), api_error("API Error: 429 Daily limit reached", 1), id=OTHER)
    home.set_time(days * DAY - 1)
    assert home.verdict("claude-code") == LIMITED
    home.set_time(days * DAY + 1)
    assert home.verdict("claude-code") == GO


def test_a_teammates_success_counts_for_nothing_even_under_my_label(home):
    home.codex(*turn(), failed())
    home.publish(snapshot(accounts=[account(ME, -5)]))
    fleet = look(Config(home.env)).fleet()
    member = {"type": "member", "mark": "m", "at": at(0), "host": "desktop", "person": "mate@example.com"}
    assert judge(fleet, Question("codex"))["reason"] == "clear"
    assert judge(fleet._replace(marks=[member]), Question("codex"))["reason"] == "usage_limit"


def test_an_agent_that_only_a_teammate_has_used_is_untried(home):
    home.publish(snapshot(accounts=[account("mate@example.com", -5)]))
    assert home.verdict("codex") == ("HOLD", "no_evidence")
    assert "untried" in home.check("codex")["notes"][0]
    assert verdicts(api.board(env=home.env)).plain == "HOLD codex: untried (no evidence)"


@pytest.mark.parametrize("behind", [3, 10, 120])
def test_a_success_from_before_a_slow_hosts_limit_does_not_end_it(home, behind):
    home.codex(*turn(minutes=-2), *answer(-2))
    assert home.verdict("codex") == GO
    home.set_time(0.5 if behind == 3 else 2)
    slow = epoch(home.env["HANDOFF_NOW"]) / 60 - epoch(at(behind)) / 60
    home.publish(snapshot(accounts=[account(ME, None, quota(slow))], generated_at=at(slow)))
    assert home.verdict("codex") == LIMITED
    home.set_time(4)
    home.codex(*turn(minutes=3), *answer(3), modified=3)
    assert home.verdict("codex") == GO
    assert home.committed("codex")["accounts"][0]["last_success_at"] == at(3), "the slow host must learn of it"


def test_a_limit_that_is_merely_read_late_is_ended_by_a_success_in_between(home):
    home.codex(*turn(minutes=-60), *answer(-59))
    home.publish(snapshot(accounts=[account(ME, None, quota(-120))], generated_at=at(-120)))
    assert home.verdict("codex") == GO


def test_a_success_of_a_host_that_is_slightly_ahead_does_not_end_my_later_limit(home):
    home.publish(snapshot(accounts=[account(ME, 3)], generated_at=at(3)))
    home.set_time(30)
    home.codex(*turn(), failed(minutes=1))
    home.publish(snapshot(accounts=[account(ME, 3)], generated_at=at(20)))
    assert home.verdict("codex") == LIMITED
