"""Commands point at the session that can go on."""

from support import session, snapshot

from handoff import api


def test_list_points_at_work_that_nobody_has_gone_on_with(home):
    paused = session("paused", state="unfinished", reason="interrupted")
    home.publish(snapshot(session("taken"), session("forked", continued_in="fork"), paused))
    api.take("taken", actor="gemini:two", env=home.env)
    assert home.run("list", "--all-agents", "--unfinished").stderr.endswith("handoff show paused\n")
    assert "handoff show" not in home.run("list", "--all-agents").stderr
