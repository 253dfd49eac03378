"""Handing over a real session that has not stopped, and whose window is open. Run with tests/real/run."""

import json

import pytest
from clients import setup_of, wait_until
from mock_api import REPLY
from support import HANDOFF

pytestmark = pytest.mark.real_clients


@pytest.mark.parametrize(("first", "second"), [("claude-code", "codex"), ("codex", "claude-code")])
def test_it_is_refused_in_mid_turn_and_fenced_once_it_is_handed_over(clients, home, first, second):
    def hand_over(status):
        options = "--latest", "--with", second, "--headless", "--json"
        done = home.run("continue", *options, cwd=clients.project, program=[HANDOFF], status=status)
        return json.loads(done.stdout)

    clients.use(first, second)
    clients.open([setup_of(first).COMMAND, "Plan the coupons"], "until [ -e go ]; do sleep 0.2; done", REPLY)
    wait_until(lambda: clients.api.requests, 60)
    clients.shows("until [ -e go ]")
    assert "middle of a turn" in hand_over(3)["error"]["message"]

    (clients.project / "go").touch()
    clients.shows("Done.")
    dry_run = "continue", "--latest", "--with", second, "--dry-run"
    wait_until(lambda: "Would hand" in home.run(*dry_run, cwd=clients.project, status=None).stdout, 30)
    clients.api.play(REPLY)
    assert "still open" in hand_over(0)["reason"]
    assert "Plan the coupons" in clients.api.requests[0]
    assert home.sessions(unfinished=True) == home.json("history")["blockages"] == []

    clients.api.play(REPLY)
    clients.type("Go on")
    clients.shows("The work is back from")
    assert "is yours again" in wait_until(lambda: clients.api.requests, 30)[0]
