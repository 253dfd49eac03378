"""A bug in a scanner is reported as ours, and costs no more than it must."""

import pytest
from support import OTHER, SESSION, answer, failed, limit, prompt, turn

from handoff import api
from handoff.agents.codex import reader


def broken(*_):
    raise KeyError("oops")


@pytest.fixture(params=["one file", "the whole scan", "one stop"])
def bug(request, monkeypatch):
    def plant():
        if request.param == "one file":
            monkeypatch.setattr(reader, "read_ending", broken)
        else:
            part = "scan" if request.param == "the whole scan" else "todo_list"
            monkeypatch.setattr(reader, "READER", reader.READER._replace(**{part: broken}))

    return plant


def test_it_is_internal_with_its_traceback_in_the_log(home, bug):
    home.claude(prompt(), limit())
    home.codex(*turn(), *answer(), *turn(minutes=-40), failed("Broke", "other"), id=OTHER)
    bug()
    listing = home.listing()
    assert [session["id"] for session in listing["sessions"]] == [SESSION]
    [problem] = listing["problems"]
    assert (problem["code"], "a bug in handoff (KeyError)" in problem["message"]) == ("INTERNAL", True)
    log = (home.handoff / "hooks.log").read_text("utf-8")
    assert ("Traceback" in log, "in broken" in log) == (True, True)
    assert home.verdict("codex") == ("HOLD", "scan_failed")
    fixes = [check["fix"] or "" for check in api.doctor(env=home.env)["checks"]]
    assert any("report the bug" in fix for fix in fixes)


def test_a_stop_that_was_published_stays(home, bug):
    home.codex(*turn(), failed())
    home.sessions()
    home.codex(*turn(), failed(), modified=-20)
    bug()
    assert home.listing()["blocked_count"] == home.committed("codex")["blocked_count"] == 1


def test_a_clients_torn_file_is_not_our_bug(home):
    home.load_case("gemini/tui-first")
    home.write(".gemini/tmp/shop-api/logs.json", '[{"sessionId": ')
    assert [problem["code"] for problem in home.listing()["problems"]] == ["UNKNOWN_FORMAT"]
