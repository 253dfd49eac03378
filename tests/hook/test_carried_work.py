"""Whoever goes on in a folder hears if newer carried work is not there yet."""

import pytest
from firing import context
from support import SESSION, limit, prompt

from handoff import api


@pytest.fixture
def clones(home, monkeypatch):
    """A session stopped in the first, and its work is carried."""
    first, second = home.repository("first", "git@example.com:shop.git"), home.path / "second"
    home.git("update-ref", "refs/remotes/origin/main", "HEAD", cwd=first)
    home.git("clone", "-q", first, second, cwd=home.path)
    home.git("remote", "set-url", "origin", "git@example.com:shop.git", cwd=second)
    api.install_hooks(["claude-code"], env=home.env)
    home.claude(prompt(cwd=str(first)), limit(cwd=str(first)))
    home.write(first / "cart.py", "half done\n")
    api.carry(SESSION, env=home.env)
    monkeypatch.chdir(second)
    return first, second


def test_a_new_session_is_offered_the_work_with_its_files_where_they_are_missing(home, clones):
    told = [context(home, "claude-code", "SessionStart", cwd=str(clone)) for clone in clones]
    assert [text.rpartition(SESSION)[2] for text in told] == ["`", " --apply`"]


def test_the_original_session_hears_of_handed_back_work_until_it_is_applied(home, clones, monkeypatch):
    first, second = clones

    def said():
        start = context(home, "claude-code", "SessionStart", session_id=SESSION, cwd=str(first))
        answers = api.resume(task, env=home.env)["warnings"], api.task_verify(task, env=home.env)["findings"], start
        return [f"handoff carry {SESSION[:8]} --apply" in str(answer) for answer in answers]

    task = api.take(SESSION, actor="codex:two", apply=True, env=home.env)["task"]
    home.write(second / "cart.py", "done\n")
    api.hand_back(task, actor="codex:two", carry=True, env=home.env)
    assert api.task_verify(task, env=home.env)["ok"]
    monkeypatch.chdir(first)
    assert said() == [True] * 3
    api.apply_carried(SESSION[:8], env=home.env)
    assert (said(), api.task_verify(task, env=home.env)["ok"]) == ([False] * 3, True)
    api.undo_restore(env=home.env)
    assert [finding["code"] for finding in api.task_verify(task, env=home.env)["findings"]] == ["WORK_NOT_APPLIED"]
