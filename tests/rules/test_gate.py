import pytest
from support import OTHER, SESSION, account, answer, api_error, at, limit, prompt, quota, reply, session, snapshot, turn

from handoff import api

GO, LIMITED, BILLING = ("GO", "clear"), ("HOLD", "usage_limit"), ("HOLD", "billing")


@pytest.fixture(autouse=True)
def me(home):
    home.write(".gitconfig", "[user]\n\temail = me@example.com\n")
    return "me@example.com"


def test_it_holds_until_the_reset_and_names_who_is_free(home, me):
    home.claude(prompt(), limit())
    home.codex(*turn(), *answer(), id=OTHER)
    held = home.check("claude-code")
    assert (held["verdict"], held["until"], held["alternatives"], held["account"]) == ("HOLD", at(120), ["codex"], me)
    home.set_time(120)
    assert home.verdict("claude-code") == GO
    assert [(s["state"], s["reset_passed"]) for s in home.sessions()] == [("blocked", True)]


@pytest.mark.parametrize(("replied", "expected"), [(-31, LIMITED), (-29, GO)])
def test_only_a_later_success_releases(home, replied, expected):
    home.claude(prompt(), limit(-30))
    home.sessions()
    home.claude(prompt(minutes=replied), reply(replied), id=OTHER)
    assert home.verdict("claude-code") == expected


def test_my_limit_on_another_host_holds_me_until_i_succeed(home, me):
    home.codex(*turn(), *answer(-50))
    home.publish(snapshot(accounts=[account(me, -60, quota(-30))]))
    assert home.verdict("codex") == LIMITED
    home.codex(*turn(minutes=-10), *answer(-10), modified=-10)
    assert home.verdict("codex") == GO
    assert home.committed("codex")["accounts"][0]["last_success_at"] == at(-10), "the other host must learn of it"


def test_a_teammate_neither_holds_nor_releases_me(home):
    home.codex(*turn(), *answer(-50))
    home.claude(prompt(), limit(), id=OTHER)
    home.publish(snapshot(accounts=[account("mate", -60, quota(-30))]))
    home.publish(snapshot(agent="claude-code", accounts=[account("mate", -1)]))
    assert (home.verdict("codex"), home.verdict("claude-code")) == (GO, LIMITED)
    assert home.verdict("codex", account="mate") == LIMITED
    assert home.verdict("codex", account="nobody") == ("HOLD", "no_evidence")


def test_without_an_account_here_any_free_one_of_mine_will_do(home, me):
    a, b, c = (f"{me}+{folder}" for folder in "abc")
    home.publish(snapshot(accounts=[account(a, -60, quota(resets=200)), account(b, -60, quota(resets=100))]))
    assert (home.check("codex")["account"], home.check("codex")["until"]) == (b, at(100))
    home.publish(snapshot(host="worker", accounts=[account(c, -5)]))
    assert (home.check("codex")["verdict"], home.check("codex")["account"]) == ("GO", c)


def test_without_accounts_the_sessions_decide_by_their_state(home):
    home.publish(snapshot(session(reason="moon_phase")))
    assert home.verdict("codex") == LIMITED
    home.publish(snapshot(session(state="unfinished", reason="moon_phase")))
    assert home.verdict("codex") == GO


def test_a_model_limit_is_mentioned_and_outlives_a_switch_of_model(home):
    capped = [prompt(), limit(window="seven_day_opus")]
    home.claude(*capped)
    assert "opus" in home.check("claude-code")["notes"][0]
    home.claude(*capped, reply(-20, model="claude-sonnet-5"))
    assert [home.verdict("claude-code", model=m) for m in (None, "sonnet", "Opus")] == [GO, GO, LIMITED]
    home.claude(*capped, reply(-10, model="claude-opus-5"))
    assert home.verdict("claude-code", model="opus") == GO


def test_a_limit_with_no_reset_lapses_after_a_day_and_billing_never(home):
    home.claude(prompt(), api_error("You've hit your limit", 0, error="rate_limit"))
    api.report("doubao", "Draft", env=home.env)
    api.report("trae", "Draft", reason="billing", env=home.env)
    home.set_time(23 * 60)
    assert (home.verdict("claude-code"), home.verdict("doubao")) == (LIMITED, LIMITED)
    assert home.check("claude-code")["until"] is None
    home.set_time(25 * 60)
    assert (home.verdict("claude-code"), home.verdict("doubao"), home.verdict("trae")) == (GO, GO, BILLING)


