"""An odd value in one transcript hides no other session, and leaves the index valid."""

import pytest
from support import OTHER, SESSION, api_error, event, failed, limit, prompt, turn

from handoff import api

ODD = [float("nan"), float("inf"), -5, 10**400, 30_000_000_000, True, "text", [[]]]


@pytest.mark.parametrize("field", ["used_percent", "window_minutes", "resets_at", "resets_in_seconds"])
def test_in_a_usage_window(home, field):
    home.claude(prompt(), limit())
    for number, value in enumerate(ODD):
        window = {"used_percent": 100, "window_minutes": 300, field: value}
        metered = event("token_count", -31, rate_limits={"primary": window})
        home.codex(*turn(), metered, failed(), id=OTHER, modified=number - 30)
        assert {session["id"] for session in home.sessions()} == {SESSION, OTHER}
        assert api.validate(env=home.env)["errors"] == []


def test_a_reset_beyond_the_calendar_is_unknown(home):
    home.claude(prompt(), api_error("Usage limit reached. Try again in 999999 days."))
    assert [session["resets_at"] for session in home.sessions()] == [None]
    assert api.validate(env=home.env)["errors"] == []


def test_a_record_from_beyond_the_calendar_hides_no_other(home):
    home.claude(prompt(), limit())
    home.claude(prompt(), limit(timestamp="2950-01-01T00:00:00Z"), id=OTHER)
    assert SESSION in [session["id"] for session in home.sessions()]
    assert api.validate(env=home.env)["errors"] == []
