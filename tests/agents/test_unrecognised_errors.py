"""A refusal that no rule knows: `check` says that it is unsure."""

import json

import pytest
from support import OTHER, SESSION, answer, api_error, failed, limit, prompt, reply, turn

from handoff import api

UNSURE, CLEAR = ("HOLD", "unrecognised_error"), ("GO", "clear")


def refused(status=429, minutes=-30, text="Refused by house rule 17."):
    return api_error(f"API Error: {status} {text}", minutes, apiErrorStatus=status)


@pytest.mark.parametrize(("status", "reason"), [(402, "billing"), (403, "auth"), (429, "rate_limit")])
def test_an_unknown_refusal_holds_until_a_request_succeeds(home, status, reason):
    home.claude(prompt(), reply(), refused(status))
    assert [(s["reason"], s["unsure"]) for s in home.sessions()] == [(reason, True)]
    assert home.verdict("claude-code") == UNSURE
    assert home.verdict("claude-code", if_unknown="go") == ("GO", "unrecognised_error")
    home.claude(prompt(minutes=-11), reply(-10), id=OTHER)
    assert home.verdict("claude-code") == CLEAR


@pytest.mark.parametrize("error", [refused(500), refused(400), refused(text="Too many requests per minute")])
def test_another_status_or_a_known_throttle_is_clear(home, error):
    home.claude(prompt(), reply(), error)
    assert home.verdict("claude-code") == CLEAR


@pytest.mark.parametrize("agent", ["claude-code", "codebuddy", "codex", "gemini", "opencode"])
def test_the_throttles_that_real_clients_stored_are_known(home, agent):
    home.load_case(f"{agent}/transient-429")
    assert home.verdict(agent) == CLEAR


@pytest.mark.parametrize(("provider", "verdict"), [("openai", CLEAR), ("relay", UNSURE)])
def test_a_429_whose_body_codex_dropped_is_a_throttle_only_from_openai(home, provider, verdict):
    bare = failed("exceeded retry limit, last status: 429 Too Many Requests", "other")
    home.codex(*turn(), *answer(), *turn(minutes=-30), bare, meta={"model_provider": provider})
    assert home.verdict("codex") == verdict


@pytest.mark.parametrize(
    ("said", "verdict"), [(" · Refused by house rule 17.", UNSURE), (" · Error", CLEAR), ("", CLEAR)]
)
def test_the_clients_guess_at_a_throttle_counts_only_where_the_server_says_nothing(home, said, verdict):
    guess = f"API Error: Server is temporarily limiting requests (not your usage limit){said}"
    home.claude(prompt(), reply(), api_error(guess, error="rate_limit", apiErrorIsTransient=True))
    assert ([s["reason"] for s in home.sessions()], home.verdict("claude-code")) == (["rate_limit"], verdict)


@pytest.mark.parametrize(("said", "verdict"), [("House rule 17", UNSURE), ("Cannot connect to API", CLEAR)])
def test_what_opencode_keeps_retrying_may_be_a_refusal(home, said, verdict):
    home.load_case("opencode/usage-limit")
    log = home.path / ".local/share/opencode/log/opencode.log"
    log.write_text(log.read_text("utf-8").replace("The usage limit has been reached", said), "utf-8")
    assert home.verdict("opencode") == verdict


def test_a_refusal_that_gemini_cli_has_retried_is_known_by_its_name(home):
    home.load_case("gemini/usage-limit")
    (report,) = (home.path / "tmp").glob("gemini-client-error-*")
    error = {"message": "House rule 17", "stack": "RetryableQuotaError: House rule 17"}
    report.write_text(json.dumps(json.loads(report.read_text("utf-8")) | {"error": error}), "utf-8")
    assert home.verdict("gemini") == UNSURE


def test_a_later_fault_of_another_kind_does_not_hide_it(home):
    home.claude(prompt(), reply(), refused(), prompt("Again", -20), refused(500, -20))
    forbidden = failed("unexpected status 403 Forbidden: house rule 17", "other")
    home.codex(*turn(), *answer(), *turn(minutes=-30), forbidden, *turn(minutes=-20), failed("No route", "other", -20))
    assert [home.verdict("claude-code"), home.verdict("codex")] == [UNSURE, UNSURE]


def test_it_does_not_hide_a_limit_that_is_in_force(home):
    home.claude(prompt(), limit(-40), refused(402))
    assert home.verdict("claude-code", if_unknown="go") == ("HOLD", "usage_limit")
    home.set_time(121)
    assert home.verdict("claude-code") == UNSURE


def test_a_later_limit_explains_it(home):
    home.claude(prompt(), refused(minutes=-40), limit())
    home.set_time(121)
    assert home.verdict("claude-code") == CLEAR


def test_it_outlives_its_transcript_and_ends_with_a_report(home):
    transcript = home.claude(prompt(), reply(), refused())
    home.sessions()
    transcript.unlink()
    assert home.verdict("claude-code") == UNSURE
    api.report_clear("claude-code", env=home.env)
    assert home.verdict("claude-code") == CLEAR


def test_a_dismissal_ends_it(home):
    home.claude(prompt(), reply(), refused())
    home.run("dismiss", SESSION)
    assert home.verdict("claude-code") == CLEAR