def test_billing_ends_with_a_dismissal_or_a_clear(home):
    home.claude(prompt(), api_error("Credit balance is too low", error="billing_error"))
    assert home.verdict("claude-code") == BILLING
    api.dismiss(SESSION, env=home.env)
    assert home.verdict("claude-code") == GO
    api.dismiss(SESSION, undo=True, env=home.env)
    assert home.verdict("claude-code") == BILLING
    api.report_clear("claude-code", env=home.env)
    assert home.verdict("claude-code") == GO
    home.set_time(10)
    home.claude(prompt(), api_error("Credit balance is too low", 5, error="billing_error"), modified=5)
    assert home.verdict("claude-code") == BILLING


def test_reports_and_clears_count_in_the_order_given(home):
    for _ in range(2):
        api.report("doubao", "Draft", resets_at="2h", env=home.env)
        assert home.verdict("doubao") == LIMITED
        api.report_clear("doubao", env=home.env)
        assert home.verdict("doubao") == GO


def test_reporting_again_corrects_the_reset(home):
    for reset in "9h", "1h":
        api.report("doubao", "Draft", resets_at=reset, env=home.env)
    assert home.check("doubao")["until"] == at(60)
    assert len(home.sessions()) == 1


def test_a_known_reset_outlives_a_dismissal_and_the_transcript(home):
    transcript = home.claude(prompt(), limit())
    api.dismiss(SESSION, env=home.env)
    transcript.unlink()
    assert (home.sessions(), home.verdict("claude-code")) == ([], LIMITED)


def test_the_unknown_holds_unless_told_otherwise(home):
    (home.path / ".claude").mkdir()
    home.publish(snapshot(generated_at=at(-2000)))
    home.publish(snapshot(session(stopped_at=at(-90_000)), agent="gemini", generated_at=at(-90_000)))
    for agent, reason in ("claude-code", "no_evidence"), ("nobody", "no_evidence"), ("codex", "stale"):
        assert home.verdict(agent) == ("HOLD", reason)
        assert home.verdict(agent, if_unknown="go") == ("GO", reason)
    assert home.verdict("codex", max_age="2d") == GO
    assert home.verdict("gemini", if_unknown="go") == LIMITED
    assert [s["agent"] for s in home.sessions(since="1h")] == ["gemini"]


def test_a_plan_is_not_taken_for_a_model(home):
    home.claude(prompt(), api_error("You've hit your Team limit · resets 9pm (UTC)", error="rate_limit"))
    assert home.verdict("claude-code") == LIMITED


def test_a_success_with_that_model_on_another_host_ends_a_model_limit(home, me):
    home.claude(prompt(), reply(-40, model="claude-opus-5"))
    home.publish(snapshot(agent="claude-code", accounts=[account(me, -60, quota(model="opus"))]))
    assert home.verdict("claude-code", model="opus") == LIMITED
    home.claude(prompt(minutes=-10), reply(-10, model="claude-opus-5"), modified=-10)
    assert home.verdict("claude-code", model="opus") == GO
    assert home.committed("claude-code")["accounts"][0]["model_successes"] == {"claude-opus-5": at(-10)}


def test_an_account_that_gives_no_limits_is_judged_by_its_sessions(home, me):
    home.publish(snapshot(session(), accounts=[{"account": me, "last_success_at": at(-60)}]))
    assert home.verdict("codex") == LIMITED


def test_a_limit_survives_a_new_account_label(home):
    home.codex(*turn(), *answer())
    api.report("codex", "Draft", resets_at="2h", env=home.env)
    home.report("Draft")
    home.configure("account: renamed")
    assert (home.verdict("codex"), home.check("codex")["account"]) == (LIMITED, "renamed")


def test_correcting_one_report_or_publishing_leaves_another_in_force(home):
    for title, reset in ("a", "9h"), ("b", "8h"), ("a", "1m"):
        home.report(title, resets_at=reset)
    assert "newer snapshot" in home.publish(snapshot(agent="doubao", host="laptop"))["warnings"][0]
    assert (home.titles(), home.check("doubao")["until"]) == (["a", "b"], at(480))
