"""Commands point at the session that can go on."""

from support import OTHER, SESSION, answer, failed, limit, prompt, refusal, reply, session, snapshot, turn

from handoff import api


def test_list_points_at_work_that_nobody_has_gone_on_with(home):
    paused = session("paused", state="unfinished", reason="interrupted")
    home.publish(snapshot(session("taken"), session("forked", continued_in="fork"), paused))
    api.take("taken", actor="gemini:two", env=home.env)
    assert home.run("list", "--all-agents", "--unfinished").stderr.endswith("handoff show paused\n")
    assert "handoff show" not in home.run("list", "--all-agents").stderr


def test_a_task_resumes_its_owner_and_a_session_itself(home):
    def resumed(ref):
        return api.resume(ref, env=home.env)["command"][-1]

    home.claude(prompt(), limit())
    task = api.take(SESSION, actor=f"codex:{OTHER}", env=home.env)["task"]
    assert refusal(resumed, task) == "NOT_RESUMABLE"
    home.codex(*turn(), *answer(), id=OTHER)
    assert (resumed(task), resumed(SESSION)) == (OTHER, SESSION)
    home.codex(*turn(), failed(minutes=-5), id=OTHER)
    api.hand_back(task, actor="human", env=home.env)
    assert (resumed(task), resumed(OTHER)) == (SESSION, OTHER)
    assert f"`handoff resume {task}`" in api.show(task, env=home.env)["brief"]
    home.claude(prompt(), limit(), reply(-1))
    assert (resumed(task), resumed(SESSION[:8])) == (SESSION, SESSION)
